"""From rows of cells to a table's columns: the header, and the rows that fit it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from psylm.errors import InputError, refuse
from psylm.tables.labels import fold

HEADER_SEARCH_ROWS = 50
NO_HEADER = "--no-header (`header = false` in a study file)"
SENTENCE_END = re.compile(r" .*\w[.?!]\W*$")

Row = tuple[int, list[str]]


class Rows(NamedTuple):
    """A column without a header has an empty name."""

    source: str
    names: list[str]
    body: Iterator[Row]


class Header(NamedTuple):
    """A row that may be the header, and how many of the needed names it has."""

    found: int
    width: int
    place: int


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(rows: Iterable[list[str]], columns: Sequence[str]) -> Header:
    needed = set(map(fold, columns))
    candidates = [
        Header(
            0 if _is_prose(cells) else len(needed & set(map(fold, cells))),
            filled(cells),
            place,
        )
        for place, cells in enumerate(islice(rows, HEADER_SEARCH_ROWS))
    ]
    # A stimulus may repeat a header's word, so among equals the first row wins.
    return max(
        candidates,
        key=lambda each: (each.found, 0 if each.found else each.width),
        default=Header(0, 0, 0),
    )


def _is_prose(cells: Sequence[str]) -> bool:
    """Such as "You can call, text, or write." cut at its commas."""
    spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
    return spaced and bool(SENTENCE_END.search(cells[-1]))


def under_header(
    rows: Iterator[Row], source: str, columns: Sequence[str], *, header: bool
) -> Rows:
    """`columns` are the names that the caller needs. They tell the header from the
    titles above it."""
    top = list(islice(rows, HEADER_SEARCH_ROWS))
    if not header:
        width = max((len(cells) for _, cells in top), default=0)
        one_text = width == 1 and "text" in columns
        names, start = ["text"] if one_text else [""] * width, 0
    elif top:
        found = find_header((cells for _, cells in top), columns)
        _check_titles(top, found, source)
        names = [cell.strip() for cell in top[found.place][1]]
        start = found.place + 1
    else:
        names, start = [], 0
    return Rows(source, names, _fitted(chain(top[start:], rows), names, source))


def _check_titles(top: list[Row], header: Header, source: str) -> None:
    """Rows just above the header that are as wide as it are data, and not titles."""
    count = 1 if header.width == 1 else 3
    above = [cells for _, cells in top[: header.place][-count:]]
    if len(above) == count and all(
        filled(cells) == header.width and not cells[0].startswith(("#", "sep="))
        for cells in above
    ):
        raise InputError(
            f"{source}, row {top[header.place][0]} looks like the header, but the rows "
            f"above it look like data. Remove them, or if there is no header, use "
            f"{NO_HEADER}."
        )


def _fitted(rows: Iterable[Row], names: list[str], source: str) -> Iterator[Row]:
    width, problems = len(names), []
    for number, cells in rows:
        if len(cells) > width and filled(cells[width:]):
            problems.append(
                f"{source}, row {number} has {len(cells)} cells but the header has "
                f"{width}. Put double quotes around a text that holds the separator."
            )
            if len(problems) > HEADER_SEARCH_ROWS:
                break
        # Files that were joined end to end repeat their header.
        elif any(map(str.strip, cells)) and (cells != names or width == 1):
            yield (
                number,
                cells if len(cells) == width else (cells + [""] * width)[:width],
            )
    refuse(problems)


def column_names(names: Sequence[str]) -> list[str]:
    """A column without a header can still be named, by its place."""
    return [name or f"column_{place + 1}" for place, name in enumerate(names)]
