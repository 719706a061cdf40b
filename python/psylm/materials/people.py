"""Add the data of a [humans] section to a study of whole texts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from psylm.errors import InputError, refuse, suggest
from psylm.materials.humans import (
    Tied,
    check_preference_keys,
    needed_columns,
    preferences,
    tie,
)
from psylm.materials.responses import with_responses
from psylm.materials.study import Study
from psylm.materials.study_file import Humans
from psylm.tables.labels import fold
from psylm.tables.table import Table


def with_humans(
    study: Study, humans: Humans, folder: Path, stimuli: Table | None = None
) -> Study:
    """Without a `file` of their own, the responses are in the table of `stimuli`."""
    if study.settings.reading_times:
        raise InputError(
            "A study of words has its human data in the same table, and takes no more."
        )
    if humans.drop_words or humans.drop_characters or humans.corrected:
        raise InputError(
            "`drop_words`, `drop_characters` and `corrected` need a word in each row."
        )
    if humans.file:
        table = humans.read(folder, needed_columns(humans), select=False)
        study = replace(study, sources=(*study.sources, humans.path(folder)))
    elif stimuli is None:
        raise InputError("The human data need a `file`.")
    else:
        (table := stimuli).require(needed_columns(humans))
    design = study.record()
    tied = tie(humans, table, study.stimuli, design)
    given, humans = humans, humans.but(join=list(tied.labels.columns))
    if "spillover" not in given.model_fields_set:
        humans = humans.but(spillover=int(bool(humans.region)))
    tables = {k: v for k, v in study.tables.items() if k not in ("humans", "responses")}
    study = replace(study, settings=study.settings.but(humans=humans), tables=tables)
    names_texts = not study.stimuli.duplicated(humans.join).any()
    if study.predictions or not names_texts:
        check_preference_keys(given)
    else:
        study = _with_part_responses(study, humans, tied, folder)
    conditions = study.predictions or study.settings.stimuli.factors or not names_texts
    if conditions and len(humans.response) == 1 and not humans.region:
        frame, counts = preferences(humans, tied, design)
        notes = study.notes | {"exclusions": counts}
        return replace(study, tables=study.tables | {"humans": frame}, notes=notes)
    if humans.formula or humans.n:
        raise InputError(
            "[humans] takes no `formula` or `n` here. "
            "To name the controls, use `baseline`."
        )
    return study


def _with_part_responses(
    study: Study, humans: Humans, tied: Tied, folder: Path
) -> Study:
    """Each row is about one text, or about one region of it."""
    numbers = study.stimuli[[*humans.join, "stimulus"]]
    texts = (
        tied.labels.merge(numbers, how="left", on=humans.join)["stimulus"].to_numpy()
        - 1
    )
    rows = pd.DataFrame(
        {"item": study.stimuli["item"].to_numpy()[texts], "part_id": texts + 1}
    )
    if humans.region:
        places = _region_numbers(study, tied.table, humans.region)
        sizes = np.array([len(passage.labels) for passage in study.passages])
        first = (np.cumsum(sizes) - sizes)[texts]
        hidden = len(study.passages[0].labels) - len(study.regions)
        rows["part_id"] = first + hidden + places + 1
        rows["region"] = np.array(study.regions, object)[places]
    settings = humans.but(keep={}, drop={})
    study = with_responses(study, tied.table, rows, settings, [], folder)
    counts = [*tied.left_out, *study.notes["exclusions"]]
    return replace(study, notes=study.notes | {"exclusions": counts})


def _places(study: Study) -> dict[str, int]:
    """The places of the study's regions, by name or by number. Words are numbered from
    the critical one, which is 0."""
    first = 0 if study.settings.stimuli.critical_position else 1
    numbers = {str(place + first): place for place in range(len(study.regions))}
    return numbers | {fold(name): place for place, name in enumerate(study.regions)}


def _region_numbers(study: Study, table: Table, column: str) -> np.ndarray:
    if not study.regions:
        raise InputError(
            "`region` in [humans] needs `regions` or `critical_position` in [stimuli]."
        )
    known, labels = _places(study), table.labels(column)
    places = {label: known.get(fold(label)) for label in set(labels)}
    refuse(
        [
            f"{table.where(labels.index(label))}: "
            f"the stimuli have no region {label!r}. {suggest(label, study.regions)} "
            "To leave it out, use `drop`."
            for label, place in sorted(places.items(), key=lambda each: each[0])
            if place is None
        ]
    )
    return np.array([places[label] for label in labels], int)


def human_effects(study: Study, folder: Path) -> pd.DataFrame:
    """People's effects as someone has estimated them, by region and perhaps by item."""
    section, layout = study.settings.human_effects, study.settings.stimuli
    assert section is not None
    if len(layout.factors) != 1 or study.stimuli[layout.factors[0]].nunique() != 2:
        raise InputError(
            "[human_effects] holds differences between the two levels of one factor. "
            "Name one such factor, and put any others in `by`."
        )
    ends = {
        "estimate": section.estimate,
        "conf.low": section.low,
        "conf.high": section.high,
    }
    named = {name: column for name, column in ends.items() if column}
    table = section.read(folder, [section.region, *named.values(), *layout.by])
    places = _region_numbers(study, table, section.region)
    frame = pd.DataFrame({"region": np.array(study.regions, object)[places]})
    for name in [*layout.by, *["item"] * table.has("item")]:
        known = study.stimuli[name].unique().tolist()
        frame[name] = table.labels(name, known)
        table.refuse_rows(
            ~frame[name].isin(known).to_numpy(),
            f"no stimulus has this {name}. Correct it, or use `drop`.",
        )
    table.refuse_rows(
        frame.duplicated().to_numpy(),
        "an earlier row has the same effect. Choose the rows with `keep`.",
    )
    return frame.assign(
        **{
            name: table.numbers(column, allow_missing=True)
            for name, column in named.items()
        }
    )
