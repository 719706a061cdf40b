"""Read a local model's choice off its probabilities of "1" and "2"."""

from dataclasses import replace

import numpy as np

from psylm.errors import ModelError
from psylm.materials.formula import snap_ties
from psylm.materials.joining import Joiner
from psylm.materials.passages import Passage
from psylm.prompting.questions import Questions
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.near_ties import settle_near_ties
from psylm.scoring.tokens import TokenScores, score_tokens


def compare_numbers(
    model: LanguageModel, questions: Questions, request: Request
) -> tuple[np.ndarray, str]:
    """For each prompt, by how much "2" is more surprising than "1"; and how it was
    put."""
    if model.closed_vocabulary:
        raise ModelError(
            f"{model.name} cannot read an instruction, so it cannot be prompted."
        )
    chats = [model.as_chat(text) for text in questions.texts]
    templated = chats[0] is not None
    passages = [
        _reply(
            chat or f"{text}\n{questions.wording['cue']}".strip(),
            number,
            model,
            templated,
        )
        for text, chat in zip(questions.texts, chats, strict=True)
        for number in "12"
    ]
    if templated:  # The template has the start token, if the model needs one.
        request = replace(request, measure=replace(request.measure, bos=False))
    prompts = np.arange(len(passages)) // 2
    scores = score_tokens(model, passages, request)
    scores = settle_near_ties(scores, model, request, prompts, _margins)
    return _margins(scores)[:, 0], "chat template" if templated else "text"


def _margins(scores: TokenScores) -> np.ndarray:
    return snap_ties(
        np.diff(scores.by_passage()["surprisal"].to_numpy().reshape(-1, 2))
    )


def _reply(prompt: str, number: str, model: LanguageModel, is_chat: bool) -> Passage:
    passage = Joiner("" if is_chat else " ").join(
        prompt, [number], [number], "A prompt"
    )
    # A masked model takes a blank at the very end for the full stop.
    return (
        passage._replace(string=passage.string + ".")
        if model.kind == "masked"
        else passage
    )
