"""What a model says of the words, regions or texts that people responded to."""

import numpy as np
import pandas as pd

from psylm.materials.frequency import penalised
from psylm.materials.study import Study
from psylm.scoring.engines.interface import Readout
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.parts import describe_parts
from psylm.scoring.tokens import TokenScores

SCORES = [
    "surprisal",
    "corrected_surprisal",
    "entropy",
    "mean_surprisal",
    "slor",
    "penalised_log_probability",
]


def readout_for(study: Study, model: LanguageModel) -> Readout:
    """Entropy takes the whole distribution, so it is read only on request."""
    boundary = model.word_boundaries if study.settings.reading_times else ()
    return Readout(
        entropy=study.needs_entropy and model.kind != "imported", boundary=boundary
    )


def word_table(study: Study, scores: TokenScores, request: Request) -> pd.DataFrame:
    words = describe_parts(scores, "word", request).drop(columns="mean_surprisal")
    words = words.assign(word_id=words.index + 1, word_position=study.word_positions)
    words = _finished(study, words, words["word"], scores.part_numbers(), scores)
    return words[words["word_position"] > 0]


def part_table(study: Study, scores: TokenScores, request: Request) -> pd.DataFrame:
    """A row for each region, or else for each text's scored span."""
    humans = study.settings.humans
    if humans and humans.region:
        parts, numbers = (
            describe_parts(scores, "region", request),
            scores.part_numbers(),
        )
        texts = parts["region_text"]
        parts["word_position"] = (texts != "").groupby(parts["passage"]).cumsum()
    else:
        parts, numbers = (
            describe_parts(scores, "text", request),
            scores.tokens["passage"].to_numpy(),
        )
        texts = pd.Series([passage.span for passage in scores.passages])
        parts["word_position"] = 1
    if study.of_texts:
        total = parts["surprisal"].to_numpy()
        parts["penalised_log_probability"] = penalised(
            total, parts["n_tokens"].to_numpy()
        )
        if study.frequencies:
            parts["slor"] = study.frequencies.slor(
                texts.tolist(), total, request.measure.nats
            )
    parts = parts.assign(part_id=parts.index + 1, part=texts)
    parts = _finished(study, parts, texts, numbers, scores)
    return parts[texts != ""].rename(columns={"word_position": "part_position"})


def _finished(
    study: Study,
    parts: pd.DataFrame,
    texts: pd.Series,
    numbers: np.ndarray,
    scores: TokenScores,
) -> pd.DataFrame:
    """`numbers` gives each token's row."""
    found = parts.columns.intersection(SCORES).tolist()
    if study.settings.scoring.unknown == "drop":
        parts.loc[numbers[scores.tokens["unknown"]], found] = np.nan
    labels = ["word", "word_id", "part", "part_id", "region", "word_position"]
    kept = parts[[*parts.columns.intersection(labels), *found, "n_tokens"]]
    kept = kept.assign(stimulus=parts["passage"] + 1)
    return (
        kept.assign(frequency=texts.map(study.frequencies.zipf))
        if study.frequencies
        else kept
    )
