"""The default engine: shared prefixes once, and the head only where it is read.

Each shortcut rests on assumptions about the architecture, so each is checked against a
plain forward pass before it is used, and is left out where they disagree.
"""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch

from psylm.errors import ModelError
from psylm.products import onednn_suits
from psylm.scoring.devices import is_out_of_memory
from psylm.scoring.engines import attention
from psylm.scoring.engines.batched import BatchedEngine
from psylm.scoring.engines.interface import TARGET_ONLY, Answers, Query, Readout
from psylm.scoring.engines.networks import Network
from psylm.scoring.engines.packing import shared_lengths
from psylm.scoring.engines.planning import Job, copy_jobs, plain_jobs, tree_jobs
from psylm.scoring.engines.self_check import SelfCheck, flat_probe, network_probe
from psylm.scoring.engines.trimming import TrimmedNetwork
from psylm.scoring.engines.workers import worker_count

# A text joins a flat batch only if one as long has been checked, since some models
# attend to a window. The first lengths are tried at once, the others when they pay.
FIRST_LENGTHS = (256, 64)
LATER_LENGTHS = (512, 1024, 2048)
# The tokens that attend at once. Few waste the least, but a GPU needs large steps.
CPU_BLOCK, GPU_BLOCK = 48, 128
# Until this many tokens have been asked for, the checks would cost more than they save.
FEW_TOKENS = 400
# Each batch of a large model reads all its weights: from memory, or from afar.
LARGE_BATCH_TOKENS, FAR_BATCH_TOKENS = 2048, 4096


class Loader(Protocol):
    device: torch.device

    @property
    def is_large(self) -> bool: ...

    @property
    def is_read_from_afar(self) -> bool: ...

    def load(self, attention: str | None = None) -> Any: ...

    def sample(
        self, attention: str | None = None, *, reference: bool = False
    ) -> Any: ...


class FastEngine(BatchedEngine):
    """A large model's shortcuts are tried on a `_trial` engine of its first layers."""

    def __init__(
        self, weights: Loader, check: SelfCheck, batch_tokens: int | None = None
    ) -> None:
        self._weights, self._check = weights, check
        self._asked, self._is_tried = 0, False
        self._checked: dict[int, bool] = {}
        self.shortcuts: list[str] = []
        reference = partial(weights.sample, "eager", reference=True)
        with self._in_memory():
            model, self._attention = check.with_true_attention(
                weights.sample, reference
            )
        super().__init__(Network(model), causal=check.causal, batch_tokens=batch_tokens)
        self._trial = self
        if weights.is_large:
            self._trial = copy(self)
            self._trial._trial = self._trial
            self.network = Network(weights.load(self._attention))
            least = (
                FAR_BATCH_TOKENS if weights.is_read_from_afar else LARGE_BATCH_TOKENS
            )
            self.batch_tokens = batch_tokens or max(self.batch_tokens, least)
            self.speed_up()

    @property
    def method(self) -> str:  # type: ignore[override]
        notes = list(self.shortcuts) or [super().method]
        if self.network.device.type == "cpu" and self.shortcuts:
            packed = "fast kernels" in self.shortcuts and onednn_suits()
            notes.append("oneDNN" if packed else "torch's own products")
        notes += ["weights widened as they are used"] * self._weights.is_large
        return f"fast ({', '.join(notes)})"

    def answer(self, queries: Sequence[Query], readout: Readout) -> Iterator[Answers]:
        self._asked += sum(len(query.ids) for query in queries)
        if self._asked > FEW_TOKENS:
            self.speed_up()
        return super().answer(queries, readout)

    def speed_up(self) -> None:
        """Take up every shortcut that agrees with the plain pass."""
        if self._is_tried:
            return
        self._is_tried = True
        with self._in_memory():
            self.shortcuts = self._trial._choose_network()
            if self.shortcuts and any(map(self._can_flatten, FIRST_LENGTHS)):
                shared = "shared prefixes" if self.causal else "shared first layer"
                self.shortcuts.append(shared)
        if self.shortcuts and self._trial is not self:
            kernels = "fast kernels" in self.shortcuts
            self.network = TrimmedNetwork(self.network.model, kernels=kernels)

    @contextmanager
    def _in_memory(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            raise ModelError(
                f"{self._check.name} does not fit in the memory of "
                f"{self._weights.device}. Free some, or try another --device."
            ) from None

    def _choose_network(self) -> list[str]:
        probe = network_probe(self._check.sample, self._check.framing)
        expected = self._probe(probe)
        for kernels in (True, False):
            # What an unforeseen architecture raises means no.
            with suppress(Exception):
                self.network = TrimmedNetwork(self.network.model, kernels=kernels)
                if self._check.agrees(self._probe(probe), expected):
                    return ["trimmed head", *(["fast kernels"] if kernels else [])]
            del self.network
            gc.collect()  # The rewired model must make room for the fresh one.
            self.network = Network(self._weights.sample(self._attention))
        return []

    def plan(
        self, queries: Sequence[Query], indices: list[int]
    ) -> tuple[list[Job], int]:
        sequences = [queries[index].ids for index in indices]
        lengths = list(map(len, sequences))
        # Longer texts take much memory, and make some models rescale their positions.
        parallel = (
            self.network.device.type == "cpu"
            and "fast kernels" in self.shortcuts
            and not self._weights.is_large
            and max(lengths) <= LATER_LENGTHS[-1]
        )
        workers = worker_count(sum(lengths) // self.batch_tokens) if parallel else 1
        jobs = self._jobs(queries, indices, self._flat_length(sequences), workers)
        return jobs, worker_count(len(jobs)) if workers > 1 else 1

    def _jobs(
        self,
        queries: Sequence[Query],
        indices: list[int],
        flat_length: int,
        workers: int,
    ) -> list[Job]:
        short = [index for index in indices if len(queries[index].ids) <= flat_length]
        long = [index for index in indices if len(queries[index].ids) > flat_length]
        jobs = list(plain_jobs(queries, long, self.causal, self.batch_tokens))
        if not self.causal:
            return [*jobs, *copy_jobs(queries, short, self.batch_tokens, workers)]
        even = attention.in_groups(self.network.device)
        block = GPU_BLOCK if even else CPU_BLOCK
        return [
            *jobs,
            *tree_jobs(queries, short, self.batch_tokens, workers, block, even),
        ]

    def _flat_length(self, sequences: list[tuple[int, ...]]) -> int:
        checked = max((n for n, fits in self._checked.items() if fits), default=0)
        if not self.causal or checked < FIRST_LENGTHS[0]:
            return checked
        for length in LATER_LENGTHS:
            longer = sorted({ids for ids in sequences if checked < len(ids) <= length})
            # A check costs as much as two texts of its length.
            if sum(shared_lengths(longer)) > 2 * length:
                if not self._can_flatten(length):
                    break
                checked = length
        return checked

    def _can_flatten(self, length: int) -> bool:
        check, trial = self._check, self._trial
        if length not in self._checked:
            self._checked[length] = False
            if min(length, check.framing.window) <= check.window:
                probe = flat_probe(check.sample, check.framing, length)
                with suppress(Exception):
                    expected, found = trial._probe(probe), trial._probe(probe, length)
                    self._checked[length] = check.agrees(found, expected)
        return self._checked[length]

    def _probe(self, queries: Sequence[Query], flat_length: int = 0) -> np.ndarray:
        answers: Answers = {}
        for job in self._jobs(queries, list(range(len(queries))), flat_length, 1):
            answers |= self.run(job, queries, TARGET_ONLY)
        return np.concatenate([answers[index] for index in range(len(queries))])
