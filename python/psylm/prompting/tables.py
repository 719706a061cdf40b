"""From what a model replied to the rows of a run's tables."""

import numpy as np
import pandas as pd
import regex

from psylm.materials.formula import snap_ties
from psylm.materials.sentences import split_sentences
from psylm.materials.words import LETTER, UNSPACED, core, is_unspaced, word_spans
from psylm.prompting.local import Asked
from psylm.prompting.questions import Questions
from psylm.scoring.cloze import first_word, word_shares
from psylm.tables.labels import fold

Tables = dict[str, pd.DataFrame]

EMPHASIS = regex.compile(r'[*"“”„«»]')
MARKED_WORD = regex.compile(rf"{EMPHASIS.pattern}([^\s*\"“”„«»]+){EMPHASIS.pattern}")


def task_tables(questions: Questions, asked: Asked, nats: float) -> Tables:
    """`nats` is the size of the study's unit."""
    # A model can write the byte 0, which no table can hold.
    replies = asked.replies.reset_index(drop=True).replace(
        "\\x00", "\ufffd", regex=True
    )
    labels = questions.labels.iloc[replies["question"]].reset_index(drop=True)
    labels["repeat"] = replies["repeat"]
    if asked.log_probs is not None:
        tables = _closed(questions, labels, replies, asked.log_probs, nats)
    elif questions.task == "production":
        tables = {"productions": _productions(questions, labels, replies, asked)}
    else:
        tables = {"cloze": _cloze(questions, replies, asked)}
    if "answer" in replies:
        replies["answer"] = [
            "" if pd.isna(answer) else questions.questions[index].answers[answer]
            for index, answer in zip(
                replies["question"], replies["answer"], strict=True
            )
        ]
    # A local model's replies are in the other tables, but its thoughts are not.
    if "reasoning" in replies:
        kept = replies.drop(columns=["question", "repeat", "floor"], errors="ignore")
        tables["replies"] = labels.join(kept)
    return tables


def _closed(
    questions: Questions,
    labels: pd.DataFrame,
    replies: pd.DataFrame,
    log_probs: np.ndarray,
    nats: float,
) -> Tables:
    """A hosted model's answer is the one that it gave. A local model's is its
    likeliest."""
    probabilities = np.exp(log_probs)
    outside = np.clip(1 - probabilities.sum(1), 0, 1)
    known = np.isfinite(log_probs).any(1)
    hosted = "answer" in replies
    said = replies["answer"].to_numpy(float, na_value=np.nan) if hosted else np.nan
    given = ~np.isnan(outside)
    answers = labels[given].loc[lambda x: x.index.repeat(log_probs.shape[1])]
    texts = [questions.questions[i].answers for i in replies["question"][given]]
    answers = answers.assign(
        answer=[answer for each in texts for answer in each],
        probability=probabilities[given].ravel(),
    )
    tables = {"answers": answers.reset_index(drop=True)} if given.any() else {}
    if questions.task == "rating":
        values = np.array(questions.wording.answer_values)
        rating = (
            pd.Series(said, labels.index)
            .map(dict(enumerate(values)))
            .to_numpy(float, copy=True)
        )
        weights = np.exp(log_probs[known] - log_probs[known].max(1, keepdims=True))
        rating[known] = weights @ values / weights.sum(1)
        return tables | {"ratings": labels.assign(rating=rating, outside=outside)}
    if (
        hosted
    ):  # An answer that the server did not list is at most as likely as its last.
        floor = replies["floor"].to_numpy()[:, None]
        log_probs = np.where(np.isneginf(log_probs), floor, log_probs)
    # The first of each pair of questions shows the study's option first.
    side = np.where(replies["question"] % 2, -1, 1)
    margin = snap_ties((log_probs[:, 0] - log_probs[:, 1]) / nats) * side
    margin = np.where(known, margin, np.nan)
    leaning = pd.Series((1 - 2 * said) * side if hosted else margin)
    trials = labels.assign(
        outcome=(leaning > 0).astype("Int64").mask(leaning.isna()),
        tie=(leaning == 0).astype("Int64").mask(leaning.isna()),
        difference=margin,
        outside=outside,
    )
    trials.insert(0, "method", "prompt")
    return tables | {"trials": trials}


