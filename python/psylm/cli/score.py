"""Add surprisals to a table of texts."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from psylm.cli import options, table_commands
from psylm.errors import InputError
from psylm.scoring.options import LEVELS


def add_arguments(parser: ArgumentParser) -> None:
    shape = table_commands.add_arguments(
        parser, ["text", "context", "target", "target_position"]
    )
    shape.add_argument(
        "--regions",
        metavar="COL",
        nargs="+",
        help="a text in parts; with --marker, their names",
    )
    shape.add_argument("--marker", help="what divides the text into regions, such as |")
    shape.add_argument("--words", metavar="COL", help="a word in each row")
    shape.add_argument(
        "--by", metavar="COL", nargs="+", help="which text a word belongs to"
    )
    shape.add_argument("--position", metavar="COL", help="a word's place in its text")
    shape.add_argument(
        "--texts",
        metavar="FILE",
        type=Path,
        help="the full texts that the words are in, unless --text gives them",
    )
    shape.add_argument(
        "--allow-gaps",
        action="store_true",
        help="without the full texts, score the words though positions are missing",
    )
    shape.add_argument(
        "--separator",
        help="what joins context and parts (default: as the language is written)",
    )
    shape.add_argument(
        "--chat",
        action="store_true",
        help="read the context as a user's message, and the text as the reply",
    )
    result = parser.add_argument_group("result")
    result.add_argument("--level", choices=LEVELS, help="what a row stands for")
    result.add_argument(
        "--rank",
        action="store_true",
        help="add the first token's rank among the predictions",
    )
    result.add_argument(
        "--entropy", action="store_true", help="add the entropy of that prediction"
    )
    result.add_argument(
        "--frequency",
        metavar="LANGUAGE_OR_FILE",
        help="add each word's Zipf frequency, or each text's SLOR; such as en",
    )
    result.add_argument("--prefix", help="put before the names of the new columns")
    result.add_argument(
        "--plot",
        metavar="FILE",
        type=Path,
        help="draw surprisal by word, as .png or .pdf",
    )
    options.add_scoring_options(parser)


def main(arguments: Namespace) -> int:
    from psylm.r_bridge.figures import plot_words, prepare_figure
    from psylm.scoring.score import score

    if arguments.plot:
        if (
            not (
                arguments.level
                or arguments.words
                or arguments.regions
                or arguments.marker
            )
            or arguments.level == "text"
        ):
            raise InputError("--plot needs parts to draw. Add --level word.")
        prepare_figure(arguments.plot)
    scores = table_commands.run(score, arguments, without=("plot",))
    if arguments.plot:
        plot_words(
            scores,
            arguments.plot,
            arguments.prefix or "",
            arguments.words,
            arguments.position,
        )
    return 0
