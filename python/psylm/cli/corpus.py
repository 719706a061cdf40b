"""Find object relative clauses in a corpus, with their animacy."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from psylm.cli import options
from psylm.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        help="files, folders, archives, or hf:DATASET[:CONFIG[:SPLIT]]",
    )
    parser.add_argument(
        "-o", "--out", type=Path, help="a .csv or .tsv file (default: standard output)"
    )
    parser.add_argument("--text", metavar="COL", help="default: text")
    parser.add_argument("--id", metavar="COL", help="default: the file and row")
    parser.add_argument(
        "--one-sentence-each",
        action="store_true",
        help="each row or line is one sentence",
    )
    options.add_encoding_option(parser)
    options.add_header_option(parser)
    parser.add_argument(
        "--sample", type=int, metavar="N", help="search N random sentences"
    )
    parser.add_argument("--seed", type=int, help="default: 1")
    parser.add_argument(
        "--pipeline",
        metavar="NAME",
        help="default: en_core_web_md; en_core_web_trf is more accurate",
    )
    parser.add_argument(
        "--organizations", choices=("inanimate", "animate"), help="default: inanimate"
    )
    parser.add_argument(
        "--no-screen",
        dest="screen",
        action="store_false",
        help="also parse sentences with no sign of a clause",
    )
    parser.add_argument("--workers", type=int, metavar="N", help="default: all cores")
    options.add_work_options(parser)


def main(arguments: Namespace) -> int:
    import pandas as pd

    from psylm.corpus.definitions import COLUMNS, count_clauses
    from psylm.corpus.extraction import Search
    from psylm.progress import announce
    from psylm.tables.documents import Source
    from psylm.tables.writing import check_outputs, inert_table, replacing

    out = arguments.out
    if out:
        check_outputs([out], Source(arguments.paths).files())
        if out.suffix.lower() not in (".csv", ".tsv", ""):
            raise InputError(
                "Clauses are written as they are found, "
                f"so {out} must end in .csv or .tsv."
            )
    search = Search(**options.keywords(arguments, without=("out",)))
    separator = "\t" if out and out.suffix.lower() == ".tsv" else ","
    counts = count_clauses(pd.DataFrame(columns=COLUMNS, dtype=object))
    with ExitStack() as stack:
        file = sys.stdout
        if out:
            file = stack.enter_context(
                stack.enter_context(replacing(out)).open(
                    "w", encoding="utf-8", newline=""
                )
            )
        print(*COLUMNS, sep=separator, file=file)
        for clauses in search:
            inert_table(clauses).to_csv(
                file, sep=separator, header=False, index=False, lineterminator="\n"
            )
            counts += count_clauses(clauses)
    announce(
        f"{search.sentences:,} sentences. Clauses by head and agent animacy:\n"
        f"{counts.to_string()}",
        arguments.progress,
    )
    return 0
