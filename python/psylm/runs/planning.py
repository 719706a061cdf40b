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
from psylm.prompting.questions import Questions
from psylm.providers import hosted_provider
from psylm.r_bridge import bridge
from psylm.runs.analysis import check_in_r
from psylm.runs.corpus_counts import check_corpus
from psylm.runs.folder import RunFolder
from psylm.runs.options import RunOptions, apply_options, choose_models, given_name
from psylm.scoring.loading import ModelLike, open_model
from psylm.scoring.model import LanguageModel
from psylm.scoring.tokens import check_tokens
from psylm.tables.documents import Source

JOURNAL = ".paid"

StudyLike = str | Path | Sequence[str | Path] | Study
Models = ModelLike | Sequence[ModelLike] | None


@dataclass(frozen=True)
class Plan:
    """`models` have no weights loaded yet, and one that could not be opened is its
    error. A run takes each out in turn, so that its memory is freed."""

    study: Study
    options: RunOptions
    models: dict[str, LanguageModel | HostedModel | ModelError]
    folder: RunFolder
    score: bool
    all_variants: bool
    prompt: bool
    questions: Questions | None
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
            "",
            f"{study.name}: {len(study.passages):,} texts, {verdict}.",
        ]
        return "\n".join(lines)

    def has_the_folder_s_texts(self) -> bool:
        """Whether the folder's run has the same design and texts. Other columns, such
        as notes, may differ."""
        if not self.folder.manifest()["complete"]:
            return False
        shown = self.questions.columns if self.questions else []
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
    if hosted and (prompt is False or not study.settings.choice):
        raise InputError(
            f"{hosted[0]} is a chat API, and those do not score a given text. It can "
            "only be prompted, in a choice study."
        )
    prompt = study.settings.prompt is not None if prompt is None else prompt
    questions = Questions(study, options.prompt) if prompt or hosted else None
    for name in hosted if sending else ():
        check_key(name)
    paths = check_corpus(study, corpus)
    folder.check([*study.sources, *map(Path, Source(paths).files())])
    _check_device(options)
    bridge.start()
    named = [] if models is None else list(choose_models(study, models).values())
    opened = {
        name: _opened(model, study, options, folder, score, model in named)
        for name, model in chosen.items()
    }
    check_in_r(study)
    plan = Plan(
        study, options, opened, folder, score, all_variants, prompt, questions, paths
    )
    plan.scored_run()
    return plan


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
) -> LanguageModel | HostedModel | ModelError:
    if hosted_provider(name := given_name(model)):
        cache, journal = options.request.cache, folder.path / JOURNAL
        return HostedModel(
            name, options.prompt, cache=cache, journal=journal, named=named
        )
    try:
        local = open_model(model, **options.runtime)
        if score:
            for each in filter(None, (study, study.conversion)):
                check_tokens(local, each.passages, options.request.measure.straddle)
    except ModelError as error:
        return error
    return local
