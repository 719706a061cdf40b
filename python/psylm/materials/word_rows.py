"""The passages of a table that has a word in each row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psylm.errors import InputError, and_more, refuse, warn
from psylm.materials import words
from psylm.materials.alignment import align, fits_positions
from psylm.materials.joining import Joiner, without_sentence_marks
from psylm.materials.passages import Passage
from psylm.materials.shapes import Shape, check_total
from psylm.tables.labels import fold
from psylm.tables.reading import read_table
from psylm.tables.table import Table

NO_PART = -1
SAMPLE_TEXTS = 200
NO_TEXT = ("", "NA")


class WordRows(NamedTuple):
    """`parts` gives each row's place among the passages' parts, end to end. A full
    text's words that no row names are parts too. `positions` numbers each part in its
    text, skipping gaps that were accepted, and is 0 for a part that is no word."""

    passages: list[Passage]
    parts: np.ndarray
    positions: np.ndarray
    gaps: int


class _Text(NamedTuple):
    """A text's rows in order: one list for each word, which several rows may share."""

    full: str
    rows: list[list[int]]


def word_rows(table: Table, shape: Shape, *, shared: bool = False) -> WordRows:
    """With `shared`, or with the full text, several rows may stand for one word."""
    table.require(shape.columns)
    assert shape.words is not None
    typed = [without_sentence_marks(each) for each in table.texts(shape.words)]
    cells = [each.strip() for each in typed]
    table.refuse_rows(
        np.array(["\n" in cell for cell in cells]),
        "the word runs over several lines. In a CSV file, a quotation mark can join "
        "rows in this way: save the table as xlsx or TSV.",
    )
    positions = table.numbers(shape.position).tolist() if shape.position else None
    texts = _texts(table, shape, positions)
    contexts = table.texts(shape.context) if shape.context else [""] * len(cells)
    refuse(list(_clashes(table, texts, cells, positions, shared)))
    gaps = list(_gaps(table, texts, positions, contexts)) if positions else []
    if not shape.allow_gaps:
        _refuse_gaps(gaps)
    first_position = _first_position(texts, cells, positions)
    _warn_of_stray_texts(table, texts)
    joiner, problems = Joiner(shape.separator), []
    passages: list[Passage] = []
    parts = np.full(len(cells), NO_PART)
    numbers: list[int] = []
    for text in texts:
        own = [rows[0] for rows in text.rows]
        spelt, where = [cells[row] for row in own], table.where(own[0])
        at = [positions[row] for row in own] if positions else None
        context = next(filter(str.strip, (contexts[row] for row in own)), "")
        try:
            if text.full:
                places = [table.where(row) for row in own]
                spans = _spans(text.full, spelt, at, places, first_position)
                passage, indices = _in_text(joiner, context, text.full, spans, where)
            else:
                passage = joiner.join(context, [typed[i] for i in own], spelt, where)
                indices = list(range(len(own)))
        except InputError as error:
            problems.append(str(error))
            continue
        for index, rows in zip(indices, text.rows, strict=True):
            parts[rows] = len(numbers) + index
        numbers += _numbers(passage, indices, None if text.full else at)
        units = tuple(passage.bounds[i : i + 2] for i in indices)
        passages.append(passage._replace(units=units))  # type: ignore[arg-type]
    refuse(problems)
    check_total(passages, table.source)
    joiner.report()
    return WordRows(passages, parts, np.array(numbers, int), len(gaps))


def _texts(table: Table, shape: Shape, positions: list[float] | None) -> list[_Text]:
    size = len(table.frame)
    keys = list(zip(*map(table.filled_labels, shape.by), strict=True)) or [()] * size
    full: Sequence[str | None] = [""] * size
    if shape.texts is not None:
        full = _from_file(table, shape, keys)
    elif shape.text:
        full = _from_column(table, table.texts(shape.text), keys, bool(shape.by))
    groups = defaultdict(list)
    for row, key in enumerate(zip(keys, full, strict=True)):
        if key[1] is not None:
            groups[key].append(row)
    texts = []
    for (_, text), rows in groups.items():
        by_word = defaultdict(list)
        for row in rows:
            by_word[positions[row] if positions else row].append(row)
        texts.append(_Text(text or "", [by_word[at] for at in sorted(by_word)]))
    return texts


