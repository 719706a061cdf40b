"""The state of an LSTM's training between two epochs, kept in one file."""

import json
import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from psylm.errors import InputError
from psylm.scoring.families.files import UNFINISHED_FILE
from psylm.tables.writing import replacing

Weights = dict[str, Tensor]
WEIGHT_SETS = ("latest", "best")


@dataclass
class Checkpoint:
    """`recipe` holds all that decides the model: the settings and the text's digest."""

    recipe: dict[str, Any]
    latest: Weights
    best: Weights
    learning_rate: float
    epoch: int = 0
    best_loss: float = math.inf
    misses: int = 0


def write_weights(
    weights: Weights, path: Path, metadata: dict[str, str] | None = None
) -> None:
    with replacing(path) as partial:
        # save_file would hide a full disk in an error of its own.
        partial.write_bytes(save(weights, metadata))


def write_checkpoint(state: Checkpoint, folder: Path) -> None:
    values = {field.name: getattr(state, field.name) for field in fields(state)}
    weights = {
        f"{which}/{name}": tensor
        for which in WEIGHT_SETS
        for name, tensor in values.pop(which).items()
    }
    write_weights(weights, folder / UNFINISHED_FILE, {"state": json.dumps(values)})


def read_checkpoint(folder: Path, recipe: dict[str, Any]) -> Checkpoint | None:
    """Where an interrupted training stopped, provided that it had this recipe."""
    path = folder / UNFINISHED_FILE
    if not path.exists():
        return None
    try:
        with safe_open(path, "pt") as file:
            state = Checkpoint(
                latest={}, best={}, **json.loads(file.metadata()["state"])
            )
            for key in file.keys():  # noqa: SIM118 - it is not a dictionary.
                which, name = key.split("/")
                getattr(state, which)[name] = file.get_tensor(key).clone()
    except SafetensorError, LookupError, TypeError, ValueError:
        raise InputError(
            f"{path} is damaged, so training cannot go on from it. Remove {folder}."
        ) from None
    changed = [name for name in recipe if state.recipe.get(name) != recipe[name]]
    if changed:
        settings = [
            f"{name} {state.recipe.get(name)}" for name in changed if name != "text"
        ]
        raise InputError(
            f"{folder} holds an unfinished training with "
            f"{', '.join(settings) or 'other text'}. Run that command again to finish "
            "it, or name a new folder, or remove this one."
        )
    return state
