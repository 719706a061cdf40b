"""The sections of a study file that give a model a task: docs/prompting.md."""

from typing import Any, ClassVar, Self

import regex
from pydantic import Field, model_validator

from psylm.materials.sections import Names, Section, TableFile
from psylm.tables.labels import fold
from psylm.tables.numbers import parse_numbers

OTHER = "other"
DIRECT = "direct probability"  # What the report calls the scores, beside the wordings.


class Example(Section):
    prompt: str
    reply: str


class Wording(Section):
    """The keys that decide what a model reads."""

    name: str = ""
    template: str | None = None
    system: str = ""
    examples: list[Example] = []
    cue: str = ""
    chat: bool = True


class ClosedWording(Wording):
    cue: str = "Reply:"
    answers: dict[str, float] | Names = ["1", "2"]
    name_options: bool = False

    @property
    def answer_texts(self) -> list[str]:
        return list(self.answers)

    @property
    def answer_values(self) -> list[float]:
        """Numbers stand for themselves. Of two words, the first counts 1 and the second
        0. More words count from 1."""
        if isinstance(self.answers, dict):
            return list(self.answers.values())
        numbers = parse_numbers(self.answers)[0].tolist()
        if all(number == number for number in numbers):  # noqa: PLR0124 - not NaN
            return numbers
        return [1, 0] if len(numbers) == 2 else list(range(1, len(numbers) + 1))

    @model_validator(mode="after")
    def _has_answers(self) -> Self:
        if len(set(self.answer_texts) - {""}) < max(len(self.answers), 2):
            raise ValueError("`answers` needs two or more different answers")
        return self


class FreeWording(Wording):
    fragment: str = ""


class Asking(Section):
    """The keys that decide how a model is run. A section's own wording keys are the
    defaults of its `wordings`."""

    wording_type: ClassVar[type[Wording]]

    repeats: int = Field(default=1, ge=1, le=1000)
    temperature: float | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    seed: int | None = None
    thinking: bool = True
    thinking_tokens: int | None = Field(default=None, ge=1)
    extra: dict[str, Any] = {}

    def requested(self) -> dict[str, Any]:
        keys = {"temperature", "max_tokens", "seed"}
        return self.model_dump(include=keys, exclude_none=True)

    def each_wording(self) -> list[Any]:
        shared = {key: getattr(self, key) for key in self.wording_type.model_fields}
        shared["name"] = shared["name"] or type(self).__name__.lower()
        return [
            self.wording_type(**shared | own.model_dump(exclude_unset=True))
            for own in getattr(self, "wordings", None) or [self.wording_type()]
        ]

    @model_validator(mode="after")
    def _names_its_wordings(self) -> Self:
        names = [fold(each.name) for each in getattr(self, "wordings", ())]
        if len(set(names) - {"", DIRECT}) < len(names):
            raise ValueError("each of the `wordings` needs a `name` of its own")
        return self


class Prompt(ClosedWording, Asking):
    wording_type = ClosedWording

    wordings: list[ClosedWording] = []
    logprobs: bool = True


class Production(FreeWording, Asking):
    wording_type = FreeWording

    wordings: list[FreeWording] = []
    repeats: int = Field(default=5, ge=1, le=1000)
    codes: dict[str, str] = {}
    head: str | None = None
    optional: bool = False

    @model_validator(mode="after")
    def _has_patterns(self) -> Self:
        if len(self.codes) == 1 or OTHER in map(fold, self.codes):
            raise ValueError(
                "`codes` needs two or more codes, apart from other, "
                "which is what no pattern matches"
            )
        for name, pattern in self.codes.items():
            if "\b" in pattern:
                raise ValueError(
                    f"the pattern for {name} has \\b in double quotes, where it stands "
                    "for a backspace. Put the pattern in single quotes"
                )
            try:
                regex.compile(pattern)
            except regex.error as error:
                raise ValueError(
                    f"the pattern for {name} is no regular expression: {error}"
                ) from None
        return self


class Cloze(Wording, Asking, TableFile):
    wording_type = Wording

    repeats: int = Field(default=100, ge=1, le=100_000)
    file: str = ""
    word: str | None = None
    probability: str | None = None
    count: str | None = None
    join: Names = []
    source: str = ""
