"""Ways to get predictions at chosen slots out of a transformers model."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from psylm.scoring.engines.distributions import read_distributions
from psylm.scoring.engines.interface import DECODER_STARTS, Readout
from psylm.scoring.engines.packing import Batch, Packed


class Network:
    """The model's own forward pass, right for any causal or masked architecture."""

    def __init__(self, model: Any) -> None:
        self.model = model
        weight = next(model.parameters())
        self.device: torch.device = weight.device
        self.dtype: torch.dtype = weight.dtype

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def inputs(self, batch: Batch) -> dict[str, Any]:
        ids = self.tensor(batch.ids)
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        return inputs | ({"use_cache": False} if self.model.can_generate() else {})

    def states(self, batches: list[Batch]) -> Tensor:
        """A row for each slot that is read, from which `logits` can be had."""
        (batch,) = batches
        return self.model(**self.inputs(batch)).logits.flatten(0, 1)[batch.read]

    def logits(self, states: Tensor) -> Tensor:
        return states

    def read(self, packed: Packed, targets: np.ndarray, readout: Readout) -> Tensor:
        states = self.states(packed.batches)
        return self.read_states(states, packed.readers, targets, readout)

    def read_states(
        self, states: Tensor, readers: np.ndarray, targets: np.ndarray, readout: Readout
    ) -> Tensor:
        """Read `targets[i]` from the prediction of `states[readers[i]]`."""
        return read_distributions(
            lambda rows: self.logits(states[rows.to(states.device)]),
            self.tensor(readers),
            self.tensor(targets),
            readout,
        )


class EncoderDecoderNetwork(Network):
    def states(self, batches: list[Batch]) -> Tensor:
        ((ids, read, _),) = batches
        states = []
        for number, row in enumerate(self.tensor(ids)):
            split = int((row == DECODER_STARTS).nonzero())
            source, text = row[None, :split], row[None, split + 1 :]
            logits = self.model(input_ids=source, decoder_input_ids=text).logits[0]
            states.append(
                logits[read[read // len(row) == number] % len(row) - split - 1]
            )
        return torch.cat(states)
