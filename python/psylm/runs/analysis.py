"""Have R analyse a run folder."""

import os
from pathlib import Path
from typing import Any

from psylm.errors import AnalysisError
from psylm.materials.loading import read_humans
from psylm.materials.study import Study
from psylm.materials.study_file import Humans, checked
from psylm.runs.folder import RunFolder
from psylm.stats import bridge
from psylm.stats.frames import to_columns


def analyse(
    run: str | os.PathLike[str], *, humans: dict[str, Any] | None = None
) -> str:
    """Write a run folder's tables, figures and report again. Returns the summary.

    `humans` holds the keys of a study file's [humans] section, and replaces the run's
    human data.
    """
    folder = RunFolder(Path(run))
    manifest = folder.manifest()
    with folder.claimed():
        if humans is not None:
            settings = checked(Humans, humans)
            labels = [*manifest["study"]["by"], "item", *manifest["study"]["factors"]]
            table = read_humans(settings, Path(), labels)
            manifest["study"]["humans"] = settings.model_dump()
            bridge.call(
                "check",
                study=manifest["study"],
                stimuli=to_columns(folder.read("stimuli")),
                humans=to_columns(table),
                rows=table.index.tolist(),
            )
            folder.update(manifest, {"humans": table})
        return write_analysis(folder)


def check_study(study: Study) -> None:
    """Have R refuse, before any scoring, a formula or human data that it cannot use."""
    humans = study.tables.get("humans")
    analysis = study.settings.analysis
    if humans is not None or analysis.formula or analysis.covariates or analysis.group:
        times = study.tables.get("reading_times")
        bridge.call(
            "check",
            study=study.record(),
            stimuli=to_columns(study.stimuli if times is None else times.head(1)),
            humans=None if humans is None else to_columns(humans),
            rows=None if humans is None else humans.index.tolist(),
        )


def write_analysis(folder: RunFolder) -> str:
    try:
        return bridge.call("analyse", path=str(folder.path.resolve()))
    except AnalysisError as error:
        raise AnalysisError(
            f"{error}\nThe scores are safe in {folder.path}. To try the statistics "
            f"again: psylm analyse {folder.path}"
        ) from None
