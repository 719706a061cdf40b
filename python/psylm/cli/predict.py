"""List the likeliest tokens at each text's blank (___), or sample whole words."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from psylm.cli import options, table_commands
from psylm.scoring.options import CHOICES


def add_arguments(parser: ArgumentParser) -> None:
    table_commands.add_arguments(parser, ["text", "context"])
    parser.add_argument("--top-k", type=int, metavar="K", help="how many (default: 5)")
    parser.add_argument(
        "--samples", type=int, metavar="N", help="a cloze task: draw N whole words"
    )
    parser.add_argument("--seed", type=int, help="of the samples (default: 1)")
    parser.add_argument("--unit", choices=CHOICES["unit"], help="default: bits")
    parser.add_argument(
        "--bos",
        action=BooleanOptionalAction,
        help="give a causal model its start token (default)",
    )
    options.add_model_options(parser)


def main(arguments: Namespace) -> int:
    from psylm.scoring.inspection import predict

    table_commands.run(predict, arguments)
    return 0
