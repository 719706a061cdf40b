"""Find everything that is wrong with a design, before any model loads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from psylm.errors import and_more, warn
from psylm.materials.passages import Passage
from psylm.materials.study_file import Stimuli


def _name(columns: Sequence[str], values: Sequence[object]) -> str:
    return ", ".join(f"{c} {v!r}" for c, v in zip(columns, values, strict=True))


def _rows(frame: pd.DataFrame, columns: Sequence[str]) -> list[tuple[str, ...]]:
    return [tuple(row) for row in frame[list(columns)].to_numpy().tolist()]


def row_problems(frame: pd.DataFrame, layout: Stimuli, source: str) -> Iterator[str]:
    """Empty labels, and rows that claim the same place in the design."""
    keys = [*layout.by, "item", *layout.factors, *filter(None, [layout.condition])]
    keys = list(dict.fromkeys([*keys, *layout.versions]))
    for column in dict.fromkeys([*keys, *layout.clusters]):
        for number in frame.index[frame[column] == ""].unique():
            yield (
                f"{source}, row {number}: {column} is empty. Fill it in, also where "
                "cells were merged."
            )
    first_rows: dict[tuple[str, ...], int] = {}
    for position, key in enumerate(_rows(frame, keys)):
        first = first_rows.setdefault(key, position)
        if first != position and all(key):
            yield (
                f"{source}, row {frame.index[position]} duplicates row "
                f"{frame.index[first]} ({_name(keys, key)}). Remove one, or name the "
                "column that tells them apart in `factors` or `versions`."
            )


def missing_cells(frame: pd.DataFrame, layout: Stimuli, source: str) -> Iterator[str]:
    """Items that lack a condition, or a level of a factor that varies within items."""
    if layout.allow_missing:
        return
    groups = frame.groupby(layout.by, sort=False) if layout.by else [((), frame)]
    for group, rows in groups:
        levels = rows.groupby("item")[layout.factors].nunique()
        within = [name for name in layout.factors if (levels[name] > 1).any()]
        within = list(dict.fromkeys([*within, *filter(None, [layout.condition])]))
        cells = _rows(rows, within)
        expected = [cell for cell in dict.fromkeys(cells) if all(cell)]
        present = defaultdict(set)
        first_rows: dict[str, int] = {}
        for number, item, cell in zip(rows.index, rows["item"], cells, strict=True):
            present[item].add(cell)
            first_rows.setdefault(item, number)
        counts = pd.Series(cells).value_counts().to_dict()
        # A cell that few items have is more likely a misspelling
        # than missing elsewhere.
        rare = {cell for cell in expected if counts[cell] < max(counts.values()) / 4}
        for number, cell in zip(rows.index, cells, strict=True):
            if cell in rare:
                yield (
                    f"{source}, row {number}: "
                    f"few other items have {_name(within, cell)}. "
                    "Check its spelling, or set allow_missing = true."
                )
        for item, found in present.items():
            for cell in expected:
                if item and cell not in found and cell not in rare:
                    yield (
                        f"{source}, row {first_rows[item]}: "
                        f"{_name([*layout.by, 'item'], [*group, item])} has no row "
                        f"with {_name(within, cell)}. "
                        "Add it, or set allow_missing = true."
                    )


def identical_texts(
    frame: pd.DataFrame, passages: Sequence[Passage], layout: Stimuli
) -> Iterator[str]:
    """Conditions of one trial that no model could tell apart."""
    if layout.versions:  # One shared version does not make two means equal.
        return
    keys = _rows(frame, [*layout.by, "item", *layout.factors])
    conditions = frame[layout.condition] if layout.condition else [""] * len(frame)
    seen: dict[tuple[object, ...], str] = {}
    for key, condition, passage in zip(keys, conditions, passages, strict=True):
        first = seen.setdefault((*key, passage.string, passage.bounds), condition)
        if first != condition:
            yield (
                f"{passage.where}: {condition!r} is identical to {first!r}, so no "
                "model can prefer one."
            )


def warn_of_ties(notes: Sequence[str]) -> None:
    if notes:
        warn(notes[0] + and_more(len(notes) - 1, "pair"))
