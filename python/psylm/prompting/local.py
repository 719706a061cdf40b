"""Put questions to a model whose weights are here."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from psylm.errors import ModelError
from psylm.materials.formula import snap_ties
from psylm.materials.joining import Joiner
from psylm.materials.passages import Passage
from psylm.materials.sentences import split_sentences
from psylm.materials.words import is_unspaced
from psylm.prompting.questions import Questions
from psylm.scoring.chat import (
    OPEN_THOUGHT,
    THOUGHT_ENDS,
    THOUGHT_STARTS,
    closed_thought,
)
from psylm.scoring.cloze import MOST_TOKENS, word_is_whole
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.near_ties import settle_near_ties
from psylm.scoring.sampling import Opening, Sampling, Stop, sample_texts, writer
from psylm.scoring.tokens import TokenScores, score_tokens

THOUGHT_TOKENS = 2048
REPLY_TOKENS = 48


class Asked(NamedTuple):
    """`replies` has a row for each `question` and `repeat`. For closed questions,
    `log_probs` has one too, with a column for each answer, in nats."""

    replies: pd.DataFrame
    log_probs: np.ndarray | None
    record: dict[str, object]


def check_can_answer(model: LanguageModel, questions: Questions) -> None:
    if not questions.is_closed:
        writer(model)
    elif model.closed_vocabulary:
        raise ModelError(
            f"{model.name} cannot read an instruction, so it cannot be prompted."
        )


def can_answer(model: LanguageModel, questions: Questions) -> bool:
    try:
        check_can_answer(model, questions)
    except ModelError:
        return False
    return True


def ask_locally(model: LanguageModel, questions: Questions, request: Request) -> Asked:
    settings, asked = questions.settings, questions.questions
    is_chat = (
        questions.wording.chat
        and all(each.text for each in asked)
        and model.as_chat(questions.messages("?"), thinking=False) is not None
    )
    rows = pd.DataFrame({"question": range(len(asked)), "repeat": 1, "status": "ok"})
    if is_chat:  # The template has the start token, if the model needs one.
        request = replace(request, measure=replace(request.measure, bos=False))
        chat = partial(model.as_chat, thinking=settings.thinking)
        rows["prompt"] = [chat(questions.messages(each.text)) for each in asked]
        rows = _after_thinking(model, questions, rows, request)
    else:
        rows["prompt"] = list(map(questions.plain, asked))
    record: dict[str, object] = {"read_as": "chat template" if is_chat else "text"}
    if "reasoning" in rows:
        record["thought"] = _record(_thinking(questions))
    if questions.is_closed:
        return Asked(rows, _read(model, questions, rows, is_chat, request), record)
    sampling = _writing(questions)
    record["sampling"] = _record(sampling)
    if "reasoning" in rows:  # Each reply follows a thought of its own.
        sampling = replace(sampling, samples=1)
    return Asked(
        _write(model, questions, rows, is_chat, sampling, request), None, record
    )


def _record(sampling: Sampling) -> dict[str, float]:
    return dict(vars(sampling))


def _writing(questions: Questions) -> Sampling:
    settings = questions.settings
    return Sampling(
        settings.repeats,
        MOST_TOKENS
        if questions.task == "cloze"
        else settings.max_tokens or REPLY_TOKENS,
        1 if settings.temperature is None else settings.temperature,
        1 if settings.seed is None else settings.seed,
    )


def _thinking(questions: Questions) -> Sampling:
    sampling, settings = _writing(questions), questions.settings
    if questions.is_closed:
        sampling = replace(sampling, samples=1, temperature=settings.temperature or 0)
    return replace(sampling, max_tokens=settings.thinking_tokens or THOUGHT_TOKENS)


def _thought_is_over(prompt: str, text: str) -> bool:
    if OPEN_THOUGHT.search(prompt[-40:]) or THOUGHT_STARTS.match(text.lstrip()):
        return bool(THOUGHT_ENDS.search(text))
    return text.lstrip()[:1] not in "<[" or len(text) > len("\n\n<reasoning>")


def _after_thinking(
    model: LanguageModel, questions: Questions, rows: pd.DataFrame, request: Request
) -> pd.DataFrame:
    """A reasoning model's template opens a thought, or the model does so itself. One
    that it does not finish is closed for it, and counted."""
    chats = rows["prompt"].tolist()
    opened = OPEN_THOUGHT.search(chats[0])
    if not (questions.settings.thinking and (opened or model.may_think)):
        return rows.assign(prompt=list(map(closed_thought, chats)))
    openings = list(map(Opening, chats))
    thoughts = sample_texts(
        model, openings, _thinking(questions), _thought_is_over, request
    )
    found = []
    for question, (chat, own) in enumerate(zip(chats, thoughts, strict=True)):
        for repeat, (text, _) in enumerate(own, 1):
            start = None if opened else THOUGHT_STARTS.match(text.lstrip())
            head = text[: text.index(start[0]) + len(start[0])] if start else ""
            thought, *rest = THOUGHT_ENDS.split(text[len(head) :], maxsplit=1)
            if opened or start:
                status = "ok" if rest else "thought cut short"
                whole = closed_thought(chat + head, thought)
                found.append((question, repeat, status, whole, thought.strip()))
            else:
                found.append((question, repeat, "ok", chat, None))
    thought_rows = pd.DataFrame(found, columns=[*rows.columns, "reasoning"])
    return thought_rows if thought_rows["reasoning"].notna().any() else rows


def _read(
    model: LanguageModel,
    questions: Questions,
    rows: pd.DataFrame,
    is_chat: bool,
    request: Request,
) -> np.ndarray:
    passages = [
        _reply(prompt, answer, model, is_chat)
        for prompt, question in zip(rows["prompt"], questions.questions, strict=True)
        for answer in question.answers
    ]
    width = len(passages) // len(rows)
    scores = score_tokens(model, passages, request)
    if scores.windowed.any():
        raise ModelError(
            f"{model.name} reads {model.framing.window:,} tokens, and some prompts are "
            "longer. Shorten the wording, or use fewer examples."
        )
    if questions.task == "choice":
        prompts = np.arange(len(passages)) // 2
        scores = settle_near_ties(scores, model, request, prompts, _margins)
    surprisals = scores.by_passage()["surprisal"].to_numpy().reshape(-1, width)
    log_probs = -surprisals * request.measure.nats
    return log_probs if model.kind == "masked" else _exclusive(log_probs, scores)


def _exclusive(log_probs: np.ndarray, scores: TokenScores) -> np.ndarray:
    """Where "10" is the tokens 1 and 0, the answer "1" is a 1 that no 0 follows."""
    ids = scores.tokens.groupby("passage")["token_id"].agg(tuple).to_numpy()
    for row, answers in zip(log_probs, ids.reshape(log_probs.shape), strict=True):
        longest_first = sorted(range(len(row)), key=lambda i: -len(answers[i]))
        for place, short in enumerate(longest_first):
            for long in longest_first[:place]:
                size = len(answers[short])
                if len(answers[long]) > size and answers[long][:size] == answers[short]:
                    row[short] += np.log1p(
                        -min(np.exp(row[long] - row[short]), 1 - 1e-7)
                    )
    return log_probs


def _margins(scores: TokenScores) -> np.ndarray:
    return snap_ties(
        np.diff(scores.by_passage()["surprisal"].to_numpy().reshape(-1, 2))
    )


def _reply(prompt: str, answer: str, model: LanguageModel, is_chat: bool) -> Passage:
    attached = is_chat or is_unspaced(prompt + answer, len(prompt))
    passage = Joiner("" if attached else " ").join(
        prompt, [answer], [answer], "A prompt"
    )
    # A masked model takes a blank at the very end for the full stop.
    if model.kind == "masked" and answer[-1].isalnum():
        return passage._replace(string=passage.string + ".")
    return passage


def _never(_: str, __: str) -> bool:
    return False


def _line_is_over(_: str, text: str) -> bool:
    return "\n" in text.lstrip()


def _sentence_is_over(prompt: str, text: str) -> bool:
    return "\n" in text or len([*split_sentences(prompt[-1:] + text)]) > 1


def _write(
    model: LanguageModel,
    questions: Questions,
    rows: pd.DataFrame,
    is_chat: bool,
    sampling: Sampling,
    request: Request,
) -> pd.DataFrame:
    fragments = [questions.questions[index].fragment for index in rows["question"]]
    if is_chat or model.kind == "encoder-decoder":
        openings = list(map(Opening, rows["prompt"], fragments, strict=False))
    elif questions.task == "cloze":
        last_part = partial(writer(model).last_part, room=MOST_TOKENS)
        openings = [Opening(last_part(prompt)) for prompt in rows["prompt"]]
    else:
        openings = list(map(Opening, rows["prompt"]))
    stop: Stop
    if questions.task == "cloze":
        stop = word_is_whole if any(fragments) else _line_is_over
    else:
        stop = (
            _sentence_is_over
            if all(fragments)
            else _never
            if is_chat
            else _line_is_over
        )
    written = sample_texts(model, openings, sampling, stop, request)
    rows = rows.assign(prompt=["".join(each) for each in openings])
    rows = rows.loc[rows.index.repeat(sampling.samples)].reset_index(drop=True)
    return rows.assign(
        repeat=rows.groupby("question").cumcount() + 1,
        reply=[each.text for own in written for each in own],
    )
