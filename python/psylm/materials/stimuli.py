"""Bring a study's table into one shape: a row for each text, with tidy labels."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from psylm.errors import refuse
from psylm.materials.passages import Passage
from psylm.materials.shapes import Shape
from psylm.materials.study_file import Stimuli
from psylm.tables.labels import fold
from psylm.tables.table import Table, number_texts

# Columns of the run folder's tables, which a factor or cluster would overwrite.
RESERVED = frozenset(
    """stimulus item context text model method outcome tie difference credit order
    prediction comparison region token word surprisal mean_surprisal n_tokens unit
    measure span pll rate n estimate term contrast statistic source response
    participant verdict note repeat target foil paradigm unknown
    distinct_difference windowed rescored unknown_words n_unscored identical
    scored_text region_role""".split()
)


def needed_columns(layout: Stimuli) -> list[str]:
    wide = isinstance(layout.conditions, dict)
    names = [
        layout.item,
        *layout.clusters,
        *layout.factors,
        *layout.by,
        *layout.versions,
        *layout.covariates,
        layout.condition,
        layout.repeat,
        layout.region,
        layout.critical_position,
        *shape_of(layout).columns,
    ]
    if isinstance(layout.conditions, dict):
        names += layout.conditions.values()
    # A table with a column for each condition gets these two when it is stacked.
    made = (layout.condition, "text") if wide else ()
    return [name for name in names if name and name not in made]


def shape_of(layout: Stimuli, folder: Path = Path()) -> Shape:
    return Shape(
        text=layout.text,
        context=layout.context,
        target=layout.target,
        target_position=layout.target_position,
        regions=layout.regions,
        marker=layout.marker,
        words=layout.words,
        by=[*layout.by, *filter(None, [layout.item]), *layout.factors]
        if layout.words
        else (),
        position=layout.position,
        separator=layout.separator,
        texts=layout.texts and folder / Path(layout.texts).expanduser(),
        allow_gaps=layout.allow_gaps,
    )


def without_remarks(table: Table, columns: Sequence[str]) -> Table:
    """Drop the rows that are empty in all the study's columns, such as a footer."""
    used = [
        any(map(str.strip, cells))
        for cells in zip(*map(table.texts, columns), strict=True)
    ]
    return Table(table.frame[used], table.source)


def numbered(table: Table) -> Table:
    """Each row as an item."""
    numbers = [str(number + 1) for number in range(len(table.frame))]
    return Table(_with_columns(table.frame, item=numbers), table.source)


def one_row_per_text(table: Table, layout: Stimuli) -> tuple[Table, Stimuli]:
    """Stack a table that has a column for each condition."""
    if not isinstance(layout.conditions, dict):
        return table, layout
    assert layout.condition is not None
    stacked = [
        _with_columns(
            table.frame, **{layout.condition: name, "text": table.texts(column)}
        )
        for name, column in layout.conditions.items()
    ]
    table = Table(pd.concat(stacked).sort_index(kind="stable"), table.source)
    return table, layout.but(text="text", conditions=list(layout.conditions))


def check_names(names: Sequence[str], source: str) -> None:
    refuse(
        [
            f"{source}: psylm's own tables have a column {name!r}, so a factor, "
            "condition or cluster cannot. Rename that column."
            for name in names
            if name in RESERVED
        ]
    )


def label_stimuli(
    table: Table, layout: Stimuli, spellings: Sequence[str]
) -> pd.DataFrame:
    """The table with tidy labels, under the names that the study file uses."""
    names = [*layout.by, *layout.factors, *layout.clusters, *layout.versions]
    names += filter(None, [layout.condition])
    check_names(names, table.source)
    plain = [*layout.covariates, *filter(None, [layout.repeat])]
    frame = table.frame.rename(columns={table.column(n): n for n in [*names, *plain]})
    for name in layout.covariates:
        frame[name] = number_texts(table.numbers(name, allow_missing=True))
    for name in [*names, *filter(None, [layout.repeat])]:
        frame[name] = table.labels(name, spellings)
    assert layout.item is not None
    items = table.labels(layout.item)
    if fold(layout.item) == "item":
        frame = frame.drop(columns=table.column(layout.item))
    return _with_columns(frame, item=items)


def add_texts(frame: pd.DataFrame, passages: Sequence[Passage]) -> pd.DataFrame:
    frame = _with_columns(
        frame,
        stimulus=range(1, len(frame) + 1),
        context=[each.string[: each.text_start] for each in passages],
        text=[each.text for each in passages],
        scored_text=[each.string for each in passages],
    )
    first = ["stimulus", "item"]
    rest = frame.loc[:, ~frame.columns.isin(first)]
    return pd.concat([frame[first], rest], axis=1).reset_index(drop=True)


def _with_columns(frame: pd.DataFrame, **columns: object) -> pd.DataFrame:
    """Add columns. One of the user's with the same name and other values is kept."""
    frame = frame.copy()
    for name, values in columns.items():
        new = pd.Series(values, index=frame.index)
        if name in frame.columns:
            old = frame[name].astype(str).str.strip()
            if not old.equals(new.astype(str).str.strip()):
                frame = frame.rename(columns={name: f"{name}_as_given"})
        frame[name] = new.to_numpy()
    return frame
