"""Write a study's sentences for another tool, or its Latin-square lists for people."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path

from psylm.cli.table_commands import write_output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="STUDY", help="a study, or a table of texts")
    parser.add_argument("-o", "--out", type=Path, help="default: standard output")
    parser.add_argument(
        "--text", metavar="COL", help="a table's column of texts (default: text)"
    )
    parser.add_argument(
        "--where",
        metavar="FACTOR=LEVEL",
        nargs="+",
        default=[],
        help="only this part, such as experiment=2a",
    )
    parser.add_argument(
        "--lists", action="store_true", help="write the stimuli as Latin-square lists"
    )


def main(arguments: Namespace) -> int:
    import pandas as pd
    import smart_open

    from psylm.materials.loading import one_study
    from psylm.materials.templates import latin_square
    from psylm.runs.exchange import export_sentences, select_rows, source_files
    from psylm.tables.decoding import ending
    from psylm.tables.writing import check_outputs, check_table_name, replacing

    source, out = arguments.source, arguments.out
    check_table_name(out)
    if out and out.exists():
        with warnings.catch_warnings(action="ignore"):  # They come again below.
            check_outputs([out], source_files(source, arguments.text))
    if arguments.lists:
        study = one_study(source)
        lists = latin_square(study, select_rows(study, arguments.where))
        write_output(lists, out, for_people=True)
        return 0
    sentences = export_sentences(source, where=arguments.where, text=arguments.text)
    text = "\n".join(sentences) + "\n"
    if out is None:
        sys.stdout.write(text)
    elif ending(out.name) in ("", ".txt", ".dat", ".out"):
        with (
            replacing(out) as partial,
            smart_open.open(partial, "w", encoding="utf-8") as file,
        ):
            file.write(text)
    else:
        write_output(pd.DataFrame({"text": sentences}), out)
    return 0
