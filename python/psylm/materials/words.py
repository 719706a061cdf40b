"""What a word is, in any script.

A word is the user's own unit where there is one: a target, a row of a table of words,
or what stands between spaces. Within those, and where a script has no spaces, it is
what Unicode's rules and dictionaries say, as ICU implements them.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

import regex
from icu4py.breakers import WordBreaker

Span = tuple[int, int]

HAN = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}ー"
# These put spaces between phrases, and none between words.
PHRASE_SPACED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
UNSPACED = regex.compile(f"[{HAN}{PHRASE_SPACED}]")
SPACED_HAN = regex.compile(rf"[{HAN}][ \u3000]+[{HAN}]|\p{{Hangul}} ")
LETTER = regex.compile(r"[\p{L}\p{M}\p{N}]")
BETWEEN_SPACES = regex.compile(r"\S+")
CORE = regex.compile(rf"{LETTER.pattern}(.*{LETTER.pattern})?", regex.DOTALL)
OPENING = regex.compile(r"[\p{Ps}\p{Pi}¿¡]+$")
CONTINUES_CHARACTER = regex.compile(r"[\p{M}\u200c\u200d]")


def boundaries(string: str) -> list[int]:
    """Unicode's word boundaries, from 0 to the string's length."""
    return [0, *accumulate(map(len, WordBreaker(string, "")))]


def core(string: str, start: int, end: int) -> Span:
    """A unit without the punctuation around it, unless it has nothing else."""
    found = CORE.search(string, start, end)
    return found.span() if found else (start, end)


def between_spaces(string: str, start: int = 0, end: int | None = None) -> list[Span]:
    return [each.span() for each in BETWEEN_SPACES.finditer(string, start, end)]


def word_spans(string: str, start: int = 0, end: int | None = None) -> list[Span]:
    """The words as a reader counts them, each with the punctuation that touches it."""
    units = between_spaces(string, start, end)
    if string.isascii() or not UNSPACED.search(string, start, end):
        return units
    if SPACED_HAN.search(string, start, end):  # By the user, or in Korean.
        return units
    divided = [word for unit in units for word in _divided(string, *unit)]
    # In Thai too, where most words have a space between them, the user divided them.
    return units if len(divided) - len(units) < len(units) - 1 else divided


def _divided(string: str, start: int, end: int) -> Iterator[Span]:
    edges = [start + edge for edge in boundaries(string[start:end])]
    words = [span for span in pairwise(edges) if LETTER.search(string, *span)]
    for (_, stop), (begin, _) in pairwise(words):
        if UNSPACED.search(string, stop - 1, begin + 1):
            opening = OPENING.search(string, stop, begin)
            cut = opening.start() if opening else begin
            yield start, cut
            start = cut
    yield start, end


def boundaries_with_units(string: str, units: Iterable[Span]) -> set[int]:
    """Unicode's boundaries, except that each word of the user's units is one word."""
    edges = set(boundaries(string))
    for unit in units:
        for word in between_spaces(string, *unit):
            first, last = core(string, *word)
            edges -= set(range(first + 1, last))
            edges |= {first, last}
    return edges


def could_be_boundary(string: str, index: int) -> bool:
    """Whether a user could mean a word to end here, where Unicode's rules do not: at
    an apostrophe, or in a script that shows no edges."""
    if not 0 < index < len(string):
        return True
    if CONTINUES_CHARACTER.match(string, index):
        return False
    in_letters = LETTER.match(string, index - 1) and LETTER.match(string, index)
    return not in_letters or is_unspaced(string, index)


def is_unspaced(string: str, index: int) -> bool:
    return bool(UNSPACED.search(string, max(index - 1, 0), index + 1))


def occurrences(string: str, words: str, start: int = 0) -> list[int]:
    """Where `words` stand in the string as whole words."""
    found = []
    while (start := string.find(words, start)) >= 0:
        if all(could_be_boundary(string, at) for at in (start, start + len(words))):
            found.append(start)
        start += 1
    if len(found) < 2:
        return found
    edges = set(boundaries(string))
    return [at for at in found if {at, at + len(words)} <= edges] or found
