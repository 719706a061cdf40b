"""The sections and keys of a study file. docs/study-files.md describes them."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_serializer,
    model_validator,
)

from psylm.errors import InputError, refuse, suggest
from psylm.materials.sections import (
    Names,
    Numbers,
    Range,
    Section,
    TableFile,
    Values,
    listed,
)
from psylm.materials.task_sections import Cloze, Production, Prompt
from psylm.tables.decoding import read_text


class Stimuli(TableFile):
    model_config = ConfigDict(str_strip_whitespace=False)

    item: str | None = None
    clusters: Names = []
    levels: Values = {}
    factors: Names = []
    by: Names = []
    condition: str | None = None
    conditions: dict[str, str] | Names = []
    versions: Names = []
    repeat: str | None = None
    text: str | None = None
    context: str | None = None
    target: str | None = None
    target_position: str | None = None
    regions: Names = []
    marker: str | None = None
    words: str | None = None
    position: str | None = None
    texts: str | None = None
    allow_gaps: bool = False
    separator: str | None = None
    region: str | None = None
    critical: str | dict[str, dict[str, str]] | None = None
    critical_position: str | None = None
    first_position: Literal[0, 1] = 1
    spillover: int = Field(default=0, ge=0, le=5)
    covariates: Names = []
    allow_missing: bool = False


class Scoring(Section):
    measure: Literal["sum", "mean", "slor", "penalised"] = "sum"
    frequency: str | None = None
    unit: Literal["bits", "nats"] = "bits"
    bos: bool = True
    pll: Literal["within-word", "original"] = "within-word"
    straddle: Literal["error", "first"] = "error"
    unknown: Literal["flag", "drop"] = "drop"
    identical: Literal["tie", "drop"] = "drop"
    note: str = ""


class Choice(Section):
    option: str
    over: str


class Prediction(Section):
    formula: str
    name: str = ""
    chance: float | None = Field(default=None, gt=0, lt=1)


class Contrast(Section):
    name: str
    weights: dict[str, float]
    factor: Names = []
    comparison: str | None = None
    between: Names = []


class Swap(Section):
    correct: Names
    wrong: Names
    note: str = ""


class Responses(Section):
    """What [humans] and [reading_times] have in common."""

    response: Names
    participant: str | None = None
    missing: dict[str, Numbers] | Numbers = []
    keep: Values = {}
    drop: Values = {}
    range: Range | dict[str, Range] | None = None
    trim_sd: float | None = Field(default=None, gt=0)
    drop_words: Annotated[
        list[Literal["first", "last", "punctuated"]], BeforeValidator(listed)
    ] = []
    drop_characters: str = ""
    log: bool | Names = False
    unit: str | dict[str, str] | None = None
    frequency: bool | str | None = None
    spillover: int = Field(default=2, ge=0, le=5)
    corrected: bool = False
    predictors: Values | Names = []
    baseline: str | None = None
    folds: int = Field(default=10, ge=2)
    smallest: float | None = Field(default=None, gt=0)

    @property
    def has_range(self) -> bool:
        return self.range is not None

    def is_logged(self, measure: str) -> bool:
        return self.log if isinstance(self.log, bool) else measure in self.log

    def missing_in(self, measure: str) -> list[float]:
        codes = self.missing
        return codes.get(measure, []) if isinstance(codes, dict) else codes

    def for_zeros_and_ones(self) -> Self:
        """Beside other measures, one such as skipping is not trimmed with them."""
        missing, range_ = self.missing, self.range
        return self.but(
            missing=missing
            if isinstance(missing, dict)
            else list(set(missing) - {0, 1}),
            range=range_ if isinstance(range_, dict) else None,
            trim_sd=None,
        )

    def unit_of(self, measure: str) -> str | None:
        return self.unit.get(measure) if isinstance(self.unit, dict) else self.unit

    @model_validator(mode="after")
    def _names_its_measures(self) -> Self:
        for key in ("log", "unit", "range", "missing"):
            given = getattr(self, key)
            by_name = isinstance(given, list if key == "log" else dict)
            for name in given if by_name else ():
                if name not in self.response:
                    raise ValueError(f"`{key}` names {name!r}, which is no `response`")
        if not self.response or len(set(self.response)) < len(self.response):
            raise ValueError("`response` needs one or more distinct columns")
        return self


class Humans(TableFile, Responses):
    file: str = ""
    response: Names = ["response"]
    join: Names = []
    region: str | None = None
    scale: Range | None = None
    n: int | None = Field(default=None, gt=0)
    formula: str | None = None
    source: str = ""
    published: bool = False

    @property
    def has_range(self) -> bool:
        return bool(self.range or self.scale)

    def record(self) -> dict[str, Any]:
        """For R's comparison of people's preferences, which takes one response."""
        return self.model_dump() | {"response": self.response[0], "parsed": True}


class Conversion(Section):
    study: str | None = None
    fillers: Values = {}

    @field_serializer("study")
    def _without_folders(self, study: str | None) -> str | None:
        return study and Path(study).name


class HumanEffects(TableFile):
    source: str
    published: bool = True
    region: str = "region"
    estimate: str = "estimate"
    low: str | None = None
    high: str | None = None


class Reference(TableFile):
    source: str
    published: bool = True
    note: str = ""


class Corpus(Reference):
    columns: dict[str, str] = {}


class Template(Section):
    columns: dict[str, str]
    cross: dict[str, dict[str, dict[str, str]]] = {}
    rotate: dict[str, dict[str, dict[str, str]]] = {}


class ReadingTimes(Responses):
    log: bool | Names = True
    unit: str | dict[str, str] | None = "ms"
    source: str = ""


class Analysis(Section):
    formula: str | None = None
    covariates: Names = []
    smallest_points: float | None = Field(default=None, gt=0, lt=100)
    smallest_surprisal: float | None = Field(default=None, gt=0)
    item_only_model: bool = False
    group: str | None = None


class StudyFile(Section):
    name: str = ""
    title: str = ""
    description: str = ""
    materials: str = ""
    references: Names = []
    models: Names = []
    paper_models: Names = []
    stimuli: Stimuli
    scoring: Scoring = Scoring()
    choice: Choice | None = None
    predictions: list[Prediction] = []
    comparisons: list[Prediction] = []
    contrasts: list[Contrast] = []
    swap: Swap | None = None
    analysis: Analysis = Analysis()
    humans: Humans | None = None
    corpus: Corpus | None = None
    template: Template | None = None
    reading_times: ReadingTimes | None = None
    conversion: Conversion | None = None
    human_effects: HumanEffects | None = None
    prompt: Prompt | None = None
    production: Production | None = None
    cloze: Cloze | None = None
    published: Reference | None = None


def read_study_file(path: Path) -> StudyFile:
    try:
        settings = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, as in "
            'file = "stimuli.csv", and write folders with /.'
        ) from None
    try:
        return StudyFile.model_validate(settings)
    except ValidationError as error:
        refuse(list(dict.fromkeys(map(_explain, error.errors()))), f"{path}:")
        raise


def checked[S: Section](section: type[S], keys: dict[str, Any]) -> S:
    """A section from keywords or options, with errors as for a study file."""
    try:
        return section.model_validate(keys)
    except ValidationError as error:
        refuse([f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()])
        raise


def _explain(problem: Any) -> str:
    *sections, key = map(str, problem["loc"])
    place = f" in [{sections[0]}]" if sections else ""
    if problem["type"] == "extra_forbidden":
        owners = [name for name in StudyFile.model_fields if key in _keys(name)]
        if sections and key in StudyFile.model_fields:
            remedy = "Move it above the first [section]."
        elif owners:
            remedy = f"Move it under [{owners[0]}]."
        else:
            remedy = suggest(
                key, _keys(sections[0]) if sections else StudyFile.model_fields
            )
        return f"{key!r} is not a key{place}. {remedy}"
    if problem["type"] == "missing":
        return f"{key!r} is missing{place}. Add it."
    if problem["type"] == "value_error":
        return f"In [{key}], {problem['ctx']['error']}."
    # For a key that takes several forms, pydantic adds the name of each form.
    named = [p for p in (*sections, key) if "[" not in p and p not in ("str", "bool")]
    return f"{'.'.join(named)}: {problem['msg']}, not {problem['input']!r}."


def _keys(section: str) -> list[str]:
    annotation = StudyFile.model_fields[section].annotation
    return [
        key
        for kind in (annotation, *get_args(annotation))
        for key in getattr(kind, "model_fields", ())
    ]
