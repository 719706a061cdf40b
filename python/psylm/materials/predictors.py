"""The user's columns that a regression model names, as clean values for R."""

from collections.abc import Collection, Sequence

import numpy as np
import regex

from psylm.materials.study_file import Analysis
from psylm.tables.numbers import missing_codes
from psylm.tables.table import Table

NAME = regex.compile(r"`([^`]+)`|([\w.]+)")
FUNCTION = regex.compile(r"[\w.]+\s*[(=](?!=)|\b(TRUE|FALSE)\b|\"[^\"]*\"|'[^']*'")
GROUPING = regex.compile(r"\|([^()]*)\)")


def _names(text: str) -> list[str]:
    return [
        name for name in map("".join, NAME.findall(text)) if name.strip("0123456789.")
    ]


def formula_names(formula: str | None) -> list[str]:
    """The columns on a formula's right side."""
    return _names(FUNCTION.sub("(", (formula or "").split("~")[-1]))


def formula_columns(
    table: Table,
    formula: str | None,
    others: Sequence[str] = (),
    *,
    but: Collection[object],
    participant: str | None = None,
) -> dict[str, list[str]]:
    """Those on a formula's right side, and `others`. One that groups is labels."""

    right = (formula or "").split("~")[-1]
    grouping = _names(" ".join(GROUPING.findall(right)))
    people = participant_codes(table, participant) if participant else None

    def values(name: str) -> list[str]:
        if name not in grouping:
            return table.predictor(name)
        # A second column of the participants' names gets their codes too.
        labels = table.labels(name)
        return people if people and people == _codes(labels) else labels

    return {
        name: values(name)
        for name in dict.fromkeys([*_names(right), *others])
        if name in table.frame.columns and name not in but
    }


def model_columns(
    table: Table, analysis: Analysis, *, but: Collection[object]
) -> dict[str, list[str]]:
    return formula_columns(table, analysis.formula, analysis.covariates, but=but)


def responses(
    table: Table, name: str, missing: Sequence[float], *, trusted: bool = False
) -> np.ndarray:
    """People's responses, without the codes that are declared `missing`. Unless they
    are `trusted`, a value that looks like such a code is refused."""
    numbers = table.numbers(name, allow_missing=True)
    numbers = np.where(np.isin(numbers, missing), np.nan, numbers)
    if not trusted and (codes := missing_codes(numbers)).any():
        code = f"{numbers[codes][0]:g}"
        table.refuse_rows(
            numbers == numbers[codes][0],
            f"{name} is {code}, far from the other values. If it stands for no "
            f"response, leave the cell empty, or set `missing = {code}`.",
        )
    return numbers


def participant_codes(table: Table, name: str) -> list[str]:
    """Run folders get shared, so they hold P1, P2 and so on in place of names."""
    return _codes(table.filled_labels(name))


def _codes(labels: list[str]) -> list[str]:
    codes = {label: f"P{n}" for n, label in enumerate(dict.fromkeys(labels), start=1)}
    return [codes[label] for label in labels]
