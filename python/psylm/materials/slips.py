"""Find the texts of an item that differ outside the manipulation.

What the manipulation changes is read off the other items: if two cells differ in one
place in most items, an item in which they differ in two may hold a typing slip.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import combinations
from typing import NamedTuple

import regex

from psylm.materials.passages import Passage
from psylm.materials.study import Study
from psylm.materials.words import HAN

PIECE = regex.compile(rf"[{HAN}]|[^\W{HAN}]+|\s\s+|[^ ]")
ARTICLES = {"an": "a", "An": "A"}  # They follow the word that is manipulated.
USUAL_SHARE = 0.7
RARE_SHARE = 0.1
SAME = -1  # No difference at all may be a manipulation that was forgotten.
FEWEST_ITEMS = 3


class Pair(NamedTuple):
    """Two texts of an item. `sizes` measures their difference in several ways, since a
    manipulation may move words, or change a number of them that varies by item."""

    rows: tuple[int, int]
    changes: list[tuple[str, str]]
    sizes: tuple[int, ...]


def possible_slips(study: Study) -> Iterator[str]:
    passages = study.passages
    reported: set[int] = set()
    for pairs in _pairs(study).values():
        odd = [_odd(sizes) for sizes in zip(*(p.sizes for p in pairs), strict=True)]
        for rows, changes, sizes in pairs if len(pairs) >= FEWEST_ITEMS else ():
            unusual = any(map(set.__contains__, odd, sizes, strict=False))
            if unusual and reported.isdisjoint(rows):
                reported.update(rows)
                one, other = (passages[row].where for row in rows)
                place = (
                    one if one == other else f"{one} and {other.rpartition(', ')[2]}"
                )
                listed = "; ".join(f"{a!r} against {b!r}" for a, b in changes[:6])
                item = study.stimuli["item"][rows[0]]
                yield f"{place} (item {item}): {listed or 'no difference'}"


def lacking_contexts(study: Study) -> Iterator[str]:
    passages = study.passages
    empty = [each.where for each in passages if not each.text_start]
    if study.settings.stimuli.context and len(empty) <= 2 * RARE_SHARE * len(passages):
        yield from (f"{where}: no context" for where in empty)


def _odd(sizes: Sequence[int]) -> set[int]:
    """The sizes that are rare and beyond the usual one, if one is usual."""
    counts = Counter(sizes)
    usual, count = counts.most_common(1)[0]
    if count < min(USUAL_SHARE * len(sizes), len(sizes) - 1):
        return set()
    rare = max(RARE_SHARE * len(sizes), 2)
    odd = (size for size in counts if size > usual or size == SAME != usual)
    return {size for size in odd if counts[size] <= rare}


def _pairs(study: Study) -> dict[object, list[Pair]]:
    """For any two cells that differ in one factor, each item's texts in them."""
    layout = study.settings.stimuli
    varied = [*layout.factors, *filter(None, [layout.condition])]
    items = defaultdict(list)
    labels = study.stimuli[[*layout.by, "item", *layout.versions, *varied]]
    for row, values in enumerate(labels.to_numpy().tolist()):
        split = len(values) - len(varied)
        items[tuple(values[:split])].append((values[split:], row))
    pairs: dict[object, list[Pair]] = defaultdict(list)
    for key, cells in items.items():
        for (a, row), (b, other) in combinations(sorted(cells), 2):
            if sum(map(str.__ne__, a, b, strict=False)) == 1:
                texts = study.passages[row], study.passages[other]
                pairs[(*key[: len(layout.by)], *a, *b)].append(
                    Pair((row, other), *_difference(*texts))
                )
    return pairs


def _difference(
    one: Passage, other: Passage
) -> tuple[list[tuple[str, str]], tuple[int, ...]]:
    found = [list(PIECE.finditer(each.string)) for each in (one, other)]
    a, b = ([ARTICLES.get(piece[0], piece[0]) for piece in pieces] for pieces in found)

    def text(pieces: list[regex.Match]) -> str:
        return pieces[0].string[pieces[0].start() : pieces[-1].end()] if pieces else ""

    changes = [
        (text(found[0][i:j]), text(found[1][k:m]))
        for kind, i, j, k, m in SequenceMatcher(
            None, a, b, autojunk=False
        ).get_opcodes()
        if kind != "equal"
    ]
    only_a, only_b = Counter(a) - Counter(b), Counter(b) - Counter(a)
    regions = sum(map(str.__ne__, one.part_texts(), other.part_texts(), strict=False))
    return changes, (len(changes) or SAME, min(only_a.total(), only_b.total()), regions)
