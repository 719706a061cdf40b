"""Train a baseline model on plain text: a smoothed n-gram or a small LSTM."""

from argparse import ArgumentParser, Namespace

from psylm.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=("ngram", "lstm"))
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        help="text, in any form that `psylm corpus` reads",
    )
    parser.add_argument(
        "-o",
        "--out",
        metavar="DIR",
        required=True,
        help="a new folder for the model, or that of an unfinished lstm",
    )
    parser.add_argument("--text", metavar="COL", help="default: text")
    parser.add_argument(
        "--one-sentence-each",
        action="store_true",
        help="each row or line is one sentence",
    )
    options.add_header_option(parser)
    options.add_encoding_option(parser)
    parser.add_argument("--lowercase", action="store_true", help="ignore letter case")
    parser.add_argument(
        "--min-count",
        type=int,
        metavar="N",
        help="rarer words become <unk> (default: 2)",
    )
    parser.add_argument(
        "--vocabulary",
        type=int,
        metavar="N",
        help="the most words to keep (default: 50000)",
    )
    parser.add_argument(
        "--order", type=int, metavar="N", help="of an n-gram model (default: 5)"
    )
    lstm = parser.add_argument_group("lstm")
    lstm.add_argument(
        "--epochs", type=int, metavar="N", help="the most to run (default: 40)"
    )
    lstm.add_argument(
        "--hidden", type=int, metavar="N", help="units in a layer (default: 200)"
    )
    lstm.add_argument("--seed", type=int, help="default: 1")
    lstm.add_argument("--device", help="default: cuda, else mps, else cpu")
    options.add_work_options(parser, cache=False)


def main(arguments: Namespace) -> int:
    from psylm.training.baselines import train

    print(f"Use the model as: --models {train(**options.keywords(arguments))}")
    return 0
