"""Write a sheet for checking a corpus's clauses, or read its corrections back."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from psylm.cli import options
from psylm.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "clauses", metavar="CLAUSES", type=Path, help="a table from `psylm corpus`"
    )
    parser.add_argument(
        "sheet",
        metavar="SHEET",
        type=Path,
        nargs="?",
        help="a filled-in sheet to read back",
    )
    parser.add_argument(
        "-o", "--out", type=Path, help="the new sheet, or else the corrected clauses"
    )
    parser.add_argument(
        "--sample", type=int, metavar="N", help="put N random clauses on the sheet"
    )
    parser.add_argument("--seed", type=int, default=1, help="default: 1")
    options.add_encoding_option(parser)


def main(arguments: Namespace) -> int:
    from psylm.corpus.definitions import require_clauses
    from psylm.corpus.review import apply_review, write_review_sheet
    from psylm.tables.writing import check_outputs, write_table

    clauses, out = require_clauses(arguments.clauses), arguments.out
    check_outputs([out], [arguments.clauses, arguments.sheet])
    if arguments.sheet:
        corrected, precision = apply_review(
            clauses, arguments.sheet, arguments.encoding
        )
        print(precision.round(3).to_string())
        if out:
            write_table(corrected, out, for_people=True)
    elif not out or out.exists():
        raise InputError("Name a new file for the sheet with -o, such as review.xlsx.")
    else:
        write_review_sheet(clauses, out, arguments.sample, arguments.seed)
        print(
            f"In {out}, write yes or no under is_clause, and type over any wrong "
            "structure, head_animacy or agent_animacy."
        )
    return 0
