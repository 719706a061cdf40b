"""The cloze task: which whole word a model writes next."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import pandas as pd
import regex

from psylm.materials.passages import SPACES, Passage
from psylm.materials.words import LETTER, boundaries, is_unspaced
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.sampling import Opening, Sampling, sample_texts, writer

BLANK = regex.compile(r"_{2,}")
OPENING_MARKS = regex.compile(r"""[\p{Ps}\p{Pi}¿¡"'*_]+(?=[\p{L}\p{N}]|$)""")
LEADING_SPACE = regex.compile(r"^[^\S\r\n]+")
END = "[end]"
MOST_TOKENS = 48  # Of one word.


def before_blank(passage: Passage, *, has_target: bool = False) -> str:
    """The string up to its blank, or else up to its target, or else all of it."""
    blank = BLANK.search(passage.string, passage.text_start)
    stop = blank.start() if blank else passage.bounds[0] if has_target else None
    return passage.string[:stop].rstrip(SPACES)


def first_word(before: str, text: str) -> tuple[str, bool]:
    """The word that `text` begins with, and whether more text could not change it.

    What goes on from the word `before` it gets a hyphen, as in "-s". A punctuation mark
    stands for itself, and a line that ends there is `END`.
    """
    last, own = before[-1:], LEADING_SPACE.sub("", text)
    if own == text and last and not is_unspaced(last + text, 1):
        # An apostrophe may yet turn out to be inside a word.
        if own in ("'", "’") and LETTER.match(last):
            return own, False
        if len(last) not in boundaries(last + text):
            word, whole = first_word("", last + text)
            return "-" + word[1:], whole
    elif (marks := OPENING_MARKS.match(own)) and not (own := own[marks.end() :]):
        return marks[0], False
    if not own or own[0] in "\r\n":
        return END, bool(own)
    word, *rest = (own[a:b] for a, b in pairwise(boundaries(own)))
    if not LETTER.search(word):
        return word, True
    while rest[:1] == ["-"] and rest[1:] and LETTER.match(rest[1]):
        word, rest = word + "-" + rest[1], rest[2:]
    # Without spaces, where a word ends depends on what follows it.
    enough = 3 if is_unspaced(own, len(word)) else 2
    return word, len(rest) >= enough or any(piece.isspace() for piece in rest)


def word_is_whole(prompt: str, text: str) -> bool:
    return first_word(prompt, text)[1]


def sample_words(
    model: LanguageModel,
    contexts: Sequence[str],
    sampling: Sampling,
    request: Request,
) -> list[list[str]]:
    openings = [
        Opening(writer(model).last_part(each, MOST_TOKENS)) for each in contexts
    ]
    samples = sample_texts(model, openings, sampling, word_is_whole, request)
    return [
        [*map({w: first_word(context, w.text)[0] for w in set(own)}.__getitem__, own)]
        for context, own in zip(contexts, samples, strict=True)
    ]


def word_shares(samples: Sequence[Sequence[str]]) -> pd.DataFrame:
    """A row for each distinct word of each `context`, the commonest first."""
    rows = [
        (context, rank, word, count, count / len(words))
        for context, words in enumerate(samples)
        for rank, (word, count) in enumerate(
            sorted(Counter(words).items(), key=lambda each: (-each[1], each[0])), 1
        )
    ]
    return pd.DataFrame(
        rows, columns=["context", "rank", "word", "count", "probability"]
    )
