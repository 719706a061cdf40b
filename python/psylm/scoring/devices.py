"""Choose where a model runs, and in which precision."""

import shutil
import subprocess
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import psutil
import torch
from accelerate.utils.memory import should_reduce_batch_size

from psylm.errors import InputError, warn
from psylm.products import has_native, processor_name
from psylm.scoring.options import Runtime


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
            f"{', '.join(present)}. {unused_card() if kind == 'cuda' else ''}".strip()
        )
    return torch.device(kind, int(index)) if index else torch.device(kind)


@cache
def unused_card() -> str:
    """A sentence, if this machine has an NVIDIA card that this torch cannot use."""
    if torch.backends.cuda.is_built() or not (program := shutil.which("nvidia-smi")):
        return ""
    listed = subprocess.run([program, "-L"], capture_output=True, check=False).stdout
    if not listed.startswith(b"GPU"):
        return ""
    return (
        "This machine has a GPU, but its torch was built for the CPU alone. Install "
        "one for CUDA, as https://pytorch.org/get-started describes."
    )


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return processor_name() if device.type == "cpu" else device.type


def usable_precision(runtime: Runtime) -> Runtime:
    """A processor that only imitates 16-bit products takes many times as long over
    them, and float32 needs no more memory."""
    on_cpu = choose_device(runtime.device).type == "cpu"
    if not on_cpu or has_native(runtime.dtype):
        return runtime
    warn(
        f"This processor has no instructions for {runtime.precision}, so psylm uses "
        "float32, which is faster here and fits in as little memory."
    )
    return replace(runtime, precision="float32")


def total_memory(device: torch.device) -> int:
    """In bytes. A cluster's job or a container may have less than its machine."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    return min([psutil.virtual_memory().total, *_memory_limits()])


def _memory_limits() -> list[int]:
    limits = []
    groups = Path("/proc/self/cgroup")
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, own = line.split(":", 2)
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (Path(own), *Path(own).parents):
            with suppress(OSError, ValueError):  # Absent, or "max".
                limits.append(
                    int(Path(f"/sys/fs/cgroup/{controllers}{folder}", file).read_text())
                )
    return limits


def is_out_of_memory(error: BaseException) -> bool:
    """MPS and the CPU raise a plain RuntimeError."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError)
        and ("out of memory" in str(error) or should_reduce_batch_size(error))
    )
