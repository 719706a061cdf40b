"""Models whose tokens are the words of a closed vocabulary."""

import re
import sys
from collections.abc import Sequence
from functools import lru_cache

from psylm.errors import ModelError
from psylm.materials.passages import Passage
from psylm.materials.words import BETWEEN_SPACES
from psylm.scoring.model import LanguageModel
from psylm.scoring.queries import Encoded, Framing

# Punctuation and clitics stand apart, as in the Penn Treebank.
PIECE = re.compile(
    r"<\w+>|\w+?(?=n['’]t\b)|n['’]t\b|(?<=\w)['’](?:s|re|ve|ll|d|m)\b"
    r"|\d+(?:[.,:]\d+)+|\w+(?:-\w+)*|\S",
    re.IGNORECASE,
)
UNKNOWN = "<unk>"


def split_words(text: str) -> list[str]:
    return PIECE.findall(text.replace("’", "'"))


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
            for word in BETWEEN_SPACES.finditer(passage.string):
                for token_id, start, end in self._pieces(word.group()):
                    if token_id is None:
                        unknown.append(len(ids))
                        token_id = self._unknown_id(passage, word.group()[start:end])
                    ids.append(token_id)
                    offsets.append((word.start() + start, word.start() + end))
            texts.append(Encoded(ids, offsets, unknown=unknown))
        return texts

    def _split(self, word: str) -> list[tuple[int | None, int, int]]:
        word = word.replace("’", "'")
        spans = [piece.span() for piece in PIECE.finditer(word)]
        if self._lookup(word) is not None:  # Such as "Mr."
            spans = [(0, len(word))]
        return [(self._lookup(word[start:end]), start, end) for start, end in spans]

    def _lookup(self, word: str) -> int | None:
        return self._ids.get(word, self._ids.get(self._fold(word)))

    def _unknown_id(self, passage: Passage, word: str) -> int:
        if self._unknown is None:
            raise ModelError(
                f"{passage.where}: {self.name} does not know {word!r}, and has no "
                f"{UNKNOWN} to stand for it. Change the word, or use a model with one."
            )
        return self._unknown
