"""Each tool, used as its documentation says. Each gives a row's surprisal in nats."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from workloads import Workload

import psylm

Scorer = Callable[[pd.DataFrame, int], np.ndarray]


def with_psylm(model: str, work: Workload, device: str, precision: str) -> Scorer:
    loaded = psylm.load_model(model, device=device, precision=precision)

    def score(rows: pd.DataFrame, _: int) -> np.ndarray:
        rows = rows.reset_index(drop=True)
        shape = {"context": "context"}
        if rows["after"].any():
            rows = rows.assign(
                target=rows["text"],
                text=rows["context"] + " " + rows["text"] + rows["after"],
            )
            shape = {"target": "target"}
        scores = psylm.score(
            rows,
            loaded,
            **shape,
            level=work.level,
            unit="nats",
            pll="original",
            cache=False,
            progress=False,
        )
        return scores["surprisal"].groupby(level=0).sum().to_numpy()

    return score


def with_minicons(model: str, work: Workload, device: str, precision: str) -> Scorer:
    from minicons import scorer

    family = scorer.MaskedLMScorer if work.masked else scorer.IncrementalLMScorer
    lm = family(model, device)
    lm.model.to(getattr(torch, precision))
    # Its masked scorer calls this method, which transformers 5 removed.
    lm.tokenizer.batch_encode_plus = lm.tokenizer.__call__

    def total(log_probs: torch.Tensor) -> float:
        return -log_probs.double().sum().item()

    def one_batch(rows: pd.DataFrame) -> list[float]:
        contexts, texts = rows["context"].tolist(), rows["text"].tolist()
        if work.masked and not any(contexts):
            return lm.sequence_score(texts, reduction=total)
        if work.masked:
            suffix = rows["after"].tolist() if rows["after"].any() else None
            return lm.conditional_score(contexts, texts, suffix, reduction=total)
        if any(contexts):
            return lm.conditional_score(
                contexts, texts, reduction=total, bos_token=True
            )
        return lm.sequence_score(texts, reduction=total, bos_token=True)

    def score(rows: pd.DataFrame, size: int) -> np.ndarray:
        return np.concatenate(
            [
                one_batch(rows.iloc[start : start + size])
                for start in range(0, len(rows), size)
            ]
        )

    return score


def with_lm_eval(model: str, work: Workload, device: str, precision: str) -> Scorer:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    lm = HFLM(model, device=device, dtype=precision, batch_size=1)

    def score(rows: pd.DataFrame, size: int) -> np.ndarray:
        lm.batch_size_per_gpu = size
        # It adds the start token itself only where there is no context.
        pairs = [
            (lm.tokenizer.bos_token + context, " " + text) if context else ("", text)
            for context, text in zip(rows["context"], rows["text"], strict=True)
        ]
        requests = [
            Instance("loglikelihood", {}, pair, index)
            for index, pair in enumerate(pairs)
        ]
        return -np.array(
            [value for value, _ in lm.loglikelihood(requests, disable_tqdm=True)]
        )

    return score


CONTENDERS = {"psylm": with_psylm, "minicons": with_minicons, "lm-eval": with_lm_eval}
