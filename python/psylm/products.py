"""Which matrix product is the faster on this processor, by a measurement that is kept.

oneDNN comes with torch. It is over twice as fast as torch's default on some processors,
and a quarter slower on others of the same make.
"""

import json
import os
import platform
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch

from psylm.resources import cache_folder
from psylm.store import digest

ROWS, WIDTH, OUTPUTS = 512, 768, 1536
TRIES = 6
LEAST_GAIN = 1.05  # oneDNN must pay for laying the weights out again.


def processor_name() -> str:
    with suppress(OSError):
        info = Path("/proc/cpuinfo").read_text()
        if names := re.findall(r"(?m)^(?:model name|cpu family)\s*: (.*)", info):
            return f"{names[1]} (family {names[0]})" if names[1:] else names[0]
    return platform.processor() or platform.machine()


def onednn_linear(
    inputs: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    activation: tuple[str, str] = ("none", ""),
) -> torch.Tensor:
    name, formula = activation
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, name, [], formula)


def onednn_packed(weight: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), ROWS)


def best_rates(
    products: dict[str, Callable[[], Any]], operations: float
) -> dict[str, float]:
    """Operations a second. The products take turns, so other load slows them alike."""
    best = dict.fromkeys(products, float("inf"))
    for name, product in [*products.items()] * TRIES:
        start = time.perf_counter()
        product()[0, 0].item()
        best[name] = min(best[name], time.perf_counter() - start)
    return {name: operations / seconds for name, seconds in best.items()}


def has_onednn() -> bool:
    try:
        onednn_linear(torch.ones(1, 1), onednn_packed(torch.ones(1, 1)))
    except AttributeError, RuntimeError, NotImplementedError:
        return False
    return True


@cache
def _cpu_rates(with_onednn: bool) -> dict[str, float]:
    identity = (
        processor_name(),
        torch.__version__,
        torch.get_num_threads(),
        with_onednn,
    )
    file = cache_folder() / "products" / digest(repr(identity).encode()).hex()
    with suppress(OSError, ValueError):
        return json.loads(file.read_bytes())
    inputs, weight = torch.ones(ROWS, WIDTH), torch.ones(OUTPUTS, WIDTH)
    products = {"default": lambda: torch.nn.functional.linear(inputs, weight)}
    if with_onednn:
        packed = onednn_packed(weight)
        products["oneDNN"] = lambda: onednn_linear(inputs, packed)
    rates = best_rates(products, 2 * ROWS * WIDTH * OUTPUTS)
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(rates))
    return rates


@cache
def onednn_suits() -> bool:
    """For float32. PSYLM_PRODUCT can name the product, as `default` or `onednn`."""
    if not has_onednn():
        return False
    if wish := os.environ.get("PSYLM_PRODUCT"):
        return wish.lower() == "onednn"
    rates = _cpu_rates(True)
    return rates["oneDNN"] > LEAST_GAIN * rates["default"]


def matrix_rate(device: torch.device) -> float:
    """Operations a second in float32."""
    if device.type == "cpu":
        return max(_cpu_rates(has_onednn()).values())
    square = torch.ones(2048, 2048, device=device)
    return best_rates({"": lambda: square @ square}, 2 * 2048**3)[""]


def has_native(dtype: str) -> bool:
    """Whether this processor has instructions for products in a 16-bit type."""
    names = {"bfloat16": "bf16", "float16": "fp16"}
    with suppress(AttributeError, RuntimeError):
        if getattr(torch.ops.mkldnn, f"_is_mkldnn_{names[dtype]}_supported")():
            # oneDNN also says yes where it would only imitate bfloat16.
            imitated = torch.backends.cpu.get_cpu_capability() == "AVX512"
            return not imitated or torch.cpu._is_avx512_bf16_supported()
    return False
