"""Read a chat API's response: the reply, its answer, and the answers' probabilities."""

import json
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from psylm.materials.words import UNSPACED
from psylm.scoring.chat import THOUGHT_ENDS, THOUGHT_STARTS

MARKUP = re.compile(r"[*_`#\"'“”‘’„«»$]|\\boxed|\\text|[{}\[\]]")
LABEL = r"(?i:(?:option|answer|sentence|number|choice|reply|rating)\s*:?\s*)*"
PRAISE = (
    r"(?:(?:more |most )?(?:natural|correct|likely)|better|best|right|grammatical)\b"
)
DOUBT = re.compile(
    r"\b(not|neither|both|cannot|cant|isnt|doesnt|less|unnatural|awkward|equally)\b",
    re.IGNORECASE,
)
# The server gave up, which it may not do again.
PASSING = ("empty body", "interrupted")


class Reply(NamedTuple):
    """`status` is "ok" exactly when there is an `answer`, or for an open question a
    reply. `log_probs` has one for each answer; one that the server did not list is
    -inf, and at most `floor`."""

    status: str
    answer: int | None = None
    reply: str = ""
    reasoning: str = ""
    model_returned: str = ""
    log_probs: np.ndarray | None = None
    floor: float = 0


def _plain(text: str) -> str:
    text = MARKUP.sub("", unicodedata.normalize("NFKC", text))
    text = re.sub(r"(?:[−–]|\b[Mm]inus )(?=\d)", "-", text)
    return re.sub(r"[^\S\n]+", " ", text).strip()


def _bare(text: str) -> str:
    return _plain(text).rstrip(".!。।")


class _Patterns:
    def __init__(self, answers: tuple[str, ...]) -> None:
        self.answers = bare = list(map(_bare, answers))
        numeric = all(re.fullmatch(r"[-+]?[\d.]+", each) for each in bare)
        choices = "|".join(map(re.escape, sorted(bare, key=len, reverse=True)))
        if numeric:
            exact = (
                rf"(?<![\dA-Za-z.,/-])({choices})(?:\.0+)?(?![\dA-Za-z%/]|[.,-]\d)分?"
            )
        elif UNSPACED.search(choices):  # No space shows where such an answer ends.
            exact = rf"({choices})的?"
        else:
            exact = rf"(?<![\w.,/-])({choices})(?![\w%/])"
        one = f"(?i:{exact})"
        # "A" and "No" begin many a phrase that does not pick them.
        used = "" if numeric else r"(?! (?!(?:is|because|as|over|to|rather)\b)[a-z])"
        self.any = re.compile(exact)
        self.leading = re.compile(rf"{LABEL}\(?{one}\)? ?(?:$|[.!:,(\n–—。।-])")
        self.stated = re.compile(
            r"(?i:\b(?:answer|choice|reply|rating)(?: is| would be)?\s*:?|答案[是:]"
            r"|\bI(?: would|d)? (?:choose|pick|prefer|select))"
            rf"\s*{LABEL}{one}{used}"
        )
        # Without such words, an answer's name could stand in any remark about it.
        praised = rf"{exact} (?:is|sounds|seems) (?:the )?{PRAISE}"
        is_scale = numeric and len(bare) > 2
        self.loose = re.compile(rf"{exact}\W*$" if is_scale else praised)
        self.listed = re.compile(rf"(?m)^\s*\(?({choices})[.)]\s+\S")
        self.either = re.compile(
            rf"(?i)(?<!\w)(?:{choices}) ?(?:,|or|and|/|&) ?(?:option ?)?"
            rf"(?:{choices})(?!\w){used}"
        )
        low, high = re.escape(bare[0]), re.escape(bare[-1])
        scale = (
            rf" ?(?:/|out of|von|sur|su|de) ?{high}\b|(?<!\d){low} ?(?:to|-) ?{high}\b"
        )
        self.scale = re.compile(scale if is_scale else "(?!)")

    def index(self, found: str) -> int:
        folded = [each.casefold() for each in self.answers]
        known = found in self.answers
        return self.answers.index(found) if known else folded.index(found.casefold())


_patterns = lru_cache(maxsize=64)(_Patterns)


