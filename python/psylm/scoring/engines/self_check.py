"""Check a model's attention, device and shortcuts on inputs that would show them
wrong."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from psylm.errors import ModelError
from psylm.scoring.engines.batched import BatchedEngine
from psylm.scoring.engines.interface import TARGET_ONLY, Answers, Query
from psylm.scoring.engines.networks import Network
from psylm.scoring.queries import Encoded, Framing, causal_queries, masked_queries

TAIL = 24
WINDOWS = (
    "sliding_window",
    "window_size",
    "attention_chunk_size",
    "attention_window_size",
)
# Another device or attention rounds in another way, and some models magnify that.
LEAST_TOLERANCE = 0.02


def declared_attention(config: Any) -> str | None:
    """torch's fused attention cannot cap its logits, as Gemma 2 does."""
    capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
    return "eager" if capped else None


def log_probs(engine: Any, queries: Sequence[Query]) -> np.ndarray:
    answers: Answers = {}
    for batch in engine.answer(queries, TARGET_ONLY):
        answers |= batch
    return np.concatenate([answers[index] for index in range(len(queries))])


@dataclass(frozen=True)
class SelfCheck:
    """`sample` is some ordinary text. A shortcut may move a log-probability by
    `tolerance` nats."""

    name: str
    config: Any
    framing: Framing
    sample: Encoded
    tolerance: float

    @property
    def causal(self) -> bool:
        return self.framing.mask is None

    @property
    def window(self) -> float:
        """How far back the model says that it attends. A check could miss that."""
        config = self.config.get_text_config()
        sizes = [getattr(config, name, None) for name in WINDOWS]
        return min((n for n in sizes if isinstance(n, int) and n > 0), default=np.inf)

    def agrees(self, found: np.ndarray, expected: np.ndarray) -> bool:
        return bool(np.abs(found - expected).max() <= self.tolerance)

    def with_true_attention(
        self, load: Callable[[str | None], Any], reference: Callable[[], Any]
    ) -> tuple[Any, str | None]:
        """The model with an attention that agrees with the eager one on the CPU, and
        what to ask for to get that attention again."""
        first = declared_attention(self.config)
        model = load(first)
        if model.device.type == "cpu" and model.config._attn_implementation == "eager":
            return model, first
        probe = network_probe(
            self.sample._replace(ids=self.sample.ids[:16]), self.framing
        )[:1]

        def read(each: Any) -> np.ndarray:
            engine = BatchedEngine(Network(each), causal=self.causal, batch_tokens=None)
            return log_probs(engine, probe)

        expected = read(reference())
        for attention in dict.fromkeys([first, "eager"]):
            if attention != first:
                del model
                model = load(attention)
            difference = np.abs(read(model) - expected).max()
            if difference <= max(LEAST_TOLERANCE, 4 * self.tolerance):
                return model, attention
        raise ModelError(
            f"On {model.device}, {self.name} differs from float32 on the CPU by "
            f"{difference:.2g} nats in one token, so its scores there would be wrong. "
            "Use --device cpu, in the default precision."
        )


def network_probe(sample: Encoded, framing: Framing) -> list[Query]:
    """A batch of several rows, some read in full and some in part."""
    if framing.mask is not None:
        opening = sample._replace(ids=sample.ids[:16])
        asked = masked_queries(
            opening, range(0, len(opening.ids), 2), framing, "original"
        )
        return [query for _, query in asked]
    ids = sample.ids[: framing.window - 1]
    texts = [(ids, 0), (ids[::-1], 0), (ids[:6], 4), (ids[1:7], 3)]
    return [
        query
        for text, first in texts
        for _, query in causal_queries(text, range(first, len(text)), framing, True)
    ]


def flat_probe(sample: Encoded, framing: Framing, length: int) -> list[Query]:
    """One text of this length, which exposes a window or a bias by distance that flat
    attention would override, and short ones that share their beginning with it."""
    length = min(length, framing.window)
    ids = (*framing.before, *random.Random(0).choices(sample.ids, k=length))[:length]
    texts = [ids, (*ids[:3], *ids[:-10:-1]), (*ids[:2], *ids[:-4:-1])]
    places = [tuple(range(max(len(text) - TAIL, 0), len(text))) for text in texts]
    return [
        Query(text, read, tuple(text[(position + 1) % len(text)] for position in read))
        for text, read in zip(texts, places, strict=True)
    ]
