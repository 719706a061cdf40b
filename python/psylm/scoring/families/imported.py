"""Surprisals that were computed elsewhere, standing in for the model that gave them."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from psylm.errors import ModelError
from psylm.materials.passages import Passage
from psylm.materials.words import word_spans
from psylm.scoring.engines.interface import TARGET_ONLY, Engine
from psylm.scoring.families.files import IMPORTED_FILE
from psylm.scoring.families.revisions import folder_revision
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.options import Measure, Runtime
from psylm.scoring.queries import Encoded

NOT_IMPORTED = 0


class ImportedModel(LanguageModel):
    """A token's id is its place in the list of imported values. A text that was not
    imported is unscored, and one that was imported twice gives its values in turn."""

    kind = "imported"
    closed_vocabulary = True

    def __init__(self, name: str, runtime: Runtime) -> None:
        path = Path(name).expanduser()
        file = path / IMPORTED_FILE if path.is_dir() else path
        super().__init__(name, runtime, folder_revision(file))
        self._texts: dict[str, list[Encoded]] = defaultdict(list)
        self._replaced: Counter[tuple[str, str]] = Counter()
        values: list[float | None] = [None]
        try:
            for line in file.read_bytes().splitlines():
                entry = json.loads(line)
                ids = range(len(values), len(values) + len(entry["nats"]))
                text = Encoded(ids, entry["offsets"], unknown=entry["unknown"])
                self._texts[entry["text"]].append(text)
                self._replaced.update(map(tuple, entry["replaced"]))
                values += entry["nats"]
        except ValueError, KeyError, TypeError:
            raise ModelError(f"{file} is damaged. Run `psylm import` again.") from None
        self._log_probs = -np.array(values, float)

    def record(self) -> dict[str, Any]:
        replacements = [
            {"word": word, "replaced_by": other, "count": count}
            for (word, other), count in self._replaced.items()
        ]
        return super().record() | {"replacements": replacements}

    def encode(self, passages: Sequence[Passage]) -> list[Encoded]:
        seen: Counter[str] = Counter()
        texts = []
        for passage in passages:
            if versions := self._texts.get(passage.string):
                texts.append(versions[seen[passage.string] % len(versions)])
                seen[passage.string] += 1
            else:
                edges = sorted({0, *passage.bounds, len(passage.string)})
                spans = [
                    word
                    for start, end in pairwise(edges)
                    for word in word_spans(passage.string, start, end)
                ]
                texts.append(Encoded([NOT_IMPORTED] * len(spans), spans))
        if passages and not seen:
            raise ModelError(
                f"{self.name} holds no surprisals for these texts. Export them with "
                "`psylm export`, and import the result."
            )
        return texts

    def read(
        self, texts: Sequence[Encoded], wanted: Sequence[range], request: Request
    ) -> np.ndarray:
        if request.readout != TARGET_ONLY:
            self.start_engine()
        ids = [
            text.ids[i]
            for text, tokens in zip(texts, wanted, strict=True)
            for i in tokens
        ]
        return self._log_probs[ids, None]

    def needs_window(self, text: Encoded, tokens: range, measure: Measure) -> bool:
        return False

    def decode(self, token_id: int) -> str:
        return ""

    def start_engine(self) -> Engine:
        raise ModelError(
            f"{self.name} holds imported surprisals, and can give nothing else."
        )
