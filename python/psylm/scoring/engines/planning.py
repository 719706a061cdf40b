"""Divide queries into jobs, which are run and cached one by one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from psylm.scoring.engines import packing
from psylm.scoring.engines.interface import Query, batches_by_length

# A job's batches share their prefixes, and one pass through the vocabulary head.
MOST_BATCHES, AMPLE_TOKENS = 8, 8192
LEAST_TOKENS = 128  # Below this, matrix products slow down.


class Job(NamedTuple):
    """The indices of some queries, and what lays those queries out."""

    indices: list[int]
    pack: Callable[[Sequence[Query]], packing.Packed]


def plain_jobs(
    queries: Sequence[Query], indices: list[int], causal: bool, budget: int
) -> Iterator[Job]:
    readers: dict[tuple[int, ...], list[int]] = {}
    for index in sorted(indices, key=queries.__getitem__):
        readers.setdefault(packing.plain_sequence(queries[index], causal), []).append(
            index
        )
    rows = list(readers.values())
    for batch in batches_by_length(list(map(len, readers)), budget):
        members = [index for row in batch for index in rows[row]]
        yield Job(members, partial(packing.pack_plain, causal=causal))


def copy_jobs(
    queries: Sequence[Query], indices: list[int], budget: int, workers: int
) -> Iterator[Job]:
    order = sorted(indices, key=lambda i: (-len(queries[i].ids), queries[i]))
    sequences = [queries[index].ids for index in order]
    repeats = [
        ids == before for before, ids in zip([(), *sequences], sequences, strict=False)
    ]
    lengths = np.array([len(ids) for ids in sequences], int)
    for start, stop in _cuts(lengths, lengths * repeats, budget, workers):
        yield Job(order[start:stop], partial(packing.pack_copies, budget=budget))


def tree_jobs(
    queries: Sequence[Query],
    indices: list[int],
    budget: int,
    workers: int,
    block: int,
    even: bool = False,
) -> Iterator[Job]:
    order = sorted(indices, key=queries.__getitem__)
    sequences = [queries[index].ids for index in order]
    shared = packing.shared_lengths(sequences)
    lengths = np.array([len(ids) for ids in sequences], int)
    for start, stop in _cuts(lengths, np.array(shared, int), budget, workers):
        pack = partial(
            packing.pack_tree,
            shared=shared[start:stop],
            budget=budget,
            block=block,
            even=even,
        )
        yield Job(order[start:stop], pack)


def _cuts(
    lengths: np.ndarray, shared: np.ndarray, budget: int, workers: int
) -> Iterator[tuple[int, int]]:
    """Runs of sequences with a few `budget`s of tokens, counting shared ones once.

    What is shared across a cut is computed again, so each cut is the one that wastes
    the least for each token gained. The last runs shrink, so that workers end together.
    """
    most = min(MOST_BATCHES * budget, max(budget, AMPLE_TOKENS))
    totals, start = np.cumsum(lengths - shared), 0
    while start < len(lengths):
        done = totals[start] - lengths[start]
        size = most
        if workers > 1:
            fair = max((totals[-1] - done) // (workers + 1), 4 * lengths[start])
            size = min(max(fair, LEAST_TOKENS), most)
        stop = max(int(np.searchsorted(totals, done + size, "right")), start + 1)
        if stop < len(lengths):
            gained = totals[start:stop] - done
            waste = (shared[start + 1 : stop + 1] + 16) / gained
            stop = start + 1 + int(waste.argmin())
        yield start, stop
        start = stop
