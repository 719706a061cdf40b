"""What the commands that take a table of texts and a model have in common."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psylm.cli import options

if TYPE_CHECKING:
    import pandas as pd

    from psylm.tables.table import Table

COLUMN_HELP = {
    "text": "the column of texts (default: text)",
    "context": "read first, but not scored",
    "target": "the words of the text that matter",
    "target_position": "the number of the word that matters",
}
FILE_OPTIONS = ("file", "out", "sheet", "encoding", "header")


def add_arguments(parser: ArgumentParser, columns: Sequence[str]) -> Any:
    parser.add_argument(
        "file", type=Path, help="CSV, TSV, a workbook, JSON, Parquet or plain text"
    )
    parser.add_argument(
        "--model", required=True, help="a Hugging Face name, a folder or a file"
    )
    parser.add_argument(
        "-o", "--out", type=Path, help="the file to write (default: standard output)"
    )
    options.add_file_options(parser)
    group = parser.add_argument_group("columns")
    for name in columns:
        group.add_argument(
            f"--{name.replace('_', '-')}", metavar="COL", help=COLUMN_HELP[name]
        )
    return group


def read_input(arguments: Namespace, also: Sequence[str] = ()) -> Table:
    from psylm.materials.shapes import Shape
    from psylm.tables.reading import read_table
    from psylm.tables.writing import check_outputs, check_table_name

    check_table_name(arguments.out)
    check_outputs(
        [arguments.out, getattr(arguments, "plot", None)],
        [
            arguments.file,
            getattr(arguments, "texts", None),
            getattr(arguments, "frequency", None),
            *model_files(arguments.model),
        ],
    )
    names = [field.name for field in fields(Shape) if hasattr(arguments, field.name)]
    columns = [*Shape(**options.given(arguments, names)).columns, *also]
    table = read_table(
        arguments.file,
        columns,
        sheet=arguments.sheet,
        encoding=arguments.encoding,
        header=arguments.header is None,
    )
    table.require(columns)
    return table


def model_files(name: str) -> list[Path]:
    """What a model on this disk may be read from."""
    path = Path(name).expanduser()
    return [path, path.with_name("vocab.txt")] if path.is_file() else [path]


def write_output(
    frame: pd.DataFrame, out: Path | None, *, for_people: bool = False
) -> None:
    from psylm.tables.writing import inert_table, write_table

    if out:
        write_table(frame, out, for_people=for_people)
    else:
        frame = inert_table(frame) if for_people else frame
        frame.to_csv(sys.stdout, index=False, lineterminator="\n")


def run(
    function: Callable[..., pd.DataFrame],
    arguments: Namespace,
    without: tuple[str, ...] = (),
) -> pd.DataFrame:
    keywords = options.keywords(arguments, without=(*FILE_OPTIONS, *without))
    result = function(read_input(arguments), **keywords)
    write_output(result, arguments.out)
    return result
