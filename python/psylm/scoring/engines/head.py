"""A model's vocabulary head, in chunks, so that no table of all logits is ever made."""

import math
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from psylm.scoring.engines.kernels import can_pack
from psylm.scoring.engines.networks import upload
from psylm.scoring.engines.packing import padded
from psylm.scoring.engines.widening import Stored

# The most predictions, and the vocabulary entries, of one step. With oneDNN, a step is
# fastest if its weights stay in the core's cache.
PACKED_CHUNK = (2048, 256)
CPU_CHUNK = (512, 2048)
STORED_CHUNK = (4096, 1024)  # Each pass over the rows reads all the weights.
GPU_CHUNK = (8192, 16384)
LOG2_E = 1 / math.log(2)


class ChunkedHead(nn.Module):
    def __init__(self, model: Any, *, kernels: bool) -> None:
        """Takes the head out of the model, whose logits are then the head's input."""
        super().__init__()
        head = model.get_output_embeddings()
        name = next(name for name, part in model.named_modules() if part is head)
        model.set_submodule(name, nn.Identity())
        self.device = head.weight.device
        config = model.config.get_text_config()
        self._cap = getattr(config, "final_logit_softcapping", None)  # As in Gemma.
        if self._cap:
            config.final_logit_softcapping = None
        self._vocabulary = len(head.weight)
        packed = kernels and can_pack(head.weight)
        unpacked = CPU_CHUNK if head.weight.is_cpu else GPU_CHUNK
        stored = isinstance(head.weight, Stored)
        if stored and head.weight.is_cpu:
            unpacked = STORED_CHUNK
        self._rows, self._size = PACKED_CHUNK if packed else unpacked
        weights = dict(head.named_parameters())
        if head.weight.dtype != torch.float32 and not (self._cap or stored):
            # Logits may lie near -100, where bfloat16 steps by 0.5. Moving them all
            # towards zero changes no probability.
            weights["weight"] = head.weight - head.weight.mean(0)
        self.chunks = nn.ModuleList()
        for start in range(0, self._vocabulary, self._size):
            chunk = nn.Linear(1, 1, bias=False, device="meta")
            for name, values in weights.items():
                own = values[start : start + self._size]
                setattr(chunk, name, nn.Parameter(own, False))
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
        tensor = partial(upload, device=self.device)
        ends = _marked(boundary, self._vocabulary, self.device) if boundary else None
        values = torch.empty(len(targets), 1 + bool(boundary), device=self.device)
        passes = math.ceil(len(states) / self._rows)
        for rows in np.array_split(np.arange(len(states)), passes):
            (own,) = np.nonzero((rows[0] <= readers) & (readers <= rows[-1]))
            own = own[targets[own].argsort()]
            values[tensor(own)] = self._log_probs(
                states[tensor(padded(rows))], readers[own] - rows[0], targets[own], ends
            )
        return values

    def _log_probs(
        self,
        states: Tensor,
        readers: np.ndarray,
        targets: np.ndarray,
        ends: Tensor | None,
    ) -> Tensor:
        """The targets are sorted. Logits are measured from the first chunk's highest,
        which saves a pass over the others. One that is 88 above it overflows, and its
        row is then not finite."""
        tensor = partial(upload, device=self.device)
        chunks, columns = np.divmod(targets, self._size)
        widths = np.minimum(self._vocabulary - chunks * self._size, self._size)
        counts = np.bincount(chunks, minlength=len(self.chunks)).tolist()
        wanted = tensor(readers * widths + columns).split(counts)
        picked = []
        sums = torch.empty(
            1 + (ends is not None), len(counts), len(states), device=self.device
        )
        for number, logits in enumerate(self._logits(states)):
            if number == 0:
                shift = logits.amax(1, keepdim=True) * -LOG2_E
            # In base 2, since torch's exp2 is four times as fast as its exp.
            torch.add(shift, logits, alpha=LOG2_E, out=logits)
            if counts[number]:
                picked.append(logits.flatten().index_select(0, wanted[number]))
            torch.sum(logits.exp2_(), 1, out=sums[0, number])
            if ends is not None:
                own = ends[number * self._size :][: self._size]
                torch.mv(logits, own, out=sums[1, number])
        total, *ending = sums.sum(1).log()[:, tensor(readers)]
        return torch.stack([torch.cat(picked) / LOG2_E, *ending], 1) - total[:, None]


@lru_cache(maxsize=2)
def _marked(ids: tuple[int, ...], size: int, device: torch.device) -> Tensor:
    return torch.zeros(size).index_fill_(0, torch.tensor(ids), 1).to(device)
