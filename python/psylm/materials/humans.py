"""Read human data, and keep of it only what the analysis uses."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psylm.errors import InputError, refuse
from psylm.materials.predictors import formula_columns, participant_codes, responses
from psylm.materials.stimuli import without_remarks
from psylm.materials.study_file import Humans
from psylm.tables.labels import fold
from psylm.tables.numbers import parse_numbers
from psylm.tables.table import Table, number_texts

Design = dict[str, Any]  # As in the manifest.


def read_humans(
    settings: Humans, folder: Path, stimuli: pd.DataFrame, design: Design
) -> tuple[Humans, pd.DataFrame]:
    """The settings with their `join`, and a table with the stimuli's own spelling of
    each label, plain numbers, and participants under codes."""
    named = [settings.response, *filter(None, [settings.participant]), *settings.join]
    table, known = settings.read(folder, named), Table(stimuli, "The stimulus table")
    join = _join(settings, table, known, design)
    table = without_remarks(table, [*named, *join.values()])
    frame = _matched(table, known, join)
    own = settings.participant, settings.response
    for name, values in formula_columns(
        table, settings.formula, but=[*join, *own], participant=settings.participant
    ).items():
        frame[name] = values
    if settings.participant:
        frame[settings.participant] = participant_codes(table, settings.participant)
    elif table.has("n"):
        frame["n"] = number_texts(table.numbers("n", allow_missing=True))
    frame[settings.response] = number_texts(_responses(table, settings, design))
    return settings.but(join=list(join)), frame


def _join(
    settings: Humans, table: Table, stimuli: Table, design: Design
) -> dict[str, str]:
    """The human table's column for each of the stimuli's that ties it to them."""
    join = {stimuli.column(name): name for name in settings.join}
    labels = [*design["by"], "item", *design["factors"]]
    if not join:
        join = {name: name for name in labels if table.has(name)}
        if (own := design.get("item_column")) and table.has(own):
            join["item"] = own
        elif "item" in join and design.get("item_column", "item") is None:
            _check_row_numbers(table, stimuli)
    condition = design["condition"]
    if (
        condition
        and table.has(condition)
        and fold(condition) != fold(settings.response)
        and _keys(table, condition) & _keys(stimuli, condition)
    ):
        join[condition] = condition
    if not join:
        raise InputError(
            f"{table.source} needs a column that ties it to the stimuli: "
            f"{', '.join(labels)}. Add one, or name others in `join`."
        )
    return join


def _keys(table: Table, name: str) -> set[str]:
    return set(map(fold, set(table.texts(name)))) - {""}


def _check_row_numbers(table: Table, stimuli: Table) -> None:
    items, rows = _keys(table, "item"), list(map(fold, stimuli.texts("item")))
    for name in stimuli.frame.columns.drop(["stimulus", "item"]).unique():
        keys = _keys(stimuli, name)
        if items <= keys and list(map(fold, stimuli.texts(name))) != rows:
            raise InputError(
                f"{table.source} has the column item, which could mean the stimuli's "
                f'row or their column {name!r}. Set item = "{name}" in [stimuli], or '
                'for rows, join = "item" in [humans].'
            )


def _matched(table: Table, stimuli: Table, join: dict[str, str]) -> pd.DataFrame:
    folded = cache(fold)

    def keys(of: Table, names: list[str]) -> list[tuple[str, ...]]:
        return list(zip(*(map(folded, of.texts(name)) for name in names), strict=True))

    first: dict[tuple[str, ...], int] = {}
    for row, key in enumerate(keys(stimuli, list(join))):
        first.setdefault(key, row)
    found = [first.get(key, -1) for key in keys(table, list(join.values()))]
    if -1 in found:
        texts = {name: table.texts(name) for name in join.values()}
        refuse(
            [
                f"{table.where(row)}: no stimulus has "
                + ", ".join(f"{name} {cells[row]!r}" for name, cells in texts.items())
                + ". Correct the row, or remove it."
                for row in np.flatnonzero(np.array(found) < 0).tolist()
            ]
        )
    return stimuli.frame[list(join)].iloc[found].set_axis(table.frame.index)


def _responses(table: Table, settings: Humans, design: Design) -> np.ndarray:
    name, scale = settings.response, settings.scale
    words = {"true": "1", "false": "0"}
    if choice := design["choice"]:
        words |= {fold(choice["option"]): "1", fold(choice["over"]): "0"}
    folded = cache(fold)
    cells = [words.get(folded(cell), cell.strip()) for cell in table.texts(name)]
    numbers, missing, unclear = parse_numbers(cells)
    refuse(
        [
            f"{table.where(row)}: the response {cells[row]!r} is neither a number nor "
            "one of the study's options. Correct it, or leave it empty."
            for row in np.flatnonzero(np.isnan(numbers) & ~missing & ~unclear).tolist()
        ]
    )
    plain = Table(pd.DataFrame({name: cells}, table.frame.index), table.source)
    numbers = responses(plain, name, settings.missing, trusted=bool(scale))
    if scale:
        table.refuse_rows(
            (numbers < min(scale)) | (numbers > max(scale)),
            f"{name} is outside the scale {scale[0]:g} to {scale[1]:g}. Correct it or "
            "`scale`. If it stands for no response, name it in `missing`.",
        )
    return numbers
