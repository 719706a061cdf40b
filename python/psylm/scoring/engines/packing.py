"""Lay queries out as a network's input, so that what they share is computed once."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np

from psylm.scoring.engines.interface import Query

# oneDNN compiles and keeps a kernel for each number of rows, so only multiples of this
# are used. Masked copies seldom fill a batch, so for them a finer step pays.
ROW_STEP, COPY_ROW_STEP = 16, 4
# Attention is slow on the keys beyond a multiple of 16. Hidden ones that fill up to the
# next multiple cost less, unless more than ten are needed.
KEY_STEP, MOST_HIDDEN = 16, 10


class Block(NamedTuple):
    """The next `rows` runs of `tokens` in a flat batch, which attend to the next `keys`
    each. `visible` says which of those each token sees; with None, it sees them all.
    Where the keys are the batch's own tokens, a run's begin where it does."""

    rows: int
    tokens: int
    keys: int
    visible: np.ndarray | None = None


class Layout(NamedTuple):
    """What makes texts of a flat batch, which is one column of tokens.

    `keys` lists what the blocks attend to; with None, their own tokens. It counts
    through what the previous batch `kept`, and then through this one, as does `kept`.
    """

    positions: np.ndarray
    blocks: list[Block]
    keys: np.ndarray | None = None
    kept: np.ndarray | None = None


class Batch(NamedTuple):
    """`read` counts through `ids`, and says where predictions are wanted."""

    ids: np.ndarray
    read: np.ndarray
    layout: Layout | None = None


class Packed(NamedTuple):
    """Batches to run in order, and for each target its place among their
    predictions."""

    batches: list[Batch]
    readers: np.ndarray


def padded(numbers: np.ndarray, step: int = ROW_STEP) -> np.ndarray:
    """To a multiple of `step`, and at least one."""
    return np.pad(numbers, (0, -len(numbers) % step if len(numbers) else step))


def plain_sequence(query: Query, causal: bool) -> tuple[int, ...]:
    """A plain pass over a causal model's text would hold its last target too."""
    return (*query.ids, query.targets[-1]) if causal else query.ids


def pack_plain(queries: Sequence[Query], causal: bool) -> Packed:
    """A row for each distinct sequence. They must be equally long."""
    rows: dict[tuple[int, ...], int] = {}
    numbers = [rows.setdefault(plain_sequence(q, causal), len(rows)) for q in queries]
    ids = np.array(list(rows))
    positions, askers = _joined([query.positions for query in queries])
    slots = np.array(numbers)[askers] * ids.shape[1] + positions
    read, readers = np.unique(slots, return_inverse=True)
    return Packed([Batch(ids, read)], readers)


def pack_copies(queries: Sequence[Query], budget: int) -> Packed:
    """A masked model's distinct sequences, end to end."""
    starts: dict[tuple[int, ...], int] = {}
    lengths: list[list[int]] = []
    cuts: list[int] = []
    size = 0
    for ids in dict.fromkeys(query.ids for query in queries):
        if not cuts or size + len(ids) > cuts[-1] + budget:
            cuts.append(size)
            lengths.append([])
        lengths[-1].append(len(ids))
        starts[ids], size = size, size + len(ids)
    tokens, owners = _joined(list(starts))
    depths = np.arange(size) - np.array(list(starts.values()))[owners]
    positions, askers = _joined([query.positions for query in queries])
    slots = np.array([starts[query.ids] for query in queries])[askers] + positions
    layouts = [
        Layout(depths[start:stop], list(_copy_blocks(own)))
        for (start, stop), own in zip(pairwise([*cuts, size]), lengths, strict=True)
    ]
    return _flat(tokens, slots, layouts, COPY_ROW_STEP)


