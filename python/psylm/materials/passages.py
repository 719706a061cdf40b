"""The strings that a model reads, with the spans to score."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from psylm.errors import InputError

SPACES = " \t"
WORD = re.compile(r"\S+")
# Chinese, Japanese and Thai mark no word edges, so a target may touch these letters.
UNSPACED = "\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
UNSPACED_PAIR = re.compile(f"[{UNSPACED}][{UNSPACED}“”‘’…—]|[“”‘’…—][{UNSPACED}]")
OPENING = "([{“‘¿¡$£"
CLOSING = re.compile(
    r"[.,;:!?%)\]}”’…]+|(n['’]t|['’](s|re|ve|ll|d|m))\W*", re.IGNORECASE
)
TWO_LETTERS = re.compile(rf"[^\W{UNSPACED}]{{2}}")


class Passage(NamedTuple):
    """A string whose part `i` runs from `bounds[i]` to `bounds[i + 1]`.

    A part starts where the previous one ends, so it holds its leading space. What
    stands before the first bound or after the last is read but not scored.
    """

    string: str
    bounds: tuple[int, ...]
    labels: tuple[str, ...]
    where: str
    text_start: int = 0

    @property
    def span(self) -> str:
        return self.string[self.bounds[0] : self.bounds[-1]].strip()

    def by_words(self) -> "Passage":
        words = list(WORD.finditer(self.string, self.bounds[0], self.bounds[-1]))
        if not words:
            return self
        ends = [word.end() for word in words[:-1]]
        return self._replace(
            bounds=(self.bounds[0], *ends, self.bounds[-1]),
            labels=tuple(word.group() for word in words),
        )

    def part_texts(self) -> list[str]:
        return [self.string[start:end].strip() for start, end in pairwise(self.bounds)]

    def with_context_scored(self) -> "Passage":
        return self._replace(bounds=(0, *self.bounds), labels=("context", *self.labels))

    def without_context(self) -> "Passage":
        string = self.string[self.text_start :].lstrip()
        cut = len(self.string) - len(string)
        bounds = tuple(max(bound - cut, 0) for bound in self.bounds)
        return self._replace(string=string, bounds=bounds, text_start=0)


def join(
    context: str,
    parts: Sequence[str],
    labels: Sequence[str],
    where: str,
    separator: str = " ",
    *,
    attach: bool = False,
) -> Passage:
    """Join a context and the parts of a text. Empty parts take no room.

    With the default separator, spaces at each seam become exactly one, or none after
    a line break or between letters of a script without spaces. With `attach`, there is
    also none before closing punctuation or a clitic. Any other separator goes in as
    given, and the seams stay as typed.
    """
    tidy = separator == " "
    string = context.lstrip() if tidy else context
    bounds = [len(string.rstrip(SPACES))]
    for part in parts:
        if part.strip():
            if tidy:
                string, part = string.rstrip(SPACES), part.strip()
                string += _seam(string, part, attach) + part
            else:
                string += (separator if string else "") + part
        bounds.append(len(string.rstrip(SPACES)))
    return Passage(string[: bounds[-1]], tuple(bounds), tuple(labels), where, bounds[0])


def _seam(left: str, right: str, attach: bool) -> str:
    if not left or left[-1] == "\n" or UNSPACED_PAIR.match(left[-1] + right[0]):
        return ""
    if attach and (left[-1] in OPENING or CLOSING.fullmatch(right)):
        return ""
    if attach and '"' in (
        right,
        left[-1],
    ):  # A straight quote opens and closes in turn.
        inside = left.count('"') % 2 == 1
        return "" if inside and (right == '"' or left[-1] == '"') else " "
    return " "


def narrow_to_position(passage: Passage, position: str) -> Passage:
    """Score only the text's word with this number, without the punctuation around
    it."""
    words = list(WORD.finditer(passage.string, passage.text_start))
    if not position.strip().isdecimal() or not 1 <= int(position) <= len(words):
        raise InputError(
            f"{passage.where}: the target's position is {position!r}, but the text has "
            f"{len(words)} words. Give a number from 1 to {len(words)}."
        )
    word = words[int(position) - 1]
    core = re.search(r"\w(.*\w)?", word.group()) or re.search(".+", word.group())
    assert core is not None
    return _narrowed(passage, word.start() + core.start(), core.group())


def _narrowed(passage: Passage, start: int, target: str) -> Passage:
    bounds = (len(passage.string[:start].rstrip(SPACES)), start + len(target))
    return Passage(passage.string, bounds, (target,), passage.where, passage.text_start)


def narrow_to_target(passage: Passage, target: str) -> Passage:
    """Score only `target`, which must be in the text once, as whole words."""
    target = target.strip()
    if not target:
        raise InputError(f"{passage.where}: the target is empty. Fill it in.")
    string, starts = passage.string, []
    start = string.find(target, passage.text_start)
    while start >= 0:
        if not (
            _inside_word(string, start) or _inside_word(string, start + len(target))
        ):
            starts.append(start)
        start = string.find(target, start + 1)
    if len(starts) != 1:
        found = f"occurs {len(starts)} times" if starts else "is not a whole word"
        remedy = "Give its position instead" if starts else "Check its spelling"
        raise InputError(
            f"{passage.where}: the target {target!r} {found} in {passage.span!r}. "
            f"{remedy}."
        )
    return _narrowed(passage, starts[0], target)


def _inside_word(string: str, index: int) -> bool:
    return index > 0 and bool(TWO_LETTERS.match(string, index - 1))
