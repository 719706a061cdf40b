"""People's responses to the parts of a study's texts, ready to be predicted.

A part is a word, a region, a target or a whole text. Whichever it is, the table has a
row for each response and measure, and names the part by its number.
"""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from psylm.errors import InputError, refuse, suggest, warn
from psylm.materials.exclusions import Count, Rule, exclude
from psylm.materials.frequency import Frequencies, guess_language, open_frequencies
from psylm.materials.predictors import (
    formula_columns,
    formula_names,
    participant_codes,
    responses,
)
from psylm.materials.selection import unwanted
from psylm.materials.study import Study
from psylm.materials.study_file import Responses
from psylm.tables.table import Table

MANY_ZEROS = 0.01
SHORTEST_TIME = 20
FROM_MODELS = ("surprisal", "corrected_surprisal", "entropy")
OF_TEXTS = ("mean_surprisal", "slor", "penalised_log_probability")
OF_PARTS = ("length", "frequency")
OTHERS = ("position", "participant", "item", "word_type", "word_id", "surprisal_sum")
OWN_COLUMNS = (
    *OTHERS,
    "word",
    "measure",
    "response",
    "time",
    "stimulus",
    "region",
    "filler",
)


def with_responses(
    study: Study,
    table: Table,
    rows: pd.DataFrame,
    settings: Responses,
    rules: list[Rule],
    folder: Path,
) -> Study:
    """`rows` says what each row of `table` is about. `rules` leave some out, beside
    those of the settings."""
    names = _predictor_names(study, settings)
    rows = rows.assign(**_own_predictors(study, table, settings, names))
    people = None
    if settings.participant:
        people = participant_codes(table, settings.participant)
        column = {table.column(settings.participant)} & set(rows.columns)
        rows = rows.assign(**dict.fromkeys({"participant", *column}, people))
    frequencies = study.frequencies
    if isinstance(name := settings.frequency, str) and table.has(name):
        rows["frequency"] = table.numbers(name, allow_missing=True)
        source: str | None = f"the column {name}"
        frequencies = None
    elif name is False:
        source, frequencies = None, None
    else:
        frequencies = study_frequencies(study, name, folder)
        source = frequencies.source if frequencies else None
    if source is None and {"frequency", "slor"} & set(map(_stem, names)):
        raise InputError("The predictors need word frequencies. Set `frequency`.")
    rules = [*unwanted(table, settings.keep, settings.drop), *rules]
    frames: list[pd.DataFrame] = []
    counts: list[Count] = []
    for measure in settings.response:
        numbers = table.numbers(measure, allow_missing=True)
        binary = np.isin(
            numbers[~np.isnan(numbers)], [0, 1, *settings.missing_in(measure)]
        ).all()
        own = settings.for_zeros_and_ones() if binary else settings
        values = responses(
            table, measure, own.missing_in(measure), trusted=settings.has_range
        )
        values, found = exclude(values, measure, rules, own, people)
        _check_values(table, values, measure, settings)
        frames.append(rows.assign(measure=measure, response=values))
        counts += found
    name = "reading_times" if study.settings.reading_times else "responses"
    return replace(
        study,
        tables=study.tables | {name: pd.concat(frames, ignore_index=True)},
        frequencies=frequencies,
        notes=study.notes
        | {"responses": _record(settings, source), "exclusions": counts},
        needs_entropy="entropy" in map(_stem, names),
    )


def study_frequencies(study: Study, name: object, folder: Path) -> Frequencies | None:
    """Those that are named, or else those of the study's language."""
    if isinstance(name, str):
        return open_frequencies(name, folder)
    if study.frequencies:
        return study.frequencies
    if language := guess_language([passage.text for passage in study.passages]):
        return open_frequencies(language)
    warn(
        "wordfreq does not seem to have the language of these texts, so word frequency "
        "is not used. Set `frequency` to a language's code, "
        "or to a file or column of your own."
    )
    return None


def _record(settings: Responses, frequency: str | None) -> dict[str, object]:
    """The settings for R, with those that may differ by measure given for each."""
    measures = [
        {"name": name, "log": settings.is_logged(name), "unit": settings.unit_of(name)}
        for name in settings.response
    ]
    shared = {"spillover", "corrected", "smallest", "predictors", "baseline", "folds"}
    return settings.model_dump(include=shared) | {
        "measures": measures,
        "frequency": frequency,
        "source": getattr(settings, "source", ""),
    }


def _check_values(
    table: Table, values: np.ndarray, measure: str, settings: Responses
) -> None:
    if np.isnan(values).all():
        raise InputError(
            f"{table.source} has no value of {measure} that is not excluded."
        )
    table.refuse_rows(
        (values <= 0) & settings.is_logged(measure),
        f"{measure} is not above 0, so it has no logarithm. If it stands for no "
        "response, leave it empty or name it in `missing`. Otherwise set log = false.",
    )
    zeros, others = values == 0, values[np.nan_to_num(values) != 0]
    if zeros.mean() > MANY_ZEROS and len(others) and others.min() > SHORTEST_TIME:
        warn(
            f"{measure} is 0 in {zeros.sum():,} rows, far below its other values, and "
            "those are analysed as they are. If they are skipped words, "
            f"`missing = {{ {measure} = 0 }}` leaves them out."
        )


def _stem(name: str) -> str:
    stem, _, lag = name.rpartition("_lag")
    return stem if lag.isdigit() else name


def _predictor_names(study: Study, settings: Responses) -> list[str]:
    listed = settings.predictors
    named = (
        [name for each in listed.values() for name in each]
        if isinstance(listed, dict)
        else listed
    )
    analysis = study.settings.analysis
    formulas = [
        settings.baseline,
        analysis.formula if study.settings.reading_times else None,
    ]
    covariates = analysis.covariates if study.settings.reading_times else []
    return [*named, *covariates, *(n for each in formulas for n in formula_names(each))]


def _own_predictors(
    study: Study, table: Table, settings: Responses, names: Collection[str]
) -> dict[str, list[str]]:
    """The user's columns that are named, also with `_lag1`. Where psylm has a predictor
    of the same name, the user's is NAME_as_given."""
    ours = {
        *FROM_MODELS,
        *OF_PARTS,
        *OWN_COLUMNS,
        *(OF_TEXTS if study.of_texts else ()),
    }
    people = table.column(settings.participant) if settings.participant else ""
    renamed = {name: f"{name}_as_given" for name in ours & set(table.frame.columns)}
    table = Table(table.frame.rename(columns=renamed), table.source)
    known = [*ours, *table.frame.columns, *study.stimuli.columns]
    in_analysis = formula_names(study.settings.analysis.formula)
    refuse(
        [
            f"There is no predictor {name!r}, of psylm's or in {table.source}. "
            f"{suggest(name, known)}"
            for name in dict.fromkeys(names)
            if name not in known
            and _stem(name) not in known
            and name not in in_analysis
        ]
        + [
            f"{name} reaches further back than `spillover`. Raise that."
            for name in dict.fromkeys(names)
            if name not in known
            and _stem(name) in known
            and int(name.rpartition("_lag")[2]) > settings.spillover
        ]
    )
    wanted = [name if name in known else _stem(name) for name in names]
    formula = f"{settings.baseline or ''} + {study.settings.analysis.formula or ''}"
    columns = formula_columns(
        table,
        formula.replace("~", "+"),
        wanted,
        but=ours,
        participant=renamed.get(people, people),
    )
    return {name: values for name, values in columns.items() if name in wanted}
