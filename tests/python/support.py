"""What several test files need."""

import time
from pathlib import Path

import pandas as pd
import torch

import psylm

ROOT = Path(__file__).resolve().parents[2]
CAUSAL = "distilbert/distilgpt2"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
MASKED = "google-bert/bert-base-uncased"


def score(model, rows, **options):
    """Score a list of texts or a dict of columns, with no cache."""
    frame = pd.DataFrame(rows if isinstance(rows, dict) else {"text": rows})
    return psylm.score(frame, model, **{"cache": False, "progress": False, **options})


def plain_surprisals(network, ids):
    """In nats, from one forward pass that owes nothing to psylm."""
    with torch.no_grad():
        log_probs = network(torch.tensor([ids])).logits[0, :-1].double().log_softmax(-1)
    return -log_probs[range(len(ids) - 1), ids[1:]].numpy()


def read_csv(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def results(folder):
    """A run's results.txt on one line."""
    return " ".join((folder / "results.txt").read_text().split())
