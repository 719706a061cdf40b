"""What bfloat16 does to the animacy study's time, scores and choices.

./run exec python benchmarks/precision.py [MODEL]
"""

import sys
import time

import psylm
from psylm.materials.loading import one_study
from psylm.runs.measuring import measure_study
from psylm.scoring.model import Request
from psylm.scoring.options import Measure

SETTINGS = {
    "float32": {},
    "bfloat16, not rescored": {"precision": "bfloat16", "rescore": False},
    "bfloat16": {"precision": "bfloat16"},
}

if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "distilbert/distilgpt2"
    study, results = one_study("animacy"), []
    request = Request(
        Measure("nats", study.settings.scoring.bos), cache=False, progress=False
    )
    for label, settings in SETTINGS.items():
        model = psylm.load_model(name, **settings)
        start = time.perf_counter()
        results.append(measure_study(study, model, request, all_variants=False))
        seconds = time.perf_counter() - start
        exact, found = results[0], results[-1]
        moves = (exact["scores"]["surprisal"] - found["scores"]["surprisal"]).abs()
        flips = (exact["trials"]["outcome"] != found["trials"]["outcome"]).sum()
        print(
            f"{label}: {seconds:.1f} s; a sum moves by up to {moves.max():.2f} nats; "
            f"{flips} of {len(exact['trials'])} choices flip; "
            f"{sum(found['scores'].get('rescored', []))} of {len(moves)} texts rescored"
        )
