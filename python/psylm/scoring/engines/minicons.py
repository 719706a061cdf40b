"""The second engine: minicons (Misra 2022), handed psylm's token ids.

Its masked scorer cannot tokenize under transformers 5, so each scorer is entered after
its tokenizing step, which also keeps tokens and spans the same for both engines.
"""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from minicons import scorer
from transformers import BatchEncoding

from psylm.scoring.engines.batched import BatchedEngine
from psylm.scoring.engines.interface import (
    DECODER_STARTS,
    TARGET_ONLY,
    Answers,
    Query,
    Readout,
)
from psylm.scoring.engines.networks import EncoderDecoderNetwork, Network
from psylm.scoring.engines.planning import Job


class MiniconsEngine(BatchedEngine):
    method = "minicons"

    def __init__(
        self, model: Any, tokenizer: Any, kind: str, batch_tokens: int | None
    ) -> None:
        family, network, self._score = {
            "causal": (scorer.IncrementalLMScorer, Network, self._causal),
            "masked": (scorer.MaskedLMScorer, Network, self._masked),
            "encoder-decoder": (
                scorer.Seq2SeqScorer,
                EncoderDecoderNetwork,
                self._decoded,
            ),
        }[kind]
        super().__init__(
            network(model), causal=kind == "causal", batch_tokens=batch_tokens
        )
        tokenizer = deepcopy(tokenizer)
        if tokenizer.pad_token is None:  # minicons would resize the embeddings for one.
            tokenizer.pad_token = tokenizer.convert_ids_to_tokens(0)
        with warnings.catch_warnings(
            action="ignore"
        ):  # It says that it changes the copy.
            self._scorer = family(model, model.device, tokenizer=tokenizer)

    def run(self, job: Job, queries: Sequence[Query], readout: Readout) -> Answers:
        if readout != TARGET_ONLY:  # minicons does not give these for token ids.
            return super().run(job, queries, readout)
        scores = self._score([queries[index] for index in job.indices])
        return {
            index: np.array(values, np.float32)[:, None]
            for index, values in zip(job.indices, scores, strict=True)
        }

    def _causal(self, queries: list[Query]) -> list[list[float]]:
        encoded = _encoding([(*query.ids, query.targets[-1]) for query in queries])
        return self._scorer.compute_stats((encoded, [q.positions[0] for q in queries]))

    def _masked(self, queries: list[Query]) -> list[list[float]]:
        return self._scorer.compute_stats(
            tuple(map(torch.tensor, ([ids], [[1] * len(ids)], targets, positions)))
            for ids, positions, targets in queries
        )

    def _decoded(self, queries: list[Query]) -> list[list[float]]:
        scores = []
        for ids, positions, targets in queries:
            split = ids.index(DECODER_STARTS)
            source, text = ids[:split], (*ids[split + 1 :], targets[-1])
            batch = (_encoding([source]), _encoding([text]), [positions[0] - split - 1])
            scores += self._scorer.compute_conditional_stats(batch)
        return scores


def _encoding(rows: list[tuple[int, ...]]) -> Any:
    ids = torch.tensor(rows)
    return BatchEncoding({"input_ids": ids, "attention_mask": torch.ones_like(ids)})
