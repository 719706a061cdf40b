"""Score a study with one model, giving that model's rows of the run's tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from psylm.materials.passages import Passage
from psylm.materials.study import Study
from psylm.runs.predictors import part_table, readout_for, word_table
from psylm.runs.trials import (
    cell_numbers,
    evaluate,
    evaluate_swaps,
    prediction_margins,
    unknown_items,
)
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.near_ties import settle_near_ties
from psylm.scoring.options import CHOICES
from psylm.scoring.tokens import TokenScores, score_tokens

GIVEN, JOINED, ALONE = "given context", "with context", "alone"
ENDS_SENTENCE = re.compile(r"(^|[.?!…。？！।؟։።\n]\W*)\s*$")

SCORES = ["surprisal", "mean_surprisal"]

Tables = dict[str, pd.DataFrame]


def measure_study(
    study: Study, model: LanguageModel, request: Request, *, all_variants: bool
) -> Tables:
    settings = study.settings
    request = replace(request, readout=readout_for(study, model))
    readings = dict(_readings(study, model, request, all_variants))
    scores = next(iter(readings.values()))
    if study.predictions and model.kind == "causal":
        scores.warn_of_unscored_beginnings(cell_numbers(study).tolist())
    tables = _score_tables(study, scores)
    measure = settings.scoring.measure
    if settings.reading_times:
        tables["words"] = word_table(study, scores, request)
    elif "responses" in study.tables:
        tables["parts"] = part_table(study, scores, request)
    if other := study.conversion:
        asked = replace(request, readout=readout_for(other, model))
        read = score_tokens(model, other.passages, asked)
        other = replace(other, settings=other.settings.but(scoring=settings.scoring))
        tables["conversion_words"] = word_table(other, read, asked)
    if claims := study.predictions:
        trials = evaluate(study, claims, scores, measure, "prediction")
        trials.insert(0, "method", "surprisal")
        several = len(claims) > 1 or claims[0].suites
        tables["trials"] = trials if several else trials.drop(columns="prediction")
    if study.comparisons:
        tables["comparisons"] = evaluate(
            study, study.comparisons, scores, measure, "comparison"
        )
    if settings.swap:
        tables["swaps"] = evaluate_swaps(study, scores)
    if settings.choice:
        tables["variants"] = _variant_table(study, readings)
    return tables


def _score_tables(study: Study, scores: TokenScores) -> Tables:
    labels = study.stimuli[study.label_columns]
    tables = {
        "tokens": _token_table(study, scores),
        "scores": labels.join(scores.by_passage()).assign(
            unit=study.settings.scoring.unit,
            windowed=scores.windowed * 1,
            unknown_words=scores.unknown_words,
        ),
    }
    if scores.rescored is not None:
        tables["scores"]["rescored"] = scores.rescored * 1
    if study.regions and not study.settings.reading_times:
        parts = scores.by_part()
        rows = labels.iloc[parts.pop("passage")].reset_index(drop=True)
        names = [label for passage in scores.passages for label in passage.labels]
        tables["regions"] = rows.assign(region=names).join(parts.drop(columns="part"))
        if study.region_roles is not None:
            rows = tables["regions"].assign(region_role=study.region_roles)
            tables["regions"] = rows[rows["region"].isin(study.regions)].copy()
    # R tests these tables itself. The trials leave unknown words out on their own.
    if study.settings.scoring.unknown == "drop" and not study.settings.reading_times:
        left_out = np.flatnonzero(unknown_items(study, scores)) + 1
        for name in tables.keys() & {
            "regions",
            *(() if study.predictions else ["scores"]),
        }:
            rows = tables[name]
            rows.loc[rows["stimulus"].isin(left_out), SCORES] = np.nan
    return tables


def _varies(study: Study, model: LanguageModel, all_variants: bool) -> bool:
    return study.settings.choice is not None and (
        model.kind == "causal" or model.kind == "masked" and all_variants
    )


def _has_whole_context(study: Study) -> bool:
    layout = study.settings.stimuli
    return bool(layout.context and not (layout.target or layout.target_position))


def as_scored(
    study: Study, model: LanguageModel, passages: list[Passage], all_variants: bool
) -> list[Passage]:
    """As the study's first pass reads them."""
    if _varies(study, model, all_variants) and _has_whole_context(study):
        return [each.with_context_scored() for each in passages]
    return passages


