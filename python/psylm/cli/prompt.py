"""Ask models to choose between a study's two texts, in both orders."""

from argparse import ArgumentParser, Namespace

from psylm.cli import options
from psylm.cli.study import exit_status, show_run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study", metavar="STUDY", help="animacy, or a .toml file of a choice study"
    )
    parser.add_argument(
        "--models",
        metavar="M",
        nargs="+",
        required=True,
        help="local ones, provider:model, or model@http://address/v1",
    )
    parser.add_argument(
        "--out", metavar="DIR", default="results", help="default: results"
    )
    prompting = options.add_prompt_options(parser)
    options.add_rescore_option(prompting)
    prompting.add_argument(
        "--dry-run",
        action="store_true",
        help="count requests and tokens, and send nothing",
    )
    options.add_model_options(parser)


def main(arguments: Namespace) -> int:
    from psylm.runs.planning import plan_run
    from psylm.runs.prompting import count_requests
    from psylm.runs.study import prompt

    if arguments.dry_run:
        keywords = options.keywords(arguments, without=("dry_run",))
        plan = plan_run(**keywords, score=False, prompt=True, sending=False)
        print(count_requests(plan).to_string(index=False))
        print(
            "Requests leave out cached answers. Tokens are estimated, at 4 "
            "characters each."
        )
        return 0
    return exit_status(
        show_run(prompt(**options.keywords(arguments, without=("dry_run",))))
    )