def _from_column(
    table: Table, cells: list[str], keys: list[tuple[str, ...]], grouped: bool
) -> list[str | None]:
    """A text may be given in just one of its rows. Otherwise, a row without a text may
    well have had another one."""
    cells = [without_sentence_marks(cell).strip() for cell in cells]
    known = defaultdict(list)
    for key, cell in zip(keys, cells, strict=True):
        if cell not in NO_TEXT:
            known[key].append(cell)
    only = {key: each[0] for key, each in known.items() if grouped and len(each) == 1}
    full = [
        only.get(key) if cell in NO_TEXT else cell
        for key, cell in zip(keys, cells, strict=True)
    ]
    if lacking := [row for row, text in enumerate(full) if text is None]:
        if len(lacking) == len(full):
            raise InputError(
                f"{table.source}: the column of texts is empty. Fill it in."
            )
        warn(
            f"{table.where(lacking[0])} has no text, so its word gets no surprisal."
            f"{and_more(len(lacking) - 1, 'row')}"
        )
    return full


def _from_file(table: Table, shape: Shape, keys: list[tuple[str, ...]]) -> list[str]:
    """The file's texts are known by the `by` columns that it has, or else by their
    place in it."""
    name, file = shape.text or "text", shape.texts
    if isinstance(file, str | Path):
        file = read_table(file, [name])
    assert file is not None
    texts = [without_sentence_marks(text).strip() for text in file.texts(name)]
    if shared := [i for i, column in enumerate(shape.by) if file.has(column)]:
        names = zip(*(file.filled_labels(shape.by[i]) for i in shared), strict=True)
    elif len(shape.by) == 1 or len(texts) == 1:
        shared = [0] * (len(texts) > 1)
        names = zip(*([map(str, range(1, len(texts) + 1))] * len(shared)), strict=True)
    else:
        raise InputError(
            f"{file.source} needs a column that says which text is which. Name it in "
            "`by`, and give it the same header in both files."
        )
    known: dict[tuple[str, ...], str] = {(): texts[0]}
    for row, each in enumerate(names):
        if known.setdefault(tuple(map(fold, each)), texts[row]) != texts[row]:
            raise InputError(
                f"{file.where(row)} is a second text for {', '.join(each)}. Remove "
                "one, or name the column that tells them apart in `by`."
            )
    found = {key: known.get(tuple(fold(key[i]) for i in shared)) for key in set(keys)}
    refuse(
        [
            f"{table.where(keys.index(key))}: {file.source} has no text for "
            f"{', '.join(key)}. Add it."
            for key, text in sorted(found.items(), key=lambda each: each[0])
            if not text
        ]
    )
    return [found[key] or "" for key in keys]


def _first_position(
    texts: list[_Text], cells: list[str], positions: list[float] | None
) -> int:
    """Whether the table counts from 1 or from 0: the way that fits more texts."""
    if positions is None:
        return 1
    fits = {1: 0, 0: 0}
    for text in [each for each in texts if each.full][:SAMPLE_TEXTS]:
        rows = [each[0] for each in text.rows if cells[each[0]]]
        spelt, at = [cells[row] for row in rows], [positions[row] for row in rows]
        for first in fits:
            fits[first] += fits_positions(text.full, spelt, at, first)
    return max(fits, key=fits.__getitem__)


def _warn_of_stray_texts(table: Table, texts: list[_Text]) -> None:
    """One row's copy of a text that differs a little from the others' is a slip."""
    shared = [each.full for each in texts if each.full and len(each.rows[0]) > 2]
    lone = [
        each for each in texts if shared and len(each.rows) == len(each.rows[0]) == 1
    ]
    for text in lone[:SAMPLE_TEXTS]:
        if near := get_close_matches(text.full, shared, n=1, cutoff=0.9):
            warn(
                f"{table.where(text.rows[0][0])} alone has the text "
                f"{text.full[:200]!r}, where other rows have {near[0][:200]!r}. "
                "Correct it if it is a slip."
            )
            return


