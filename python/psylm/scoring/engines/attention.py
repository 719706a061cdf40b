"""Attention over a flat batch.

The model is given each token as a text of its own, with its position. All its other
steps work on a token by itself, so attention alone has to know what belongs together.
"""

import sys
from collections import deque
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

from psylm.scoring.engines.networks import upload
from psylm.scoring.engines.packing import Layout

NAME = "psylm"


class Group(NamedTuple):
    """Runs of tokens that were padded to one shape: the slots of their `queries` and
    of their `keys`, a row for each run, and which keys each query sees."""

    queries: np.ndarray
    keys: np.ndarray
    visible: np.ndarray


def grouped(layout: Layout) -> tuple[list[Group], np.ndarray]:
    """A card wants few calls, and cuDNN and MPS plan each shape anew. So runs are
    grouped by their number of keys, rounded up to a power of 2. Also gives each token's
    place among the groups' outputs."""
    runs: dict[int, list[tuple[int, int, np.ndarray, Any]]] = {}
    first = first_key = 0
    for rows, tokens, seen, visible in layout.blocks:
        for _ in range(rows):
            slots = np.arange(first_key, first_key + seen)
            keys = slots if layout.keys is None else layout.keys[slots]
            size = _rounded(tokens if layout.keys is None else seen)
            keys, shown = keys[:size], True if visible is None else visible[:, :size]
            runs.setdefault(size, []).append((first, tokens, keys, shown))
            first += tokens
            first_key = first if layout.keys is None else first_key + seen
    groups, places, done = [], np.zeros(len(layout.positions), int), 0
    for size, own in runs.items():
        step = max(_rounded(len(own), 1) // 8, 1)
        count, length = -(-len(own) // step) * step, _rounded(max(r[1] for r in own))
        group = Group(
            np.zeros((count, length), int),
            np.zeros((count, size), int),
            np.zeros((count, 1, length, size), bool),
        )
        group.visible[..., 0] = True  # Padding must see something, or it gives NaN.
        for row, (start, tokens, keys, shown) in enumerate(own):
            group.queries[row, :tokens] = np.arange(start, start + tokens)
            group.keys[row, : len(keys)] = keys
            group.visible[row, 0, :tokens, : len(keys)] = shown
            places[start : start + tokens] = done + row * length + np.arange(tokens)
        groups.append(group)
        done += count * length
    return groups, places


def _rounded(size: int, least: int = 16) -> int:
    return max(1 << (size - 1).bit_length(), least)


def in_groups(device: torch.device) -> bool:
    return device.type != "cpu"


class FlatAttention:
    def __init__(self, layout: Layout, earlier: FlatAttention | None) -> None:
        """`earlier` served the batch before, whose last prefix this one continues."""
        self._layout = layout
        self._given = deque(earlier.kept if earlier else ())
        self.kept: list[tuple[Tensor, Tensor]] = []  # Keys and values, by layer.
        self._tensors: list[Any] = []

    def __call__(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float | None,
        cap: float | None = None,
    ) -> Tensor:
        """Each is tokens x heads x 1 x width. The result is tokens x heads x width."""
        self._tensors = self._tensors or self._beside(query)
        kept, *rest = self._tensors
        query, key, value = query[:, :, 0], key[:, :, 0], value[:, :, 0]
        if self._given:
            key, value = map(
                torch.cat, zip(self._given.popleft(), (key, value), strict=True)
            )
        if kept is not None and len(kept):
            self.kept.append((key.index_select(0, kept), value.index_select(0, kept)))
        attend = self._by_group if in_groups(query.device) else self._by_block
        return attend(query, key, value, partial(_attend, scale=scale, cap=cap), *rest)

    def _by_block(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attend: Any,
        keys: Any,
        masks: Any,
    ) -> Tensor:
        if keys is not None:
            key, value = key.index_select(0, keys), value.index_select(0, keys)
        outputs, first, first_key = [], 0, 0
        for (rows, tokens, seen, _), mask in zip(
            self._layout.blocks, masks, strict=True
        ):
            outputs.append(
                attend(
                    _runs(query, first, rows, tokens, tokens),
                    _runs(key, first_key, rows, seen, tokens),
                    _runs(value, first_key, rows, seen, tokens),
                    mask,
                )
            )
            first += rows * tokens
            first_key = first if keys is None else first_key + seen
        padding = outputs[0].new_zeros(len(query) - first, *outputs[0].shape[1:])
        return torch.cat([*outputs, padding])

    def _by_group(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attend: Any,
        places: Tensor,
        groups: Any,
    ) -> Tensor:
        outputs = [
            attend(
                query[queries].transpose(1, 2),
                key[keys].transpose(1, 2),
                value[keys].transpose(1, 2),
                mask,
            )
            for queries, keys, mask in groups
        ]
        return torch.cat(outputs).index_select(0, places)

    def _beside(self, states: Tensor) -> list[Any]:
        """The layout's slots and masks, on the device of `states`."""

        def tensor(array: np.ndarray | None) -> Tensor | None:
            if array is None:
                return None
            own = upload(array, states.device)
            is_mask = array.dtype == bool
            return torch.where(own, 0, -torch.inf).to(states.dtype) if is_mask else own

        _, blocks, keys, kept = self._layout
        if not in_groups(states.device):
            return [
                tensor(kept),
                tensor(keys),
                [tensor(each.visible) for each in blocks],
            ]
        groups, places = grouped(self._layout)
        return [tensor(kept), tensor(places), [[*map(tensor, each)] for each in groups]]


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scale: float | None,
    cap: float | None,
) -> Tensor:
    """From runs x heads x tokens x width, to tokens x heads x width."""
    group = query.shape[1] // key.shape[1]
    # With a mask, only the CPU has a fused kernel for heads that share their keys.
    if group > 1 and (cap or not query.is_cpu):
        key, value, group = (
            key.repeat_interleave(group, 1),
            value.repeat_interleave(group, 1),
            1,
        )
    if cap:
        logits = query @ key.mT * ((scale or query.shape[-1] ** -0.5) / cap)
        logits = logits.tanh_().mul_(cap)
        output = (logits if mask is None else logits + mask).softmax(-1) @ value
    else:
        output = scaled_dot_product_attention(
            query, key, value, mask, scale=scale, enable_gqa=group > 1
        )
    return output.transpose(1, 2).flatten(0, 1)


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
    own = model.config.get_text_config()._attn_implementation
    if own in ("sdpa", "eager") and model._can_set_attn_implementation():
        name = f"{NAME}_{own}"
        AttentionInterface.register(name, partial(_through_interface, own))
        AttentionMaskInterface.register(name, partial(_mask, own))
        model.set_attn_implementation(name)
    for module in model.modules():
        if hasattr(module, "_attn"):  # GPT-Neo and GPT-J have no such interface.
            scale = 1 / float(getattr(module, "scale_attn", 1))
            module._attn = partial(_through_method, module._attn, scale)


def _mask(own: str, *arguments: Any, **named: Any) -> Any:
    """A flat batch needs none, and making one would wait for the card."""
    return None if current.get() else AttentionMaskInterface()[own](*arguments, **named)


def _through_interface(
    own: str,
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *more: Any,
    **named: Any,
) -> Any:
    if attend := current.get():
        scale, cap = named.get("scaling"), named.get("softcap")
        return attend(query, key, value, scale, cap)[:, None], None
    home = sys.modules[type(module).__module__]
    plain = (
        home.eager_attention_forward if own == "eager" else AttentionInterface()[own]
    )
    return plain(module, query, key, value, *more, **named)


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
