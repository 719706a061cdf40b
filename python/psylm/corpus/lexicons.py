"""The tables that data-raw/ writes. For those from WordNet, see WORDNET_NOTICE.txt."""

import gzip
from functools import cache
from pathlib import Path


@cache
def lexicon(name: str) -> dict[str, list[str]]:
    data = Path(__file__).with_name(f"{name}.tsv.gz").read_bytes()
    rows = (line.split("\t") for line in gzip.decompress(data).decode().splitlines())
    return {entry: values for entry, *values in rows}


def noun_shares(lemma: str) -> tuple[float, ...]:
    """The shares of its uses that are animate, and a group; empty for no noun."""
    return tuple(map(float, lexicon("wordnet_nouns").get(lemma, ())))


def transitivity(lemma: str, unknown: float = 0.5) -> float:
    """The share of a verb's uses that have an object."""
    return float(lexicon("wordnet_verbs").get(lemma, [unknown])[0])
