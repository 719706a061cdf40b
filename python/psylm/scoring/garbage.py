"""Keep Python's cycle collector out of the way of imports and long lists."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Importing torch, or making a tuple for each row, sets it off again and again.
    Each full pass then walks all of torch and transformers, and finds nothing to
    free."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
