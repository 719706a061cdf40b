"""Find the words or regions of a table in the full text that people read."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from psylm.errors import InputError
from psylm.materials import words
from psylm.materials.words import Span

# A spreadsheet or an eye tracker changes these, and no word with them.
SAME_MARKS = str.maketrans("‘’‚“”„–—‐", "'''\"\"\"---")
NOT_SPACE = regex.compile(r"\S")


def _comparable(text: str) -> str:
    lower = text.lower()
    return (lower if len(lower) == len(text) else text).translate(SAME_MARKS)


def tile(text: str, parts: Sequence[str]) -> list[Span] | None:
    """The span of each part, if the parts spell the whole text apart from spaces."""
    letters = ["".join(_comparable(part).split()) for part in parts]
    if "".join(letters) != "".join(_comparable(text).split()):
        return None
    places = [each.start() for each in NOT_SPACE.finditer(text)]
    spans, used, end = [], 0, 0
    for part in letters:
        start = places[used] if part else end
        used += len(part)
        end = places[used - 1] + 1 if part else end
        spans.append((start, end))
    return spans


def fits_positions(
    text: str, parts: Sequence[str], positions: Sequence[float], first_position: int
) -> bool:
    wanted = [_comparable(part.strip()) for part in parts]
    numbers = [position - first_position for position in positions]
    return bool(
        _at_positions(_comparable(text), words.word_spans(text), wanted, numbers)
    )


def align(
    text: str,
    parts: Sequence[str],
    positions: Sequence[float] | None,
    places: Sequence[str],
    *,
    first_position: int,
) -> list[Span]:
    """The span of each part, in order. `places` says where each stands in its table."""
    if (spans := tile(text, parts)) is not None:
        return spans
    plain, wanted = _comparable(text), [_comparable(part.strip()) for part in parts]
    if positions is not None:
        # People count the words between spaces, and some tools the punctuation too.
        edges = pairwise(words.boundaries(plain))
        segments = [span for span in edges if plain[slice(*span)].strip()]
        for counted in (words.word_spans(text), segments):
            numbers = [position - first_position for position in positions]
            if spans := _at_positions(plain, counted, wanted, numbers):
                return spans
    earliest, latest = _earliest(plain, wanted), _latest(plain, wanted)
    if (lost := len(earliest)) < len(parts):
        after = f" after {parts[lost - 1]!r}" if lost else ""
        near = earliest[-1][0] if earliest else 0
        raise InputError(
            f"{places[lost]}: {parts[lost]!r} is not in the text{after}, which reads "
            f"{text[near : near + 100]!r}. Correct the word or the text."
        )
    for part, place, one, other in zip(parts, places, earliest, latest, strict=True):
        if one != other:
            raise InputError(
                f"{place}: {part!r} is in its text more than once, and it is unclear "
                "which is meant. Give its position, counting the text's words from 1."
            )
    return earliest


def _at_positions(
    text: str, counted: list[Span], parts: Sequence[str], numbers: Sequence[float]
) -> list[Span] | None:
    spans: list[Span] = []
    for part, number in zip(parts, numbers, strict=True):
        if number not in range(len(counted)):
            return None
        first, last = counted[int(number)]
        # A part of several words starts in the word at its position.
        start = text.find(part, first, last + len(part) - 1)
        span = start, start + len(part)
        if start < (spans[-1][1] if spans else 0) or not _is_whole(text, span):
            return None
        spans.append(span)
    return spans


def _is_whole(text: str, span: Span) -> bool:
    return all(words.could_be_boundary(text, edge) for edge in span)


def _earliest(text: str, parts: Sequence[str]) -> list[Span]:
    """Each part as early as it can stand, up to the first that is not there."""
    spans, end = [], 0
    for part in parts:
        start = text.find(part, end)
        while start >= 0 and not _is_whole(text, (start, start + len(part))):
            start = text.find(part, start + 1)
        if start < 0:
            break
        spans.append((start, end := start + len(part)))
    return spans


def _latest(text: str, parts: Sequence[str]) -> list[Span]:
    spans, start = [], len(text)
    for part in reversed(parts):
        start = text.rfind(part, 0, start)
        while start >= 0 and not _is_whole(text, (start, start + len(part))):
            start = text.rfind(part, 0, start + len(part) - 1)
        spans.append((start, start + len(part)))
    return spans[::-1]
