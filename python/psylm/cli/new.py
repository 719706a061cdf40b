"""Write a starter study that runs as it is."""

import shutil
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from psylm.resources import STARTERS


def add_arguments(parser: ArgumentParser) -> None:
    designs = sorted(folder.name for folder in STARTERS.glob("*"))
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new folder")
    parser.add_argument(
        "--design", choices=designs, default="choice", help="default: choice"
    )


def main(arguments: Namespace) -> int:
    from psylm.tables.writing import check_new_folder, replacing

    folder = arguments.folder
    check_new_folder(folder)
    starter = sorted((STARTERS / arguments.design).iterdir())
    with ExitStack() as stack:  # No file gets its name until all are written.
        for file in starter:
            shutil.copyfile(file, stack.enter_context(replacing(folder / file.name)))
    print(f"Edit the files in {arguments.folder}, or run them as they are:")
    print(f"  psylm study {arguments.folder / 'study.toml'}")
    return 0