def _copy_blocks(lengths: list[int]) -> Iterator[Block]:
    """A copy's hidden keys are the tokens after it, where there are enough."""
    sizes = np.array(lengths)
    lacking = -sizes % KEY_STEP
    fits = lacking <= np.minimum(sizes.sum() - sizes.cumsum(), MOST_HIDDEN)
    shapes = zip(lengths, (sizes + lacking * fits).tolist(), strict=True)
    for (length, keys), run in groupby(shapes):
        visible = np.arange(keys)[None] < length if keys > length else None
        yield Block(len(list(run)), length, keys, visible)


def shared_lengths(sequences: Sequence[tuple[int, ...]]) -> list[int]:
    """How long a prefix each has in common with the one before it."""
    lengths = []
    for first, second in pairwise([(), *sequences]):
        length, most = 0, min(len(first), len(second))
        while length < most and first[length] == second[length]:
            length += 1
        lengths.append(length)
    return lengths


def pack_tree(
    queries: Sequence[Query], shared: Sequence[int], budget: int, block: int, even: bool
) -> Packed:
    """A causal model's sorted sequences as a prefix tree, in depth-first order.
    Attention takes about `block` nodes at a time, or exactly so many if `even`."""
    known = [0, *shared[1:]]
    tokens, owners = _joined([q.ids[n:] for q, n in zip(queries, known, strict=True)])
    nodes = np.arange(len(tokens))
    depths = nodes - np.searchsorted(owners, owners) + np.array(known)[owners]
    # A sequence's node at some depth is the latest that was put there.
    paths = np.full((len(queries), depths.max() + 1), -1, np.int32)
    paths[owners, depths] = nodes
    np.maximum.accumulate(paths, out=paths)

    def ancestors(node: int) -> np.ndarray:
        return paths[owners[node], : depths[node]] if node < len(nodes) else nodes[:0]

    layouts = []
    for first in range(0, len(nodes), budget):
        own = nodes[first : first + budget]
        keys, blocks = [], []
        starts = (
            range(block, len(own), block) if even else _block_starts(depths[own], block)
        )
        for run in np.split(own, list(starts)):
            seen = np.concatenate([ancestors(run[0]), run])
            on_path = paths[owners[run, None], depths[seen]] == seen
            keys.append(seen)
            visible = on_path & (depths[seen] <= depths[run, None])
            blocks.append(Block(1, len(run), len(seen), visible))
        place = np.concatenate([ancestors(first), own]).searchsorted
        kept = place(ancestors(first + budget))
        layouts.append(Layout(depths[own], blocks, place(np.concatenate(keys)), kept))
    positions, askers = _joined([query.positions for query in queries])
    return _flat(tokens, paths[askers, positions].astype(np.int64), layouts, ROW_STEP)


def _block_starts(depths: np.ndarray, size: int) -> Iterator[int]:
    """A block also attends to its first node's ancestors, so that node is a shallow
    one. Blocks are short in a shallow tree, and long in a deep one."""
    start = 0
    size = min(size, 4 * int(depths.mean() + 1))
    while True:
        length = max(size, int(depths[start]) // 3)
        first, last = start + (length + 1) // 2, start + 3 * length // 2
        if last >= len(depths):
            return
        start = last - int(depths[first : last + 1][::-1].argmin())
        yield start


def _flat(
    tokens: np.ndarray, slots: np.ndarray, layouts: list[Layout], step: int
) -> Packed:
    read, readers = np.unique(slots, return_inverse=True)
    batches, stop = [], 0
    for layout in layouts:
        start, stop = stop, stop + len(layout.positions)
        own = read[(start <= read) & (read < stop)] - start
        layout = layout._replace(positions=padded(layout.positions, step))
        batches.append(Batch(padded(tokens[start:stop], step)[:, None], own, layout))
    return Packed(batches, readers)


def _joined(parts: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers end to end, and for each the index of its part."""
    values = np.fromiter(chain.from_iterable(parts), np.int64)
    return values, np.repeat(np.arange(len(parts)), [len(part) for part in parts])
