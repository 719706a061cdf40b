"""What every engine takes and gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple, Protocol

import numpy as np

# In an encoder-decoder's query, this stands between the encoder's and decoder's ids.
DECODER_STARTS = -1


class Query(NamedTuple):
    """Feed `ids` to the model; read `targets[i]` from its output at `positions[i]`."""

    ids: tuple[int, ...]
    positions: tuple[int, ...]
    targets: tuple[int, ...]


@dataclass(frozen=True)
class Readout:
    """What to read from each predicted distribution, beside the target's log
    probability. `boundary` holds the ids of the tokens that show a word has ended."""

    rank: bool = False
    entropy: bool = False
    top_k: int = 0
    boundary: tuple[int, ...] = field(default=(), repr=False)

    @property
    def columns(self) -> list[str]:
        flags = {"rank": self.rank, "entropy": self.entropy, "boundary": self.boundary}
        top = [
            f"top_{kind}_{k}" for kind in ("id", "log_prob") for k in range(self.top_k)
        ]
        return ["log_prob", *(name for name, wanted in flags.items() if wanted), *top]


TARGET_ONLY = Readout()

# By query index: a row for each target, and a column for each of the readout's.
Answers = dict[int, np.ndarray]


class Engine(Protocol):
    @property
    def description(self) -> str:
        """How it computes, and on what."""
        ...

    def answer(self, queries: Sequence[Query], readout: Readout) -> Iterator[Answers]:
        """Answer batch by batch, in any order. Logarithms are natural."""
        ...


def batches_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Group the indices of equal lengths into batches of at most `budget` tokens.

    Without padding, a row's arithmetic is the same as if it were alone. The longest
    come first, so that a lack of memory shows at once.
    """
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    for length, group in groupby(order, key=lengths.__getitem__):
        indices, size = list(group), max(budget // length, 1)
        yield from (indices[i : i + size] for i in range(0, len(indices), size))
