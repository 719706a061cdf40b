"""Find a study by name or path, and read and check all of its files."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from psylm.errors import InputError, refuse, suggest
from psylm.materials.assembly import assemble
from psylm.materials.reading_times import reading_time_columns, reading_time_study
from psylm.materials.stimuli import needed_columns, without_remarks
from psylm.materials.study import Study
from psylm.materials.study_file import Humans, TableFile, read_study_file
from psylm.materials.suites import load_suites, suite_files
from psylm.materials.templates import fill_template, lexicon_columns
from psylm.resources import BUNDLED_STUDIES
from psylm.tables.reading import read_table
from psylm.tables.table import Table, fold


def bundled_studies() -> dict[str, Path]:
    files = sorted(BUNDLED_STUDIES.glob("*/study.toml"))
    return {file.parent.name: file for file in files}


def load_studies(names: Sequence[str | Path]) -> list[Study]:
    """The studies that these names and paths stand for. All test suites make one."""
    bundled = bundled_studies()
    paths: list[Path] = []
    suites: list[Path] = []
    for name in names:
        path = Path(name)
        if name == "all":
            paths += bundled.values()
        elif name in bundled:
            paths.append(bundled[str(name)])
        elif (path / "study.toml").is_file():
            paths.append(path / "study.toml")
        elif path.suffix.lower() == ".toml":
            paths.append(path)
        elif found := suite_files(path):
            suites += found
        else:
            raise InputError(
                f"{str(name)!r} is not a bundled study, a .toml study file, or "
                "SyntaxGym "
                f"or BLiMP files. {suggest(str(name), [*bundled, 'all'])}"
            )
    studies = [load_study(path) for path in dict.fromkeys(paths)]
    if suites:
        studies.append(load_suites(list(dict.fromkeys(suites))))
    taken = [fold(study.name) for study in studies]
    refuse(
        [
            f"Two studies are named {name!r} and would share a folder. Change `name`."
            for name in dict.fromkeys(taken)
            if taken.count(name) > 1
        ]
    )
    return studies


def one_study(study: str | Path | Sequence[str | Path] | Study) -> Study:
    if isinstance(study, Study):
        return study
    first, *others = load_studies([study] if isinstance(study, str | Path) else study)
    if others:
        raise InputError(f"{study!r} names several studies. Give them one at a time.")
    return first


def load_study(path: Path) -> Study:
    settings = read_study_file(path)
    default = path.resolve().parent.name if path.stem == "study" else path.stem
    settings.name = settings.name or default
    if not re.fullmatch(r"[^./\\:\0][^/\\:\0]*", settings.name):
        raise InputError(f"{path}: the name {settings.name!r} cannot name a folder.")
    layout = settings.stimuli
    if isinstance(layout.conditions, dict):
        layout.condition = layout.condition or "condition"
    if bool(layout.words) != bool(settings.reading_times):
        raise InputError(
            f"{path}: `words` in [stimuli] and [reading_times] go together."
        )
    if settings.analysis.formula and settings.analysis.covariates:
        raise InputError(
            f"{path}: `formula` in [analysis] replaces `covariates`. Write them into "
            "the formula."
        )
    columns = needed_columns(layout) + reading_time_columns(settings)
    if settings.template:
        lexicon = _read(layout, path.parent, lexicon_columns(settings.template))
        table = fill_template(settings.template, lexicon, layout)
        table.require(columns)
    else:
        table = without_remarks(_read(layout, path.parent, columns), columns)
    if settings.reading_times:
        return reading_time_study(settings, table)
    study = assemble(settings, table, str(path))
    if settings.humans:
        study.tables["humans"] = read_humans(
            settings.humans, path.parent, study.cell_columns
        )
    for name in ("corpus", "published"):
        if section := getattr(settings, name):
            study.tables[name] = _read(section, path.parent, []).frame
    return study


def read_humans(humans: Humans, folder: Path, labels: Sequence[str]) -> pd.DataFrame:
    """`labels` are the study's columns that could tie a row to the stimuli."""
    columns = [humans.response, *filter(None, [humans.participant]), *humans.join]
    table = _read(humans, folder, columns)
    columns += filter(table.has, [*labels, "n"])
    return table.frame.rename(columns={table.column(name): name for name in columns})


def _read(section: TableFile, folder: Path, columns: Sequence[str]) -> Table:
    path = folder / Path(section.file).expanduser()
    table = read_table(path, columns, sheet=section.sheet, encoding=section.encoding)
    table.require(columns)
    section.file = path.name  # Run folders get shared, so they name no local folder.
    return table
