"""Build the string that a model reads from a context and the parts of a text."""

import re
from collections.abc import Sequence

from psylm.errors import and_more, warn
from psylm.materials.passages import SPACES, Passage, checked
from psylm.materials.spacing import Spacing
from psylm.materials.words import LETTER, is_unspaced

# What other tools put around a sentence, and no person reads.
SENTENCE_MARKS = re.compile(r"^\s*(<(s|bos)>|\[CLS\])|(<(/s|eos|EOS)>|\[SEP\])\s*$")


class Joiner:
    """Joins the texts of one table, and keeps the seams that it was unsure of.

    With no `separator`, each seam is as the language writes it. A space as the
    separator is exactly one space, and any other goes in as given.
    """

    def __init__(self, separator: str | None = None) -> None:
        self._separator = separator
        self._doubts: dict[str, str] = {}
        self._marks_in_words: dict[str, str] = {}

    def join(
        self, context: str, parts: Sequence[str], labels: Sequence[str], where: str
    ) -> Passage:
        """Empty parts take no room."""
        separator = self._separator
        if separator is None:
            parts = [without_sentence_marks(part) for part in parts]
        tidy = separator in (None, " ")
        string = context.lstrip() if tidy else context
        bounds = [len(string.rstrip(SPACES))]
        filled = [index for index, part in enumerate(parts) if part.strip() or not tidy]
        spacing = Spacing(" ".join([context, *parts])) if string or filled[1:] else None
        for index, part in enumerate(parts):
            if not tidy and part:
                string += (separator or "") * bool(string) + part
            elif part.strip():
                string, part = string.rstrip(SPACES), part.strip()
                if string and spacing:
                    string += self._seam(
                        spacing, string, part, index == filled[-1], where
                    )
                string += part
            bounds.append(len(string.rstrip(SPACES)))
        return checked(
            Passage(
                string[: bounds[-1]], tuple(bounds), tuple(labels), where, bounds[0]
            )
        )

    def _seam(
        self, spacing: Spacing, left: str, right: str, last: bool, where: str
    ) -> str:
        if self._separator:
            return "" if left.endswith("\n") else " "
        seam = spacing.seam(left, right, last=last)
        if seam.doubtful:
            shown = left[-20:] + " " * seam.space + right[:20]
            self._doubts.setdefault(where, shown)
        return " " * seam.space

    def unmark(
        self, context: str, pieces: Sequence[str], labels: Sequence[str], where: str
    ) -> Passage:
        """A text that was cut at its markers is read as it was typed. Spaces around a
        marker are one space."""
        if self._separator:
            return self.join(context, pieces, labels, where)
        text, ends, spaced = "", [], False
        for piece in map(without_sentence_marks, pieces):
            spaced |= piece[:1] in tuple(SPACES)
            if words := piece.strip(SPACES):
                if (
                    not spaced
                    and _between_words(text, words)
                    and self._separator is None
                ):
                    self._marks_in_words.setdefault(where, text[-20:] + words[:20])
                text += " " * (spaced and bool(text)) + words
                spaced = piece[-1] in SPACES
            ends.append(len(text))
        return self.divide(context, text, ends, labels, where)

    def divide(
        self,
        context: str,
        text: str,
        ends: Sequence[int],
        labels: Sequence[str],
        where: str,
    ) -> Passage:
        """A whole text after its context, in parts that stop at `ends`."""
        whole = self.join(
            context, [text := without_sentence_marks(text)], labels, where
        )
        start = whole.text_start
        shift = len(whole.string) - len(text.rstrip())
        bounds = [min(max(end + shift, start), len(whole.string)) for end in ends]
        bounds = [
            bound if end else start for bound, end in zip(bounds, ends, strict=True)
        ]
        return whole._replace(bounds=(start, *bounds))

    def report(self) -> None:
        """Say where the string may not be the one that people read."""
        for where, shown in list(self._doubts.items())[:1]:
            warn(
                f"{where}: psylm joined the parts as {shown!r}, but writers differ in "
                f"the spaces there.{and_more(len(self._doubts) - 1, 'text')} To be "
                "sure, give the full text too, with --text (`text` in a study file)."
            )
        for where, shown in list(self._marks_in_words.items())[:1]:
            warn(
                f"{where}: a marker has no space beside it, so the model reads "
                f"{shown!r}.{and_more(len(self._marks_in_words) - 1, 'text')} If "
                "markers stand for spaces, add --separator ' ' (`separator = \" \"` in "
                "a study file). If this is right, --separator '' says so."
            )


def without_sentence_marks(part: str) -> str:
    return SENTENCE_MARKS.sub("", part) if "<" in part or "[" in part else part


def _between_words(left: str, right: str) -> bool:
    """Whether a marker here may have been typed in place of a space."""
    if not (left and LETTER.match(right)) or is_unspaced(left[-1] + right[0], 1):
        return False
    return bool(LETTER.match(left[-1])) or left[-1] in ".,;:?!"
