"""Inputs that would show a shortcut to be wrong for a model."""

import random

from psylm.scoring.engines.interface import Query
from psylm.scoring.queries import Encoded, Framing, causal_queries, masked_queries

TAIL = 24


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
