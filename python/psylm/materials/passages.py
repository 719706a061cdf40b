"""The strings that a model reads, with the spans to score."""

from itertools import pairwise
from typing import NamedTuple

from psylm.errors import InputError
from psylm.materials import words
from psylm.materials.words import Span

SPACES = " \t"
SPELLING = "Check its spelling, letter case and kind of apostrophe"
MAX_CHARACTERS = 1_000_000


class Passage(NamedTuple):
    """A string whose part `i` runs from `bounds[i]` to `bounds[i + 1]`.

    A part starts where the previous one ends, so it holds its leading space. What
    stands before the first bound or after the last is read but not scored. `units` are
    the spans that are known to be words, such as a target.
    """

    string: str
    bounds: tuple[int, ...]
    labels: tuple[str, ...]
    where: str
    text_start: int = 0
    units: tuple[Span, ...] = ()

    @property
    def span(self) -> str:
        return self.string[self.bounds[0] : self.bounds[-1]].strip()

    @property
    def text(self) -> str:
        return self.string[self.text_start :].strip()

    def words(self) -> list[Span]:
        """The scored words. In a script without spaces, a part's border ends one."""
        string, bounds = self.string, self.bounds
        if string.isascii():
            return words.word_spans(string, bounds[0], bounds[-1])
        if self.units:
            return [
                w for unit in self.units for w in words.between_spaces(string, *unit)
            ]
        cuts = {at for at in bounds if words.is_unspaced(string, at)}
        edges = sorted(cuts | {bounds[0], bounds[-1]})
        return [w for part in pairwise(edges) for w in words.word_spans(string, *part)]

    def word_edges(self) -> set[int]:
        """Where a masked model's words begin and end. Punctuation stands apart."""
        return words.boundaries_with_units(self.string, self._units())

    def _units(self) -> tuple[Span, ...]:
        if self.units or not words.UNSPACED.search(self.string):
            return self.units
        found = self.words()
        return tuple(w for w in found if words.UNSPACED.search(self.string, *w))

    def by_words(self) -> Passage:
        if not (found := self.words()):
            return self
        return self._replace(
            bounds=(self.bounds[0], *(end for _, end in found[:-1]), self.bounds[-1]),
            labels=tuple(self.string[start:end] for start, end in found),
            units=self._units(),
        )

    def part_texts(self) -> list[str]:
        return [self.string[start:end].strip() for start, end in pairwise(self.bounds)]

    def with_context_scored(self) -> Passage:
        return self._replace(bounds=(0, *self.bounds), labels=("context", *self.labels))

    def without_context(self) -> Passage:
        string = self.string[self.text_start :].lstrip()
        cut = len(self.string) - len(string)
        bounds = tuple(max(bound - cut, 0) for bound in self.bounds)
        return self._replace(string=string, bounds=bounds, text_start=0)


def checked(passage: Passage) -> Passage:
    if len(passage.string) > MAX_CHARACTERS:
        raise InputError(
            f"{passage.where}: the text has more than {MAX_CHARACTERS:,} characters. "
            "Split it into several texts."
        )
    return passage


def narrow_to_position(passage: Passage, position: float) -> Passage:
    """Score only the text's word with this number, without the punctuation around
    it."""
    found = passage.words()
    if position not in range(1, len(found) + 1):
        listed = " | ".join(passage.string[start:end] for start, end in found[:40])
        raise InputError(
            f"{passage.where}: the target's position is {position:g}, but the text has "
            f"{len(found)} words ({listed}). Give a number from 1 to {len(found)}."
        )
    return _narrowed(passage, *words.core(passage.string, *found[int(position) - 1]))


def narrow_to_target(passage: Passage, target: str) -> Passage:
    """Score only `target`, which must be in the text once, as whole words."""
    target = target.strip()
    if not target:
        raise InputError(f"{passage.where}: the target is empty. Fill it in.")
    starts = words.occurrences(passage.string, target, passage.text_start)
    if len(starts) != 1:
        found = (
            f"occurs {len(starts)} times" if starts else "is not found as whole words"
        )
        remedy = "Give its position instead" if starts else SPELLING
        raise InputError(
            f"{passage.where}: the target {target!r} {found} in {passage.span!r}. "
            f"{remedy}."
        )
    return _narrowed(passage, starts[0], starts[0] + len(target))


def _narrowed(passage: Passage, start: int, end: int) -> Passage:
    return passage._replace(
        bounds=(len(passage.string[:start].rstrip(SPACES)), end),
        labels=(passage.string[start:end],),
        units=((start, end),),
    )
