"""Time psylm against minicons and lm-evaluation-harness, side by side.

    ./run exec pip install lm-eval
    ./run exec python benchmarks/scoring.py [--blimp FOLDER] [--datives FILE]
        [--suites FOLDER] [--long-texts FILE]

Nothing is cached, and loading is left out. Each tool runs in a process of its own, and
each peer at the batch size that was fastest on a part of the same work. On a GPU, add
--device cuda; --random-weights builds the models from their configurations alone.
"""

import argparse
import importlib.util
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
import transformers
from contenders import CONTENDERS
from floor import matrix_rate, needed_operations
from workloads import Workload, workloads

from psylm.scoring.devices import device_name

BATCH_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
TRIAL_SECONDS = 1.0
# A tool that is quick is timed several times, since short runs vary the most.
ENOUGH_SECONDS, MOST_RUNS = 20, 5


def best_batch_size(score, work: Workload) -> int:
    """Try growing sizes, until two in a row are slower than the best."""
    rates: dict[int, float] = {}
    for size in BATCH_SIZES:
        done, start = 0, time.perf_counter()
        try:
            while time.perf_counter() - start < TRIAL_SECONDS and done < len(work.rows):
                rows = work.rows.iloc[done : done + max(size, 4)]
                score(rows, size)
                done += len(rows)
        except torch.OutOfMemoryError:
            break
        rates[size] = done / (time.perf_counter() - start)
        if size >= len(work.rows) or size >= 4 * max(rates, key=rates.get):
            break
    return max(rates, key=rates.get)


def measure(
    tool: str, model: str, work: Workload, device: str, precision: str, size: int | None
) -> dict:
    """Without a batch size, find it; with one, time the whole workload."""
    transformers.logging.disable_progress_bar()
    score = CONTENDERS[tool](model, work, device, precision)
    score(work.rows.head(2), 2)
    if size is None:
        return {"batch": best_batch_size(score, work)}
    runs: list[float] = []
    while sum(runs) < ENOUGH_SECONDS and len(runs) < MOST_RUNS:
        start = time.perf_counter()
        values = score(work.rows, size)
        runs.append(time.perf_counter() - start)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    if device.startswith("cuda"):
        memory = torch.cuda.max_memory_allocated()
    return {
        "seconds": np.median(runs),
        "first": runs[0],
        "memory": memory / 2**30,
        "values": values,
        "batch": size,
    }


def in_own_process(*arguments: object) -> dict:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def with_random_weights(name: str, masked: bool, folder: str) -> str:
    family = (
        transformers.AutoModelForMaskedLM
        if masked
        else transformers.AutoModelForCausalLM
    )
    path = str(Path(folder, "masked" if masked else "causal"))
    family.from_config(transformers.AutoConfig.from_pretrained(name)).save_pretrained(
        path
    )
    transformers.AutoTokenizer.from_pretrained(name).save_pretrained(path)
    return path


def processor(device: str) -> str:
    name = device_name(torch.device(device))
    return (
        f"{name}, {torch.get_num_threads()} threads, "
        f"{torch.backends.cpu.get_cpu_capability()}"
    )


def table_row(work: Workload, model: str, arguments: argparse.Namespace) -> list[str]:
    # A shared machine's rate drifts, so it is measured just before psylm runs.
    rate = matrix_rate(arguments.device, arguments.precision)
    tools = ["psylm", "minicons"]
    if not work.masked and importlib.util.find_spec("lm_eval"):
        tools.append("lm-eval")
    results = {}
    for tool in tools:
        settings = (tool, model, work, arguments.device, arguments.precision)
        size = 0 if tool == "psylm" else in_own_process(*settings, None)["batch"]
        results[tool] = in_own_process(*settings, size)
    ours, *peers = results.values()
    floor = needed_operations(model, work) / rate
    fastest = min(peer["seconds"] for peer in peers)
    at_first = min(peer["first"] for peer in peers) / ours["first"]
    cells = {
        tool: f"{each['seconds']:.2f} s, {each['memory']:.1f} GB"
        + (f" ({each['batch']})" if each["batch"] else "")
        for tool, each in results.items()
    }
    return [
        work.name,
        f"{len(work.rows):,}",
        *(cells.get(tool, "") for tool in CONTENDERS),
        f"**{fastest / ours['seconds']:.1f}x** ({at_first:.1f}x)",
        f"{rate / 1e9:.0f}",
        f"{floor:.2f} s ({floor / ours['seconds']:.0%})",
        f"{fastest / floor:.1f}x",
        f"{np.abs(peers[0]['values'] - ours['values']).max():.0e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--causal", default="distilbert/distilgpt2")
    parser.add_argument("--masked", default="google-bert/bert-base-uncased")
    parser.add_argument("--blimp", type=Path, help="a folder of BLiMP's .jsonl files")
    parser.add_argument("--datives", type=Path, help="the DAIS corpus's pairs.csv")
    parser.add_argument("--suites", type=Path, help="a folder of SyntaxGym's files")
    parser.add_argument("--long-texts", type=Path, help="a corpus with long documents")
    parser.add_argument("--only", nargs="+", metavar="WORK")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--random-weights", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(
        f"{processor(arguments.device)}; {arguments.precision}; "
        f"{arguments.causal} and {arguments.masked}\n"
    )
    print(
        "| Work | Rows | psylm | minicons (batch) | lm-eval (batch) | "
        "Speed-up (first run) | GFLOP/s | Floor (share reached) | Most possible | "
        "Largest difference |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        models = {False: arguments.causal, True: arguments.masked}
        if arguments.random_weights:
            models = {
                masked: with_random_weights(name, masked, folder)
                for masked, name in models.items()
            }
        files = (
            arguments.blimp,
            arguments.datives,
            arguments.suites,
            arguments.long_texts,
        )
        for work in workloads(*files, arguments.seed):
            if not arguments.only or work.name in arguments.only:
                print(
                    "|",
                    " | ".join(table_row(work, models[work.masked], arguments)),
                    "|",
                    flush=True,
                )


if __name__ == "__main__":
    main()
