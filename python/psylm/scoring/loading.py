"""Find the model that a name stands for."""

import os
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from psylm.errors import InputError, ModelError
from psylm.providers import hosted_provider
from psylm.scoring.families.files import ARPA_FILE, CHECKPOINT_FILE, IMPORTED_FILE
from psylm.scoring.garbage import collector_paused
from psylm.scoring.model import LanguageModel
from psylm.scoring.options import Runtime

ModelLike = str | os.PathLike[str] | LanguageModel


@collector_paused()
def open_model(model: ModelLike, **runtime: Any) -> LanguageModel:
    """A model whose weights load only once a score is missing from the cache.

    `runtime` holds fields of `Runtime`; None stands for the default.
    """
    given = {name: value for name, value in runtime.items() if value is not None}
    if isinstance(model, LanguageModel):
        if _usable(replace(model.runtime, **given)) != model.runtime:
            raise InputError(
                f"{model.name} is already loaded with other settings. Give "
                f"{', '.join(given)} to load_model() instead."
            )
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            "A model is a name, a folder or what psylm.load_model() returned, not a "
            f"{type(model).__name__}."
        )
    name = os.fspath(model)
    if hosted_provider(name):
        raise ModelError(
            f"{name} is a chat API, and those do not score a given text. Ask it to "
            "choose with `psylm prompt`, or score a model whose weights you have."
        )
    return _family(Path(name).expanduser())(name, _usable(Runtime(**given)))


def _usable(runtime: Runtime) -> Runtime:
    if runtime.dtype == "float32" or runtime.scheduler:
        return runtime
    from psylm.scoring.devices import usable_precision

    return usable_precision(runtime)


def _family(path: Path) -> Callable[[str, Runtime], LanguageModel]:
    """The class for a file or folder, by what it holds. All else is on the Hub."""
    files = [file.name for file in path.iterdir()] if path.is_dir() else [path.name]
    own = path.exists() and not {"config.json", "adapter_config.json"} & set(files)
    if own and IMPORTED_FILE in files:
        return import_module("psylm.scoring.families.imported").ImportedModel
    if own and any(ARPA_FILE.search(name) for name in files):
        return import_module("psylm.scoring.families.ngram").NgramModel
    if own and any(CHECKPOINT_FILE.search(name) for name in files):
        return import_module("psylm.scoring.families.lstm").LstmModel
    if own:
        raise ModelError(
            f"Cannot load {path}: a model is a folder with a config.json, an .arpa "
            "file, an LSTM checkpoint (.pt) beside its vocab.txt, or a folder from "
            "`psylm train` or `psylm import`."
        )
    return import_module("psylm.scoring.families.huggingface").HuggingFaceModel


@collector_paused()
def load_model(
    name: str | os.PathLike[str],
    *,
    engine: str = "fast",
    device: str = "auto",
    precision: str = "float32",
    rescore: bool = True,
    batch_tokens: int | None = None,
    trust_remote_code: bool = False,
    scheduler: str | None = None,
) -> LanguageModel:
    """Load a model once, to pass to several calls of `score` or `run_study`.

    `name` is a folder or a Hugging Face name, optionally as `name@revision`.
    """
    model = open_model(
        name,
        engine=engine,
        device=device,
        precision=precision,
        rescore=rescore,
        batch_tokens=batch_tokens,
        trust_remote_code=trust_remote_code,
        scheduler=scheduler,
    )
    if model.kind != "imported":
        model.prepare()
    return model
