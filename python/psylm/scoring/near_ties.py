"""Score again in float32 whatever a faster number format might have decided wrongly."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from psylm.errors import ModelError, PsylmWarning
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.tokens import TokenScores, score_tokens

FIRST_TRIALS = 24
SAFETY = 2

# A row for each trial, and a column for each way of deciding it: its sign decides.
Margins = Callable[[TokenScores], np.ndarray]


def settle_near_ties(
    scores: TokenScores,
    model: LanguageModel,
    request: Request,
    trials: np.ndarray,
    margins: Margins,
) -> TokenScores:
    """`trials` gives each passage's row of the margins.

    The closest trials are rescored first, which shows how far the format moves a
    margin. Then so is every trial within twice the largest move, until none is left.
    """
    if model.runtime.precision == "float32" or not model.runtime.rescore:
        return scores
    rough = margins(scores)
    distance = np.nan_to_num(np.abs(rough), nan=np.inf)
    done = np.zeros(len(rough), bool)
    close = distance.argsort(0).argsort(0) < FIRST_TRIALS
    while (doubtful := (close & np.isfinite(distance)).any(1) & ~done).any():
        try:
            scores = _rescored(scores, model.in_float32, doubtful[trials], request)
        except ModelError as error:
            message = f"The near-ties stay in {model.runtime.precision}. {error}"
            warnings.warn(message, PsylmWarning, stacklevel=2)
            break
        done |= doubtful
        moves = np.nan_to_num(np.abs(margins(scores) - rough))
        close = distance <= SAFETY * moves.max(0)
    return replace(scores, rescored=done[trials])


def _rescored(
    scores: TokenScores, model: LanguageModel, chosen: np.ndarray, request: Request
) -> TokenScores:
    passages = [scores.passages[index] for index in np.flatnonzero(chosen).tolist()]
    exact, tokens = score_tokens(model, passages, request).tokens, scores.tokens.copy()
    exact.index = tokens.index[chosen[tokens["passage"]]]
    tokens.update(exact.drop(columns="passage"))
    return replace(scores, tokens=tokens)
