"""The scoring options, shared by the command line, Python, R and study files."""

import math
from dataclasses import dataclass

from psylm.errors import InputError, suggest

# torch's type for each precision, and how far a shortcut may then move a
# log-probability on the engine's probes, in nats. The default limit stops models that
# magnify rounding: mere padding moves Pythia's by over 1e-3.
PRECISIONS = {
    "float32": ("float32", 2.5e-4),
    "float32-relaxed": ("float32", 0.02),
    "bfloat16": ("bfloat16", 0.5),
    "float16": ("float16", 0.1),
}
LEVELS = ("text", "region", "word", "token")
CHOICES = {
    "unit": ("bits", "nats"),
    "pll": ("within-word", "original"),
    "straddle": ("error", "first"),
    "engine": ("fast", "minicons"),
    "precision": tuple(PRECISIONS),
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

    @property
    def dtype(self) -> str:
        return PRECISIONS[self.precision][0]

    @property
    def tolerance(self) -> float:
        return PRECISIONS[self.precision][1]

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, CHOICES["engine"])
        check_choice("precision", self.precision, CHOICES["precision"])
        if self.batch_tokens is not None and self.batch_tokens < 1:
            raise InputError("batch_tokens must be 1 or more.")
