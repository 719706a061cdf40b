"""Interpolated Kneser-Ney estimates (Chen & Goodman, 1999), in integer arrays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from psylm.training.text import Text

START, END = "<s>", "</s>"
FALLBACK_DISCOUNT = 0.75


class Ngrams(NamedTuple):
    """The distinct n-grams of one size. `history` and `tail` are the rows, among those
    one word shorter, of each without its last word and without its first."""

    place: np.ndarray  # Where in the stream it starts, at one of its occurrences.
    seen: np.ndarray
    history: np.ndarray
    tail: np.ndarray


class Estimates(NamedTuple):
    """A row for each n-gram of one size. One that nothing follows has a back-off weight
    of 0."""

    place: np.ndarray
    probability: np.ndarray
    backoff: np.ndarray


class KneserNey:
    def __init__(self, text: Text, order: int) -> None:
        self.words = [*text.words, START, END]
        self._start, self._end = len(text.words), len(text.words) + 1
        ends = np.cumsum(text.lengths)
        seams = np.column_stack([ends - text.lengths, ends]).ravel()
        stream = np.insert(
            text.ids, seams, np.tile([self._start, self._end], len(ends))
        )
        self._ngrams = list(self._count(stream, order))
        # The vocabulary follows the text, so that even an unseen <unk> has a place.
        self.stream = np.append(stream, np.arange(len(self.words), dtype=np.int32))
        self.sizes = [len(ngrams.place) for ngrams in self._ngrams]

    def _count(self, stream: np.ndarray, order: int) -> Iterator[Ngrams]:
        types = len(self.words)
        nothing = np.zeros(types, np.int32)
        seen = np.bincount(stream, minlength=types)
        yield Ngrams(len(stream) + np.arange(types), seen, nothing, nothing)
        places = np.arange(len(stream), dtype=np.int32)
        rows = stream.copy()  # At each place, the row of the n-gram that starts there.
        for size in range(2, order + 1):
            places = places[stream[places + size - 2] != self._end]
            keys = rows[places].astype(np.int64) * types + stream[places + size - 1]
            _, inverse, seen = np.unique(keys, return_inverse=True, return_counts=True)
            place = np.empty(len(seen), np.int32)
            place[inverse] = places
            yield Ngrams(place, seen.astype(np.int32), rows[place], rows[place + 1])
            rows[places] = inverse

    def estimates(self) -> Iterator[Estimates]:
        """From the unigrams up, each size interpolated with the one before."""
        counts = self._adjusted_counts(0)
        counts[self._start], counts[0] = 0, max(counts[0], 1)
        probability = counts / counts.sum()
        for level, ngrams in enumerate(self._ngrams[1:], start=1):
            counts = self._adjusted_counts(level)
            discount = _discount(counts)
            totals = np.bincount(ngrams.history, counts, len(probability))
            kinds = np.bincount(ngrams.history, minlength=len(probability))
            backoff = discount * kinds / np.maximum(totals, 1)
            yield Estimates(self._ngrams[level - 1].place, probability, backoff)
            own = (counts - discount) / totals[ngrams.history]
            probability = own + backoff[ngrams.history] * probability[ngrams.tail]
        yield Estimates(self._ngrams[-1].place, probability, np.zeros(len(probability)))

    def _adjusted_counts(self, level: int) -> np.ndarray:
        """A shorter n-gram counts the distinct words that precede it, unless it starts
        a sentence."""
        ngrams = self._ngrams[level]
        if level + 1 == len(self._ngrams):
            return ngrams.seen.copy()
        before = np.bincount(self._ngrams[level + 1].tail, minlength=len(ngrams.seen))
        return np.where(self.stream[ngrams.place] == self._start, ngrams.seen, before)


def _discount(counts: np.ndarray) -> float:
    """Ney's estimate, from the n-grams seen once and twice."""
    once, twice = int((counts == 1).sum()), int((counts == 2).sum())
    return once / (once + 2 * twice) if once and twice else FALLBACK_DISCOUNT
