"""Options that several commands share."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

from psylm.errors import InputError
from psylm.scoring.options import CHOICES


def add_file_options(parser: Any) -> None:
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    add_encoding_option(parser)
    add_header_option(parser)


def add_header_option(parser: Any) -> None:
    parser.add_argument(
        "--no-header",
        dest="header",
        action="store_const",
        const=False,
        help="the table has no header; its columns are column_1, column_2, ...",
    )


def add_encoding_option(parser: Any) -> None:
    parser.add_argument(
        "--encoding", metavar="NAME", help="if not UTF-8, such as cp1252"
    )


def add_work_options(parser: Any, *, cache: bool = True) -> None:
    if cache:
        parser.add_argument(
            "--no-cache",
            dest="cache",
            action="store_false",
            help="neither read nor write the cache",
        )
        parser.add_argument(
            "--scheduler",
            metavar="ADDRESS",
            help="spread the work over this Dask cluster",
        )
    parser.add_argument(
        "--quiet", dest="progress", action="store_false", help="show no progress"
    )


def add_model_options(parser: ArgumentParser, *, cache: bool = True) -> None:
    group = parser.add_argument_group("running a model")
    group.add_argument("--engine", choices=CHOICES["engine"], help="default: fast")
    group.add_argument("--device", help="default: cuda, else mps, else cpu")
    group.add_argument(
        "--precision",
        choices=CHOICES["precision"],
        help="default: float32; float32-relaxed is much faster for Pythia",
    )
    group.add_argument(
        "--batch-tokens", type=int, metavar="N", help="tokens in a batch"
    )
    group.add_argument(
        "--trust-remote-code",
        action="store_const",
        const=True,
        help="run the code that comes with a model",
    )
    add_work_options(group, cache=cache)


def add_scoring_options(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("scoring")
    group.add_argument("--unit", choices=CHOICES["unit"], help="default: bits")
    group.add_argument(
        "--bos",
        action=BooleanOptionalAction,
        help=(
            "give a causal model its start token, so the first word is scored (default)"
        ),
    )
    group.add_argument(
        "--pll",
        choices=CHOICES["pll"],
        help="a masked model's pseudo-log-likelihood (default: within-word)",
    )
    group.add_argument(
        "--straddle",
        choices=CHOICES["straddle"],
        help="a token across two parts: an error (default), or the first part's",
    )
    add_model_options(parser)
    return group


def add_rescore_option(group: Any) -> None:
    group.add_argument(
        "--rescore",
        action=BooleanOptionalAction,
        help="in other precisions, score near-ties again in float32 (default)",
    )


def add_prompt_options(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("prompting")
    group.add_argument(
        "--name-options",
        action="store_const",
        const=True,
        help='label the options, as in "1 (passive)"',
    )
    group.add_argument(
        "--repeats",
        type=int,
        metavar="N",
        help="samples of each prompt (default: 1; in production 5; in cloze 100)",
    )
    group.add_argument(
        "--concurrency",
        type=int,
        metavar="N",
        help="requests under way at once (default: 8)",
    )
    group.add_argument("--temperature", type=float, help="of the samples")
    group.add_argument("--max-tokens", type=int, metavar="N", help="of a reply")
    group.add_argument("--seed", type=int, help="of the samples")
    return group


def keywords(arguments: Namespace, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """The options that were given, for the Python function of the same name."""
    return given(
        arguments, [name for name in vars(arguments) if name not in ("main", *without)]
    )


def given(arguments: Namespace, names: list[str]) -> dict[str, Any]:
    values = {name: getattr(arguments, name) for name in names}
    return {name: value for name, value in values.items() if value is not None}


HUMAN_OPTIONS = (
    "humans",
    "response",
    "participant",
    "join",
    "scale",
    "missing",
    "sheet",
    "encoding",
    "header",
)


def add_human_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("human data")
    group.add_argument("--humans", metavar="FILE", help="rates, item means or trials")
    group.add_argument("--response", metavar="COL", help="default: response")
    group.add_argument("--participant", metavar="COL", help="for trial-level data")
    group.add_argument(
        "--join", metavar="COL", nargs="+", help="what ties rows to the stimuli"
    )
    group.add_argument(
        "--scale", nargs=2, type=float, metavar=("LOW", "HIGH"), help="a rating's range"
    )
    group.add_argument(
        "--missing",
        nargs="+",
        type=float,
        metavar="CODE",
        help="stands for no response",
    )
    add_file_options(group)


def human_options(arguments: Namespace) -> dict[str, Any] | None:
    options = given(arguments, list(HUMAN_OPTIONS[1:]))
    if arguments.humans:
        return options | {"file": arguments.humans}
    if options:
        name = next(iter(options)).replace("header", "no-header")
        raise InputError(
            f"--{name} goes with --humans FILE. A study's own files have such keys in "
            "the study file."
        )
    return None
