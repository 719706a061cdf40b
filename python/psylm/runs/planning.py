"""The first stage of a run: all that can be refused before the long work starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psylm.errors import InputError, ModelError
from psylm.materials.loading import one_study
from psylm.materials.overview import describe_study
from psylm.materials.people import with_humans
from psylm.materials.study import Study
from psylm.materials.study_file import Humans, checked
from psylm.prompting.hosted import HostedModel, check_key
from psylm.prompting.local import can_answer, check_can_answer
from psylm.prompting.questions import Questions, questions_of, shown_columns
from psylm.providers import hosted_provider
from psylm.r_bridge import bridge
from psylm.runs.analysis import check_in_r
from psylm.runs.coding import code_names
from psylm.runs.corpus_counts import check_corpus
from psylm.runs.folder import RunFolder
from psylm.runs.options import RunOptions, apply_options, choose_models, given_name
from psylm.scoring.cloze import BLANK
from psylm.scoring.loading import ModelLike, open_model
from psylm.scoring.model import LanguageModel
from psylm.scoring.tokens import check_tokens
from psylm.tables.documents import Source
from psylm.tables.labels import fold

JOURNAL = ".paid"

StudyLike = str | Path | Sequence[str | Path] | Study
Models = ModelLike | Sequence[ModelLike] | None


@dataclass(frozen=True)
class Plan:
    """`models` have no weights loaded yet, and one that could not be opened is its
    error. A run takes each out in turn, so that its memory is freed. Hosted models get
    all `tasks`, and the others the `local_tasks`."""

    study: Study
    options: RunOptions
    models: dict[str, LanguageModel | HostedModel | ModelError]
    folder: RunFolder
    score: bool
    all_variants: bool
    tasks: list[Questions]
    local_tasks: list[Questions]
    corpus: list[str | Path]

    @property
    def failures(self) -> list[str]:
        return [str(m) for m in self.models.values() if isinstance(m, ModelError)]

    def describe(self) -> str:
        study = self.study
        verdict = (
            "but a model cannot be used" if self.failures else "and no problem found"
        )
        lines = [
            f"Models: {', '.join(self.models)}",
            *describe_study(study),
            *(line for each in self.tasks for line in _describe_task(each)),
            "",
            f"{study.name}: {len(study.passages):,} texts, {verdict}.",
        ]
        return "\n".join(lines)

    def has_the_folder_s_texts(self) -> bool:
        """Whether the folder's run has the same design and texts. Other columns, such
        as notes, may differ."""
        if not self.folder.manifest()["complete"]:
            return False
        shown = [
            n for each in self.tasks for n in shown_columns(self.study, each.wording)
        ]
        names = list({*self.study.label_columns, "context", "text", *shown})
        earlier = self.folder.read("stimuli").reindex(columns=names)
        now = self.study.stimuli[names].astype(str)
        return earlier.to_numpy().tolist() == now.to_numpy().tolist()

    def scored_run(self) -> dict[str, Any] | None:
        """Where a run only prompts, the manifest of the surprisals that it keeps."""
        if (
            self.score
            or not self.folder.is_run()
            or not self.folder.manifest()["models"]
        ):
            return None
        if not self.has_the_folder_s_texts():
            raise InputError(
                f"The scores in {self.folder.path} are unfinished or of other stimuli. "
                "Run `psylm study` again first, or choose another folder with --out."
            )
        return self.folder.manifest()


def plan_run(
    study: StudyLike,
    models: Models = None,
    *,
    out: str | Path = "results",
    paper_models: bool = False,
    all_variants: bool = False,
    prompt: bool | None = None,
    production: bool | None = None,
    humans: dict[str, Any] | None = None,
    corpus: str | Path | Sequence[str | Path] | None = None,
    score: bool = True,
    sending: bool = True,
    **keywords: Any,
) -> Plan:
    """Nothing is written. Unless requests are for `sending`, they need no key."""
    study, options = apply_options(one_study(study), keywords)
    folder = RunFolder(Path(out) / study.name)
    earlier = folder.manifest() if folder.is_run() else {}
    records = [*earlier.get("models", []), *earlier.get("prompted", [])]
    chosen = choose_models(study, models, paper_models, records)
    if humans is not None:
        study = with_humans(study, checked(Humans, humans), Path())
    hosted = list(filter(hosted_provider, map(given_name, chosen.values())))
    tasks = local_tasks = _tasks(study, options, prompt, production, score)
    if hosted and not tasks:
        if prompt is False or not study.settings.choice:
            raise InputError(
                f"{hosted[0]} is a chat API, and those do not score a given text. Give "
                "the study a [prompt], [production] or [cloze] section."
            )
        tasks = questions_of(study, options.prompt)
    # A text with a blank in it has no surprisal.
    score &= not (options.cloze and any(BLANK.search(p.string) for p in study.passages))
    for name in hosted if sending else ():
        check_key(name)
    paths = check_corpus(study, corpus)
    folder.check([*study.sources, *map(Path, Source(paths).files())])
    _check_device(options)
    bridge.start()
    named = [] if models is None else list(choose_models(study, models).values())
    opened = {
        name: _opened(model, study, options, folder, score, model in named, tasks)
        for name, model in chosen.items()
    }
    check_in_r(study)
    plan = Plan(
        study, options, opened, folder, score, all_variants, tasks, local_tasks, paths
    )
    plan.scored_run()
    return plan


def _tasks(
    study: Study,
    options: RunOptions,
    prompt: bool | None,
    production: bool | None,
    score: bool,
) -> list[Questions]:
    """A run that only prompts, and asks for production, does only that."""
    if production and not options.production:
        raise InputError(f"{study.name} has no [production] section. Add one.")
    only = bool(production and not score)
    if production is None:
        production = bool(options.production and not options.production.optional)
    if prompt is None:
        nothing_else = not (score or production or options.cloze)
        prompt = not only and (study.settings.prompt is not None or nothing_else)
    wanted = [
        (options.prompt, prompt),
        (options.production, production),
        (options.cloze, not only),
    ]
    tasks = [
        questions
        for section, is_wanted in wanted
        if section and is_wanted
        for questions in questions_of(study, section)
    ]
    if options.production and production:
        code_names(study, options.production)
    names = [fold(w.name) for each in options.sections for w in each.each_wording()]
    for name in [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two wordings are named {name!r}. Rename one.")
    return tasks


def _describe_task(questions: Questions) -> list[str]:
    first = questions.questions[0]
    answers = [f"Answers: {' | '.join(first.answers)}"] * bool(first.answers)
    if questions.task == "rating":
        values = " | ".join(f"{each:g}" for each in questions.wording.answer_values)
        answers.append(f"They count as: {values}")
    shown = [*questions.plain(first).split("\n"), *answers]
    title = (
        f"The first of {len(questions.questions):,} prompts in the {questions.task} "
        f"task {questions.name!r}, as a model without a chat template reads it:"
    )
    return ["", title, *(f"  {line}".rstrip() for line in shown)]


def _check_device(options: RunOptions) -> None:
    if "device" in options.runtime and "scheduler" not in options.runtime:
        from psylm.scoring.devices import choose_device

        choose_device(options.runtime["device"])


def _opened(
    model: ModelLike,
    study: Study,
    options: RunOptions,
    folder: RunFolder,
    score: bool,
    named: bool,
    tasks: list[Questions],
) -> LanguageModel | HostedModel | ModelError:
    if hosted_provider(name := given_name(model)):
        cache, journal = options.request.cache, folder.path / JOURNAL
        return HostedModel(name, cache=cache, journal=journal, named=named)
    try:
        local = open_model(model, **options.runtime)
        if score:
            for each in filter(None, (study, study.conversion)):
                check_tokens(local, each.passages, options.request.measure.straddle)
        elif not any(can_answer(local, each) for each in tasks):
            check_can_answer(local, tasks[0])
    except ModelError as error:
        return error
    return local
