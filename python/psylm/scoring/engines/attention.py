"""Attention over a flat batch.

The model is given each token as a text of its own, with its position. All its other
steps work on a token by itself, so attention alone has to know what belongs together.
"""

from collections import deque
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

from psylm.scoring.engines.packing import Layout

NAME = "psylm"


class FlatAttention:
    def __init__(self, layout: Layout, earlier: "FlatAttention | None") -> None:
        """`earlier` served the batch before, whose last prefix this one continues."""
        self._layout = layout
        self._given = deque(earlier.kept if earlier else ())
        self.kept: list[tuple[Tensor, Tensor]] = []  # Keys and values, by layer.
        self._tensors: dict[torch.device, tuple[Any, ...]] = {}

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, scale: float | None
    ) -> Tensor:
        """Each is tokens x heads x 1 x width. The result is tokens x heads x width."""
        blocks = self._layout.blocks
        keys, kept, *masks = self._beside(query)
        query, key, value = query[:, :, 0], key[:, :, 0], value[:, :, 0]
        if self._given:
            key, value = map(
                torch.cat, zip(self._given.popleft(), (key, value), strict=True)
            )
        if kept is not None and len(kept):
            self.kept.append((key.index_select(0, kept), value.index_select(0, kept)))
        if keys is not None:
            key, value = key.index_select(0, keys), value.index_select(0, keys)
        if (group := query.shape[1] // key.shape[1]) > 1:
            key, value = (part.repeat_interleave(group, 1) for part in (key, value))
        outputs, first, first_key = [], 0, 0
        for (rows, tokens, seen, _), mask in zip(blocks, masks, strict=True):
            output = scaled_dot_product_attention(
                _runs(query, first, rows, tokens, tokens),
                _runs(key, first_key, rows, seen, tokens),
                _runs(value, first_key, rows, seen, tokens),
                mask,
                scale=scale,
            )
            outputs.append(output.transpose(1, 2).flatten(0, 1))
            first += rows * tokens
            first_key = first if keys is None else first_key + seen
        padding = value.new_zeros(len(query) - first, *value.shape[1:])
        return torch.cat([*outputs, padding])

    def _beside(self, states: Tensor) -> tuple[Any, ...]:
        """The layout's keys, kept tokens and masks, on the device of `states`."""
        if (device := states.device) not in self._tensors:
            _, blocks, *slots = self._layout
            keys, kept, *visible = (
                None if array is None else torch.as_tensor(array, device=device)
                for array in (*slots, *(block.visible for block in blocks))
            )
            masks = (
                None
                if each is None
                else torch.where(each, 0, -torch.inf).to(states.dtype)
                for each in visible
            )
            self._tensors[device] = (keys, kept, *masks)
        return self._tensors[device]


def _runs(states: Tensor, first: int, count: int, length: int, step: int) -> Tensor:
    """A view of runs of tokens, which may overlap: runs x heads x tokens x width."""
    (_, heads, width), (token, head, last) = states.shape, states.stride()
    return states.as_strided(
        (count, heads, length, width),
        (step * token, head, token, last),
        states.storage_offset() + first * token,
    )


# That of the batch which this thread is running, if it is a flat one.
current: ContextVar[FlatAttention | None] = ContextVar("attention", default=None)


def intercept_attention(model: Any) -> None:
    """Other batches still get the model's own attention."""
    if model.config._attn_implementation == "sdpa":
        AttentionInterface.register(NAME, _through_interface)
        AttentionMaskInterface.register(NAME, AttentionMaskInterface()["sdpa"])
        if model._can_set_attn_implementation():
            model.set_attn_implementation(NAME)
    for module in model.modules():
        if hasattr(module, "_attn"):  # GPT-Neo and GPT-J have no such interface.
            scale = 1 / float(getattr(module, "scale_attn", 1))
            module._attn = partial(_through_method, module._attn, scale)


def _through_interface(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *more: Any,
    **named: Any,
) -> Any:
    if (attend := current.get()) is None:
        return AttentionInterface()["sdpa"](module, query, key, value, *more, **named)
    return attend(query, key, value, named.get("scaling"))[:, None], None


def _through_method(
    own: Any,
    scale: float,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *more: Any,
    **named: Any,
) -> Any:
    if (attend := current.get()) is None:
        return own(query, key, value, *more, **named)
    return attend(query, key.to(query.dtype), value, scale)[:, :, None], None
