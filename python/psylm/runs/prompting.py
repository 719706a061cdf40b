"""A run's tasks: putting them to a model, and keeping earlier answers."""

from typing import Any

import pandas as pd

from psylm.errors import ModelError, warn
from psylm.materials.task_sections import ClosedWording
from psylm.progress import announce
from psylm.prompting.hosted import HostedModel
from psylm.prompting.local import ask_locally
from psylm.prompting.questions import Questions, wordings_of
from psylm.prompting.tables import task_tables
from psylm.runs.coding import code_names, coded
from psylm.runs.folder import file_name
from psylm.runs.planning import Plan
from psylm.runs.results import PROMPT_TABLES, Results, prompt_key, prompt_rows
from psylm.scoring.model import LanguageModel

CHARACTERS_A_TOKEN = 4
# The column of each table that is empty where a model gave no answer.
ANSWERED = {
    "trials": "outcome",
    "ratings": "rating",
    "productions": "sentence",
    "cloze": "word",
}


def add_prompting(
    results: Results,
    plan: Plan,
    name: str,
    model: LanguageModel | HostedModel,
    tasks: list[Questions],
) -> None:
    options, request = plan.options, plan.options.request
    for questions in tasks:
        which = f" ({questions.name})" * (len(plan.tasks) > 1)
        announce(f"Prompting {name}{which}", request.progress)
        record: dict[str, Any] = {
            "name": name,
            "task": questions.task,
            "wording": questions.wording.model_dump(),
        }
        if isinstance(model, LanguageModel):
            asked = ask_locally(model, questions, request)
            record = model.record() | record
        else:
            asked = model.ask(questions, options.concurrency, request.progress)
            if asked.replies["status"].isin(["not asked", "rejected"]).all():
                continue
        tables = task_tables(questions, asked, request.measure.nats)
        if questions.task == "rating":
            record["values"] = questions.wording.answer_values
        results.add(name, tables)
        results.prompted.append(record | asked.record)
    if isinstance(model, HostedModel) and model.failure:
        raise ModelError(model.failure)


def _wording(record: dict[str, Any]) -> dict[str, Any]:
    """Before version 0.5.0, a run had one wording, with fewer keys."""
    wording = record["wording"]
    if "name" in wording:
        return wording
    return ClosedWording(name=prompt_key(record)[1], **wording).model_dump()


def add_earlier_prompts(results: Results, plan: Plan) -> None:
    """Keep the folder's prompting that this run neither repeats nor outdates."""
    folder = plan.folder
    manifest = folder.manifest() if folder.is_run() else {}
    if not (records := manifest.get("prompted", [])):
        return
    wordings = [
        wording.model_dump()
        for section in plan.options.sections
        for wording in wordings_of(plan.study, section)
    ]
    current = plan.has_the_folder_s_texts()
    valid = {prompt_key(r): r for r in records if current and _wording(r) in wordings}
    tables = {
        name: folder.read(name)
        for name in PROMPT_TABLES
        if valid and file_name(name) in manifest["files"]
    }
    for key in [key for key in valid if key[0] in results.failures]:
        earlier = _answers({name: [rows] for name, rows in tables.items()}, key)
        if earlier > _answers(results.frames, key):
            results.drop_prompts(key)
    again = set(map(prompt_key, results.prompted))
    kept = [key for key in valid if key not in again]
    if left := [r["name"] for r in records if prompt_key(r) not in (*again, *kept)]:
        warn(
            "The stimuli or the prompt have changed, so the earlier prompting of "
            f"{', '.join(dict.fromkeys(left))} leaves this run. It is set aside with "
            "the earlier run."
        )
    order = [wording["name"] for wording in wordings]
    results.prompted = sorted(
        [*map(valid.__getitem__, kept), *results.prompted],
        key=lambda record: order.index(prompt_key(record)[1]),
    )
    for name, rows in tables.items():
        if (own := prompt_rows(rows, kept)).any():
            named = rows.assign(prompt_name=rows.get("prompt_name", "prompt"))
            results.frames[name].append(named[own])


def code_productions(results: Results, plan: Plan) -> None:
    """Earlier replies too, so that all of a run's have the study's present codes."""
    if section := plan.options.production:
        frames = results.frames["productions"]
        frames[:] = [coded(rows, section, plan.study, plan.folder) for rows in frames]
        for record in results.prompted:
            if record.get("task") == "production":
                record["codes"] = code_names(plan.study, section)
                record |= {"patterns": section.codes, "head": section.head}


def _answers(frames: dict[str, list[pd.DataFrame]], key: tuple[str, str]) -> int:
    return sum(
        int(rows[column][prompt_rows(rows, [key])].dropna().astype(str).ne("").sum())
        for name, column in ANSWERED.items()
        for rows in frames.get(name, [])
    )


def count_requests(plan: Plan) -> pd.DataFrame:
    """What prompting would send, without sending it. Tokens are a rough count."""
    rows = []
    for name, model in plan.models.items():
        total, unsent, characters = 0, 0, 0
        for questions in plan.tasks:
            hosted = isinstance(model, HostedModel)
            sampled = hosted or not questions.is_closed
            total += len(questions.questions) * (
                questions.settings.repeats if sampled else 1
            )
            for text in (
                model.unanswered(questions) if isinstance(model, HostedModel) else ()
            ):
                unsent += 1
                characters += sum(len(m["content"]) for m in questions.messages(text))
        rows.append([name, total, unsent, characters // CHARACTERS_A_TOKEN])
    return pd.DataFrame(rows, columns=["model", "prompts", "requests", "input_tokens"])
