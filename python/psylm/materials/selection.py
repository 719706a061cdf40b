"""Choose a table's rows, and split a column into factors, as a study file says."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from psylm.errors import InputError, refuse, suggest
from psylm.tables.labels import fold
from psylm.tables.table import Table

Values = Mapping[str, Sequence[str]]


def has_value(table: Table, name: str, values: Sequence[str]) -> np.ndarray:
    """A value that no row has is most likely misspelt."""
    folded, cells = cache(fold), table.texts(name)
    present = dict.fromkeys(cells)
    for value in values:
        if fold(value) not in map(folded, present):
            raise InputError(
                f"No row of {table.source} has {name} {value!r}. "
                f"{suggest(value, present)}"
            )
    wanted = set(map(fold, values))
    return np.array([folded(cell) in wanted for cell in cells], bool)


def unwanted(
    table: Table, keep: Values, drop: Values
) -> Iterator[tuple[str, np.ndarray]]:
    """Each rule in words, with the rows that it leaves out."""
    for name, values in keep.items():
        yield f"{name} was not {' or '.join(values)}", ~has_value(table, name, values)
    for name, values in drop.items():
        yield f"{name} was {' or '.join(values)}", has_value(table, name, values)


def selected(table: Table, keep: Values, drop: Values) -> Table:
    left_out = [rows for _, rows in unwanted(table, keep, drop)]
    if not left_out:
        return table
    if (table := table.rows(~np.any(left_out, axis=0))).frame.empty:
        raise InputError(f"`keep` and `drop` leave no row of {table.source}.")
    return table


def split_columns(table: Table, split: Values, mark: str) -> Table:
    frame = table.frame.copy() if split else table.frame
    for column, names in split.items():
        pieces = [cell.split(mark) for cell in table.labels(column)]
        refuse(
            [
                f"{table.where(row)}: {column} is {mark.join(found)!r}, which {mark!r} "
                f"does not split into {len(names)} parts. "
                "Correct it, or set `split_at`."
                for row, found in enumerate(pieces)
                if len(found) != len(names)
            ]
        )
        for name, values in zip(names, zip(*pieces, strict=True), strict=True):
            if table.has(name):
                raise InputError(
                    f"{table.source} has a column {name!r} already. Give that part of "
                    f"{column} another name in `split`."
                )
            frame[name] = values
    return Table(frame, table.source)
