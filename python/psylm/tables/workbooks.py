"""Read the sheet of a workbook that holds the needed columns."""

import zipfile
from collections.abc import Iterator, Sequence
from datetime import time
from pathlib import Path
from typing import Any

import pandas as pd

from psylm.errors import InputError, suggest
from psylm.tables.labels import fold
from psylm.tables.rows import Rows, find_header, under_header

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
ERROR_CELL = "#ERROR"  # pandas reads #REF! and its kind as missing.
MAX_UNPACKED_BYTES = 300_000_000

Cells = list[list[str]]


def is_workbook(path: Path) -> bool:
    """Eye trackers give the ending .xls to tables of plain text."""
    if path.suffix.lower() != ".xls":
        return path.suffix.lower() in WORKBOOKS
    import xlrd

    return xlrd.inspect_format(str(path)) is not None


def read_workbook(
    path: Path, columns: Sequence[str], *, sheet: str | None, header: bool
) -> Rows:
    sheets = _sheets(path)
    found = {name: find_header(rows, columns).found for name, rows in sheets.items()}
    if sheet is None:
        most = max(found.values())
        names = [name for name in sheets if sheets[name] and found[name] == most]
    elif not (names := [name for name in sheets if fold(name) == fold(sheet)]):
        raise InputError(f"{path} has no sheet {sheet!r}. {suggest(sheet, sheets)}")
    if len(names) != 1:
        raise InputError(
            f"{path}: choose a sheet with --sheet (`sheet` in a study file), from "
            f"{', '.join(map(repr, names or sheets))}."
        )
    rows = enumerate(sheets[names[0]], start=1)
    return under_header(rows, f"{path}, sheet {names[0]!r}", columns, header=header)


def _sheets(path: Path) -> dict[str, Cells]:
    # Either library leaves out merged cells unless it is asked for them.
    options = {"formatting_info": True}
    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
            options = {"read_only": False}
        with pd.ExcelFile(path, engine_kwargs=options) as book:
            return {str(name): _cells(book, name) for name in book.sheet_names}
    except InputError:
        raise
    except Exception as error:  # Damaged files raise errors of many kinds.
        raise InputError(
            f"{path} is not a readable workbook ({error}). Save it again as xlsx."
        ) from None


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB, which is "
                "too large for a workbook. Save the sheet as CSV."
            )


def _cells(book: pd.ExcelFile, name: str | int) -> Cells:
    frame = pd.read_excel(book, name, header=None, dtype=str, na_filter=False)
    cells = frame.fillna(ERROR_CELL).to_numpy().tolist()
    if hasattr(book.book, "worksheets"):
        _as_shown(book.book[name], cells)
    # A cell that is merged over several rows holds for each of them.
    for top, bottom, column in _merged(book.book, name):
        for row in cells[top + 1 : bottom]:
            if column < len(row) and any(row):
                row[column] = cells[top][column]
    return cells


def _as_shown(sheet: Any, cells: Cells) -> None:
    """A spreadsheet turns a typed 10:30 or 50% into a number. Those are turned back,
    though without rounding."""
    from openpyxl.utils.escape import unescape

    for row, texts in zip(sheet.iter_rows(), cells, strict=False):
        for place, (cell, text) in enumerate(zip(row, texts, strict=False)):
            if cell.data_type == "s":
                texts[place] = (
                    unescape(text).replace("\r", "") if "_x" in text else text
                )
            elif isinstance(cell.value, time) and "s" not in cell.number_format:
                hour = f"{cell.value.hour:0{1 + ('hh' in cell.number_format)}}"
                texts[place] = f"{hour}:{cell.value.minute:02}"
            elif cell.data_type == "n" and text and cell.number_format.endswith("%"):
                texts[place] = f"{cell.value * 100:.12g}%"


def _merged(book: Any, name: str | int) -> Iterator[tuple[int, int, int]]:
    if hasattr(book, "sheet_by_name"):
        yield from (each[:3] for each in book.sheet_by_name(name).merged_cells)
    else:
        for each in book[name].merged_cells.ranges:
            yield each.min_row - 1, each.max_row, each.min_col - 1
