"""Models whose tokens are the words of a closed vocabulary."""

import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from psylm.errors import ModelError
from psylm.materials.passages import Passage
from psylm.materials.words import (
    UNSPACED,
    Span,
    between_spaces,
    core,
    is_unspaced,
    word_spans,
)
from psylm.scoring.model import LanguageModel
from psylm.scoring.queries import Encoded, Framing

FIRST = r"[\p{L}\p{N}_]"
# Vowel signs and joiners belong to the letter before them.
LATER = r"[\p{L}\p{N}_\p{M}\u200c\u200d]"
NOT = rf"n['’]t(?!{LATER})"
# Within a word, punctuation and clitics stand apart, as in the Penn Treebank.
PIECE = regex.compile(
    rf"<{LATER}+>|{FIRST}{LATER}*?(?={NOT})|{NOT}"
    rf"|(?<={LATER})['’](?:s|re|ve|ll|d|m)(?!{LATER})"
    rf"|\d+(?:[.,:]\d+)+|{FIRST}{LATER}*(?:-{FIRST}{LATER}*)*|\S",
    regex.IGNORECASE,
)
UNKNOWN = "<unk>"


def split_words(text: str) -> list[str]:
    """The tokens of a text, where no vocabulary has a say."""
    text = text.replace("’", "'")
    if not text.isascii() and UNSPACED.search(text):
        return [text[start:end] for start, end in piece_spans(text)]
    pieces = []
    for word in text.split():
        if word.isalpha():  # Most are, and the pattern is several times slower.
            pieces.append(word)
        else:
            pieces += PIECE.findall(word)
    return pieces


def piece_spans(text: str) -> list[Span]:
    return [
        piece.span()
        for word in word_spans(text)
        for piece in PIECE.finditer(text, *word)
    ]


def _units(passage: Passage) -> Iterator[Span]:
    """What stands between spaces and, in a script without them, between bounds."""
    string = passage.string
    cuts = [
        bound
        for bound in (() if string.isascii() else passage.bounds)
        if is_unspaced(string, bound)
    ]
    for start, end in pairwise([0, *cuts, len(string)]):
        yield from between_spaces(string, start, end)


class WordModel(LanguageModel):
    closed_vocabulary = True

    def use_vocabulary(self, words: Sequence[str], starts: Sequence[str]) -> None:
        """The first of `starts` that is in the vocabulary is the start token."""
        self.words = words
        self._ids = {word: index for index, word in enumerate(words)}
        self._unknown = self._ids.get(UNKNOWN, self._ids.get(UNKNOWN.upper()))
        # Some vocabularies write numbers as N and are otherwise in lower case.
        cased = [word for word in words if len(word) > 1 and word[0] != "<"]
        self._fold = str
        if all(word == word.lower() for word in cased):
            self._fold = str.lower  # type: ignore[assignment]
        elif all(word == word.upper() for word in cased):
            self._fold = str.upper  # type: ignore[assignment]
        start = [self._ids[word] for word in starts if word in self._ids]
        self.framing = Framing(sys.maxsize, before=tuple(start[:1]))
        self._pieces = lru_cache(maxsize=2**16)(self._split)

    def decode(self, token_id: int) -> str:
        return self.words[token_id]

    def encode(self, passages: Sequence[Passage]) -> list[Encoded]:
        texts = []
        for passage in passages:
            ids: list[int] = []
            offsets, unknown = [], []
            for first, last in _units(passage):
                unit = passage.string[first:last]
                for token_id, start, end in self._pieces(unit):
                    if token_id is None:
                        unknown.append(len(ids))
                        token_id = self._unknown_id(passage, unit[start:end])
                    ids.append(token_id)
                    offsets.append((first + start, first + end))
            texts.append(Encoded(ids, offsets, unknown=unknown))
        return texts

    def _split(self, unit: str) -> list[tuple[int | None, int, int]]:
        unit = unit.replace("’", "'")
        return [(self._lookup(unit[a:b]), a, b) for a, b in self._spans(unit)]

    def _spans(self, unit: str) -> list[Span]:
        if self._lookup(unit) is not None:  # Such as "Mr."
            return [(0, len(unit))]
        start, end = core(unit, 0, len(unit))
        if UNSPACED.search(unit) and self._lookup(unit[start:end]) is not None:
            before = [piece.span() for piece in PIECE.finditer(unit, 0, start)]
            after = [piece.span() for piece in PIECE.finditer(unit, end)]
            return [*before, (start, end), *after]
        return piece_spans(unit)

    def _lookup(self, word: str) -> int | None:
        return self._ids.get(word, self._ids.get(self._fold(word)))

    def _unknown_id(self, passage: Passage, word: str) -> int:
        if self._unknown is None:
            raise ModelError(
                f"{passage.where}: {self.name} does not know {word!r}, and has no "
                f"{UNKNOWN} to stand for it. Change the word, or use a model with one."
            )
        return self._unknown
