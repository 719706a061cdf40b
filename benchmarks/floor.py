"""The least time in which this device could do a workload's matrix products."""

import torch
import transformers
from workloads import Workload

from psylm.products import best_rates, has_onednn, onednn_linear, onednn_packed

START, MASK, END = -1, -2, -3


def matrix_rate(device: str, precision: str) -> float:
    """Operations a second in a transformer-shaped product: the best of torch's default
    and oneDNN, and of several tries."""
    rows = 1024 if device == "cpu" else 16384
    dtype = getattr(torch, precision)
    inputs = torch.randn(rows, 768, device=device, dtype=dtype)
    weight = torch.randn(3072, 768, device=device, dtype=dtype)
    products = {"default": lambda: torch.nn.functional.linear(inputs, weight)}
    if device == "cpu" and has_onednn():
        packed = onednn_packed(weight)
        products["oneDNN"] = lambda: onednn_linear(inputs, packed)
    tries = (best_rates(products, 2 * rows * 768 * 3072) for _ in range(5))
    return max(max(rates.values()) for rates in tries)


def needed_operations(model: str, work: Workload) -> float:
    """With each shared prefix or masked copy computed once, the first layer's
    projections once for each token at each position, and of the last layer and the
    vocabulary head only what is read."""
    config = transformers.AutoConfig.from_pretrained(model)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    width, depth = config.hidden_size, config.num_hidden_layers
    passes: set[tuple[int, ...]] = set()
    reads: set[tuple[int, ...]] = set()
    for context, text, after in work.rows[["context", "text", "after"]].to_numpy():
        scored = f"{context} {text}".strip()
        encoded = tokenizer([context, scored, scored + after], add_special_tokens=False)
        first, stop, _ = map(len, encoded["input_ids"])
        ids = (START, *encoded["input_ids"][2])
        if work.masked:
            copies = {
                (*ids[: i + 1], MASK, *ids[i + 2 :], END) for i in range(first, stop)
            }
            passes |= copies
            reads |= copies
        else:
            passes |= {ids[: index + 1] for index in range(stop)}
            reads |= {ids[: index + 1] for index in range(first, stop)}
    # A causal pass adds one token, which attends to them all; a masked one adds each.
    added = {ids: ids if work.masked else ids[-1:] for ids in passes}
    tokens = sum(map(len, added.values()))
    pairs = sum(len(ids) * len(own) for ids, own in added.items())
    placed = {
        pair
        for ids, own in added.items()
        for pair in enumerate(own, len(ids) - len(own))
    }
    # A layer has 12 squares of weights: 3 for the projections, of which 2 give the keys
    # and values that other tokens need.
    squares = 3 * len(placed) + (12 * (depth - 1) - 3 + 2) * tokens + 10 * len(reads)
    attention = 2 * width * (pairs * (depth - 1) + sum(map(len, reads)))
    return 2 * (squares * width**2 + attention + len(reads) * width * config.vocab_size)
