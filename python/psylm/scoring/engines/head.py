"""A model's vocabulary head, in chunks, so that no table of all logits is ever made."""

import math
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from psylm.scoring.engines.packing import padded

# The predictions and the vocabulary entries of one step.
CPU_CHUNK = (512, 2048)
GPU_CHUNK = (8192, 16384)
LOG2_E = 1 / math.log(2)


class ChunkedHead(nn.Module):
    def __init__(self, model: Any) -> None:
        """Takes the head out of the model, whose logits are then the head's input."""
        super().__init__()
        head = model.get_output_embeddings()
        name = next(name for name, part in model.named_modules() if part is head)
        model.set_submodule(name, nn.Identity())
        self.device = head.weight.device  # accelerate may put it on another card.
        config = model.config.get_text_config()
        self._cap = getattr(config, "final_logit_softcapping", None)  # As in Gemma.
        if self._cap:
            config.final_logit_softcapping = None
        self._vocabulary = len(head.weight)
        self._rows, size = CPU_CHUNK if self.device.type == "cpu" else GPU_CHUNK
        weights = dict(head.named_parameters())
        if head.weight.dtype != torch.float32 and not self._cap:
            # Logits may lie near -100, where bfloat16 steps by 0.5. Moving them all
            # towards zero changes no probability.
            weights["weight"] = head.weight - head.weight.mean(0)
        self.chunks = nn.ModuleList()
        for start in range(0, self._vocabulary, size):
            chunk = nn.Linear(1, 1, bias=False, device="meta")
            for name, values in weights.items():
                setattr(chunk, name, nn.Parameter(values[start : start + size], False))
            self.chunks.append(chunk)

    def forward(self, states: Tensor) -> Tensor:
        return torch.cat(list(self._logits(states)), 1)

    def _logits(self, states: Tensor) -> Iterator[Tensor]:
        for chunk in self.chunks:
            logits = chunk(states).float()
            yield (
                logits.div_(self._cap).tanh_().mul_(self._cap) if self._cap else logits
            )

    def log_probs(
        self,
        states: Tensor,
        readers: np.ndarray,
        targets: np.ndarray,
        boundary: tuple[int, ...],
    ) -> Tensor:
        """Of `targets[i]` after `states[readers[i]]`, and of the `boundary` if any."""
        tensor = partial(torch.as_tensor, device=self.device)
        ends = _marked(boundary, self._vocabulary, self.device) if boundary else None
        values = torch.empty(len(targets), 1 + bool(boundary), device=self.device)
        for first in range(0, len(states), self._rows):
            rows = padded(np.arange(first, min(first + self._rows, len(states))))
            (own,) = np.nonzero(readers // self._rows == first // self._rows)
            values[tensor(own)] = self._log_probs(
                states[tensor(rows)],
                tensor(readers[own] - first),
                tensor(targets[own]),
                ends,
            )
        return values

    def _log_probs(
        self, states: Tensor, readers: Tensor, targets: Tensor, ends: Tensor | None
    ) -> Tensor:
        """Logits are measured from the first chunk's highest, which saves a pass over
        the others. One that is 88 above it overflows, and its row is then not
        finite."""
        picked = torch.zeros(len(targets), device=self.device)
        total, ending = torch.zeros(2, len(states), device=self.device)
        start = 0
        for logits in self._logits(states):
            if start == 0:
                shift = logits.amax(1, keepdim=True) * -LOG2_E
            # In base 2, since torch's exp2 is four times as fast as its exp.
            torch.add(shift, logits, alpha=LOG2_E, out=logits)
            stop = start + logits.shape[1]
            here = logits[readers, targets.clamp(start, stop - 1) - start]
            picked = torch.where(targets >= start, here, picked)
            total += logits.exp2_().sum(1)
            if ends is not None:
                ending += logits @ ends[start:stop]
            start = stop
        columns = [
            picked / LOG2_E,
            *([ending.log()[readers]] if ends is not None else []),
        ]
        return torch.stack(columns, 1) - total.log()[readers, None]


@lru_cache(maxsize=2)
def _marked(ids: tuple[int, ...], size: int, device: torch.device) -> Tensor:
    return torch.zeros(size).index_fill_(0, torch.tensor(ids), 1).to(device)
