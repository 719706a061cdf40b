"""Rewire a model to skip the work whose result is known, or is read by nobody."""

from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from psylm.scoring.engines import attention
from psylm.scoring.engines.head import ChunkedHead
from psylm.scoring.engines.interface import Readout
from psylm.scoring.engines.kernels import fuse_activations, swap_linear_layers
from psylm.scoring.engines.networks import Network, layer_stack
from psylm.scoring.engines.packing import Batch, Packed, padded
from psylm.scoring.engines.workers import raise_if_stopped

# The names that architectures give to a layer's parts. A wrong guess fails the engine's
# check. These come before attention:
PROJECTIONS = {"c_attn", "query_key_value", "qkv_proj"} | {
    name
    for a, b in zip("qkv", ("query", "key", "value"), strict=True)
    for name in (b, f"{a}_proj", f"{a}_lin")
}
# And no other token needs what these give in the last layer:
OWN_PARTS = {"query", "q_proj", "q_lin", "o_proj", "out_proj", "out_lin", "mlp", "ffn"}


class Rows(NamedTuple):
    """Of the running batch: its shape, the slots that are read and, if it is flat, one
    slot for each distinct token and position, with each slot's place among those."""

    shape: tuple[int, ...]
    read: Tensor
    distinct: tuple[Tensor, Tensor] | None


_rows: ContextVar[Rows] = ContextVar("rows")


class TrimmedNetwork(Network):
    """Most of the last layer, and the vocabulary head, run only where they are read.
    The first layer's projections run once for each token at each position."""

    def __init__(self, model: Any, *, kernels: bool) -> None:
        super().__init__(model)
        self._head = ChunkedHead(model, kernels=kernels)
        if kernels:
            swap_linear_layers(nn.ModuleList([model, self._head]))
            fuse_activations(model)
        attention.intercept_attention(model)
        # RoBERTa's family numbers its positions from after the padding token's id.
        embeddings = getattr(model.base_model, "embeddings", None)
        numbered = hasattr(embeddings, "position_embeddings")
        self._first_position = (
            getattr(embeddings, "padding_idx", -1) + 1 if numbered else 0
        )
        layers = layer_stack(model)
        for layer in layers:
            layer.register_forward_pre_hook(lambda *_: raise_if_stopped())
        if len(layers) > 1:
            _share_first_layer(layers[0])
        _trim_last_layer(layers[-1])
        # In BERT's family, all that follows works on each position by itself.
        after = getattr(getattr(layers[-1], "attention", None), "output", None)
        self._drops_rows = after is not None
        if after is not None:
            after.register_forward_pre_hook(_keep_arguments)

    def states(self, batches: list[Batch]) -> Tensor:
        states, attend = [], None
        for batch in batches:
            attend = batch.layout and attention.FlatAttention(batch.layout, attend)
            before = attention.current.set(attend)
            try:
                states.append(self._forward(batch)[: len(batch.read)])
            finally:
                attention.current.reset(before)
        return torch.cat(states).to(self.dtype)

    def _forward(self, batch: Batch) -> Tensor:
        inputs, read, distinct = self.inputs(batch), batch.read, None
        if batch.layout is not None:
            positions, read = batch.layout.positions, padded(read)
            inputs["position_ids"] = self.tensor(
                positions[:, None] + self._first_position
            )
            pairs = batch.ids[:, 0] * (positions.max() + 1) + positions
            _, first, places = np.unique(pairs, return_index=True, return_inverse=True)
            distinct = self.tensor(padded(first)), self.tensor(places)
        _rows.set(Rows(batch.ids.shape, self.tensor(read), distinct))
        states = self.model(**inputs).logits
        return (states if self._drops_rows else _keep(states))[0]

    def last_logits(self, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        rows, length = shape = inputs["input_ids"].shape
        last = np.arange(1, rows + 1) * length - 1
        _rows.set(Rows(shape, self.tensor(last), None))
        output = self.model(**inputs)
        states = (output.logits if self._drops_rows else _keep(output.logits))[0]
        return self.logits(states.to(self.dtype)), output

    def logits(self, states: Tensor) -> Tensor:
        return self._head(states)

    def read(self, packed: Packed, targets: np.ndarray, readout: Readout) -> np.ndarray:
        states, readers = self.states(packed.batches), packed.readers
        if not (readout.rank or readout.entropy or readout.top_k):
            quick = self._head.log_probs(states, readers, targets, readout.boundary)
            if np.isfinite(values := quick.cpu().numpy()).all():
                return values
        return self.read_states(states, readers, targets, readout).cpu().numpy()


def _share_first_layer(layer: nn.Module) -> None:
    for name, part in layer.named_modules():
        if name.rpartition(".")[2] in PROJECTIONS:
            part.register_forward_pre_hook(_keep_distinct)
            part.register_forward_hook(_repeat_distinct)


def _trim_last_layer(layer: nn.Module) -> None:
    for name, part in layer.named_modules():
        owner, _, last = name.rpartition(".")
        own = last in OWN_PARTS or name in ("attn.c_proj", "attention.dense")
        if own and not OWN_PARTS.intersection(owner.split(".")):
            part.register_forward_pre_hook(_keep_arguments)
            part.register_forward_hook(_spread_output)


def _keep_distinct(_: nn.Module, arguments: Any) -> Tensor | None:
    distinct = _rows.get().distinct
    return distinct and arguments[0].index_select(0, distinct[0])


def _repeat_distinct(_: nn.Module, __: Any, kept: Tensor) -> Tensor | None:
    distinct = _rows.get().distinct
    return distinct and kept.index_select(0, distinct[1])


def _keep(states: Tensor) -> Tensor:
    return states.flatten(0, -2).index_select(0, _rows.get().read)[None]


def _keep_arguments(_: nn.Module, arguments: Any) -> tuple[Tensor, ...]:
    return tuple(map(_keep, arguments))


def _spread_output(_: nn.Module, __: Any, kept: Tensor) -> Tensor:
    shape, read = _rows.get()[:2]
    states = kept.new_zeros(*shape, kept.shape[-1])
    states.flatten(0, 1).index_copy_(0, read, kept[0])
    return states
