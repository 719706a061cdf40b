"""Progress bars, which stay quiet for short work and sparse in a log file."""

import sys
import threading
from typing import Any

from tqdm import tqdm

# tqdm's own lock is a semaphore, and Python warns of it if R or a signal ends the run.
tqdm.set_lock(threading.RLock())


def progress_bar(title: str, unit: str, shown: bool, **counts: int | None) -> Any:
    return tqdm(
        desc=title,
        unit=f" {unit}",
        delay=1,
        mininterval=0.5 if sys.stderr.isatty() else 10,
        disable=not shown,
        **counts,
    )


def announce(message: str, shown: bool) -> None:
    if shown:
        print(message, file=sys.stderr, flush=True)
