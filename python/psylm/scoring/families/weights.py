"""Load a transformer's weights: whole if they are few, and else left as they were
saved."""

import json
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from torch import Tensor, nn
from transformers.modeling_utils import load_state_dict

from psylm.errors import ModelError, warn
from psylm.scoring.devices import choose_device, total_memory, unused_card
from psylm.scoring.engines.networks import layer_stack
from psylm.scoring.engines.widening import Stored
from psylm.scoring.families.pretrained import Pretrained
from psylm.scoring.families.revisions import WEIGHT_FILES
from psylm.scoring.options import Runtime

MOST_OF_MEMORY = 1 / 4  # A model that would take more is not loaded whole.
# What saved weights may fill: of the card that computes, and of any other.
OWN_CARD, OTHER_CARDS = 0.6, 0.9
CPU = torch.device("cpu")


class Weights:
    def __init__(self, files: Pretrained, runtime: Runtime) -> None:
        self._files, self._runtime = files, runtime
        self.device = choose_device(runtime.device)
        if runtime.device == "auto" and unused_card():
            warn(unused_card())
        self._dtype: torch.dtype = getattr(torch, runtime.dtype)

    @cached_property
    def _paths(self) -> list[str]:
        """Finding them downloads them."""
        with self._files.loading():
            for name in WEIGHT_FILES:
                if (path := self._files.file(name)) and name.endswith(".json"):
                    shards = set(
                        json.loads(Path(path).read_bytes())["weight_map"].values()
                    )
                    return [
                        self._files.file(shard) or shard for shard in sorted(shards)
                    ]
                if path:
                    return [path]
        return []

    @cached_property
    def _shapes(self) -> dict[str, Tensor]:
        with self._files.loading():
            each = (load_state_dict(path, map_location="meta") for path in self._paths)
            return {
                k: v for file in each for k, v in file.items() if v.is_floating_point()
            }

    @property
    def saved_bytes(self) -> int:
        return sum(each.nbytes for each in self._shapes.values())

    @cached_property
    def is_large(self) -> bool:
        if getattr(self._files.config, "quantization_config", None):
            return False
        count = sum(each.numel() for each in self._shapes.values())
        return count * self._dtype.itemsize > MOST_OF_MEMORY * total_memory(self.device)

    @property
    def is_read_from_afar(self) -> bool:
        """Whether each batch may have to fetch weights from the disk or the host."""
        return self.saved_bytes > OWN_CARD * total_memory(self.device)

    def load(self, attention: str | None = None) -> Any:
        if self.is_large:
            return self._stored(self.device, self._dtype, attention)
        return self._whole(self.device, self._dtype, attention)

    def sample(self, attention: str | None = None, *, reference: bool = False) -> Any:
        """A model to try shortcuts on: of a large one, as few first layers as have all
        its kinds of layer. The `reference` is on the CPU and in float32."""
        place = (CPU, torch.float32) if reference else (self.device, self._dtype)
        if self.is_large:
            return self._stored(*place, attention, shallow=True)
        return self._whole(*place, attention)

    def _read(self, **options: Any) -> Any:
        files = self._files
        model, report = files.load(files.family, output_loading_info=True, **options)
        if missing := sorted(report["missing_keys"]):
            # transformers fills these with random numbers and carries on.
            raise ModelError(
                f"Cannot score with {files.name}: its checkpoint lacks {len(missing)} "
                f"weights of a {files.kind} language model, such as {missing[0]}. Use "
                "a checkpoint that still has its language-model head."
            )
        return model

    def _whole(
        self, device: torch.device, dtype: torch.dtype, attention: str | None
    ) -> Any:
        with self._files.loading():
            model = self._read(
                dtype=dtype, device_map=device, attn_implementation=attention
            )
            return self._adapted(model, merge=True).eval().requires_grad_(False)

    def _adapted(self, model: Any, *, merge: bool) -> Any:
        if not self._files.adapter:
            return model
        from peft import PeftModel

        source, revision = self._files.adapter
        adapted = PeftModel.from_pretrained(model, source, revision=revision)
        return adapted.merge_and_unload() if merge else adapted.get_base_model()

    @cached_property
    def _mapped(self) -> tuple[dict[str, Tensor], Any]:
        """The tensors by the model's own names, and its settings for generating.
        Read in the type that they were saved in, they stay in their files."""
        sizes: Counter[torch.dtype] = Counter()
        for each in self._shapes.values():
            sizes[each.dtype] += each.numel()
        ((dtype, _),) = sizes.most_common(1)
        model = self._read(dtype=dtype, experts_implementation="eager")
        tensors = model.state_dict()
        # Some checkpoints keep their norms in float32, and that read rounded them.
        others = {key for key, each in self._shapes.items() if each.dtype != dtype}
        for path in self._paths if others else ():
            for key, exact in load_state_dict(path).items():
                ending = key.split(".")[-4:]
                for name, own in tensors.items() if key in others else ():
                    if name.split(".")[-len(ending) :] == ending and torch.equal(
                        exact.to(own.dtype), own
                    ):
                        tensors[name] = exact
        return tensors, getattr(model, "generation_config", None)

    def _stored(
        self,
        device: torch.device,
        dtype: torch.dtype,
        attention: str | None,
        *,
        shallow: bool = False,
    ) -> Any:
        """The model is built afresh, so that what it computes for itself, such as its
        positions' waves, is in the working precision."""
        files = self._files
        with files.loading():
            tensors, generation = self._mapped
            with init_empty_weights(include_buffers=False):
                model = files.family.from_config(
                    deepcopy(files.config),
                    dtype=dtype,
                    attn_implementation=attention,
                    experts_implementation="eager",
                    trust_remote_code=files.trust,
                )
            model.generation_config = generation
            if shallow:
                _keep_first_layers(model)
            self._fill(model, tensors, device, dtype)
            return self._adapted(model, merge=False).eval().requires_grad_(False)

    def _fill(
        self,
        model: Any,
        tensors: dict[str, Tensor],
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        rooms = self._rooms(device)
        placed: dict[tuple[int, torch.Size], Tensor] = {}
        for name, _ in list(model.named_parameters(remove_duplicate=False)):
            saved, (owner, _, own) = tensors[name], name.rpartition(".")
            if (
                key := (saved.data_ptr(), saved.shape)
            ) not in placed:  # Tied ones once.
                if saved.dim() < 2:
                    weight = saved.to(device, dtype)
                else:
                    home = next((d for d in rooms if rooms[d] >= saved.nbytes), CPU)
                    rooms[home] = rooms.get(home, 0) - saved.nbytes
                    weight = Stored(saved.to(home), dtype, device)
                placed[key] = nn.Parameter(weight, requires_grad=False)
            setattr(model.get_submodule(owner), own, placed[key])
        for name, buffer in list(model.named_buffers(remove_duplicate=False)):
            owner, _, own = name.rpartition(".")
            value = tensors.get(name, buffer).to(device, buffer.dtype)
            setattr(model.get_submodule(owner), own, value)

    def _rooms(self, device: torch.device) -> dict[torch.device, float]:
        """The bytes of weights that each card may hold. The rest stay on the host."""
        if device.type == "cpu":
            return {}
        rooms = {device: OWN_CARD * total_memory(device)}
        if self._runtime.device == "auto" and device.type == "cuda":
            for index in range(1, torch.cuda.device_count()):
                card = torch.device("cuda", index)
                rooms[card] = OTHER_CARDS * total_memory(card)
        return rooms


def _keep_first_layers(model: Any) -> None:
    """Every kind of layer stays, and the last is of the kind that it was."""
    layers = layer_stack(model)
    lists = [
        value
        for value in vars(model.config.get_text_config()).values()
        if isinstance(value, list | tuple) and len(value) == len(layers)
    ]
    kinds = [
        repr(([type(part) for part in layer.modules()], [each[i] for each in lists]))
        for i, layer in enumerate(layers)
    ]
    first = max(1, *map(kinds.index, kinds))
    if kinds[-1] in kinds[first:]:
        del layers[kinds.index(kinds[-1], first) + 1 :]
        with suppress(AttributeError, NotImplementedError):
            model.config.get_text_config().num_hidden_layers = len(layers)
