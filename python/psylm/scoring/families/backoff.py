"""A back-off model in sorted arrays. As in KenLM's probing tables, an n-gram is known
by a 64-bit hash, so a pruned model need not hold the beginnings of its n-grams."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from psylm.scoring.families.arpa import Entries

ABSENT = -1  # Fills the start of a history that is shorter than the others.


def _extend(keys: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The keys of n-grams that are one word longer. This is SplitMix64's mixing. The
    word is added last, which keeps a history's continuations together in memory."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (keys ^ keys >> np.uint64(31)) + words.astype(np.uint64)


def _keys(ngrams: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(ngrams), np.uint64)
    for words in ngrams.T:
        keys = _extend(keys, words)
    return keys


class Section:
    """The n-grams of one size."""

    def __init__(self) -> None:
        # These grow in place, where joining a list of blocks would need twice the room.
        self._growing: list[array[Any]] = [array("Q"), array("d"), array("d")]

    def add(self, *columns: np.ndarray) -> None:
        for stored, column in zip(self._growing, columns, strict=True):
            stored.frombytes(column.tobytes())

    def sort(self) -> None:
        order = np.argsort(np.asarray(self._growing[0]), kind="stable")
        self._keys, self.log_probs, self.backoffs = (
            np.asarray(self._growing.pop(0))[order] for _ in range(3)
        )

    def look_up(
        self, keys: np.ndarray, column: np.ndarray, default: np.ndarray | float
    ) -> np.ndarray:
        rows = np.searchsorted(self._keys, keys, side="right") - 1
        return np.where(self._keys[rows] == keys, column[rows], default)


class BackoffTable:
    def __init__(self, blocks: Iterable[Entries], ids: Mapping[str, int]) -> None:
        sections: dict[int, Section] = defaultdict(Section)
        for words, indices, log_probs, backoffs in blocks:
            ngrams = np.fromiter(map(ids.get, words, repeat(ABSENT)), int)[indices]
            # No text can reach an n-gram with a word that is not among the unigrams.
            if (known := (ngrams != ABSENT).all(axis=1)).any():
                sections[ngrams.shape[1]].add(
                    _keys(ngrams)[known], log_probs[known], backoffs[known]
                )
        for section in sections.values():
            section.sort()
        self._sections = dict(sections)

    def log10(self, histories: np.ndarray, words: np.ndarray) -> np.ndarray:
        """The probability of each word after its row of `histories`, or after the only
        row."""
        values = np.zeros(len(words))
        width = histories.shape[1]
        for size in range(width + 1):
            keys = _keys(histories[:, width - size :])
            if shorter := self._sections.get(size):
                values += shorter.look_up(keys, shorter.backoffs, 0)
            if longer := self._sections.get(size + 1):
                values = longer.look_up(_extend(keys, words), longer.log_probs, values)
        return values
