"""Score 2,000 tokens with a random bfloat16 checkpoint in the shape of a large model.

    ./run exec python benchmarks/large_models.py 8B FOLDER [--minicons]

The checkpoint is written into FOLDER once. Each tool runs in a process of its own.
Private memory leaves out the checkpoint's mapped pages, which the system can drop. To
see a model that does not fit, run this under a memory limit, with --cold.
"""

import argparse
import json
import multiprocessing
import os
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import torch
import transformers
from floor import matrix_rate
from safetensors.torch import save_file

import psylm
from psylm.products import processor_name

SHAPES = {
    "3B": {
        "hidden_size": 3072,
        "intermediate_size": 8192,
        "num_hidden_layers": 28,
        "num_attention_heads": 24,
        "tie_word_embeddings": True,
    },
    "8B": {
        "hidden_size": 4096,
        "intermediate_size": 14336,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
    },
}
TOKENIZER = "distilbert/distilgpt2"
TEXTS, LENGTH = 50, 40


def write_checkpoint(config, folder):
    with torch.device("meta"):
        shapes = dict(transformers.LlamaForCausalLM(config).named_parameters())
    torch.manual_seed(1)
    numbers = (0.02 * torch.randn(2**30 // 2 + 2**24)).bfloat16()
    files = {
        name: f"model-{place // 30}.safetensors" for place, name in enumerate(shapes)
    }
    folder.mkdir(parents=True, exist_ok=True)
    for file in set(files.values()):
        tensors = {}
        for name in (name for name in shapes if files[name] == file):
            start, shape = int(torch.randint(2**24, ())), shapes[name].shape
            tensors[name] = numbers[start:][: shape.numel()].reshape(shape) + (
                len(shape) == 1
            )
        save_file(tensors, folder / file, {"format": "pt"})
    (folder / "model.safetensors.index.json").write_text(
        json.dumps({"metadata": {}, "weight_map": files})
    )
    transformers.AutoTokenizer.from_pretrained(TOKENIZER).save_pretrained(folder)
    config.save_pretrained(folder)


def texts():
    """Of random words, so that they share nothing."""
    vocabulary = transformers.AutoTokenizer.from_pretrained(TOKENIZER).get_vocab()
    words = sorted(
        w[1:] for w in vocabulary if w[0] == "Ġ" and w[1:].isascii() and w[1:].isalpha()
    )
    drawn = np.random.default_rng(1).choice(words, (TEXTS, LENGTH - 1))
    return [f"{number} {' '.join(row)}" for number, row in enumerate(drawn)]


def measure(tool, folder):
    process, peak = psutil.Process(), [0]

    def watch():
        while True:
            memory = process.memory_info()
            peak[0] = max(peak[0], memory.rss - memory.shared)
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    transformers.logging.disable_progress_bar()
    rows, start = texts(), time.perf_counter()
    if tool == "psylm":
        model = psylm.load_model(folder)
        loaded = time.perf_counter()
        options = {"level": "token", "unit": "nats", "cache": False, "progress": False}
        values = psylm.score(pd.DataFrame({"text": rows}), model, **options)[
            "surprisal"
        ]
    else:
        from minicons import scorer

        network = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype="float32"
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        tokenizer.pad_token = tokenizer.eos_token
        model = scorer.IncrementalLMScorer(network, "cpu", tokenizer=tokenizer)
        loaded, values = time.perf_counter(), []
        for first in range(0, TEXTS, 10):
            for own in model.sequence_score(
                rows[first : first + 10], reduction=lambda x: -x.numpy(), bos_token=True
            ):
                values += own.tolist()
    return loaded - start, time.perf_counter() - loaded, peak[0], np.array(values)


def in_own_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minicons", action="store_true", help="in float32")
    parser.add_argument("--cold", action="store_true", help="read from the disk")
    arguments = parser.parse_args()
    folder = arguments.folder
    config = transformers.LlamaConfig(
        vocab_size=128256,
        num_key_value_heads=8,
        dtype="bfloat16",
        **SHAPES[arguments.shape],
    )
    if not (folder / "config.json").exists():
        in_own_process(write_checkpoint, config, folder)
    for file in folder.glob("*.safetensors") if arguments.cold else ():
        with file.open("rb") as opened:
            os.fsync(opened.fileno())
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with torch.device("meta"):
        parts = transformers.LlamaForCausalLM(config).modules()
    weights = sum(p.weight.numel() for p in parts if isinstance(p, torch.nn.Linear))
    rate, found = matrix_rate("cpu", "float32"), []
    print(
        f"{processor_name()}, {torch.get_num_threads()} threads, "
        f"{rate / 1e9:.0f} GFLOP/s"
    )
    for tool in ["psylm", *["minicons"] * arguments.minicons]:
        loading, seconds, memory, values = in_own_process(measure, tool, folder)
        floor = 2 * weights * len(values) / rate
        print(
            f"{tool}: {len(values):,} tokens in {seconds:.0f} s ({floor / seconds:.0%} "
            f"of that rate), after {loading:.0f} s of loading and checks "
            f"({floor / (seconds + loading):.0%} with those), in {memory / 1e9:.2f} GB "
            "of private memory",
            flush=True,
        )
        found.append(values)
    if arguments.minicons:
        print(f"largest difference: {np.abs(found[0] - found[1]).max():.1e} nats")
