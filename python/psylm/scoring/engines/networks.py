"""Ways to get predictions at chosen slots out of a transformers model."""

import inspect
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from psylm.scoring.engines.distributions import read_distributions
from psylm.scoring.engines.interface import DECODER_STARTS, Readout
from psylm.scoring.engines.packing import Batch, Packed


def upload(values: np.ndarray, device: torch.device) -> Tensor:
    """From pinned memory, a copy to a card does not wait for the card."""
    tensor = torch.as_tensor(values)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def layer_stack(model: Any) -> nn.ModuleList:
    """The layers that read the text, also in a model that reads images."""
    reader = getattr(model.base_model, "language_model", model.base_model)
    stacks = (each for each in reader.modules() if isinstance(each, nn.ModuleList))
    return next(stacks, nn.ModuleList([nn.Identity()]))


@dataclass
class Past:
    """What a network remembers of its rows: transformers' `cache` of keys and values,
    if it has one, and what an encoder gave."""

    cache: Any
    encoded: Tensor | None = None
    rows: int = 0

    def keep(self, rows: list[int]) -> None:
        """These rows, in this order, go on."""
        if rows != list(range(self.rows)):
            index = torch.tensor(rows)
            if self.cache is not None:
                self.cache.reorder_cache(index)
            if self.encoded is not None:
                self.encoded = self.encoded[index]


class Network:
    """The model's own forward pass, right for any causal or masked architecture."""

    def __init__(self, model: Any) -> None:
        self.model = model
        weight = next(model.parameters())
        self.device: torch.device = weight.device
        self.dtype: torch.dtype = weight.dtype

    def tensor(self, values: np.ndarray) -> Tensor:
        return upload(values, self.device)

    def inputs(self, batch: Batch) -> dict[str, Any]:
        ids = self.tensor(batch.ids)
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        return inputs | ({"use_cache": False} if self.model.can_generate() else {})

    def states(self, batches: list[Batch]) -> Tensor:
        """A row for each slot that is read, from which `logits` can be had."""
        (batch,) = batches
        return self.model(**self.inputs(batch)).logits.flatten(0, 1)[
            self.tensor(batch.read)
        ]

    def logits(self, states: Tensor) -> Tensor:
        return states

    @property
    def bytes_a_token(self) -> int:
        """Of keys and values, at most."""
        config = self.model.config.get_text_config()
        layers = getattr(config, "num_hidden_layers", 32)
        heads = getattr(config, "num_attention_heads", 1)
        share = (getattr(config, "num_key_value_heads", None) or heads) / heads
        width = getattr(config, "hidden_size", 4096) * share
        return int(2 * layers * width * self.dtype.itemsize)

    def step(self, ids: np.ndarray, past: Past | None) -> tuple[Tensor, Past]:
        """The logits after each row. `past` has read all but its last token."""
        cache = past and past.cache
        name = self._cache_name
        inputs: dict[str, Any] = {"input_ids": self.tensor(ids), "use_cache": True}
        if cache is None:
            inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
        else:
            inputs |= {"input_ids": inputs["input_ids"][:, -1:], name: cache}
        logits, output = self.last_logits(inputs)
        return logits, Past(output.get(name) if name else None, rows=len(ids))

    @cached_property
    def _cache_name(self) -> str:
        """A model with code of its own may use the second name. One that is given a
        name which it does not declare drops the cache without a word."""
        declared = inspect.signature(self.model.forward).parameters
        return next((n for n in ("cache", "past_key_values") if n in declared), "")

    def last_logits(self, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        if "logits_to_keep" in inspect.signature(self.model.forward).parameters:
            inputs["logits_to_keep"] = 1
        output = self.model(**inputs)
        return output.logits[:, -1], output

    def read(self, packed: Packed, targets: np.ndarray, readout: Readout) -> np.ndarray:
        """The one place where the host waits for a card."""
        states = self.states(packed.batches)
        return self.read_states(states, packed.readers, targets, readout).cpu().numpy()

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
    def step(self, ids: np.ndarray, past: Past | None) -> tuple[Tensor, Past]:
        split = ids[0].tolist().index(DECODER_STARTS)
        if past is None:
            encoder = self.model.get_encoder()
            past = Past(None, encoder(input_ids=self.tensor(ids[:, :split]))[0])
        output = self.model(
            encoder_outputs=(past.encoded,),
            decoder_input_ids=self.tensor(
                ids[:, split + 1 if past.cache is None else -1 :]
            ),
            use_cache=True,
            **{self._cache_name: past.cache},
        )
        return output.logits[:, -1], Past(
            output[self._cache_name], past.encoded, len(ids)
        )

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
