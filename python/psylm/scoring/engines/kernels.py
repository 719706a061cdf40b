"""Faster matrix products and activations, swapped into a loaded model."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from psylm.products import has_native, onednn_linear, onednn_packed, onednn_suits
from psylm.scoring.engines.widening import Stored

# transformers' activation classes, and the formula of oneDNN's GELU that equals each.
GELUS = {
    "GELUActivation": "none",
    "NewGELUActivation": "tanh",
    "FastGELUActivation": "tanh",
    "GELUTanh": "tanh",
}


def can_pack(weight: Tensor) -> bool:
    if not weight.is_cpu or isinstance(weight, Stored):
        return False
    if weight.dtype == torch.bfloat16:
        return has_native("bfloat16")
    return weight.dtype == torch.float32 and onednn_suits()


class PackedLinear(nn.Module):
    """A linear layer on oneDNN, with weights laid out once and an optional GELU."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.packed = onednn_packed(weight)
        self.offset = None if bias is None else bias.detach().clone()
        self.activation = ("none", "")

    def forward(self, inputs: Tensor) -> Tensor:
        return onednn_linear(inputs, self.packed, self.offset, self.activation)


class TanhGelu(nn.Module):
    """On a CPU, torch's own takes four times as long as this, which is the same
    function written with exp2."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not (inputs.is_cpu and inputs.dtype == torch.float32):
            return nn.functional.gelu(inputs, approximate="tanh")
        slope = -2 * math.sqrt(2 / math.pi) / math.log(2)
        power = torch.addcmul(
            torch.tensor(slope), inputs, inputs, value=0.044715 * slope
        )
        return torch.div(inputs, power.mul_(inputs).exp2_().add_(1), out=power)


def swap_linear_layers(model: nn.Module) -> None:
    """One at a time, so that each old weight is freed before the next is copied."""
    for name in [name for name, _ in model.named_children()]:
        child: Any = model.get_submodule(name)
        if type(child) not in (nn.Linear, Conv1D):
            swap_linear_layers(child)
        elif can_pack(child.weight):
            weight = child.weight.T if type(child) is Conv1D else child.weight
            setattr(model, name, PackedLinear(weight, child.bias))


def fuse_activations(model: nn.Module) -> None:
    """Make each GELU one step, inside its block's first linear layer if that is on
    oneDNN. The engine's check finds a model where it follows another layer."""
    for module in list(model.modules()):
        linear = next(
            (c for c in module.children() if isinstance(c, PackedLinear)), None
        )
        for name, child in list(module.named_children()):
            if formula := GELUS.get(type(child).__name__):
                alone = TanhGelu() if formula == "tanh" else nn.GELU()
                if linear:
                    linear.activation = ("gelu", formula)
                setattr(module, name, nn.Identity() if linear else alone)
