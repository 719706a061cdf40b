"""The scoring options, shared by the command line, Python, R and study files."""

import math
from dataclasses import dataclass

from psylm.errors import InputError, suggest

LEVELS = ("text", "region", "word", "token")
CHOICES = {
    "unit": ("bits", "nats"),
    "pll": ("within-word", "original"),
    "straddle": ("error", "first"),
    "engine": ("fast", "minicons"),
    "precision": ("float32", "bfloat16", "float16"),
}


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {value!r}. {suggest(str(value), choices)}")


@dataclass(frozen=True)
class Measure:
    """What is measured."""

    unit: str = "bits"
    bos: bool = True
    pll: str = "within-word"
    straddle: str = "error"

    @property
    def nats(self) -> float:
        """How many nats the unit is."""
        return math.log(2) if self.unit == "bits" else 1.0

    def __post_init__(self) -> None:
        for name in ("unit", "pll", "straddle"):
            check_choice(name, getattr(self, name), CHOICES[name])
        if not isinstance(self.bos, bool):
            raise InputError(f"bos must be true or false, not {self.bos!r}.")


@dataclass(frozen=True)
class Runtime:
    """How a model is run."""

    engine: str = "fast"
    device: str = "auto"
    precision: str = "float32"
    rescore: bool = True
    batch_tokens: int | None = None
    trust_remote_code: bool = False
    scheduler: str | None = None

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, CHOICES["engine"])
        check_choice("precision", self.precision, CHOICES["precision"])
        if self.batch_tokens is not None and self.batch_tokens < 1:
            raise InputError("batch_tokens must be 1 or more.")
