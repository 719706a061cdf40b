"""Texts as a model reads them in a conversation, and a reasoning model's thoughts."""

import re
from collections.abc import Sequence

from psylm.errors import ModelError
from psylm.materials.passages import Passage
from psylm.scoring.model import LanguageModel

TAG = r"(?:think|thinking|reasoning|thought)"
THOUGHT_STARTS = re.compile(rf"<{TAG}>|\[THINK\]", re.IGNORECASE)
THOUGHT_ENDS = re.compile(rf"</{TAG}>|\[/THINK\]", re.IGNORECASE)
OPEN_THOUGHT = re.compile(rf"({THOUGHT_STARTS.pattern})\s*$", re.IGNORECASE)


def closed_thought(chat: str, thought: str = "") -> str:
    """A chat that ends by opening a thought, up to where the answer starts."""
    if not (opened := OPEN_THOUGHT.search(chat)):
        return chat
    tag = opened[1]
    return f"{chat}{thought.rstrip()}\n{tag[0]}/{tag[1:]}\n\n"


def in_chat(model: LanguageModel, passages: Sequence[Passage]) -> list[Passage]:
    """Each context becomes a user's message, and its text the model's reply."""
    moved = []
    for passage in passages:
        context = passage.string[: passage.text_start].strip()
        chat = model.as_chat([{"role": "user", "content": context}], thinking=False)
        if chat is None:
            raise ModelError(
                f"{model.name} has no chat template. Leave out --chat, or use an "
                "instruction-tuned model."
            )
        chat, text = closed_thought(chat), passage.string[passage.text_start :].lstrip()
        shift = len(chat) + len(text) - len(passage.string)
        moved.append(
            passage._replace(
                string=chat + text,
                bounds=tuple(max(at + shift, len(chat)) for at in passage.bounds),
                text_start=len(chat),
                units=tuple((a + shift, b + shift) for a, b in passage.units),
            )
        )
    return moved
