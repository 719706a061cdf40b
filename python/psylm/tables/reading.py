"""Read a table from a file, keeping every cell as the text that was typed."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psylm.errors import InputError, refuse
from psylm.tables.decoding import check_file, ending, read_lines
from psylm.tables.delimited import holds_lines, read_delimited, unquoted
from psylm.tables.rows import Rows, column_names
from psylm.tables.table import Table
from psylm.tables.workbooks import ERROR_CELL, WORKBOOKS, is_workbook, read_workbook

PLAIN = (".txt", ".text", "")
JSON_LINES = (".jsonl", ".ndjson")
UNREADABLE = (".ods", ".numbers", ".xlsb", ".rds", ".rdata", ".sav", ".docx", ".pdf")
MAX_ROWS = 2_000_000
MAX_CELLS = 30_000_000

Record = tuple[int, dict[str, Any]]


def read_table(
    path: str | Path,
    columns: Sequence[str] = (),
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool = True,
) -> Table:
    """Read a delimited table, a workbook, JSON, Parquet or a list of lines.

    `columns` are the headers that the caller needs. They tell the header row from
    titles above it, and a workbook's sheet from the others.
    """
    path = Path(path)
    check_file(path)
    kind = ending(path.name)
    if sheet is not None and kind not in WORKBOOKS:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
    if kind in UNREADABLE:
        raise InputError(f"{path}: psylm cannot read {kind}. Save it as xlsx or CSV.")
    if not header and kind in (".parquet", ".json", *JSON_LINES):
        raise InputError(f"{path} always names its columns. Leave out --no-header.")
    if is_workbook(path):
        table = _tabulate(read_workbook(path, columns, sheet=sheet, header=header))
        _check_formulas(table, columns)
    elif kind == ".parquet":
        table = _read_parquet(path)
    elif kind in (".json", *JSON_LINES):
        table = _read_json(read_lines(path, encoding), str(path))
    else:
        table = _tabulate(_text_rows(path, columns, encoding, header))
    if table.frame.empty:
        raise InputError(f"{table.source} has no rows. Add a row for each text.")
    return table


def _text_rows(
    path: Path, columns: Sequence[str], encoding: str | None, header: bool
) -> Rows:
    lines, kind, source = read_lines(path, encoding), ending(path.name), str(path)
    one_text = kind in PLAIN and set(columns) == {"text"}
    if one_text and holds_lines(lines, source, columns, header=header):
        numbered = enumerate(unquoted(lines), start=1)
        body = ((n, [line.rstrip("\n")]) for n, line in numbered if line.strip())
        return Rows(source, ["text"], body)
    return read_delimited(
        lines, lines, source, columns, header=header, is_csv=kind == ".csv"
    )


def check_size(source: object, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{source} has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells, which "
            "is more than fits in memory. Remove the columns that you do not need, or "
            "split it into several files."
        )


def _tabulate(rows: Rows) -> Table:
    numbers: list[int] = []
    cells: list[str] = []
    shared: dict[str, str] = {}  # Most cells repeat others, and so need no memory.
    for number, row in rows.body:
        numbers.append(number)
        cells += map(shared.setdefault, row, row, strict=False)
        check_size(rows.source, len(numbers), len(row))
    grid = np.array(cells, object).reshape(len(numbers), len(rows.names))
    frame = pd.DataFrame(grid, numbers, column_names(rows.names), dtype=object)
    used = [bool(name) or any(grid[:, i]) for i, name in enumerate(rows.names)]
    return Table(frame.loc[:, used], rows.source)


def _check_formulas(table: Table, columns: Sequence[str]) -> None:
    refuse(
        [
            f"{table.where(row)}: {column} holds a formula's error. Correct the cell."
            for column in filter(table.has, columns)
            for row, text in enumerate(table.texts(column))
            if text == ERROR_CELL
        ]
    )


def json_records(lines: Iterable[str], source: str) -> Iterator[Record]:
    for number, line in enumerate(lines, start=1):
        if line.strip():
            yield number, _as_record(_parsed(line), source, number)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return None


def _as_record(value: object, source: str, number: int) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(
            f"{source}, row {number} is not a JSON object. Write one object a line, "
            'such as {"text": "Birds sing."}.'
        )
    return value


def _read_json(lines: list[str], source: str) -> Table:
    """JSON Lines, or one list of objects."""
    listed = _parsed("".join(lines)) if "".join(lines[:1]).startswith("[") else None
    found = json_records(lines, source)
    if isinstance(listed, list):
        found = ((n, _as_record(each, source, n)) for n, each in enumerate(listed, 1))
    records: dict[int, dict[str, Any]] = {}
    names: dict[str, str] = {}
    for number, record in found:
        records[number] = {names.setdefault(k, k): v for k, v in record.items()}
        check_size(source, len(records), len(names))
    frame = pd.DataFrame(list(records.values()), index=list(records), dtype=object)
    return Table(frame, source)


def parquet_file(path: Path) -> Any:
    from pyarrow import parquet

    try:
        return parquet.ParquetFile(path)
    except (ValueError, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file ({error}).") from None


def _read_parquet(path: Path) -> Table:
    size = parquet_file(path).metadata
    check_size(path, size.num_rows, size.num_columns)
    frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    return Table(frame.set_axis(range(1, len(frame) + 1)), str(path))
