"""The sections and keys of a study file. docs/study-files.md describes them."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_serializer,
)

from psylm.errors import InputError, refuse, suggest
from psylm.tables.decoding import read_text
from psylm.tables.reading import read_table
from psylm.tables.table import Table

Names = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
Numbers = Annotated[
    list[float],
    BeforeValidator(
        lambda value: value if isinstance(value, list | tuple) else [value]
    ),
]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
    )

    def but(self, **keys: Any) -> Self:
        return self.model_copy(update=keys)


AnySection = TypeVar("AnySection", bound=Section)


class TableFile(Section):
    file: str
    sheet: str | None = None
    encoding: str | None = None
    header: bool = True

    def path(self, folder: Path) -> Path:
        return folder / Path(self.file).expanduser()

    def read(self, folder: Path, columns: Sequence[str] = ()) -> Table:
        options = self.model_dump(include={"sheet", "encoding", "header"})
        table = read_table(self.path(folder), columns, **options)
        table.require(columns)
        return table

    @field_serializer("file")
    def _without_folders(self, file: str) -> str:
        return Path(file).name  # Run folders get shared.


class Stimuli(TableFile):
    model_config = ConfigDict(str_strip_whitespace=False)

    item: str | None = None
    clusters: Names = []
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
    covariates: Names = []
    allow_missing: bool = False


class Scoring(Section):
    measure: Literal["sum", "mean"] = "sum"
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
    factor: str | None = None
    comparison: str | None = None
    between: Names = []


class Swap(Section):
    correct: Names
    wrong: Names
    note: str = ""


class Humans(TableFile):
    response: str = "response"
    participant: str | None = None
    join: Names = []
    scale: tuple[float, float] | None = None
    missing: Numbers = []
    n: int | None = Field(default=None, gt=0)
    formula: str | None = None
    smallest: float | None = Field(default=None, gt=0)
    source: str = ""
    published: bool = False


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


class ReadingTimes(Section):
    response: str
    participant: str | None = None
    frequency: str | None = None
    missing: Numbers = []
    spillover: int = Field(default=2, ge=0, le=5)
    log: bool = True
    corrected: bool = False
    unit: str = "ms"
    smallest: float | None = Field(default=None, gt=0)


class Prompt(Section):
    template: str | None = None
    cue: str = "Reply:"
    name_options: bool = False
    repeats: int = Field(default=1, ge=1, le=1000)
    temperature: float | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    seed: int | None = None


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
    prompt: Prompt | None = None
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
        refuse([_explain(problem) for problem in error.errors()], f"{path}:")
        raise


def checked(section: type[AnySection], keys: dict[str, Any]) -> AnySection:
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
    return f"{'.'.join([*sections, key])}: {problem['msg']}, not {problem['input']!r}."


def _keys(section: str) -> list[str]:
    annotation = StudyFile.model_fields[section].annotation
    return [
        key
        for kind in (annotation, *get_args(annotation))
        for key in getattr(kind, "model_fields", ())
    ]
