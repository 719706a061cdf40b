"""Replace a run folder's files whole or not at all, and set earlier work aside.

New files are prepared in a hidden folder. One rename then makes them the run, and
`RunFolder.finish_moving_in` puts them in their places.
"""

import shutil
from collections.abc import Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from psylm.errors import AnalysisError, warn
from psylm.r_bridge import bridge
from psylm.runs.folder import INCOMING, OUTDATED, RunFolder
from psylm.tables.writing import remove, replacing

PREPARED = ".prepared"


class Data(NamedTuple):
    """A run's new manifest and tables, and the files that it keeps from the old run."""

    manifest: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    kept: Sequence[str] = ()


def replace_run(folder: RunFolder, data: Data | None) -> str:
    """Have R analyse `data`, or else the folder's own. Returns R's summary."""
    new = RunFolder(folder.path / PREPARED)
    remove(new.path)
    try:
        new.path.mkdir()
        if data:
            _copy(folder, data.kept, new.path)
            new.write(data.manifest, data.tables)
        try:
            source = (new if data else folder).path.resolve()
            summary = bridge.call(
                "analyse", path=str(source), out=str(new.path.resolve())
            )
        except (Exception, KeyboardInterrupt) as error:
            place = _keep_scores(folder, new) if data else folder.path
            if not isinstance(error, AnalysisError):
                raise
            raise AnalysisError(
                f"{error}\nThe scores are safe in {place}. To try the statistics "
                f"again: psylm analyse {place}"
            ) from None
        _move_in(folder, new)
        return summary
    finally:
        remove(new.path)
        folder.finish_moving_in()


def _keep_scores(folder: RunFolder, new: RunFolder) -> Path:
    """Data without its analysis does not take the place of a whole run."""
    for file in new.path.iterdir():
        if file.name not in new.data_files():
            remove(file)
    if folder.result_files():
        return Path(shutil.move(new.path, _aside(folder, "-unanalysed")))
    _move_in(folder, new)
    return folder.path


def _move_in(folder: RunFolder, new: RunFolder) -> None:
    files = {*new.data_files(), *new.result_files()}
    old = {*folder.result_files(), *(folder.data_files() if new.is_run() else ())}
    present = old | {name for name in files if (folder.path / name).is_file()}
    if new.is_run() and folder.is_run() and not new.repeats(folder):
        _set_aside(
            folder, sorted(present), "The earlier run had other data or settings"
        )
    elif edited := present - {*folder.unedited_results(), *folder.data_files()}:
        names = sorted(edited)
        more = f" and {len(names) - 1:,} more" if names[1:] else ""
        _set_aside(folder, names, f"{names[0]}{more} may hold changes of yours")
    (new.path / OUTDATED).write_text("\n".join(old - files), encoding="utf-8")
    new.path.rename(folder.path / INCOMING)


def _set_aside(folder: RunFolder, names: Sequence[str], reason: str) -> None:
    with replacing(place := _aside(folder)) as partial:
        _copy(folder, names, partial)
    warn(f"{reason}, so a copy is kept in {place}.")


def _aside(folder: RunFolder, suffix: str = "") -> Path:
    """Beside the run folder, so that sharing a run shares no earlier one."""
    path = folder.path.resolve() if folder.path.name in ("", "..") else folder.path
    parent = path.with_name(f"{path.name}.aside")
    parent.mkdir(exist_ok=True)
    stem = f"{datetime.now().astimezone():%Y-%m-%d-%H%M%S}{suffix}"
    names = (stem + f"-{number}" * (number > 1) for number in count(1))
    return next(parent / name for name in names if not (parent / name).exists())


def _copy(folder: RunFolder, names: Sequence[str], place: Path) -> None:
    for name in names:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder.path / name, place / name)
