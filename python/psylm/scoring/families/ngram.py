"""Back-off n-gram models in ARPA files."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from psylm.errors import ModelError
from psylm.scoring.engines.interface import TARGET_ONLY, Answers, Engine, Query, Readout
from psylm.scoring.families.arpa import ArpaFile
from psylm.scoring.families.backoff import ABSENT, BackoffTable
from psylm.scoring.families.files import ARPA_FILE, model_file
from psylm.scoring.families.revisions import folder_revision
from psylm.scoring.families.words import WordModel
from psylm.scoring.options import Runtime

QUERIES_A_BATCH = 2000


class NgramModel(WordModel):
    def __init__(self, name: str, runtime: Runtime) -> None:
        path = model_file(name, ARPA_FILE)
        super().__init__(name, runtime, folder_revision(path))
        self._file = ArpaFile(path)
        unigrams = takewhile(lambda block: block.indices.shape[1] == 1, self._file)
        words = list(dict.fromkeys(word for block in unigrams for word in block.words))
        if not words:
            raise ModelError(
                f"Cannot load {name}: it has no \\1-grams: section, so it is not ARPA."
            )
        self.use_vocabulary(words, starts=["<s>"])

    def start_engine(self) -> Engine:
        try:
            table = BackoffTable(self._file, self._ids)
        except MemoryError:
            raise ModelError(
                f"Cannot load {self.name}: there is not enough memory for its "
                f"{sum(self._file.declared.values()):,} n-grams. Prune it, or free "
                "some memory."
            ) from None
        return NgramEngine(table, max(self._file.declared), len(self.words))


class NgramEngine:
    description = "n-gram"

    def __init__(self, table: BackoffTable, order: int, words: int) -> None:
        self._table, self._order, self._words = table, order, np.arange(words)

    def answer(self, queries: Sequence[Query], readout: Readout) -> Iterator[Answers]:
        if readout != TARGET_ONLY:
            for index, query in enumerate(queries):
                yield {index: self._read_distributions(query, readout)}
            return
        for start in range(0, len(queries), QUERIES_A_BATCH):
            batch = queries[start : start + QUERIES_A_BATCH]
            values = self._log_probs(
                np.concatenate([self._histories(query) for query in batch]),
                np.concatenate([query.targets for query in batch]),
            )
            ends = np.cumsum([len(query.targets) for query in batch])
            yield dict(enumerate(np.split(values[:, None], ends[:-1]), start))

    def _histories(self, query: Query) -> np.ndarray:
        width = self._order - 1
        padded = np.array((ABSENT,) * width + query.ids)
        return padded[np.array(query.positions)[:, None] + np.arange(1, width + 1)]

    def _read_distributions(self, query: Query, readout: Readout) -> np.ndarray:
        import torch

        from psylm.scoring.engines.distributions import read_distributions

        histories = self._histories(query)

        def logits(rows: torch.Tensor) -> torch.Tensor:
            each = [
                self._log_probs(histories[[row]], self._words) for row in rows.tolist()
            ]
            return torch.from_numpy(np.stack(each))

        rows = torch.arange(len(histories))
        return read_distributions(
            logits, rows, torch.tensor(query.targets), readout
        ).numpy()

    def _log_probs(self, histories: np.ndarray, words: np.ndarray) -> np.ndarray:
        return (self._table.log10(histories, words) * math.log(10)).astype(np.float32)
