"""Time one large scoring job through each interface, and how time and memory grow.

    ./run exec python benchmarks/interfaces.py [--rows N] [--sizes N...]

Each figure is a whole process, with its start and the model's loading.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import transformers

from psylm.materials.loading import one_study

MODEL = "distilbert/distilgpt2"
PYTHON = """import sys, pandas, psylm
frame = pandas.read_csv(sys.argv[1])
psylm.score(frame, sys.argv[2], cache=False, progress=False).to_csv(sys.argv[3])"""
MINICONS = """import sys
from minicons import scorer
texts = open(sys.argv[1]).read().splitlines()[1:]
print(scorer.IncrementalLMScorer(sys.argv[2], "cpu").sequence_score(texts))"""
R = """a <- commandArgs(TRUE)
x <- psylm::score(read.csv(a[1]), a[2], cache = FALSE, progress = FALSE)
write.csv(x, a[3])"""


def write_sentences(path: Path, count: int) -> None:
    """Random strings of the stimuli's words, which share almost no prefixes."""
    words = sorted(set(one_study("animacy").stimuli["head_noun"]))
    choose = random.Random(1).choices
    lines = ("The " + " ".join(choose(words, k=6)) + "." for _ in range(count))
    path.write_text("\n".join(["text", *lines]))


def timed(*command: object) -> tuple[float, float]:
    """Seconds, and the peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    scale = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * scale / 2**30


def save_small_model(folder: Path) -> None:
    """So small that psylm's own work is most of the time."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    texts = one_study("animacy").stimuli["context"].tolist()
    tokenizer = tokenizer.train_new_from_iterator(texts, 1500, show_progress=False)
    tokenizer.save_pretrained(folder)
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 1, "vocab_size": len(tokenizer)}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10**5, 10**6])
    arguments = parser.parse_args()
    print(f"psylm --help: {min(timed('psylm', '--help')[0] for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        table, out, small = (
            Path(folder, name) for name in ("in.csv", "out.csv", "model")
        )
        os.environ["PSYLM_CACHE"] = folder
        score = ["psylm", "score", table, "-o", out, "--quiet", "--model"]
        write_sentences(table, 2)
        starts = {
            "minicons": [sys.executable, "-c", MINICONS, table, MODEL],
            "psylm": [*score, MODEL, "--no-cache"],
            "psylm, from the cache": [*score, MODEL],
        }
        rounds = [[timed(*each)[0] for each in starts.values()] for _ in range(6)]
        for name, seconds in zip(starts, zip(*rounds[1:], strict=True), strict=True):
            print(f"two sentences, {name}: {statistics.median(seconds):.1f} s")
        write_sentences(table, arguments.rows)
        for name, command in {
            "command line": [*score, MODEL, "--no-cache"],
            "Python": [sys.executable, "-c", PYTHON, table, MODEL, out],
            "R": ["Rscript", "-e", R.replace("\n", ";"), table, MODEL, out],
        }.items():
            print(
                (f"{name}, {arguments.rows:,} rows: {timed(*command)[0]:.1f} s"),
                flush=True,
            )
        save_small_model(small)
        for size in arguments.sizes:
            write_sentences(table, size)
            seconds, memory = timed(*score, small)
            print(f"{size:,} rows: {seconds:.1f} s, {memory:.1f} GB", flush=True)
