"""A study whose table has a word in each row, with the time that people took on it."""

import re

import numpy as np
import pandas as pd

from psylm.errors import refuse
from psylm.materials.shapes import word_passages
from psylm.materials.stimuli import add_texts, shape_of
from psylm.materials.study import Study
from psylm.materials.study_file import StudyFile
from psylm.tables.table import Table


def reading_time_columns(settings: StudyFile) -> list[str]:
    times = settings.reading_times
    return (
        [name for name in (times.response, times.participant, times.frequency) if name]
        if times
        else []
    )


def reading_time_study(settings: StudyFile, table: Table) -> Study:
    layout, times = settings.stimuli, settings.reading_times
    assert times is not None and layout.words is not None
    refuse(
        [
            f"A reading-time study takes no {name}. Remove it."
            for name, value in {
                "factors": layout.factors,
                "by": layout.by,
                "clusters": layout.clusters,
                "[choice]": settings.choice,
                "[[predictions]]": settings.predictions,
                "[humans]": settings.humans,
                "`group`": settings.analysis.group,
                "`smallest_points`": settings.analysis.smallest_points,
                "`smallest_surprisal`": settings.analysis.smallest_surprisal,
            }.items()
            if value
        ]
        + ["Times by participant need `position` in [stimuli]."]
        * bool(times.participant and not layout.position)
    )
    rows = pd.DataFrame({"word": [word.strip() for word in table.texts(layout.words)]})
    rows["item"] = (
        [each.strip() for each in table.texts(layout.item)] if layout.item else "1"
    )
    rows["position"] = (
        table.numbers(layout.position)
        if layout.position
        else rows.groupby("item").cumcount() + 1
    )
    rows["response"] = table.numbers(times.response, allow_missing=True)
    if times.frequency:
        rows["frequency"] = table.numbers(times.frequency, allow_missing=True)
    # With times by participant, each word is scored once, from its first row.
    first = np.arange(len(rows))
    if times.participant:
        rows["participant"] = [each.strip() for each in table.texts(times.participant)]
        first = (
            pd.Series(first)
            .groupby([rows["item"], rows["position"]])
            .transform("min")
            .to_numpy()
        )
    # A formula may use the table's other columns, under the names that it gives them.
    for name in _model_columns(settings, table):
        if name not in rows and name != "word_id":
            rows[name] = [each.strip() for each in table.texts(name)]
    refuse(_problems(table, rows, first, times.log))
    distinct = np.unique(first)
    passages, order = word_passages(
        Table(table.frame.iloc[distinct], table.source), shape_of(layout)
    )
    rows["word_id"] = pd.Series(np.arange(len(order)) + 1, distinct[order])[
        first
    ].to_numpy()
    stimuli = add_texts(pd.DataFrame({"item": rows["item"].unique()}), passages)
    return Study(settings, stimuli, passages, tables={"reading_times": rows})


def _model_columns(settings: StudyFile, table: Table) -> list[str]:
    analysis = settings.analysis
    names = re.findall(r"`([^`]+)`|([\w.]+)", (analysis.formula or "").split("~")[-1])
    named = [*map("".join, names), *analysis.covariates]
    return [name for name in dict.fromkeys(named) if name in table.frame.columns]


def _problems(
    table: Table, rows: pd.DataFrame, first: np.ndarray, log: bool
) -> list[str]:
    words = rows["word"].to_numpy()
    checks = {
        "the word is empty. Fill it in.": words == "",
        "another participant has another word at this position. Correct it.": words
        != words[first],
        "the time is not above 0, so it has no logarithm. Leave it empty, or set log "
        "= false.": ((rows["response"] <= 0) & log),
    }
    return [
        f"{table.where(row)}: {problem}"
        for problem, found in checks.items()
        for row in np.flatnonzero(found).tolist()
    ]
