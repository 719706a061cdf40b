"""What a caller can set about a run, over what its study file says."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from psylm.errors import InputError, suggest
from psylm.materials.study import Study
from psylm.materials.study_file import Scoring, checked
from psylm.materials.task_sections import Cloze, Production, Prompt
from psylm.providers import hosted_provider
from psylm.scoring.loading import ModelLike
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.options import Measure, Runtime

SCORING_KEYS = ("unit", "bos", "pll", "straddle", "unknown", "identical")
RUNTIME_KEYS = tuple(field.name for field in fields(Runtime))
PROMPT_KEYS = ("name_options", "repeats", "temperature", "max_tokens", "seed")
OTHER_KEYS = ("cache", "progress", "concurrency")


@dataclass(frozen=True)
class RunOptions:
    request: Request
    runtime: dict[str, Any]
    prompt: Prompt
    production: Production | None
    cloze: Cloze | None
    concurrency: int

    @property
    def sections(self) -> list[Prompt | Production | Cloze]:
        sections = (self.prompt, self.production, self.cloze)
        return [section for section in sections if section is not None]

    def record(self) -> dict[str, Any]:
        # A cluster's address says nothing about the scores.
        runtime = asdict(Runtime(**self.runtime))
        del runtime["scheduler"]
        return asdict(self.request.measure) | runtime


def apply_options(study: Study, options: dict[str, Any]) -> tuple[Study, RunOptions]:
    """Check the options, and give the study as they change it."""
    known = (*SCORING_KEYS, *RUNTIME_KEYS, *PROMPT_KEYS, *OTHER_KEYS)
    for name in options.keys() - known:
        raise InputError(f"There is no option {name!r}. {suggest(name, known)}")

    def given(keys: Sequence[str]) -> dict[str, Any]:
        return {key: options[key] for key in keys if options.get(key) is not None}

    settings = study.settings
    scoring = checked(Scoring, settings.scoring.model_dump() | given(SCORING_KEYS))

    def changed(section: Any) -> Any:
        keys = [key for key in PROMPT_KEYS if key in type(section).model_fields]
        return checked(type(section), dict(section) | given(keys))

    prompt = changed(settings.prompt or Prompt())
    production = changed(settings.production) if settings.production else None
    cloze = changed(settings.cloze) if settings.cloze else None
    Runtime(**given(RUNTIME_KEYS))
    other: dict[str, Any] = {"cache": True, "progress": True, "concurrency": 8} | given(
        OTHER_KEYS
    )
    if other["concurrency"] < 1:
        raise InputError("concurrency must be 1 or more.")
    measure = Measure(scoring.unit, scoring.bos, scoring.pll, scoring.straddle)
    request = Request(measure, cache=other["cache"], progress=other["progress"])
    study = replace(study, settings=settings.but(scoring=scoring))
    return study, RunOptions(
        request, given(RUNTIME_KEYS), prompt, production, cloze, other["concurrency"]
    )


def choose_models(
    study: Study,
    models: ModelLike | Sequence[ModelLike] | None,
    paper_models: bool = False,
    earlier: Sequence[dict[str, Any]] = (),
) -> dict[str, ModelLike]:
    """The models to run, by the name that the results give them. `earlier` has the
    manifest's records of those that are in the run folder."""
    chosen: list[Any] = (
        []
        if models is None
        else list(models)
        if isinstance(models, list | tuple)
        else [models]
    )
    if paper_models:
        if not study.settings.paper_models:
            raise InputError(
                f"The study {study.name} lists no paper_models. Use --models."
            )
        chosen = [*study.settings.paper_models, *chosen]
    chosen = chosen or study.settings.models
    if not chosen:
        raise InputError(
            f"The study {study.name} lists no models. Name some with --models."
        )
    given = {given_name(model): model for model in chosen}
    return dict(zip(_short_names(list(given), earlier), given.values(), strict=True))


def given_name(model: ModelLike) -> str:
    return model.name if isinstance(model, LanguageModel) else str(model)


def _short_names(names: list[str], earlier: Sequence[dict[str, Any]]) -> list[str]:
    """A folder goes by its last name and a hosted model without its address, since run
    folders get shared. Models that would then share a name get more of theirs."""
    forms = [_forms(name) for name in names]
    short = []
    for number, own in enumerate(forms):
        taken = {form for other in forms if other is not own for form in other}
        hosted = hosted_provider(names[number])
        address = hosted[0].base_url if hosted else None
        same = [each["name"] for each in earlier if each.get("address") == address]
        taken |= {each["name"] for each in earlier} - set(same)
        own = sorted(own, key=lambda form: form not in same)
        free = (form for form in own if form not in taken)
        short.append(next(free, f"{own[0]} ({number + 1})"))
    return short


def _forms(name: str) -> list[str]:
    """From the shortest on."""
    if hosted := hosted_provider(name):
        provider, model = hosted
        at_address = name.startswith(f"{model}@")
        return (
            [model, f"{model} at {urlsplit(provider.base_url).netloc}"]
            if at_address
            else [name]
        )
    path = Path(name).expanduser()
    if not (path.exists() or path.is_absolute()):
        return [name]
    parts = Path(os.path.abspath(path)).parts
    return ["/".join(parts[-size:]) for size in (1, 2)]
