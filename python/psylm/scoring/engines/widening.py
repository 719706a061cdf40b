"""Weights that stay as they were saved, and are widened a slice at a time when used.

Scoring needs each weight once for thousands of tokens, so a large model can stay in its
memory-mapped files, or in 16 bits on a card, and still be run in exact float32.
"""

from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_map_only

from psylm.products import onednn_linear, onednn_suits

# The weights of one step: few enough for a CPU's cache, and enough for a card.
CPU_SLICE, GPU_SLICE = 2**22, 2**26


class Stored(Tensor):
    """To the model it is a tensor of the `dtype` and on the `device` that it computes
    with. A use that is not listed below gets a whole widened copy."""

    saved: Tensor

    @staticmethod
    def __new__(cls, saved: Tensor, dtype: torch.dtype, device: Any) -> Self:
        wrapper = Tensor._make_wrapper_subclass(
            cls, saved.shape, dtype=dtype, device=device
        )
        wrapper.saved = saved
        return wrapper

    def __repr__(self) -> str:  # type: ignore[override]
        return f"<{self.saved.dtype} weights of shape {tuple(self.saved.shape)}>"

    def like(self, saved: Tensor) -> Stored:
        return Stored(saved, self.dtype, self.device)

    def widened(self, part: Tensor) -> Tensor:
        return part.to(self.device, non_blocking=part.is_cuda and self.is_cuda).to(
            self.dtype
        )

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        keywords = keywords or {}
        with torch._C.DisableTorchFunctionSubclass():
            place, special = USES.get(function, (0, None))
            if special and isinstance(arguments[place], Stored):
                return special(*arguments, **keywords)
            return function(*arguments, **keywords)

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, function: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        arguments, keywords = tree_map_only(
            Stored, lambda each: each.widened(each.saved), (arguments, keywords or {})
        )
        return function(*arguments, **keywords)


def _linear(inputs: Tensor, weight: Stored, bias: Tensor | None = None) -> Tensor:
    saved, rows = weight.saved, inputs.reshape(-1, inputs.shape[-1])
    size = max((CPU_SLICE if weight.is_cpu else GPU_SLICE) // saved.shape[1], 256)
    onednn = weight.is_cpu and weight.dtype == torch.float32 and onednn_suits()
    outputs = rows.new_empty(len(rows), len(saved))
    # One buffer for all slices, since touching fresh memory costs more than widening.
    wide = torch.empty_like(saved[:size], dtype=weight.dtype, device=weight.device)
    for part, own in zip(saved.split(size), outputs.split(size, 1), strict=True):
        if (part.dtype, part.device) != (wide.dtype, wide.device):
            part = wide[: len(part)].copy_(part.to(wide.device))
        if onednn:
            own.copy_(onednn_linear(rows, part))
        else:
            torch.mm(rows, part.T, out=own)
    if bias is not None:
        outputs += bias
    return outputs.reshape(*inputs.shape[:-1], len(saved))


def _addmm(bias: Tensor, inputs: Tensor, weight: Stored) -> Tensor:
    """GPT-2's linear layers hold their weights transposed."""
    return _linear(inputs, weight.like(weight.saved.T), bias)


def _embedding(ids: Tensor, weight: Stored, *_: Any, **__: Any) -> Tensor:
    return weight.widened(weight.saved[ids.to(weight.saved.device)])


def _part(weight: Stored, index: Any) -> Tensor:
    """Such as one expert of many."""
    index = tree_map_only(Tensor, lambda each: each.to(weight.saved.device), index)
    return weight.like(weight.saved[index])


# Each function, with the place of its weights among its arguments.
USES: dict[Any, tuple[int, Callable[..., Tensor]]] = {
    functional.linear: (1, _linear),
    functional.embedding: (1, _embedding),
    torch.addmm: (2, _addmm),
    Tensor.__getitem__: (0, _part),
    Tensor.detach: (0, lambda weight: weight.like(weight.saved)),
}


def is_stored(model: torch.nn.Module) -> bool:
    return any(isinstance(weight, Stored) for weight in model.parameters())