def _clashes(
    table: Table,
    texts: list[_Text],
    cells: list[str],
    positions: list[float] | None,
    shared: bool,
) -> Iterator[str]:
    for text in texts if positions else ():
        for first, *others in text.rows:
            for row in others:
                if (same := cells[row] == cells[first]) and (shared or text.full):
                    continue
                assert positions is not None
                word = "" if same else f" with the word {cells[first]!r}"
                yield (
                    f"{table.where(row)} has position {positions[row]:g}, as row "
                    f"{table.frame.index[first]} does{word}. Correct it, or name the "
                    "column that tells their texts apart in `by` "
                    "(`item` in a study file)."
                )


def _gaps(
    table: Table, texts: list[_Text], positions: list[float], contexts: list[str]
) -> Iterator[str]:
    if not all(position.is_integer() for position in positions):
        return
    # Positions may run on from one text to the next, or count a context's words.
    starts = {0, 1, *(positions[text.rows[-1][0]] + 1 for text in texts)}
    for text in (each for each in texts if not each.full):
        rows = [each[0] for each in text.rows]
        at = [int(positions[row]) for row in rows]
        opened = at[0] in starts or at[0] < 0 or contexts[rows[0]].strip()
        steps = pairwise([at[0] - 1 if opened else 0, *at])
        for row, (before, position) in zip(rows, steps, strict=True):
            lost = f"positions {before + 1} to {position - 1} are"
            if position - before == 2:
                lost = f"position {before + 1} is"
            if position - before > 1:
                yield f"{table.where(row)} is word {position}, and {lost} missing."


def _refuse_gaps(gaps: list[str]) -> None:
    try:
        refuse(gaps)
    except InputError as error:
        raise InputError(
            f"{error}\nThe model would read a text that nobody read. Give the full "
            "texts, as a column with --text or as a file with --texts. Or use "
            "--allow-gaps to score the words that are there as if they were the whole "
            "text. In a study file, these are `text`, `texts` and `allow_gaps = true`."
        ) from None


def _spans(
    text: str,
    spelt: list[str],
    positions: list[float] | None,
    places: list[str],
    first_position: int,
) -> list[words.Span]:
    """An empty cell gets an empty span, after the word before it."""
    kept = [index for index, word in enumerate(spelt) if word]
    found = align(
        text,
        [spelt[i] for i in kept],
        positions and [positions[i] for i in kept],
        [places[i] for i in kept],
        first_position=first_position,
    )
    known, spans, end = dict(zip(kept, found, strict=True)), [], 0
    for index in range(len(spelt)):
        spans.append(known.get(index, (end, end)))
        end = spans[-1][1]
    return spans


def _in_text(
    joiner: Joiner, context: str, text: str, spans: list[words.Span], where: str
) -> tuple[Passage, list[int]]:
    """The whole text in parts, and the part of each span."""
    every: list[words.Span] = []
    indices, done = [], 0
    for start, end in spans:
        every += words.word_spans(text, done, start)
        indices.append(len(every))
        every.append((start, end))
        done = end
    every += words.word_spans(text, done)
    labels = [text[start:end] for start, end in every]
    ends = [end for _, end in every]
    return joiner.divide(context, text, ends, labels, where), indices


def _numbers(
    passage: Passage, indices: list[int], positions: list[float] | None
) -> Iterator[int]:
    named, number = set(indices), 0
    whole = positions and all(position.is_integer() for position in positions)
    for index, label in enumerate(passage.labels):
        if whole and positions and index:
            number += int(positions[index] - positions[index - 1]) - 1
        is_word = bool(label if index in named else words.LETTER.search(label))
        number += is_word
        yield number * is_word
