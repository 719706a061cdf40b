"""The shapes in which a table can hold texts, and the passage of each row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from psylm.errors import InputError, refuse
from psylm.materials.alignment import tile
from psylm.materials.joining import Joiner, without_sentence_marks
from psylm.materials.passages import Passage, narrow_to_position, narrow_to_target
from psylm.tables.table import Table

USUAL_SHARE = 0.85
MAX_SCORED_CHARACTERS = 100_000_000


@dataclass(frozen=True)
class Shape:
    """Which columns hold what. With a `marker`, `regions` are names, not columns. With
    `words` or region columns, `text` and `texts` give the whole text."""

    text: str | None = None
    context: str | None = None
    target: str | None = None
    target_position: str | None = None
    regions: Sequence[str] = ()
    marker: str | None = None
    words: str | None = None
    by: Sequence[str] = ()
    position: str | None = None
    separator: str | None = None
    texts: str | Path | Table | None = None
    allow_gaps: bool = False

    def __post_init__(self) -> None:
        if self.target and self.target_position:
            raise InputError("Give target or target_position, but not both.")
        if self.words and (self.aim or self.regions or self.marker):
            raise InputError(
                "With a word in each row, there is no target, region or marker. "
                "Leave those out."
            )
        for name in ("by", "position", "texts", "allow_gaps"):
            if getattr(self, name) and not self.words:
                raise InputError(f"`{name}` goes with `words`, a column of words.")
        if self.marker == "":
            raise InputError("The marker is empty. Give one, such as |.")

    @property
    def aim(self) -> str | None:
        return self.target or self.target_position

    @property
    def part_columns(self) -> list[str]:
        if self.regions and not self.marker:
            return list(self.regions)
        return [self.words or self.text or "text"]

    @property
    def columns(self) -> list[str]:
        text = None if self.texts else self.text
        others = (text, self.context, self.aim, self.position, *self.by)
        return list(dict.fromkeys([*self.part_columns, *filter(None, others)]))


def row_passages(
    table: Table, shape: Shape, *, allow_empty: bool = False
) -> list[Passage]:
    """A passage for each row, or an error that lists the rows that make none."""
    table.require(shape.columns)
    blank = [""] * len(table.frame)
    spelt = shape.regions and not shape.marker and shape.text
    rows = zip(
        table.frame.index,
        table.texts(shape.context) if shape.context else blank,
        table.texts(shape.text) if spelt and shape.text else blank,
        zip(*map(table.texts, shape.part_columns), strict=True),
        strict=True,
    )
    targets = table.texts(shape.target) if shape.target else blank
    if shape.target_position:
        positions = table.numbers(shape.target_position, allow_missing=allow_empty)
    joiner, labels = Joiner(shape.separator), tuple(shape.part_columns)
    passages, problems = [], []
    for row, (number, context, text, parts) in enumerate(rows):
        where = f"{table.source}, row {number}"
        try:
            if shape.marker:
                passage = joiner.unmark(
                    context, *_marked(parts[0], shape, where), where
                )
            elif text.strip():
                ends = _region_ends(text, parts, where)
                passage = joiner.divide(context, text, ends, labels, where)
            else:
                passage = joiner.join(context, parts, labels, where)
            if passage.bounds[0] == passage.bounds[-1]:
                if not allow_empty:
                    raise InputError(
                        f"{where}: there is no text in {', '.join(labels)}. Fill it in "
                        "or remove the row."
                    )
            elif shape.target:
                passage = narrow_to_target(passage, targets[row])
            elif shape.target_position:
                passage = narrow_to_position(passage, positions[row])
            passages.append(passage)
        except InputError as error:
            problems.append(str(error))
    refuse(problems)
    check_total(passages, table.source)
    joiner.report()
    return passages


def check_markers(passages: Sequence[Passage], marker: str) -> None:
    """Where nearly all texts have the same regions, the others have lost a marker."""
    usual, count = Counter(len(each.labels) for each in passages).most_common(1)[0]
    if count >= USUAL_SHARE * len(passages):
        refuse(
            [
                f"{each.where}: {marker!r} marks {len(each.labels)} regions, and in "
                f"most texts {usual}, so its regions would not line up with theirs. "
                "Mark an empty region too."
                for each in passages
                if len(each.labels) != usual
            ]
        )


def check_total(passages: Sequence[Passage], source: str) -> None:
    if (total := sum(len(each.string) for each in passages)) > MAX_SCORED_CHARACTERS:
        raise InputError(
            f"The texts of {source} have {total:,} characters, and one run takes "
            f"{MAX_SCORED_CHARACTERS:,}. Split the table."
        )


def _region_ends(text: str, regions: Sequence[str], where: str) -> list[int]:
    regions = [without_sentence_marks(region) for region in regions]
    if (spans := tile(without_sentence_marks(text), regions)) is None:
        spelt = " ".join(" ".join(regions).split())
        raise InputError(
            f"{where}: the regions spell {spelt!r}, but the text is {text!r}. Make "
            "them agree, or leave out `text`."
        )
    return [end for _, end in spans]


def _marked(text: str, shape: Shape, where: str) -> tuple[list[str], Sequence[str]]:
    pieces = text.split(shape.marker)
    if shape.regions and len(pieces) != len(shape.regions):
        raise InputError(
            f"{where}: {shape.marker!r} marks {len(pieces)} regions, but "
            f"{len(shape.regions)} are named. Mark an empty region too."
        )
    return pieces, shape.regions or [str(n + 1) for n in range(len(pieces))]
