"""Have R analyse a run folder."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from psylm.errors import InputError
from psylm.materials.humans import (
    check_preference_keys,
    needed_columns,
    preferences,
    tie,
)
from psylm.materials.study import Study
from psylm.materials.study_file import Humans, checked
from psylm.r_bridge import bridge
from psylm.r_bridge.frames import to_columns
from psylm.runs.folder import RunFolder
from psylm.runs.replacing import Data, replace_run


def analyse(
    run: str | os.PathLike[str], *, humans: dict[str, Any] | None = None
) -> str:
    """Write a run folder's tables, figures and report again. Returns the summary.

    `humans` holds the keys of a study file's [humans] section, and replaces the run's
    human data.
    """
    folder = RunFolder(Path(run))
    manifest = folder.manifest()
    data = None
    if humans is None:
        folder.check([])
    else:
        given, stimuli = checked(Humans, humans), folder.read("stimuli")
        folder.check([given.path(Path())])
        design = manifest["study"]
        if "responses" in design or design.get("reading_times") or not given.file:
            raise InputError(
                f"To change the human data of {run}, change its study file and run "
                "`psylm study` again. Its scores are cached."
            )
        check_preference_keys(given)
        tied = tie(
            given,
            given.read(Path(), needed_columns(given), select=False),
            stimuli,
            design,
        )
        table, design["exclusions"] = preferences(given, tied, design)
        design["humans"] = given.but(join=list(tied.labels.columns)).record()
        _check(manifest["study"], stimuli, table)
        data = Data(manifest, {"humans": table}, folder.data_files())
    with folder.claimed():
        return replace_run(folder, data)


def check_in_r(study: Study) -> None:
    """Have R refuse, before any scoring, a formula or human data that it cannot use."""
    humans = study.tables.get("humans")
    analysis = study.settings.analysis
    baseline = study.notes.get("responses", {}).get("baseline")
    if (
        humans is not None
        or baseline
        or analysis.formula
        or analysis.covariates
        or analysis.group
    ):
        times = study.tables.get("reading_times")
        _check(
            study.record(), study.stimuli if times is None else times.head(1), humans
        )


def _check(
    design: dict[str, Any], stimuli: pd.DataFrame, humans: pd.DataFrame | None
) -> None:
    bridge.call(
        "check",
        study=design,
        stimuli=to_columns(stimuli),
        humans=None if humans is None else to_columns(humans),
    )
