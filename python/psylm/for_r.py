"""What the R package calls through reticulate. It never loads rpy2.

Errors and warnings come back as data, so that R can raise them as its own.
"""

import os
import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import pandas as pd

from psylm.errors import PsylmError, PsylmWarning
from psylm.r_bridge.frames import to_columns
from psylm.scoring import loading
from psylm.scoring.score import score as score_table
from psylm.tables.table import Table


def _import_torch() -> None:
    """On Linux, torch would otherwise call R's BLAS in place of its own, and crash."""
    flags = sys.getdlopenflags()
    sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
    try:
        import_module("torch")
    finally:
        sys.setdlopenflags(flags)


def score(
    texts: dict[str, list[str]], names: list[str], model: Any, options: dict[str, Any]
) -> dict[str, Any]:
    """Score the columns in `texts`. `names` lists all of the data frame's columns."""

    def work() -> dict[str, Any]:
        frame = pd.DataFrame(texts, dtype=object).reindex(columns=names)
        frame.index += 1
        if isinstance(full := options.get("texts"), dict):
            options["texts"] = pd.DataFrame(full, dtype=object).rename(lambda n: n + 1)
        scores = score_table(Table(frame, "`data`"), model, **_whole_numbers(options))
        added = scores.iloc[:, len(names) :]
        return {"rows": scores.index.tolist(), "columns": to_columns(added)}

    return _reply(work)


def load(name: str, options: dict[str, Any]) -> dict[str, Any]:
    return _reply(lambda: loading.load_model(name, **_whole_numbers(options or {})))


def _whole_numbers(options: dict[str, Any]) -> dict[str, Any]:
    """R writes 512 for a double."""
    return {k: int(v) if isinstance(v, float) else v for k, v in options.items()}


def _reply(work: Callable[[], Any]) -> dict[str, Any]:
    if hasattr(os, "RTLD_DEEPBIND"):
        _import_torch()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PsylmWarning)
        try:
            reply = {"result": work()}
        except PsylmError as error:
            reply = {"error": str(error)}
    ours = [str(each.message) for each in caught if each.category is PsylmWarning]
    return reply | {"warnings": ours}
