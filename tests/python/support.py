"""What several test files need."""

import time
from pathlib import Path

import pandas as pd
import torch
import transformers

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


def small_network(family, **settings):
    """An architecture with random weights, and more outputs than GPT-2 has tokens."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "vocab_size": 50304}
    parts = {
        "num_attention_heads": 2,
        "intermediate_size": 64,
        "initializer_range": 0.2,
    }
    kind = getattr(transformers, f"{family}Config")
    shared_keys = (
        {"num_key_value_heads": 1} if hasattr(kind(), "num_key_value_heads") else {}
    )
    config = kind(**sizes | parts | shared_keys | settings)
    task = {"T5": "Seq2SeqLM", "Bert": "MaskedLM"}.get(family, "CausalLM")
    return getattr(transformers, f"AutoModelFor{task}").from_config(config).eval()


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
