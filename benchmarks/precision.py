"""What a precision does to the animacy study's time, scores and choices.

./run exec python benchmarks/precision.py [--model MODEL] [--precision PRECISION]
"""

import argparse
import time

import psylm
from psylm.materials.loading import one_study
from psylm.runs.measuring import measure_study
from psylm.scoring.model import Request
from psylm.scoring.options import Measure

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--precision", default="bfloat16")
    arguments = parser.parse_args()
    precision = arguments.precision
    compared = {
        "float32": {},
        f"{precision}, not rescored": {"precision": precision, "rescore": False},
        precision: {"precision": precision},
    }
    study, results = one_study("animacy"), []
    request = Request(
        Measure("nats", study.settings.scoring.bos), cache=False, progress=False
    )
    for label, settings in compared.items():
        model = psylm.load_model(arguments.model, **settings)
        start = time.perf_counter()
        results.append(measure_study(study, model, request, all_variants=False))
        seconds = time.perf_counter() - start
        exact, found = results[0], results[-1]
        moves = (exact["scores"]["surprisal"] - found["scores"]["surprisal"]).abs()
        flips = (exact["trials"]["outcome"] != found["trials"]["outcome"]).sum()
        print(
            f"{label}: {seconds:.1f} s; a sum moves by up to {moves.max():.2g} nats; "
            f"{flips} of {len(exact['trials'])} choices flip; "
            f"{sum(found['scores'].get('rescored', []))} of {len(moves)} texts rescored"
        )
