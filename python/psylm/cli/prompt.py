"""Give models a study's tasks: choices, ratings, cloze or free production."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from psylm.cli import options
from psylm.cli.study import exit_status, show_run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", metavar="STUDY", help="animacy, or a .toml study file")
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
        "--production",
        action=BooleanOptionalAction,
        help="run only the study's [production], or leave it out",
    )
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
        plan = plan_run(**keywords, score=False, sending=False)
        print(count_requests(plan).to_string(index=False))
        print(
            "Requests leave out cached answers. "
            "Tokens are estimated, at 4 characters each."
        )
        return 0
    return exit_status(
        show_run(prompt(**options.keywords(arguments, without=("dry_run",))))
    )
