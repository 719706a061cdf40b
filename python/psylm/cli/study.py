"""Run a study: scores, mixed models, figures and a report."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING

from psylm.cli import options
from psylm.errors import AnalysisError, ModelError

if TYPE_CHECKING:
    from psylm.runs.results import Run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "studies",
        metavar="STUDY",
        nargs="+",
        help=(
            "animacy, reflexives, all, a .toml study file, or SyntaxGym or BLiMP files"
        ),
    )
    parser.add_argument("--models", metavar="M", nargs="+", help="default: the study's")
    parser.add_argument(
        "--paper-models",
        action="store_true",
        help="run the models of the study's paper",
    )
    parser.add_argument(
        "--corpus",
        metavar="PATH",
        nargs="+",
        help="count the study's structures in this corpus",
    )
    parser.add_argument(
        "--out", metavar="DIR", default="results", help="default: results"
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="check all that a run would, show the design and some texts, and stop",
    )
    scoring = options.add_scoring_options(parser)
    scoring.add_argument(
        "--all-variants",
        action="store_true",
        help="also run the sensitivity variants that cost a masked model more passes",
    )
    scoring.add_argument(
        "--unknown",
        choices=("flag", "drop"),
        help="what to do with items that have a word the model lacks (default: drop)",
    )
    scoring.add_argument(
        "--identical",
        choices=("tie", "drop"),
        help="what to do with two texts that are the same (default: drop)",
    )
    options.add_rescore_option(scoring)
    prompting = options.add_prompt_options(parser)
    prompting.add_argument(
        "--prompt",
        action=BooleanOptionalAction,
        help="default: if the study file has a [prompt] section",
    )
    prompting.add_argument(
        "--production",
        action=BooleanOptionalAction,
        help="have the models write replies (default: unless [production] is optional)",
    )
    options.add_human_options(parser)


def main(arguments: Namespace) -> int:
    from psylm.materials.loading import load_studies
    from psylm.runs.planning import plan_run
    from psylm.runs.study import carry_out

    studies = load_studies(arguments.studies)
    keywords = options.keywords(
        arguments, without=("studies", "check", *options.HUMAN_OPTIONS)
    )
    plans = []
    for study in studies:
        # Among several studies, a corpus is for those that take one.
        takes_corpus = len(studies) == 1 or study.settings.corpus is not None
        keywords["corpus"] = arguments.corpus if takes_corpus else None
        if len(studies) > 1:
            keywords["production"] = study.settings.production and arguments.production
        plans.append(
            plan_run(study, humans=options.human_options(arguments), **keywords)
        )
    problems = []
    for plan in plans:
        if arguments.check:
            print(plan.describe())
            problems += plan.failures
            continue
        try:
            problems += show_run(carry_out(plan))
        except (ModelError, AnalysisError) as error:
            problems.append(str(error))
    return exit_status(problems)


def show_run(run: Run) -> list[str]:
    print(f"\n{run.summary}\n\nReport: {run.report}")
    return list(run.failures.values())


def exit_status(problems: list[str]) -> int:
    for problem in dict.fromkeys(problems):
        print(f"psylm: {problem}", file=sys.stderr)
    return 1 if problems else 0
