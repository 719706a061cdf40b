"""Evaluate a study's formulas on one model's scores."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from psylm.materials.formula import WHOLE, Reference, snap_ties
from psylm.materials.frequency import penalised
from psylm.materials.study import Claim, Study
from psylm.scoring.options import Measure
from psylm.scoring.tokens import TokenScores
from psylm.tables.labels import fold

UNREPEATED = ("", "0", "false", "no")


def stimulus_values(
    scores: TokenScores, metric: str, *, suite: bool = False
) -> pd.DataFrame:
    """A row for each stimulus: its score in regions "1", "2", ... and in all (`*`).
    In a test suite, all is the sum of the regions, whatever their metric."""
    parts = scores.by_part()
    by_part = scores.tokens["surprisal"].groupby(scores.part_numbers())
    if metric == "range":
        value = by_part.max() - by_part.min()
    else:
        value = by_part.sum(min_count=1) if metric == "sum" else by_part.agg(metric)
    # A region without words adds nothing, which differs from one that is unscored.
    parts["value"] = value.reindex(parts.index, fill_value=0.0)
    values = parts.pivot(index="passage", columns="part", values="value")
    values.columns = pd.Index([str(int(part) + 1) for part in values.columns])
    totals = scores.by_passage()
    whole = totals["surprisal" if metric == "sum" else "mean_surprisal"]
    return values.assign(
        **{WHOLE: values.sum(axis=1).where(whole.notna()) if suite else whole}
    )


def unknown_items(study: Study, scores: TokenScores) -> pd.Series:
    """For each stimulus, whether some text of its trial has a word the model lacks.
    Without conditions to compare, that is any text of its item."""
    unknown = pd.Series([bool(words) for words in scores.unknown_words])
    layout = study.settings.stimuli
    keys = study.cell_columns if layout.condition else [*layout.by, "item"]
    return unknown.groupby([study.stimuli[key] for key in keys]).transform("any")


def cell_numbers(study: Study) -> pd.Series:
    return study.stimuli.groupby(study.cell_columns, sort=False).ngroup()


def usable_values(
    study: Study, scores: TokenScores, measure: str, metric: str | None = None
) -> pd.DataFrame:
    if measure in ("slor", "penalised"):
        values = pd.DataFrame({WHOLE: -_acceptability(study, scores, measure)})
    else:
        values = stimulus_values(scores, metric or measure, suite=metric is not None)
    if study.settings.scoring.unknown == "drop":
        values[unknown_items(study, scores).to_numpy()] = np.nan
    return values


def _acceptability(study: Study, scores: TokenScores, measure: str) -> np.ndarray:
    totals = scores.by_passage()
    surprisals = totals["surprisal"].to_numpy()
    if measure == "penalised":
        return penalised(surprisals, totals["n_tokens"].to_numpy())
    assert study.frequencies is not None
    texts = [passage.span for passage in scores.passages]
    return study.frequencies.slor(
        texts, surprisals, Measure(study.settings.scoring.unit).nats
    )


def is_repeat(study: Study) -> pd.Series:
    column = study.settings.stimuli.repeat
    if column is None:
        return pd.Series(False, index=study.stimuli.index)
    return ~study.stimuli[column].map(fold).isin(UNREPEATED)


def outcomes(margin: np.ndarray) -> dict[str, Any]:
    missing = np.isnan(margin)
    return {
        "outcome": pd.arrays.IntegerArray((margin > 0).astype(int), missing),
        "tie": pd.arrays.IntegerArray((margin == 0).astype(int), missing),
        "difference": margin,
    }


def evaluate(
    study: Study, claims: Sequence[Claim], scores: TokenScores, measure: str, label: str
) -> pd.DataFrame:
    """A row for each claim, item and cell. `label` names the column of claim names."""
    cells = cell_numbers(study)
    first_rows = ~cells.duplicated()
    trials = study.stimuli.loc[first_rows, study.trial_columns]
    repeats = is_repeat(study).to_numpy()
    means = _ConditionMeans(study, cells.to_numpy())
    values = {
        metric: usable_values(study, scores, measure, metric)
        for metric in {claim.metric for claim in claims}
    }
    frames = []
    for claim in claims:
        of = partial(means.of, values[claim.metric], np.ones_like(repeats))
        margin = claim.formula.margin(of)
        identical = (margin == 0) & _has_twins(claim, scores, means)
        if study.settings.scoring.identical == "drop":
            margin = np.where(identical, np.nan, margin)
        columns = {label: claim.name} | outcomes(margin)
        if identical.any():
            columns["identical"] = pd.array(identical * 1, "Int64")
        compared = np.array([of(each) for each in claim.formula.references])
        level = (snap_ties(np.ptp(compared, axis=0)) == 0) & (margin == 0)
        credit = np.where(level, claim.chance or 0, margin > 0)
        columns["credit"] = np.where(np.isnan(margin), np.nan, credit)
        if repeats.any():
            distinct = partial(means.of, values[claim.metric], ~repeats)
            columns["distinct_difference"] = np.where(
                np.isnan(margin), np.nan, claim.formula.margin(distinct)
            )
        if any(scores.unknown_words):
            columns["unknown"] = unknown_items(study, scores)[first_rows].astype(
                "Int64"
            )
        if not claim.formula.is_prediction:
            blank = outcomes(np.full(len(trials), np.nan))
            columns |= {
                "outcome": blank["outcome"],
                "tie": blank["tie"],
                "credit": np.nan,
            }
        rows = trials.assign(**columns)
        frames.append(rows[rows["suite"].isin(claim.suites)] if claim.suites else rows)
    return pd.concat(frames, ignore_index=True)


def _has_twins(claim: Claim, scores: TokenScores, means: _ConditionMeans) -> np.ndarray:
    """For each cell, whether the model reads the same in two compared conditions."""
    readings = pd.DataFrame({WHOLE: scores.readings.astype(float)})
    used = np.ones(len(readings), bool)
    conditions = {fold(each.condition) for each in claim.formula.references}
    read = np.sort(
        [means.of(readings, used, Reference(WHOLE, c)) for c in conditions], 0
    )
    return (np.diff(read, axis=0) == 0).any(0)


def prediction_margins(
    study: Study, scores: TokenScores, measures: Sequence[str]
) -> np.ndarray:
    """A row for each item and cell, and a column for each measure and prediction."""
    means = _ConditionMeans(study, cell_numbers(study).to_numpy())
    values = cache(partial(usable_values, study, scores))
    used = np.ones(len(study.stimuli), bool)
    return np.transpose(
        [
            claim.formula.margin(partial(means.of, values(measure, claim.metric), used))
            for measure in measures
            for claim in study.predictions
        ]
    )


class _ConditionMeans:
    """Each cell's mean score over the versions of a condition; missing if one is."""

    def __init__(self, study: Study, cells: np.ndarray) -> None:
        layout = study.settings.stimuli
        self._conditions = pd.Categorical(
            study.stimuli[layout.condition].map(cache(fold))
        )
        self._numbers = {
            fold(name): str(i + 1) for i, name in enumerate(layout.regions)
        }
        self._cells = cells

    def of(
        self, values: pd.DataFrame, used: np.ndarray, reference: Reference
    ) -> np.ndarray:
        rows = used & (self._conditions == fold(reference.condition))
        region = self._numbers.get(fold(reference.region), reference.region)
        size, cells = self._cells.max() + 1, self._cells[rows]
        sums = np.bincount(cells, values[region].to_numpy()[rows], size)
        counts = np.bincount(cells, minlength=size)
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def evaluate_swaps(study: Study, scores: TokenScores) -> pd.DataFrame:
    """Two rows for each sentence in a correct condition that has a wrong twin with the
    same context and another target: one against that twin, and one against its own
    item in the wrong conditions, where the target is the same and the context is not.
    """
    swap, layout = study.settings.swap, study.settings.stimuli
    assert swap is not None
    passages = study.passages
    values = usable_values(study, scores, study.settings.scoring.measure)
    rows = study.stimuli[[*study.trial_columns, *layout.versions]].assign(
        _frame=[
            f"{p.string[: p.bounds[0]]}\0{p.string[p.bounds[-1] :]}" for p in passages
        ],
        _score=values[WHOLE].to_numpy(),
        target=[passage.span for passage in passages],
    )
    conditions = study.stimuli[layout.condition].map(cache(fold)).mask(is_repeat(study))
    correct = rows[conditions.isin([fold(name) for name in swap.correct])]
    wrong = rows[conditions.isin([fold(name) for name in swap.wrong])]
    wrong = wrong.rename(columns={"target": "foil", "_score": "_foil"})
    same_context = [*layout.by, "_frame"]
    same_target = [*study.cell_columns, *layout.versions]
    frames = []
    for paradigm, keys in (
        ("target varied", same_context),
        ("target fixed", same_target),
    ):
        pairs = correct.merge(wrong[[*keys, "foil", "_foil"]], on=keys)
        correct = correct[correct["_frame"].isin(set(pairs["_frame"]))]
        margin = snap_ties((pairs["_foil"] - pairs["_score"]).to_numpy())
        labels = pairs[[*study.trial_columns, "target", "foil"]]
        frames.append(labels.assign(paradigm=paradigm, **outcomes(margin)))
    return pd.concat(frames, ignore_index=True)
