"""Find a study by name or path, and read and check all of its files."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from psylm.errors import InputError, refuse, suggest
from psylm.materials.assembly import assemble
from psylm.materials.humans import read_humans
from psylm.materials.reading_times import reading_time_columns, reading_time_study
from psylm.materials.stimuli import needed_columns, numbered, shape_of, without_remarks
from psylm.materials.study import Study
from psylm.materials.study_file import Humans, StudyFile, read_study_file
from psylm.materials.suites import load_suites, suite_files
from psylm.materials.templates import fill_template, lexicon_columns
from psylm.resources import BUNDLED_STUDIES
from psylm.tables.labels import fold
from psylm.tables.table import Table, number_texts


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
    settings, folder = _completed(read_study_file(path), path), path.parent
    layout, template = settings.stimuli, settings.template
    columns = needed_columns(layout) + reading_time_columns(settings)
    if template:
        table = layout.read(folder, lexicon_columns(template))
    else:
        table = without_remarks(layout.read(folder, columns), columns)
    item = layout.item or ("item" if table.has("item") else None)
    if item is None and not layout.words:
        table = numbered(table)
    if template:
        table = fill_template(template, table)
        table.require(columns)
    settings = settings.but(
        stimuli=layout.but(item=item or (None if layout.words else "item"))
    )
    if settings.reading_times:
        study = reading_time_study(settings, table, folder)
    else:
        study = assemble(settings, table, str(path))
    tables, sources = dict(study.tables), [path, layout.path(folder)]
    if isinstance(texts := shape_of(layout, folder).texts, Path):
        sources.append(texts)
    for name in ("corpus", "published"):
        if section := getattr(settings, name):
            tables[name] = _reference_table(section.read(folder), study)
            sources.append(section.path(folder))
    study = replace(study, tables=tables, sources=tuple(sources), item_column=item)
    return with_humans(study, settings.humans, folder) if settings.humans else study


def _completed(settings: StudyFile, path: Path) -> StudyFile:
    """With the defaults that depend on other keys, and without keys that clash."""
    default = path.resolve().parent.name if path.stem == "study" else path.stem
    name, layout = settings.name or default, settings.stimuli
    if not re.fullmatch(r"[^./\\:\0][^/\\:\0]*", name):
        raise InputError(f"{path}: the name {name!r} cannot name a folder.")
    if bool(layout.words) != bool(settings.reading_times):
        raise InputError(
            f"{path}: `words` in [stimuli] and [reading_times] go together."
        )
    if settings.analysis.formula and settings.analysis.covariates:
        raise InputError(
            f"{path}: `formula` in [analysis] replaces `covariates`. Write them into "
            "the formula."
        )
    if isinstance(layout.conditions, dict):
        layout = layout.but(condition=layout.condition or "condition")
    return settings.but(name=name, stimuli=layout)


def _reference_table(table: Table, study: Study) -> pd.DataFrame:
    """Counts or published figures, with clean numbers and the stimuli's labels."""
    frame = table.frame.copy()
    if table.has("n"):
        frame[table.column("n")] = number_texts(table.numbers("n", allow_missing=True))
    for name in filter(table.has, study.label_columns):
        frame[table.column(name)] = table.labels(
            name, map(str, study.stimuli[name].unique())
        )
    return frame


def with_humans(study: Study, humans: Humans, folder: Path) -> Study:
    if study.settings.reading_times:
        raise InputError(
            "A reading-time study has its own human data, and takes no more."
        )
    settings, table = read_humans(humans, folder, study.stimuli, study.record())
    return replace(
        study,
        settings=study.settings.but(humans=settings),
        tables=study.tables | {"humans": table},
        sources=(*study.sources, humans.path(folder)),
    )
