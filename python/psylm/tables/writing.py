"""Write files so that a reader sees the old one or the new one, never half of one."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil

from psylm.errors import InputError
from psylm.tables.decoding import COMPRESSED, ending

WORKBOOK_ROWS = 2**20
PARTIAL = re.compile(r"\.partial-(\d+)-(.+)")
SEPARATORS = {".tsv": "\t", ".tab": "\t"} | dict.fromkeys(
    [".csv", ".txt", ".dat", ".out", ""], ","
)
JSON = (".json", ".jsonl", ".ndjson")
BINARY = (".xlsx", ".parquet")
LIVE = re.compile(r"(?![-+]?[\d.,]+([eE][-+]?\d+)?$)[-+=@\t\r]")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name for a file or a new folder, and move it to `path` once it
    has been written."""
    if path.exists() and not (path.is_file() or path.is_dir()):  # A pipe or a device.
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    for left in path.parent.glob(".partial-*"):  # By a process that was killed.
        owner = PARTIAL.fullmatch(left.name)
        if owner and owner[2] == path.name and not psutil.pid_exists(int(owner[1])):
            remove(left)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        remove(partial)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]
) -> None:
    """Refuse, before the long work, an output that could not be written, or that would
    replace an input or another output. A folder of `inputs` stands for its files."""
    paths = [path for path in outputs if path]
    read = [Path(each).expanduser() for each in inputs if each]
    for number, path in enumerate(paths):
        check_writable(path)
        if path.resolve() in (other.resolve() for other in paths[:number]):
            raise InputError(f"Two outputs are named {path}. Give each its own name.")
        if path.is_file() and _is_data_of_a_run(path):
            raise InputError(f"{path} is part of a run folder. Name another file.")
        if path.is_file() and any(
            each.exists()
            and path.samefile(each)
            or each.resolve() in path.resolve().parents
            for each in read
        ):
            raise InputError(
                f"{path} is also an input, and psylm never writes over what it reads. "
                "Name another file to write."
            )


def _is_data_of_a_run(path: Path) -> bool:
    try:
        manifest = json.loads(path.with_name("manifest.json").read_bytes())
        return "format_version" in manifest and path.name in manifest["files"]
    except OSError, ValueError, LookupError, TypeError:
        return False


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():
        return
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")


def check_new_folder(folder: Path) -> None:
    check_writable(folder / "file")
    if not all(PARTIAL.fullmatch(file.name) for file in folder.glob("*")):
        raise InputError(
            f"{folder} already holds files. Name a new folder, or remove it."
        )


def check_table_name(path: Path | None) -> None:
    if path is None:
        return
    kind, packed = ending(path.name), path.suffix.lower() in COMPRESSED
    if kind not in (*SEPARATORS, *JSON, *(() if packed else BINARY)):
        raise InputError(
            f"psylm cannot write the format of {path}. End the name in .csv, .tsv, "
            ".xlsx, .json, .jsonl or .parquet."
        )


def write_table(frame: pd.DataFrame, path: Path, *, for_people: bool = False) -> None:
    """Write the format that the file's ending names. A sheet `for_people` is to be
    opened in a spreadsheet, which must not run any of its texts."""
    check_table_name(path)
    kind = ending(path.name)
    with replacing(path) as partial:
        if kind == ".parquet":
            frame.to_parquet(partial, index=False)
        elif kind in JSON:
            frame.to_json(
                partial,
                orient="records",
                lines=kind != ".json",
                force_ascii=False,
                double_precision=15,
            )
        elif kind == ".xlsx":
            _write_workbook(frame, partial)
        else:
            (inert_table(frame) if for_people else frame).to_csv(
                partial, sep=SEPARATORS[kind], index=False, lineterminator="\n"
            )


def inert(cell: object) -> object:
    """Keep a spreadsheet from running a text in a CSV file as a formula."""
    return f"'{cell}" if isinstance(cell, str) and LIVE.match(cell) else cell


def inert_table(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.map(inert).rename(columns=lambda name: inert(name))


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(frame) >= WORKBOOK_ROWS:
        raise InputError(
            f"A workbook cannot hold {len(frame):,} rows. Write CSV or Parquet."
        )
    frame = frame.replace(ILLEGAL_CHARACTERS_RE, " ", regex=True)
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        frame.to_excel(writer, index=False, sheet_name="psylm")
        for row in writer.sheets["psylm"].iter_rows():
            for cell in row:
                if cell.data_type == "f":  # A text that starts with = is still text.
                    cell.data_type = "s"
