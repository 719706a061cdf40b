"""A run's forced-choice prompting: asking a model, and keeping earlier answers."""

from typing import Any

import pandas as pd

from psylm.errors import ModelError, warn
from psylm.progress import announce
from psylm.prompting.hosted import HostedModel
from psylm.prompting.local import compare_numbers
from psylm.prompting.questions import Questions
from psylm.runs.folder import file_name
from psylm.runs.planning import Plan
from psylm.runs.results import Results, prompt_rows
from psylm.runs.trials import outcomes
from psylm.scoring.model import LanguageModel

CHARACTERS_A_TOKEN = 4


def add_prompting(
    results: Results, plan: Plan, name: str, model: LanguageModel | HostedModel
) -> None:
    questions, settings = plan.questions, plan.options
    assert questions is not None
    announce(f"Prompting {name}", settings.request.progress)
    record: dict[str, Any] = {"name": name, "wording": questions.wording}
    labels = questions.labels.copy()
    labels.insert(0, "method", "prompt")
    if isinstance(model, LanguageModel):
        toward_first, record["read_as"] = compare_numbers(
            model, questions, settings.request
        )
        margin = (
            toward_first
            * questions.option_is_first.map({True: 1, False: -1}).to_numpy()
        )
        results.add(name, {"trials": labels.assign(**outcomes(margin), repeat=1)})
        results.prompted.append(model.record() | record)
        return
    replies = model.ask_all(
        questions.texts, settings.concurrency, settings.request.progress
    )
    rows = labels.iloc[replies.pop("question")].reset_index(drop=True)
    first = (rows["order"] == questions.orders[0]).to_numpy()
    trials = rows.assign(
        outcome=((replies["answer"] == 1) == first).astype("Int64"),
        tie=(0 * replies["answer"]),
        difference=float("nan"),
        repeat=replies["repeat"],
    )
    if (replies["status"] != "not asked").any():
        results.add(
            name,
            {"trials": trials, "replies": rows.drop(columns="method").join(replies)},
        )
        results.prompted.append(record | model.record(replies))
    if model.failure:
        raise ModelError(model.failure)


def add_earlier_prompts(results: Results, plan: Plan) -> None:
    """Keep the folder's prompting that this run neither repeats nor outdates."""
    folder = plan.folder
    manifest = folder.manifest() if folder.is_run() else {}
    if not (records := manifest.get("prompted", [])):
        return
    wording = Questions.wording_of(plan.options.prompt)
    current = plan.has_the_folder_s_texts()
    valid = {r["name"]: r for r in records if current and r["wording"] == wording}
    tables = {
        name: folder.read(name)
        for name in ("trials", "replies")
        if valid and file_name(name) in manifest["files"]
    }
    for name in valid.keys() & results.failures.keys():
        earlier = _answers([tables["trials"]], name)
        if earlier > _answers(results.frames["trials"], name):
            results.drop_prompts(name)
    again = {record["name"] for record in results.prompted}
    kept = [name for name in valid if name not in again]
    if left := [r["name"] for r in records if r["name"] not in (*again, *kept)]:
        warn(
            "The stimuli or the prompt have changed, so the earlier prompting of "
            f"{', '.join(left)} leaves this run. It is set aside with the earlier run."
        )
    results.prompted = [*map(valid.__getitem__, kept), *results.prompted]
    for name, rows in tables.items():
        if (own := prompt_rows(rows, kept)).any():
            results.frames[name].append(rows[own])


def _answers(trials: list[pd.DataFrame], model: str) -> int:
    return sum(
        pd.to_numeric(rows["outcome"][prompt_rows(rows, [model])]).count()
        for rows in trials
    )


def count_requests(plan: Plan) -> pd.DataFrame:
    """What prompting would send, without sending it. Tokens are a rough count."""
    assert plan.questions is not None
    texts, rows = plan.questions.texts, []
    for name, model in plan.models.items():
        total, unsent = len(texts), []
        if isinstance(model, HostedModel):
            total *= plan.options.prompt.repeats
            unsent = model.unanswered(texts)
        tokens = sum(map(len, unsent)) // CHARACTERS_A_TOKEN
        rows.append([name, total, len(unsent), tokens])
    return pd.DataFrame(rows, columns=["model", "prompts", "requests", "input_tokens"])
