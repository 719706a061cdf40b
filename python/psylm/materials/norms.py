"""People's cloze norms: for each text, the words that they gave and their shares."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from psylm.errors import InputError
from psylm.materials.humans import tie
from psylm.materials.study import Study
from psylm.materials.study_file import Humans
from psylm.materials.words import core
from psylm.tables.labels import fold
from psylm.tables.table import Table

# Published shares are rounded, and leave out a few replies.
ALL_REPLIES = (0.9, 1.1)


def with_norms(study: Study, folder: Path, stimuli: Table) -> Study:
    """Without a `file` of their own, the norms are in the table of `stimuli`."""
    section, layout = study.settings.cloze, study.settings.stimuli
    assert section is not None
    if layout.words:
        raise InputError(
            "[cloze] needs a text in each row. For a table of words, name the cloze "
            "column in `predictors` or `response` under [humans]."
        )
    if section.probability and section.count:
        raise InputError("[cloze] takes `probability` or `count`, and not both.")
    columns = list(filter(None, [section.word, section.probability, section.count]))
    if not (section.file or columns):
        return study
    targeted = bool(layout.target or layout.target_position)
    if not (section.word or targeted and section.probability):
        raise InputError(
            "[cloze] needs `word`, the column of the words that people gave. For the "
            "targets alone, name `target` in [stimuli] and `probability` here."
        )
    table = stimuli
    if section.file:
        table = section.read(folder, [*columns, *section.join])
        study = replace(study, sources=(*study.sources, section.path(folder)))
    table.require(columns)
    tied = tie(
        Humans(response=columns, join=section.join),
        table,
        study.stimuli,
        study.record(),
    )
    table, keys = tied.table, list(tied.labels.columns)
    texts = tied.labels.assign(row=range(len(tied.labels)))
    texts = texts.merge(study.stimuli[[*keys, "stimulus"]], on=keys)
    if texts["row"].duplicated().any():
        raise InputError(
            f"By {', '.join(keys)}, a row of {table.source} fits several texts. Add "
            "the columns that tell them apart, or name them in `join`."
        )
    numbers = texts["stimulus"].to_numpy()
    words = (
        table.texts(section.word)
        if section.word
        else [study.passages[number - 1].span for number in numbers]
    )
    rows = pd.DataFrame(
        {
            "stimulus": numbers,
            "word": [fold(word[slice(*core(word, 0, len(word)))]) for word in words],
            "probability": _weights(table, section.probability, section.count),
        }
    )
    rows = rows[(rows["word"] != "") & rows["probability"].notna()]
    norms = rows.groupby(["stimulus", "word"], as_index=False, sort=False).sum()
    totals = norms.groupby("stimulus")["probability"].transform("sum")
    if not section.probability:
        norms["probability"] /= totals
    elif (totals > ALL_REPLIES[1]).any():
        where = table.where(
            int(np.argmax(numbers == norms["stimulus"].iloc[totals.argmax()]))
        )
        raise InputError(
            f"{where}: this text's probabilities add up to {totals.max():.2f}. Remove "
            "repeated rows. If they are numbers of people, name them in `count`."
        )
    complete = not section.probability or totals.median() >= ALL_REPLIES[0]
    return replace(
        study,
        tables=study.tables | {"cloze_norms": norms},
        notes=study.notes | {"norms_complete": bool(complete)},
    )


def _weights(table: Table, probability: str | None, count: str | None) -> np.ndarray:
    if not (name := probability or count):
        return np.ones(len(table.frame))
    numbers = table.numbers(name, allow_missing=True)
    table.refuse_rows(numbers < 0, f"{name} is below 0. Correct it, or leave it empty.")
    in_percent = probability and np.nanmax(numbers, initial=0) > 1
    return numbers / 100 if in_percent else numbers
