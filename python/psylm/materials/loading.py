"""Find a study by name or path, and read and check all of its files."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from psylm.errors import InputError, refuse, suggest
from psylm.materials.assembly import assemble
from psylm.materials.norms import with_norms
from psylm.materials.people import human_effects, with_humans
from psylm.materials.reading_times import reading_time_columns, reading_time_study
from psylm.materials.responses import study_frequencies
from psylm.materials.selection import has_value
from psylm.materials.stimuli import needed_columns, numbered, shape_of, without_remarks
from psylm.materials.study import Study
from psylm.materials.study_file import ReadingTimes, StudyFile, read_study_file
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
                f"SyntaxGym or BLiMP files. {suggest(str(name), [*bundled, 'all'])}"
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
    _check_levels(study)
    study = _with_frequencies(study, folder)
    if settings.humans:
        study = with_humans(study, settings.humans, folder, table)
    if settings.cloze:
        study = with_norms(study, folder, table)
    return _with_effects(study, folder)


def _check_levels(study: Study) -> None:
    layout = study.settings.stimuli
    for name, levels in layout.levels.items():
        if name not in (known := [*layout.by, *layout.factors]):
            raise InputError(
                f"`levels` names {name!r}, which is no factor. {suggest(name, known)}"
            )
        has_value(Table(study.stimuli, "the stimuli"), name, levels)


def _with_frequencies(study: Study, folder: Path) -> Study:
    scoring = study.settings.scoring
    lists = [
        scoring.frequency,
        *(
            each.frequency
            for each in (study.settings.humans, study.settings.reading_times)
            if each
        ),
    ]
    files = [folder / name for name in lists if isinstance(name, str)]
    study = replace(study, sources=(*study.sources, *filter(Path.is_file, files)))
    if scoring.measure != "slor":
        if scoring.frequency:
            raise InputError(
                '`frequency` in [scoring] is for measure = "slor". To control for '
                "frequency, put it beside `response`."
            )
        return study
    if not (frequencies := study_frequencies(study, scoring.frequency, folder)):
        raise InputError("SLOR needs word frequencies. Set `frequency` in [scoring].")
    return replace(study, frequencies=frequencies)


def _check_units(study: Study, other: Study, path: Path) -> None:
    own, theirs = (
        {each["unit"] for each in s.notes.get("responses", {}).get("measures", ())}
        - {None}
        for s in (study, other)
    )
    if own and theirs and own.isdisjoint(theirs):
        raise InputError(
            f"{path} has its responses in {min(theirs)}, and this study in {min(own)}. "
            "Give both in the same unit."
        )


def _with_effects(study: Study, folder: Path) -> Study:
    """With the data that turn surprisal into time, and any effects to set beside
    that."""
    settings, conversion = study.settings, study.settings.conversion
    if settings.human_effects and not conversion:
        raise InputError(
            "[human_effects] stand beside predicted ones. Add [conversion]."
        )
    if not conversion:
        return study
    if study.predictions or not (settings.stimuli.factors and study.regions):
        raise InputError(
            "[conversion] predicts the effects of `factors` in regions. Name both."
        )
    if bool(conversion.study) == bool(conversion.fillers):
        raise InputError("[conversion] needs `study` or `fillers`, and not both.")
    if conversion.fillers and not settings.reading_times:
        raise InputError("`fillers` are rows of a table of words. Use `study` here.")
    if conversion.study:
        path = folder / Path(conversion.study).expanduser()
        path = path / "study.toml" if path.is_dir() else path
        if (
            read_study_file(path).conversion
            or not (other := load_study(path)).settings.reading_times
        ):
            raise InputError(
                f"{path} must be a study with a word in each row, and without a "
                "[conversion] of its own."
            )
        if other.notes["responses"]["corrected"] and not settings.reading_times:
            raise InputError(
                f"{path} sets `corrected`, and regions have no corrected surprisal. "
                "Remove it."
            )
        _check_units(study, other, path)
        notes = {
            "conversion_responses": other.notes["responses"],
            "conversion_title": other.settings.title or other.name,
        }
        study = replace(
            study,
            conversion=other,
            tables=study.tables | {"conversion_times": other.tables["reading_times"]},
            sources=(*study.sources, *other.sources),
            notes=study.notes | notes,
        )
    if section := settings.human_effects:
        tables = study.tables | {"human_effects": human_effects(study, folder)}
        study = replace(
            study, tables=tables, sources=(*study.sources, section.path(folder))
        )
    return study


def _completed(settings: StudyFile, path: Path) -> StudyFile:
    """With the defaults that depend on other keys, and without keys that clash."""
    default = path.resolve().parent.name if path.stem == "study" else path.stem
    name, layout = settings.name or default, settings.stimuli
    if not re.fullmatch(r"[^./\\:\0][^/\\:\0]*", name):
        raise InputError(f"{path}: the name {name!r} cannot name a folder.")
    if layout.words and (humans := settings.humans) and not settings.reading_times:
        keys = humans.model_dump(include=set(ReadingTimes.model_fields))
        for key in humans.model_fields_set - keys.keys():
            raise InputError(
                f"{path}: with a word in each row, the responses are columns of that "
                f"table, and [humans] takes no `{key}`. Remove it."
            )
        times = ReadingTimes.model_construct(**keys)
        settings = settings.but(humans=None, reading_times=times)
    elif layout.words and settings.humans:
        raise InputError(f"{path}: keep [humans] or [reading_times], and not both.")
    if bool(layout.words) != bool(settings.reading_times):
        raise InputError(
            f"{path}: `words` in [stimuli] goes with [reading_times] or [humans]. For "
            "responses to regions or whole texts, use [humans]."
        )
    if settings.analysis.formula and settings.analysis.covariates:
        raise InputError(
            f"{path}: `formula` in [analysis] replaces `covariates`. "
            "Write them into the formula."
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