def _readings(
    study: Study, model: LanguageModel, request: Request, all_variants: bool
) -> Iterator[tuple[tuple[str, str], TokenScores]]:
    """Token scores under each way of reading the stimuli, the study's own way first.

    A causal model scores a context in the pass that scores the text after it. A masked
    model needs further passes for every other reading, so those wait for a request.
    """
    layout, own = study.settings.stimuli, request.measure.pll
    masked = model.kind == "masked"
    vary = _varies(study, model, all_variants)
    for pll in dict.fromkeys([own, *(CHOICES["pll"] if masked and vary else ())]):
        name = pll if masked else ""
        asked = replace(request, measure=replace(request.measure, pll=pll))
        if not (vary and _has_whole_context(study)):
            span = GIVEN if layout.context else ALONE
            yield (span, name), _scored(study, model, study.passages, asked)
            continue
        passages = as_scored(study, model, study.passages, all_variants)
        joined = _scored(study, model, passages, asked, joined=True)
        yield (GIVEN, name), _without_context(study, joined)
        yield (JOINED, name), joined
        if _texts_stand_alone(study):
            passages = [each.without_context() for each in study.passages]
            yield (ALONE, name), _scored(study, model, passages, asked)


def _scored(
    study: Study,
    model: LanguageModel,
    passages: Sequence[Passage],
    request: Request,
    *,
    joined: bool = False,
) -> TokenScores:
    scores = score_tokens(model, passages, request)
    if not study.predictions:
        return scores
    trials = cell_numbers(study).to_numpy()
    return settle_near_ties(
        scores, model, request, trials, partial(_margins, study, joined)
    )


def _margins(study: Study, joined: bool, scores: TokenScores) -> np.ndarray:
    views = [scores, _without_context(study, scores)] if joined else [scores]
    return np.hstack(
        [prediction_margins(study, each, _measures(study)) for each in views]
    )


def _without_context(study: Study, joined: TokenScores) -> TokenScores:
    text = joined.tokens[joined.tokens["part"] > 0].reset_index(drop=True)
    text["part"] -= 1
    return replace(joined, passages=study.passages, tokens=text)


def _texts_stand_alone(study: Study) -> bool:
    """Whether every context ends a sentence or a line. A text that continues its
    context, as a verb does its subject, means nothing without it."""
    return all(map(ENDS_SENTENCE.search, study.stimuli["context"].unique()))


def _measures(study: Study) -> list[str]:
    """The study's own, and those of a choice's variants."""
    others = ("mean", "sum") if study.settings.choice else ()
    return list(dict.fromkeys([study.settings.scoring.measure, *others]))


def _variant_table(
    study: Study, readings: dict[tuple[str, str], TokenScores]
) -> pd.DataFrame:
    frames = []
    for (span, pll), scores in readings.items():
        for measure in _measures(study):
            trials = evaluate(study, study.predictions, scores, measure, "span")
            frames.append(
                trials.drop(columns="credit").assign(
                    span=span, measure=measure, pll=pll
                )
            )
    return pd.concat(frames, ignore_index=True)


def _token_table(study: Study, scores: TokenScores) -> pd.DataFrame:
    tokens, words = scores.tokens, scores.words()
    places = tokens[["passage", "part"]].to_numpy().tolist()
    regions = [scores.passages[index].labels[part] for index, part in places]
    return pd.DataFrame(
        {
            "stimulus": tokens["passage"] + 1,
            "region": regions
            if study.regions and not study.settings.reading_times
            else "",
            "word_position": [position for position, _ in words],
            "word": [word for _, word in words],
            "token_position": tokens.groupby("passage").cumcount() + 1,
            "token": scores.labels(),
            "token_id": tokens["token_id"],
            "surprisal": tokens["surprisal"].round(6),
        }
    )
