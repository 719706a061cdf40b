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
        "--check", action="store_true", help="check the study's files and stop"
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
        help="what to do with items that have a word the model lacks",
    )
    options.add_rescore_option(scoring)
    options.add_prompt_options(parser).add_argument(
        "--prompt",
        action=BooleanOptionalAction,
        help="default: if the study file has a [prompt] section",
    )
    options.add_human_options(parser)


def main(arguments: Namespace) -> int:
    from psylm.materials.loading import load_studies
    from psylm.runs.options import choose_models
    from psylm.runs.study import run_study

    studies = load_studies(arguments.studies)
    if arguments.check:
        for study in studies:
            print(f"{study.name}: {len(study.passages):,} texts, and no problem found.")
        return 0
    for study in studies:
        choose_models(study, arguments.models, arguments.paper_models)
    keywords = options.keywords(
        arguments, without=("studies", "check", *options.HUMAN_OPTIONS)
    )
    problems = []
    for study in studies:
        # Among several studies, a corpus is for those that take one.
        takes_corpus = len(studies) == 1 or study.settings.corpus is not None
        keywords["corpus"] = arguments.corpus if takes_corpus else None
        try:
            run = run_study(study, humans=options.human_options(arguments), **keywords)
        except (ModelError, AnalysisError) as error:
            problems.append(str(error))
            continue
        problems += show_run(run)
    return exit_status(problems)


def show_run(run: "Run") -> list[str]:
    print(f"\n{run.summary}\n\nReport: {run.report}")
    return list(run.failures.values())


def exit_status(problems: list[str]) -> int:
    for problem in dict.fromkeys(problems):
        print(f"psylm: {problem}", file=sys.stderr)
    return 1 if problems else 0
