"""Contextual word vectors, layer by layer."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from psylm.errors import InputError, ModelError, refuse
from psylm.materials.shapes import Shape, row_passages
from psylm.progress import progress_bar
from psylm.scoring.engines.interface import batches_by_length
from psylm.scoring.engines.kernels import swap_linear_layers
from psylm.scoring.engines.self_check import declared_attention
from psylm.scoring.families.huggingface import HuggingFaceModel
from psylm.scoring.families.weights import Weights
from psylm.scoring.loading import ModelLike, open_model
from psylm.scoring.tokens import locate_tokens
from psylm.tables.table import Table, as_table

BATCH_TOKENS = 1024


def word_vectors(
    frame: pd.DataFrame | Table,
    model: ModelLike,
    *,
    text: str | None = None,
    context: str | None = None,
    target: str | None = None,
    target_position: str | None = None,
    layers: list[int] | None = None,
    progress: bool = True,
    **runtime: Any,
) -> pd.DataFrame:
    """The mean hidden state of each row's target, or of its whole text.

    The result has a row for each input row and `layer` (0 is the embeddings), and the
    vector in the columns `v1`, `v2`, ...
    """
    table = as_table(frame)
    table.check_free(["model", "layer", "v1"])
    passages = row_passages(table, Shape(text, context, target, target_position))
    scorer = open_model(model, **runtime)
    if not isinstance(scorer, HuggingFaceModel) or scorer.kind == "encoder-decoder":
        raise ModelError(
            f"Vectors need a causal or masked Hugging Face model, not {scorer.name}."
        )
    depth = scorer.config.get_text_config().num_hidden_layers
    layers = (
        list(range(depth + 1))
        if layers is None
        else list(np.atleast_1d(layers).astype(int))
    )
    if not all(0 <= layer <= depth for layer in layers):
        raise InputError(
            f"{scorer.name} has the layers 0 to {depth}. Choose among them."
        )
    texts, wanted, *_ = locate_tokens(scorer, passages, "error")
    before, after = scorer.framing.before, scorer.framing.after
    rows = [(*before, *each.ids, *after) for each in texts]
    refuse(
        [
            f"{passage.where} has {len(row)} tokens, and {scorer.name} takes "
            f"{scorer.framing.window}. Shorten it."
            for passage, row in zip(passages, rows, strict=True)
            if len(row) > scorer.framing.window
        ]
    )
    network = (
        Weights(scorer.files, scorer.runtime)
        .load(declared_attention(scorer.config))
        .base_model
    )
    device = network.device
    swap_linear_layers(network)
    vectors: dict[int, np.ndarray] = {}
    with (
        torch.inference_mode(),
        progress_bar(scorer.name, "texts", progress, total=len(rows)) as bar,
    ):
        for batch in batches_by_length(list(map(len, rows)), BATCH_TOKENS):
            ids = torch.tensor([rows[index] for index in batch], device=device)
            output = network(
                ids, attention_mask=torch.ones_like(ids), output_hidden_states=True
            )
            states = torch.stack(
                [output.hidden_states[layer].cpu() for layer in layers], 1
            )
            for index, own in zip(batch, states.float().numpy(), strict=True):
                vectors[index] = own[:, np.array(wanted[index]) + len(before)].mean(1)
            bar.update(len(batch))
    matrix = np.concatenate([vectors[index] for index in range(len(rows))])
    added = pd.DataFrame(matrix, columns=[f"v{n + 1}" for n in range(matrix.shape[1])])
    added.insert(0, "layer", np.tile(layers, len(rows)))
    added.insert(0, "model", scorer.name)
    return table.repeated(np.repeat(np.arange(len(rows)), len(layers)), added)
