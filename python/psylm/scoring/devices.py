"""Choose where a model runs."""

from collections.abc import Callable

import torch
from accelerate.utils import get_max_memory

from psylm.errors import InputError


def choose_device(name: str) -> torch.device:
    """CUDA, then MPS, then the CPU, unless one is named."""
    counts = {
        "cuda": torch.cuda.device_count(),
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    kind, _, index = (present[0] if name == "auto" else name).partition(":")
    if not (index or "0").isdigit() or int(index or 0) >= counts.get(kind, 0):
        raise InputError(
            f"This machine has no device {name!r}. Choose from: auto, "
            f"{', '.join(present)}."
        )
    return torch.device(kind, int(index)) if index else torch.device(kind)


def placement(name: str) -> str | torch.device:
    """A `device_map` for transformers. With several cards and no wish, accelerate fills
    them one after another, so only a model too large for the first is spread."""
    if name == "auto" and torch.cuda.device_count() > 1:
        return "sequential"
    return choose_device(name)


def check_room(build: Callable[[], torch.nn.Module], where: str | torch.device) -> None:
    """Refuse a float32 model that the CPU's memory cannot hold, since the system would
    kill the process. A card that runs out raises an error by itself."""
    if str(where) == "cpu":
        with torch.device("meta"):
            needed = 4 * sum(weights.numel() for weights in build().parameters())
        if needed > (free := get_max_memory()["cpu"]):
            raise MemoryError(
                f"in float32 it needs {needed / 2**30:.1f} GB, and {free / 2**30:.1f} "
                "GB are free."
            )
