"""Run a study from its stimuli to its report."""

from functools import partial
from typing import Any

import pandas as pd

from psylm.errors import ModelError
from psylm.progress import announce
from psylm.prompting.hosted import HostedModel
from psylm.prompting.local import can_answer
from psylm.runs.corpus_counts import with_corpus
from psylm.runs.folder import TRIAL_COLUMNS, file_name, new_manifest
from psylm.runs.forecast import describe_rates, forecast
from psylm.runs.measuring import measure_study
from psylm.runs.planning import Models, Plan, StudyLike, plan_run
from psylm.runs.prompting import add_earlier_prompts, add_prompting, code_productions
from psylm.runs.replacing import Data, replace_run
from psylm.runs.results import PROMPT_TABLES, Results, Run, for_each_model


def run_study(study: StudyLike, models: Models = None, **options: Any) -> Run:
    """Score a study, fit its models in R and write `out/<study name>/`.

    `study` is a bundled study's name, a study file, or test suites. `options` are the
    command line's, as keywords: `out`, `paper_models`, `all_variants`, `prompt`,
    `production`, `corpus`, `humans` (a dict of the [humans] keys), and those for
    scoring and prompting. What is left out comes from the study file. A model that
    fails is named in the result, and the others finish.
    """
    return carry_out(plan_run(study, models, **options))


def check_study(study: StudyLike, models: Models = None, **options: Any) -> str:
    """Refuse what `run_study` would, and describe the design and some of the texts."""
    plan = plan_run(study, models, **options)
    if plan.failures:
        raise ModelError("\n".join(plan.failures))
    return plan.describe()


def prompt(study: StudyLike, models: Models, **options: Any) -> Run:
    """Give models a study's tasks, such as a choice between each item's two texts, and
    add the answers to `out/<study name>/`. `options` are as for `run_study`."""
    return carry_out(plan_run(study, models, score=False, **options))


def carry_out(plan: Plan) -> Run:
    study, options, names = plan.study, plan.options, list(plan.models)
    hosted = [each for each in plan.models.values() if isinstance(each, HostedModel)]
    with plan.folder.claimed():
        if options.request.progress and (ahead := forecast(plan)):
            announce(ahead, True)
        if plan.corpus:
            study = with_corpus(study, plan.corpus, options)
        results = for_each_model(names, partial(_run_model, plan))
        failures = dict(results.failures)
        add_earlier_prompts(results, plan)
        code_productions(results, plan)
        if scored := plan.scored_run():
            data = _beside_scores(plan, scored, results, names)
        else:
            record = options.record() | {"all_variants": plan.all_variants}
            empty = {"trials": pd.DataFrame(columns=TRIAL_COLUMNS)}
            data = Data(
                new_manifest(study) | {"options": record} | results.record(),
                {"stimuli": study.stimuli} | empty | results.tables() | study.tables,
            )
        announce("Fitting the mixed models in R", options.request.progress)
        summary = replace_run(plan.folder, data)
        for model in hosted:
            model.forget()
    return Run(plan.folder.path, summary, failures)


def _run_model(plan: Plan, name: str, results: Results) -> None:
    model, request = plan.models.pop(name), plan.options.request
    if isinstance(model, ModelError):
        raise model
    if isinstance(model, HostedModel):
        return add_prompting(results, plan, name, model, plan.tasks)
    if plan.score:
        announce(f"Scoring {plan.study.name} with {name}", request.progress)
        tables = measure_study(
            plan.study, model, request, all_variants=plan.all_variants
        )
        results.add(name, tables)
        record = model.record() | {"name": name}
        results.models.append(record)
        if request.progress:
            rates = (
                describe_rates(plan.study, name, tables["trials"])
                if "trials" in tables
                else ""
            )
            announce(
                "\n".join(
                    filter(None, [f"  Scored: {record['ran']}", rates and f"  {rates}"])
                ),
                True,
            )
    tasks = [each for each in plan.local_tasks if can_answer(model, each)]
    for task in dict.fromkeys(
        e.task for e in plan.local_tasks if not can_answer(model, e)
    ):
        announce(
            f"{name} cannot do the {task} task, and is left out of it", request.progress
        )
    add_prompting(results, plan, name, model, tasks)


def _beside_scores(
    plan: Plan, manifest: dict[str, Any], results: Results, names: list[str]
) -> Data:
    """The folder's scored run, with its prompting brought up to date."""
    trials = plan.folder.read("trials")
    results.frames["trials"].insert(0, trials[trials["method"] == "surprisal"])
    results.models = manifest["models"]
    earlier = {
        f["name"]: f["cause"] for f in manifest["failures"] if f["name"] not in names
    }
    results.failures = earlier | results.failures
    renewed = list(map(file_name, [*PROMPT_TABLES, "cloze_norms"]))
    kept = [name for name in manifest["files"] if name not in renewed]
    design = plan.study.record()
    own = ("prompt", "production", "cloze", "norms_complete")
    manifest["study"] |= {key: design[key] for key in own if key in design}
    norms = {k: v for k, v in plan.study.tables.items() if k == "cloze_norms"}
    return Data(manifest | results.record(), results.tables() | norms, kept)