def read_answer(
    text: str, answers: Sequence[str], *, cut_off: bool = False
) -> int | None:
    """The index of the answer that a reply clearly picks. In doubt it is None. A reply
    that was `cut_off` may be reasoning, so it counts only if it begins with one."""
    patterns = _patterns(tuple(answers))
    text = patterns.scale.sub("", _plain(text)).strip()
    leading = patterns.leading.match(text)
    lines = text.split("\n")
    if cut_off and not leading:
        found = []
    elif (
        patterns.either.search(lines[0]) or len(set(patterns.listed.findall(text))) > 1
    ):
        found = patterns.stated.findall(lines[-1]) if lines[1:] else []
    elif (found := patterns.stated.findall(text)) or leading:
        found += [leading[1]] if leading else []
    elif patterns.loose.search(text) and not DOUBT.search(patterns.any.sub("", text)):
        found = patterns.any.findall(text)
    indices = set(map(patterns.index, found))
    return indices.pop() if len(indices) == 1 else None


def read_reply(body: str, answers: Sequence[str] = ()) -> Reply:
    """Read a response that came with status 200."""
    try:
        response = json.loads(body)
        choice = response["choices"][0]
        message = {"content": choice["text"]} if "text" in choice else choice["message"]
        content = _text((message := message or {}).get("content"))
    except ValueError, KeyError, IndexError, TypeError, AttributeError:
        return Reply("empty body", reply=body)
    *thoughts, content = THOUGHT_ENDS.split(content)
    content, *unfinished = THOUGHT_STARTS.split(content, maxsplit=1)
    parts = [message.get("reasoning"), message.get("reasoning_content")]
    reasoning = "\n".join(filter(None, map(_text, [*parts, *thoughts, *unfinished])))
    finish = choice.get("finish_reason")
    answer = None
    if finish in ("insufficient_system_resource", "error", "abort"):
        status = "interrupted"
    elif message.get("refusal") or finish == "content_filter":
        status, content = "refusal", _text(message.get("refusal")) or content
    else:
        if answers:
            answer = read_answer(content, answers, cut_off=finish == "length")
        if answer is not None or not answers and content.strip():
            status = "ok"
        elif finish == "length":
            status = "out of tokens"
        else:
            status = "unclear" if content.strip() else "no message"
    reply = Reply(
        status,
        answer,
        content,
        THOUGHT_STARTS.sub("", reasoning).strip(),
        str(response.get("model") or ""),
    )
    if answers and status in ("ok", "unclear", "out of tokens") and not unfinished:
        return _with_distribution(reply, _steps(choice.get("logprobs")), answers)
    return reply


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(
            part.get("text") or "" for part in content if part.get("type") == "text"
        )
    return content if isinstance(content, str) else ""


Step = tuple[str, list[tuple[str, float]]]


def _steps(logprobs: Any) -> list[Step]:
    """Each token after any thought, with the alternatives that the server lists."""
    try:
        if "content" in logprobs:
            steps = [
                (e["token"], [(t["token"], t["logprob"]) for t in e["top_logprobs"]])
                for e in logprobs["content"]
            ]
        else:
            pairs = zip(logprobs["tokens"], logprobs["top_logprobs"], strict=True)
            steps = [(token, list(top.items())) for token, top in pairs]
    except KeyError, TypeError, ValueError, AttributeError:
        return []
    text, first = "", 0
    for index, (token, _) in enumerate(steps):
        if THOUGHT_ENDS.search(text := text[-12:] + token):
            text, first = "", index + 1
    return steps[first:]


def _with_distribution(
    reply: Reply, steps: list[Step], answers: Sequence[str]
) -> Reply:
    """Read where the reply gives its answer, or else at its start. A server shows one
    token ahead, so a token counts for the one answer that it is or begins."""

    def meant(token: str) -> int | None:
        token = _bare(token)
        begun = [i for i, each in enumerate(bare) if token and each.startswith(token)]
        whole = [i for i in begun if bare[i] == token]
        return whole[0] if whole else begun[0] if len(begun) == 1 else None

    bare = list(map(_bare, answers))
    steps = [step for step in steps if _bare(step[0])]
    if reply.answer is not None:
        steps = [step for step in steps if meant(step[0]) == reply.answer]
    if not steps or len(listed := steps[0][1]) < 2:
        return reply
    log_probs = np.full(len(answers), -np.inf)
    for token, log_prob in listed:
        if (index := meant(token)) is not None:
            log_probs[index] = np.logaddexp(log_probs[index], log_prob)
    return reply._replace(log_probs=log_probs, floor=min(each for _, each in listed))
