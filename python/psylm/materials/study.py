"""A study, checked and ready to score: its design, stimuli and predictions."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psylm.materials.formula import Formula
from psylm.materials.frequency import Frequencies
from psylm.materials.passages import Passage
from psylm.materials.study_file import StudyFile
from psylm.tables.labels import fold


@dataclass(frozen=True)
class Claim:
    """A named formula. In a test suite it holds for the `suites` named, and `metric`
    says how their regions add up tokens."""

    name: str
    text: str
    formula: Formula
    chance: float | None
    suites: tuple[str, ...] = ()
    metric: str | None = None

    def record(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "formula": self.text,
            "chance": self.chance if self.formula.is_prediction else None,
            "suites": self.suites,
        }


@dataclass(frozen=True)
class Study:
    """`stimuli` has a row for each passage. Its columns `stimulus`, `item`, `context`
    and `text` are psylm's; those that `settings.stimuli` names hold tidy labels.
    `sources` are the files that it was read from. `item_column` is the user's name for
    the items, and None if rows are items. `word_positions` and `region_roles` go by
    the passages' parts. `notes` go into the manifest."""

    settings: StudyFile
    stimuli: pd.DataFrame
    passages: list[Passage]
    predictions: list[Claim] = field(default_factory=list)
    comparisons: list[Claim] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    sources: tuple[Path, ...] = ()
    item_column: str | None = None
    word_positions: np.ndarray | None = None
    region_roles: np.ndarray | None = None
    frequencies: Frequencies | None = None
    needs_entropy: bool = False
    conversion: Study | None = None
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def cell_columns(self) -> list[str]:
        """The columns that tell one trial from another."""
        layout = self.settings.stimuli
        return [*layout.by, "item", *layout.factors]

    @property
    def trial_columns(self) -> list[str]:
        return list(
            dict.fromkeys([*self.cell_columns, *self.settings.stimuli.clusters])
        )

    @property
    def label_columns(self) -> list[str]:
        """The columns that say what a stimulus is."""
        condition = self.settings.stimuli.condition
        return ["stimulus", *self.trial_columns, *filter(None, [condition])]

    @property
    def regions(self) -> list[str]:
        """Those that are scored. Beside a target, regions only spell the text."""
        layout = self.settings.stimuli
        return [] if layout.target or layout.target_position else layout.regions

    @property
    def of_texts(self) -> bool:
        """Whether people responded to whole texts, and not to parts of them."""
        layout, humans = self.settings.stimuli, self.settings.humans
        parts = layout.words or layout.target or layout.target_position
        return not (parts or humans and humans.region)

    @property
    def kind(self) -> str:
        """What the study compares, which tells R how to analyse it."""
        if self.settings.reading_times:
            return "reading times"
        if self.settings.choice:
            return "choice"
        if self.predictions:
            return "suites" if self.predictions[0].suites else "predictions"
        return "regions"

    def levels(self, name: str) -> list[str]:
        """In the study file's order, or else the table's. A filler has none."""
        found = [level for level in self.stimuli[name].unique().tolist() if level]
        order = list(map(fold, self.settings.stimuli.levels.get(name, [])))
        return sorted(found, key=lambda level: [*order, fold(level)].index(fold(level)))

    def stimulus_hash(self) -> str:
        text = self.stimuli.to_csv(index=False, lineterminator="\n")
        return hashlib.sha256(text.encode()).hexdigest()

    def record(self) -> dict[str, Any]:
        """The design, as the manifest gives it to R."""
        layout = self.settings.stimuli
        ordered = [*layout.by, *layout.factors, *filter(None, [layout.condition])]
        hidden = {"stimuli", "template", "models", "paper_models"}
        record = self.settings.model_dump(exclude=hidden)
        if self.settings.humans:
            record["humans"] = self.settings.humans.record()
        if self.frequencies:
            record["frequencies"] = self.frequencies.source
        return (
            record
            | self.notes
            | {
                "critical": layout.critical or bool(layout.critical_position) or None,
                "kind": self.kind,
                "clusters": layout.clusters,
                "factors": layout.factors,
                "by": layout.by,
                "condition": layout.condition,
                "regions": self.regions,
                "item_column": self.item_column,
                "numbers_parsed": True,
                "covariates": layout.covariates,
                "has_context": layout.context is not None,
                "has_target": bool(layout.target or layout.target_position),
                "levels": {name: self.levels(name) for name in ordered},
                "predictions": [claim.record() for claim in self.predictions],
                "comparisons": [claim.record() for claim in self.comparisons],
            }
        )
