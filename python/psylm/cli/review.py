"""Write a sheet for checking clauses or a run's coded replies, or read it back."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from psylm.cli import options
from psylm.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "clauses",
        metavar="CLAUSES_OR_RUN",
        type=Path,
        help="a table from `psylm corpus`, or a run folder with written replies",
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
        "--sample", type=int, metavar="N", help="put N random rows on the sheet"
    )
    parser.add_argument("--seed", type=int, default=1, help="default: 1")
    options.add_encoding_option(parser)


def main(arguments: Namespace) -> int:
    if not arguments.sheet and (not arguments.out or arguments.out.exists()):
        raise InputError("Name a new file for the sheet with -o, such as review.xlsx.")
    (_review_codes if arguments.clauses.is_dir() else _review_clauses)(arguments)
    return 0


def _review_codes(arguments: Namespace) -> None:
    from psylm.runs.coding import apply_code_sheet, write_code_sheet
    from psylm.runs.folder import RunFolder
    from psylm.tables.writing import check_outputs

    folder, out = RunFolder(arguments.clauses), arguments.out
    if not arguments.sheet:
        check_outputs([out], [])
        codes = write_code_sheet(folder, out, arguments.sample, arguments.seed)
        print(
            f"In {out}, type over any wrong code with one of: {', '.join(codes)}. "
            "Write yes under checked in each row that you have read."
        )
    elif out:
        raise InputError("The corrections go into the run itself. Leave out -o.")
    else:
        print(apply_code_sheet(folder, arguments.sheet, arguments.encoding))


def _review_clauses(arguments: Namespace) -> None:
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
    else:
        write_review_sheet(clauses, out, arguments.sample, arguments.seed)
        print(
            f"In {out}, write yes or no under is_clause, and type over any wrong "
            "structure, head_animacy or agent_animacy."
        )
