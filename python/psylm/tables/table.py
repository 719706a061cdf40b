"""A user's table, with what is needed to point at its rows and columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from psylm.errors import InputError, refuse, suggest
from psylm.tables.labels import as_typed, fold, one_spelling
from psylm.tables.numbers import parse_numbers

MOSTLY = 0.9


@dataclass(frozen=True)
class Table:
    """The frame's index holds the row numbers that the user sees."""

    frame: pd.DataFrame
    source: str = "The table"

    def where(self, position: int) -> str:
        return f"{self.source}, row {self.frame.index[position]}"

    def has(self, name: str) -> bool:
        return any(fold(column) == fold(name) for column in self.frame.columns)

    def column(self, name: str) -> str:
        """The header that `name` stands for."""
        columns = list(self.frame.columns)
        matches = [column for column in columns if column == name] or [
            column for column in columns if fold(column) == fold(name)
        ]
        if not matches:
            raise InputError(
                f"{self.source} has no column {name!r}. {suggest(name, columns)}"
            )
        if len(matches) > 1:
            raise InputError(
                f"{self.source} has {len(matches)} columns named {name!r}. "
                "Rename all but one."
            )
        return matches[0]

    def require(self, names: Iterable[str]) -> None:
        problems = []
        for name in dict.fromkeys(names):
            try:
                self.column(name)
            except InputError as error:
                problems.append(str(error))
        refuse(problems)

    def texts(self, name: str) -> list[str]:
        """A column as text, with an empty string where a value is missing."""
        values = self.frame[self.column(name)]
        return [
            "" if missing else _as_text(value)
            for value, missing in zip(values.tolist(), values.isna(), strict=True)
        ]

    def labels(self, name: str, preferred: Iterable[str] = ()) -> list[str]:
        """A column of identifiers, with one spelling for those that are the same."""
        return one_spelling(self.texts(name), preferred)

    def filled_labels(self, name: str) -> list[str]:
        labels = self.labels(name)
        self.refuse_rows(
            np.array(labels, object) == "",
            f"{name} is empty. Fill it in, also where cells were merged.",
        )
        return labels

    def numbers(self, name: str, *, allow_missing: bool = False) -> np.ndarray:
        """A column as numbers. A comma or point that could mark either decimals or
        thousands is refused."""
        column = self.frame[self.column(name)]
        if pd.api.types.is_float_dtype(column) and np.isfinite(column).all(
            skipna=False
        ):
            return column.to_numpy(float)
        texts = self.texts(name)
        numbers, missing, unclear = parse_numbers(texts)
        bad = np.isnan(numbers) & ~(missing & allow_missing)
        refuse(
            [
                f"{self.where(row)}: {name} is {texts[row]!r}"
                + (
                    ", whose mark could stand for decimals or for thousands. Write the "
                    "column without thousands marks, and with a decimal point."
                    if unclear[row]
                    else ". Write a plain number, such as 1234 or 1.5."
                )
                for row in np.flatnonzero(bad).tolist()
            ]
        )
        return numbers

    def predictor(self, name: str) -> list[str]:
        """A column for a model, as clean text: numbers with a point if most of its
        values are numbers, and else labels. A missing value is empty."""
        numbers, missing, unclear = parse_numbers(texts := self.texts(name))
        # The logarithm of a count of 0 is infinite, and as good as missing.
        missing |= np.isin(np.array(texts, object), ["Inf", "-Inf", "inf", "-inf"])
        if (~np.isnan(numbers) | unclear).sum() <= MOSTLY * (~missing).sum():
            return np.where(missing, "", np.array(self.labels(name), object)).tolist()
        self.rows(~missing).numbers(name)  # Refuses any value that is not one.
        return number_texts(numbers)

    def refuse_rows(self, wrong: np.ndarray, problem: str) -> None:
        rows = np.flatnonzero(wrong).tolist()
        refuse([f"{self.where(row)}: {problem}" for row in rows])

    def rows(self, which: np.ndarray | list[int] | list[bool]) -> Table:
        return Table(self.frame.iloc[which], self.source)

    def check_free(self, names: Iterable[str]) -> None:
        if taken := [name for name in names if name in self.frame.columns]:
            raise InputError(
                f"{self.source} already has columns that psylm adds: "
                f"{', '.join(taken)}. Rename them, or have `score` give its own a "
                "prefix, as in --prefix lm_."
            )

    def repeated(self, rows: np.ndarray, added: pd.DataFrame) -> pd.DataFrame:
        """These rows, untouched, with the `added` columns beside them."""
        own = self.frame.iloc[rows]
        both = pd.concat(
            [own.reset_index(drop=True), added.reset_index(drop=True)], axis=1
        )
        return both.set_axis(own.index)


def as_table(frame: object) -> Table:
    if isinstance(frame, Table):
        return frame
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"psylm takes a pandas DataFrame, not a {type(frame).__name__}. For a "
            "list of sentences, use pandas.DataFrame({'text': sentences})."
        )
    return Table(frame)


def as_paths(paths: str | Path | Iterable[str | Path] | None) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths or ())


def as_names(names: str | Iterable[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def number_texts(numbers: np.ndarray) -> list[str]:
    return ["" if np.isnan(each) else _as_text(each) for each in numbers.tolist()]


def _as_text(value: object) -> str:
    # pandas turns a column of whole numbers into floats once a value is missing.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return as_typed(str(value))
