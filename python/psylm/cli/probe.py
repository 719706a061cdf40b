"""Test, layer by layer, whether a factor can be read off a model's vectors."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from psylm.cli import options, table_commands, vectors


def add_arguments(parser: ArgumentParser) -> None:
    vectors.add_arguments(parser)
    parser.add_argument(
        "--factor", metavar="COL", required=True, help="what to predict"
    )
    parser.add_argument(
        "--group",
        metavar="COL",
        help="rows that share this stay in one fold, such as the word",
    )
    parser.add_argument("--folds", type=int, metavar="N", default=5, help="default: 5")
    parser.add_argument(
        "--plot",
        metavar="FILE",
        type=Path,
        help="draw accuracy by layer, as .png or .pdf",
    )


def main(arguments: Namespace) -> int:
    from psylm.r_bridge.figures import prepare_figure
    from psylm.r_bridge.probing import probe_layers
    from psylm.scoring.vectors import word_vectors

    own = ("factor", "group", "folds", "plot")
    table = table_commands.read_input(
        arguments, [arguments.factor, *filter(None, [arguments.group])]
    )
    prepare_figure(arguments.plot)
    found = word_vectors(
        table,
        **options.keywords(arguments, without=(*table_commands.FILE_OPTIONS, *own)),
    )
    table_commands.write_output(
        probe_layers(found, **options.given(arguments, list(own))), arguments.out
    )
    return 0
