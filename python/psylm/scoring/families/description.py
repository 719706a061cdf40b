"""All that psylm needs of a transformer to turn text into queries, without its weights.

transformers takes seconds to import, so a description is kept beside cached scores.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib import metadata
from typing import Any

from tokenizers import Tokenizer

from psylm.errors import SetupError
from psylm.scoring.cache import scoring_code
from psylm.scoring.queries import Framing
from psylm.store import Store


@dataclass(frozen=True)
class Description:
    """`tokenizer_json` is the whole tokenizer. `vocabulary` counts the embeddings.
    `weights` is roughly how many a token passes through before the head."""

    kind: str
    framing: Framing
    tokenizer_json: str
    unknown: int | None
    end: int | None
    mask_token: str | None
    may_think: bool
    vocabulary: int
    width: int
    weights: int

    @cached_property
    def backend(self) -> Tokenizer:
        backend = Tokenizer.from_str(self.tokenizer_json)
        backend.no_truncation()
        backend.no_padding()
        return backend


def _store(revision: str) -> Store:
    identity = (revision, scoring_code(), metadata.version("transformers"))
    return Store("models", identity, create=False)


def recall(revision: str) -> Description | None:
    with suppress(SetupError), _store(revision) as store:
        for value in store.get([b""]).values():
            fields = json.loads(value)
            framing: dict[str, Any] = {
                name: tuple(each) if isinstance(each, list) else each
                for name, each in fields.pop("framing").items()
            }
            return Description(framing=Framing(**framing), **fields)
    return None


def keep(revision: str, description: Description) -> None:
    with _store(revision) as store:
        store.create()
        store.put([(b"", json.dumps(asdict(description)).encode())])
