"""A study whose table has a word in each row, with the time that people took on it."""

from pathlib import Path

import numpy as np
import pandas as pd

from psylm.errors import refuse
from psylm.materials.predictors import model_columns, participant_codes, responses
from psylm.materials.stimuli import add_texts, shape_of
from psylm.materials.study import Study
from psylm.materials.study_file import StudyFile
from psylm.materials.word_rows import NO_PART, word_rows
from psylm.tables.table import Table


def reading_time_columns(settings: StudyFile) -> list[str]:
    times = settings.reading_times
    return (
        [name for name in (times.response, times.participant, times.frequency) if name]
        if times
        else []
    )


def reading_time_study(settings: StudyFile, table: Table, folder: Path) -> Study:
    layout, times = settings.stimuli, settings.reading_times
    assert times is not None and layout.words is not None
    _check_keys(settings)
    words = word_rows(table, shape_of(layout, folder), shared=bool(times.participant))
    sizes = [len(passage.labels) for passage in words.passages]
    placed = words.parts != NO_PART
    texts = pd.Series(np.repeat(np.arange(len(sizes)), sizes)[words.parts]).where(
        placed
    )
    rows = pd.DataFrame({"word": [word.strip() for word in table.texts(layout.words)]})
    rows["item"] = (
        table.labels(layout.item) if layout.item else (texts + 1).astype("Int64")
    )
    rows["position"] = (
        table.numbers(layout.position)
        if layout.position
        else words.positions[words.parts]
    )
    rows["response"] = responses(table, times.response, times.missing)
    table.refuse_rows(
        (rows["response"] <= 0).to_numpy() & times.log,
        "the time is not above 0, so it has no logarithm. If it stands for no time, "
        "leave it empty or name it in `missing`. Otherwise set log = false.",
    )
    if times.frequency:
        rows["frequency"] = table.numbers(times.frequency, allow_missing=True)
    # A formula may use the table's other columns, under the names that it gives them.
    used = model_columns(table, settings.analysis, but=[*rows.columns, "word_id"])
    if times.participant:
        codes = participant_codes(table, times.participant)
        own = table.column(times.participant)
        used |= dict.fromkeys({"participant", own} & {"participant", *used}, codes)
    is_word = placed & (words.positions[words.parts] > 0)
    rows = rows.assign(
        **used, word_id=pd.arrays.IntegerArray(words.parts + 1, ~is_word)
    )
    items = rows["item"].groupby(texts).first().astype(str).tolist()
    return Study(
        settings,
        add_texts(pd.DataFrame({"item": items}), words.passages),
        words.passages,
        tables={"reading_times": rows},
        word_positions=words.positions,
        gaps=words.gaps,
    )


def _check_keys(settings: StudyFile) -> None:
    layout, analysis, times = (
        settings.stimuli,
        settings.analysis,
        settings.reading_times,
    )
    unused = {
        "factors": layout.factors,
        "by": layout.by,
        "clusters": layout.clusters,
        "`condition`": layout.condition,
        "[choice]": settings.choice,
        "[[predictions]]": settings.predictions,
        "[[comparisons]]": settings.comparisons,
        "[[contrasts]]": settings.contrasts,
        "[humans]": settings.humans,
        "`group`": analysis.group,
        "`smallest_points`": analysis.smallest_points,
        "`smallest_surprisal`": analysis.smallest_surprisal,
    }
    problems = [
        f"A reading-time study takes no {name}. Remove it."
        for name, value in unused.items()
        if value
    ]
    if times and times.participant and not layout.position:
        problems.append("Times by participant need `position` in [stimuli].")
    refuse(problems)
