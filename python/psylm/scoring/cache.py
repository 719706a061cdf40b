"""Keep each answered query on disk, so that no score is computed twice."""

from array import array
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from psylm.scoring.engines.interface import Answers, Query, Readout
from psylm.store import Store, digest


class ScoreCache(Store):
    """The answers of one model. `identity` holds all that can change them but the
    query, whose token ids carry the text, the start token and the masking."""

    def __init__(
        self,
        identity: list[str],
        queries: Sequence[Query],
        readout: Readout,
        *,
        enabled: bool,
    ) -> None:
        super().__init__(
            "scores",
            (scoring_code(), identity, readout.columns, readout.boundary),
            enabled=enabled,
        )
        self._keys = [_key(query) for query in queries] if enabled else []
        self._width = len(readout.columns)

    def read(self) -> Answers:
        stored = self.get(self._keys)
        return {
            index: np.frombuffer(stored[key], np.float32).reshape(-1, self._width)
            for index, key in enumerate(self._keys)
            if key in stored
        }

    def write(self, answers: Answers) -> None:
        self.put(
            (self._keys[index], values.astype(np.float32).tobytes())
            for index, values in answers.items()
        )


@cache
def scoring_code() -> bytes:
    """Stands for the code that answers queries, so no mended fault stays cached."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return digest(b"".join(file.read_bytes() for file in files))


def _key(query: Query) -> bytes:
    numbers = array("i", (len(query.ids), *query.ids, *query.positions, *query.targets))
    return digest(memoryview(numbers))
