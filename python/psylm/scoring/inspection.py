"""What a model makes of a text, beyond its surprisal: tokens and predictions."""

from typing import Any

import numpy as np
import pandas as pd

from psylm.errors import InputError, ModelError, refuse
from psylm.materials.passages import SPACES, Passage
from psylm.materials.shapes import Shape, row_passages
from psylm.scoring.cloze import (
    BLANK,
    MOST_TOKENS,
    before_blank,
    sample_words,
    word_shares,
)
from psylm.scoring.engines.interface import Readout
from psylm.scoring.loading import ModelLike, open_model
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.options import Measure
from psylm.scoring.sampling import Sampling
from psylm.scoring.tokens import locate_tokens, score_tokens, token_labels
from psylm.tables.table import Table, as_table

MAX_TOP_K = 1000
MAX_SAMPLES = 100_000


def tokenize(
    frame: pd.DataFrame | Table,
    model: ModelLike,
    *,
    text: str | None = None,
    **runtime: Any,
) -> pd.DataFrame:
    """A row for each token: as it stands in the text (`token`, from `start` to `end`)
    and in the vocabulary (`piece`, `token_id`). No weights are loaded."""
    table = as_table(frame)
    names = ["token_position", "token", "piece", "token_id", "start", "end"]
    table.check_free(names)
    passages = row_passages(table, Shape(text), allow_empty=True)
    tokenizer = open_model(model, **runtime)
    tokens = locate_tokens(tokenizer, passages, "first").tokens
    tokens = tokens.assign(
        token_position=tokens.groupby("passage").cumcount() + 1,
        token=token_labels(passages, tokens),
        piece=[tokenizer.decode(token_id) for token_id in tokens["token_id"].tolist()],
    )
    return table.repeated(tokens["passage"].to_numpy(), tokens[names])


def predict(
    frame: pd.DataFrame | Table,
    model: ModelLike,
    *,
    text: str | None = None,
    context: str | None = None,
    top_k: int | None = None,
    samples: int | None = None,
    seed: int | None = None,
    unit: str = "bits",
    bos: bool = True,
    cache: bool = True,
    progress: bool = True,
    **runtime: Any,
) -> pd.DataFrame:
    """The `top_k` likeliest tokens at each text's blank (`___`), or after its end.
    The default is 5. Only a masked model reads what follows a blank.

    With `samples`, that many whole words are drawn at temperature 1 from `seed`. Each
    distinct `word` then has a row, and its `probability` is its share of them.
    """
    table = as_table(frame)
    if samples is None:
        names = ["rank", "prediction", "piece", "probability", "surprisal", "unit"]
        top_k = 5 if top_k is None else top_k
        if not 1 <= top_k <= MAX_TOP_K:
            raise InputError(f"top_k must be from 1 to {MAX_TOP_K}.")
        if seed is not None:
            raise InputError("A seed is for drawing words. Add --samples.")
    else:
        names = ["rank", "word", "count", "probability"]
        if top_k is not None:
            raise InputError("Ask for --top-k tokens or for --samples, and not both.")
        if not 1 <= samples <= MAX_SAMPLES:
            raise InputError(f"samples must be from 1 to {MAX_SAMPLES:,}.")
    table.check_free(["model", *names])
    passages = row_passages(table, Shape(text, context))
    refuse(
        [
            f"{passage.where} has several blanks. Keep one."
            for passage in passages
            if len(BLANK.findall(passage.span)) > 1
        ]
    )
    scorer = open_model(model, **runtime)
    measure = Measure(unit, bos, straddle="first")
    request = Request(measure, Readout(top_k=top_k or 0), cache, progress)
    if top_k is None:
        sampling = Sampling(samples or 0, MOST_TOKENS, seed=1 if seed is None else seed)
        contexts = list(map(before_blank, passages))
        shares = word_shares(sample_words(scorer, contexts, sampling, request))
        shares.insert(0, "model", scorer.name)
        return table.repeated(shares.pop("context").to_numpy(), shares)
    tokens = score_tokens(
        scorer, [_at_blank(each, scorer) for each in passages], request
    ).tokens
    tokens = tokens.drop_duplicates("passage")
    if tokens["surprisal"].isna().any():
        raise ModelError(
            f"Without a start token, {scorer.name} cannot predict a first word."
        )
    ids = tokens.filter(like="top_id_").to_numpy(int).ravel().tolist()
    log_probs = tokens.filter(like="top_log_prob_").to_numpy().ravel()
    predictions = pd.DataFrame(
        {
            "model": scorer.name,
            "rank": np.tile(np.arange(top_k) + 1, len(tokens)),
            "prediction": [scorer.spell(token_id) for token_id in ids],
            "piece": [scorer.decode(token_id) for token_id in ids],
            "probability": np.exp(log_probs),
            "surprisal": -log_probs / measure.nats,
            "unit": unit,
        }
    )
    return table.repeated(np.repeat(tokens["passage"].to_numpy(), top_k), predictions)


def _at_blank(passage: Passage, model: LanguageModel) -> Passage:
    blank = BLANK.search(passage.string, passage.text_start)
    before = passage.string[: blank.start()] if blank else passage.string + " "
    after = passage.string[blank.end() :] if blank else ""
    filled = before + model.blank_filler
    bounds = (len(before.rstrip(SPACES)), len(filled))
    return passage._replace(string=filled + after, bounds=bounds)
