"""Tie human data to a study's stimuli, and keep of it only what the analysis uses."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from psylm.errors import InputError, refuse
from psylm.materials.exclusions import Count, exclude
from psylm.materials.predictors import formula_columns, participant_codes, responses
from psylm.materials.selection import unwanted
from psylm.materials.stimuli import without_remarks
from psylm.materials.study_file import Humans
from psylm.tables.labels import fold
from psylm.tables.numbers import parse_numbers
from psylm.tables.table import Table, number_texts

Design = dict[str, Any]  # As in the manifest.


PREDICTING = (
    "predictors",
    "baseline",
    "frequency",
    "folds",
    "log",
    "region",
    "spillover",
)


class Tied(NamedTuple):
    """The rows that are kept, with the stimuli's spelling of the `labels` that tie
    them to the stimuli. `left_out` counts the others."""

    table: Table
    labels: pd.DataFrame
    left_out: list[Count]


def tie(settings: Humans, table: Table, stimuli: pd.DataFrame, design: Design) -> Tied:
    known = Table(stimuli, "The stimulus table")
    join = _join(settings, table, known, design)
    table = without_remarks(table, [*needed_columns(settings), *join.values()])
    counts = []
    dropped = np.zeros(len(table.frame), bool)
    for rule, rows in unwanted(table, settings.keep, settings.drop):
        counts.append(
            {
                "rule": rule,
                "n": int((rows & ~dropped).sum()),
                "of": int((~dropped).sum()),
            }
        )
        dropped |= rows
    table = table.rows(~dropped)
    return Tied(table, _matched(table, known, join), counts)


def needed_columns(settings: Humans) -> list[str]:
    return [
        *settings.response,
        *filter(None, [settings.participant, settings.region]),
        *settings.join,
    ]


def preferences(
    settings: Humans, tied: Tied, design: Design
) -> tuple[pd.DataFrame, list[Count]]:
    """The table of one response by item or condition, with plain numbers and
    participants under codes; and the count of what was excluded."""
    table, frame, (name,) = tied.table, tied.labels.copy(), settings.response
    own = [*frame.columns, settings.participant, name]
    for column, values in formula_columns(
        table, settings.formula, but=own, participant=settings.participant
    ).items():
        frame[column] = values
    people = None
    if settings.participant:
        frame[settings.participant] = people = participant_codes(
            table, settings.participant
        )
    elif table.has("n"):
        frame["n"] = number_texts(table.numbers("n", allow_missing=True))
    numbers, counts = exclude(
        _responses(table, settings, design), name, [], settings, people
    )
    frame[name] = number_texts(numbers)
    return frame, [*tied.left_out, *counts]


def check_preference_keys(settings: Humans) -> None:
    """With a choice or predictions, people are compared with the trials."""
    unused = [key for key in PREDICTING if key in settings.model_fields_set]
    unused += ["a second `response`"] * (len(settings.response) > 1)
    refuse(
        [
            f"These human data are compared with the study's conditions, so [humans] "
            f"takes no {key}. That is for responses to single texts, regions or words."
            for key in unused
        ]
    )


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
        and fold(condition) not in map(fold, settings.response)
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
    (name,), scale = settings.response, settings.scale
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
    numbers = responses(
        plain, name, settings.missing_in(name), trusted=settings.has_range
    )
    if scale:
        table.refuse_rows(
            (numbers < min(scale)) | (numbers > max(scale)),
            f"{name} is outside the scale {scale[0]:g} to {scale[1]:g}. Correct it or "
            "`scale`. If it stands for no response, name it in `missing`.",
        )
    return numbers
