"""Gather each model's results."""

import gc
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from psylm.errors import ModelError, warn
from psylm.runs.folder import RunFolder

# Those of a path in a message, which a shared run folder should not show.
FOLDERS = re.compile(
    r"""(?<![^\s'"(])(~|[A-Za-z]:|\.\.?)?([/\\][^\s/\\]+( [^\s/\\]+)?)+[/\\]"""
)
NUMBER_COLUMNS = [
    "outcome",
    "tie",
    "difference",
    "credit",
    "distinct_difference",
    "unknown",
    "identical",
    "repeat",
    "outside",
]
PROMPT_TABLES = ("trials", "replies", "answers", "ratings", "productions", "cloze")
PromptKey = tuple[str, str]  # A model, and the name of a wording.


@dataclass(frozen=True)
class Run:
    """A finished run. `failures` gives the cause for each model that did not finish."""

    path: Path
    summary: str
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def trials(self) -> pd.DataFrame:
        frame = RunFolder(self.path).read("trials")
        numbers = frame.columns.intersection(NUMBER_COLUMNS)
        return frame.assign(**{name: pd.to_numeric(frame[name]) for name in numbers})

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass
class Results:
    """Tables by name, with the manifest's records of scored and prompted models."""

    frames: dict[str, list[pd.DataFrame]] = field(
        default_factory=lambda: defaultdict(list)
    )
    models: list[dict[str, Any]] = field(default_factory=list)
    prompted: list[dict[str, Any]] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    def add(self, model: str, tables: dict[str, pd.DataFrame]) -> None:
        for name, table in tables.items():
            table.insert(0, "model", model)
            self.frames[name].append(table)

    def extend(self, other: Results) -> None:
        for name, frames in other.frames.items():
            self.frames[name] += frames
        self.models += other.models
        self.prompted += other.prompted
        self.failures |= other.failures

    def drop_prompts(self, key: PromptKey) -> None:
        self.prompted = [each for each in self.prompted if prompt_key(each) != key]
        for name in self.frames.keys() & PROMPT_TABLES:
            self.frames[name] = [
                rows for rows in self.frames[name] if not prompt_rows(rows, [key]).any()
            ]

    def tables(self) -> dict[str, pd.DataFrame]:
        # As objects, so that whole numbers stay whole where other rows lack the column.
        return {
            name: pd.concat(
                [frame.astype(object) for frame in frames], ignore_index=True
            )
            if len({tuple(frame.dtypes.items()) for frame in frames}) > 1
            else pd.concat(frames, ignore_index=True)
            for name, frames in self.frames.items()
            if frames
        }

    def record(self) -> dict[str, Any]:
        failures = [
            {"name": name, "cause": FOLDERS.sub("", cause)}
            for name, cause in self.failures.items()
        ]
        return {"models": self.models, "prompted": self.prompted, "failures": failures}


def prompt_key(record: dict[str, Any]) -> PromptKey:
    """Before version 0.5.0, a run's one wording had no name."""
    return record["name"], record["wording"].get("name", "prompt")


def prompt_rows(rows: pd.DataFrame, keys: list[PromptKey]) -> pd.Series:
    names = rows.assign(prompt_name=rows.get("prompt_name", "prompt"))
    known = pd.MultiIndex.from_frame(names[["model", "prompt_name"]]).isin(keys)
    return pd.Series(known, rows.index) & (rows.get("method", "prompt") == "prompt")


def for_each_model(
    names: Iterable[str], work: Callable[[str, Results], None]
) -> Results:
    """Run `work` for each model. One that fails is noted, and the others go on."""

    def attempt(name: str) -> Results:
        results = Results()
        try:
            work(name, results)
        except (ModelError, MemoryError) as error:
            results.failures[name] = str(error) or f"{name} does not fit in memory."
            warn(results.failures[name])
        gc.collect()  # Hooks tie a model's weights in cycles.
        return results

    everything = Results()
    for name in names:
        everything.extend(attempt(name))
    if not (everything.models or everything.prompted):
        raise ModelError(
            "\n".join(["No model finished.", *everything.failures.values()])
        )
    return everything
