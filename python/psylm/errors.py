"""The errors that users can put right, which the command line shows as plain text."""

import re
import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

LISTED_PROBLEMS = 20


class PsylmError(Exception):
    """A problem with a known cause and remedy."""


class InputError(PsylmError, ValueError):
    """A file, table or option cannot be used as it is."""

    def __init__(self, message: str, problems: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems) or [message]


class ModelError(PsylmError):
    """A model cannot be loaded or cannot do what was asked."""


class SetupError(PsylmError):
    """A prerequisite is missing or broken."""


class AnalysisError(PsylmError):
    """R refused the data or stopped."""


class PsylmWarning(UserWarning):
    """A request is legal, but its result may mislead."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them."""
    known = [str(each) for each in known]
    # The same words in another order are nearer than another word in the same place.
    reordered = [each for each in known if _words(each) == _words(name)]
    if close := reordered or get_close_matches(name, known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known[:LISTED_PROBLEMS])}."


def _words(name: str) -> list[str]:
    return sorted(re.split(r"[-_. ]+", name.casefold()))


def warn(message: str) -> None:
    warnings.warn(message, PsylmWarning, stacklevel=3)


def and_more(count: int, things: str) -> str:
    """A sentence for the cases beyond the one that a message names."""
    return f" The same holds in {count:,} more {things}{'s' * (count > 1)}." * (
        count > 0
    )


def refuse(problems: Sequence[str], heading: str = "") -> None:
    """Raise one error that lists all the problems, if there are any."""
    if not problems:
        return
    if len(problems) == 1:
        raise InputError(f"{heading} {problems[0]}".strip(), problems)
    lines = [f"{heading} {len(problems)} problems:".strip()]
    lines += [f"- {problem}" for problem in problems[:LISTED_PROBLEMS]]
    if len(problems) > LISTED_PROBLEMS:
        lines.append(f"... and {len(problems) - LISTED_PROBLEMS} more.")
    raise InputError("\n".join(lines), problems)