def _without_echo(fragment: str, reply: str) -> str | None:
    """What follows the fragment, if the reply says it or its last words again."""
    words = regex.findall(rf"{UNSPACED.pattern}|{LETTER.pattern}+", fragment)
    for first in range(len(words)):
        # Only the whole fragment is sought anywhere. Its end must follow a "…".
        opening = "" if first == 0 else r"(?:^|…|\.\.\.)\W*"
        echo = opening + r"\b" + r"\W*".join(map(regex.escape, words[first:]))
        end = "" if UNSPACED.match(words[-1]) else r"\b"
        if found := regex.search(echo + end, reply, regex.IGNORECASE):
            closing = fragment[core(fragment, 0, len(fragment))[1] :]
            return reply[found.end() :].removeprefix(closing)
    return None


def _completion(fragment: str, reply: str, told: bool) -> tuple[str, str]:
    """The sentence that a reply makes of a fragment, and the model's own part of it.
    A model that was only `told` to begin so may repeat or ignore the fragment."""
    if told:
        reply = EMPHASIS.sub("", reply).strip()
        if (rest := _without_echo(fragment, reply)) is not None:
            reply = rest
        elif reply[:1].isupper() and fold(reply.split()[0]) == fold(
            fragment.split()[0]
        ):
            fragment = ""
        else:
            reply = reply.lstrip(".… ")
            reply = " " * (not is_unspaced(fragment + reply, len(fragment))) + reply
    own = next(split_sentences(fragment[-1:] + reply.split("\n")[0]), "")
    own_part = own[len(fragment[-1:]) :].rstrip()
    return fragment + own_part, own_part.strip()


def _told_word(fragment: str, reply: str) -> str | None:
    """The word that a model gives when it is asked for one. A remark is no word."""
    marked = MARKED_WORD.findall(reply)
    reply = EMPHASIS.sub("", reply).strip()
    rest = _without_echo(fragment, reply) if fragment else None
    if rest is None and len(word_spans(reply)) > 1 and not reply[0].islower():
        rest = marked[0] if len(marked) == 1 else reply.partition(":")[2]
    rest = reply if rest is None else rest
    start = LETTER.search(rest)
    return first_word("", rest[start.start() :])[0] if start else None


def _productions(
    questions: Questions, labels: pd.DataFrame, replies: pd.DataFrame, asked: Asked
) -> pd.DataFrame:
    """`sentence` is what gets coded, and `completion` is that without the fragment."""
    read_as, parts = asked.record["read_as"], []
    given = replies["status"].isin(["ok", "thought cut short"])
    for index, reply in zip(replies["question"], replies["reply"], strict=True):
        if fragment := questions.questions[index].fragment:
            parts.append(_completion(fragment, reply, read_as == "chat"))
        else:  # A base model goes on to write the next question.
            text = reply.strip()
            parts.append((text.split("\n")[0] if read_as == "text" else text,) * 2)
    rows = pd.DataFrame(parts, columns=["sentence", "completion"])
    rows.insert(0, "reply", replies["reply"])
    return labels.join(rows.where(given))


def _cloze(questions: Questions, replies: pd.DataFrame, asked: Asked) -> pd.DataFrame:
    samples: list[list[str]] = [[] for _ in questions.questions]
    given = replies[replies["status"].isin(["ok", "thought cut short"])]
    for index, reply in zip(given["question"], given["reply"], strict=True):
        before = questions.questions[index].fragment
        told = asked.record["read_as"] == "chat" or not before
        if word := _told_word(before, reply) if told else first_word(before, reply)[0]:
            samples[index].append(fold(word))
    shares = word_shares(samples)
    labels = questions.labels.iloc[shares.pop("context")].reset_index(drop=True)
    return labels.join(shares.drop(columns="rank"))
