"""The default engine: shared prefixes once, and the head only where it is read.

Each shortcut rests on assumptions about the architecture, so each is checked against a
plain forward pass before it is used, and is left out where they disagree.
"""

import gc
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from psylm.scoring.engines.batched import BatchedEngine
from psylm.scoring.engines.interface import TARGET_ONLY, Answers, Query
from psylm.scoring.engines.networks import Network
from psylm.scoring.engines.packing import shared_lengths
from psylm.scoring.engines.planning import Job, copy_jobs, plain_jobs, tree_jobs
from psylm.scoring.engines.self_check import flat_probe, network_probe
from psylm.scoring.engines.trimming import TrimmedNetwork
from psylm.scoring.engines.workers import worker_count
from psylm.scoring.queries import Encoded, Framing

# A text joins a flat batch only if one as long has been checked, since some models
# attend to a window. The first lengths are tried at loading, the others when they pay.
FIRST_LENGTHS = (256, 64)
LATER_LENGTHS = (512, 1024, 2048)
# The tokens that attend at once. Few waste the least, but a GPU needs large steps.
CPU_BLOCK, GPU_BLOCK = 48, 256


class FastEngine(BatchedEngine):
    def __init__(
        self,
        load: Callable[[], Any],
        *,
        framing: Framing,
        sample: Encoded,
        tolerance: float,
        batch_tokens: int | None = None,
    ) -> None:
        """`load` returns a fresh model; `sample` is some ordinary text. A shortcut may
        move a log-probability by `tolerance` nats."""
        causal = framing.mask is None
        super().__init__(Network(load()), causal=causal, batch_tokens=batch_tokens)
        self._sample, self._framing, self._tolerance = sample, framing, tolerance
        self._checked: dict[int, bool] = {}
        self.shortcuts = self._choose_network(load, network_probe(sample, framing))
        if self.shortcuts and any(map(self._can_flatten, FIRST_LENGTHS)):
            self.shortcuts.append("shared prefixes" if causal else "shared first layer")
        self.description = f"fast ({', '.join(self.shortcuts) or self.description})"

    def _choose_network(self, load: Callable[[], Any], probe: list[Query]) -> list[str]:
        expected = self._probe(probe)
        for kernels in (True, False):
            # What an unforeseen architecture raises means no.
            with suppress(Exception):
                self.network = TrimmedNetwork(self.network.model, kernels=kernels)
                if self._agrees(self._probe(probe), expected):
                    return ["trimmed head", *(["fast kernels"] if kernels else [])]
            del self.network
            gc.collect()  # The rewired model must make room for the fresh one.
            self.network = Network(load())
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
        block = CPU_BLOCK if self.network.device.type == "cpu" else GPU_BLOCK
        return [*jobs, *tree_jobs(queries, short, self.batch_tokens, workers, block)]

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
        if length not in self._checked:
            probe = flat_probe(self._sample, self._framing, length)
            expected = self._probe(probe)
            self._checked[length] = False
            with suppress(Exception):
                found = self._probe(probe, length)
                self._checked[length] = self._agrees(found, expected)
        return self._checked[length]

    def _probe(self, queries: Sequence[Query], flat_length: int = 0) -> np.ndarray:
        answers: Answers = {}
        for job in self._jobs(queries, list(range(len(queries))), flat_length, 1):
            answers |= self.run(job, queries, TARGET_ONLY)
        return np.concatenate([answers[index] for index in range(len(queries))])

    def _agrees(self, found: np.ndarray, expected: np.ndarray) -> bool:
        return bool(np.abs(found - expected).max() <= self._tolerance)
