"""A study's texts on their way to other tools, and their surprisals on the way back."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from psylm.errors import InputError, refuse, suggest
from psylm.materials.loading import one_study
from psylm.materials.passages import Passage
from psylm.materials.shapes import Shape, row_passages
from psylm.materials.study import Study
from psylm.scoring import importing
from psylm.tables.decoding import ending
from psylm.tables.reading import read_table
from psylm.tables.table import as_paths
from psylm.tables.writing import check_new_folder

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".parquet")


def _is_table(source: str | Path, text: str | None) -> bool:
    return bool(text) or ending(Path(source).name) in TABLE_ENDINGS


def _parts(source: str | Path, text: str | None) -> list[list[Passage]]:
    """All the texts first, then those of each experiment and of each of its cells."""
    if _is_table(source, text):
        shape = Shape(text)
        return [row_passages(read_table(source, shape.columns), shape)]
    study = one_study(source)
    layout = study.settings.stimuli
    parts = [study.passages]
    for keys in filter(
        None, (layout.by, [*layout.by, *layout.factors] if layout.factors else [])
    ):
        groups = study.stimuli.groupby(keys, sort=False).indices.values()
        parts += [[study.passages[row] for row in rows] for rows in groups]
    return parts


def source_files(source: str | Path, text: str | None) -> tuple[Path, ...]:
    return (Path(source),) if _is_table(source, text) else one_study(source).sources


def select_rows(study: Study, where: Sequence[str]) -> list[int]:
    """The stimuli that meet conditions such as "experiment=2a"."""
    rows = study.stimuli
    layout = study.settings.stimuli
    for name, _, value in (each.partition("=") for each in where):
        if name not in (keys := [*layout.by, *layout.factors]):
            raise InputError(
                f"--where takes FACTOR=LEVEL, and {name!r} is no factor. "
                f"{suggest(name, keys)}"
            )
        if value not in (levels := rows[name].unique()):
            raise InputError(
                f"No stimulus has {name} {value!r}. {suggest(value, levels)}"
            )
        rows = rows[rows[name] == value]
    return rows.index.tolist()


def export_sentences(
    source: str | Path, *, where: Sequence[str] = (), text: str | None = None
) -> list[str]:
    """The strings that a model has to read, in the order in which they are imported."""
    if where:
        study = one_study(source)
        passages = [study.passages[row] for row in select_rows(study, where)]
    else:
        passages = _parts(source, text)[0]
    refuse(
        [
            f"{p.where} has a line break, so it cannot be one line. Remove it."
            for p in passages
            if "\n" in p.string
        ]
    )
    return [passage.string for passage in passages]


def import_surprisals(
    source: str | Path,
    files: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    text: str | None = None,
    unit: str = "bits",
    accept_replacements: bool = False,
) -> Counter[tuple[str, str]]:
    """Make a model folder, `out`, of surprisals for the texts of a study or table.

    Returns how often each word of the stimuli was replaced by which other word.
    """
    folder = Path(out)
    check_new_folder(folder)
    found = [
        file
        for path in map(Path, as_paths(files))
        for file in (sorted(path.rglob("[!.]*.*")) if path.is_dir() else [path])
        if not file.is_dir()
    ]
    if not found:
        raise InputError("There is no file to import. Check the folder.")
    return importing.import_surprisals(
        _parts(source, text),
        found,
        folder,
        unit=unit,
        accept_replacements=accept_replacements,
    )
