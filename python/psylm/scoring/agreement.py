"""How well one model agrees with a plain pass on the CPU, and its speed, on this
device."""

import time
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from psylm.errors import ModelError
from psylm.scoring.families.huggingface import SAMPLE_TEXT, HuggingFaceModel
from psylm.scoring.loading import load_model
from psylm.scoring.score import score

COMPARED_TEXTS = 4
ENOUGH_SECONDS = 3
FLOAT32_AGREEMENT = 0.02  # In nats. Pythia magnifies rounding to about half of that.


def check_model(name: str, **runtime: Any) -> str:
    model = load_model(name, **runtime)
    if not isinstance(model, HuggingFaceModel):
        raise ModelError(f"{name} is no transformer, so it has no shortcuts to check.")
    words = SAMPLE_TEXT.split()
    texts = [
        " ".join([*words[start : start + 6], *words[rest : rest + 8]])
        for start, rest in product(range(len(words) - 8), repeat=2)
    ]

    def surprisals(scorer: Any, count: int, **options: Any) -> np.ndarray:
        frame = pd.DataFrame({"text": texts[:count]})
        options |= {"level": "token", "unit": "nats", "cache": False, "progress": False}
        return score(frame, scorer, **options)["surprisal"].to_numpy()

    count = COMPARED_TEXTS
    plain = surprisals(
        name,
        count,
        device="cpu",
        engine="minicons",
        trust_remote_code=model.runtime.trust_remote_code,
    )
    difference = np.nanmax(np.abs(surprisals(model, count) - plain))
    seconds, tokens = 0.0, 0
    while seconds < ENOUGH_SECONDS and count < 4 * len(texts):
        start = time.perf_counter()
        tokens = len(surprisals(model, count))
        seconds, count = time.perf_counter() - start, 4 * count
    found = (
        f"{name}, {model.engine.description}. In {model.runtime.precision} it is "
        f"within {difference:.1g} nats a token of a plain float32 pass on the CPU, and "
        f"scores {tokens / seconds:,.0f} tokens a second in short sentences."
    )
    if difference > max(FLOAT32_AGREEMENT, 4 * model.runtime.tolerance):
        raise ModelError(
            f"{found} That is too far. Use --device cpu --engine minicons."
        )
    return found
