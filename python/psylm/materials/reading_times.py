"""A study whose table has a word in each row, with people's responses to it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import regex

from psylm.errors import InputError, refuse, suggest
from psylm.materials import words as word_rules
from psylm.materials.contrasts import with_checked_contrasts
from psylm.materials.exclusions import Rule
from psylm.materials.passages import Passage
from psylm.materials.responses import with_responses
from psylm.materials.selection import has_value
from psylm.materials.stimuli import add_texts, check_names, shape_of
from psylm.materials.study import Study
from psylm.materials.study_file import Responses, StudyFile
from psylm.materials.word_rows import NO_PART, WordRows, word_rows
from psylm.tables.labels import fold
from psylm.tables.table import Table

NO_CONDITION = "(filler)"
MARKS_AFTER = regex.compile(r"[^\s\p{L}\p{M}\p{N}\p{Ps}\p{Pi}]*")
MARKS_BEFORE = regex.compile(r"(?r)[\p{Ps}\p{Pi}\"'¿¡]*")


def reading_time_columns(settings: StudyFile) -> list[str]:
    times = settings.reading_times
    return [*times.response, *filter(None, [times.participant])] if times else []


def reading_time_study(settings: StudyFile, table: Table, folder: Path) -> Study:
    layout, times = settings.stimuli, settings.reading_times
    assert times is not None and layout.words is not None
    _check_keys(settings)
    labels = [*layout.by, *layout.factors, *layout.clusters]
    check_names(labels, table.source)
    table, fillers = _with_fillers(table, settings, labels)
    words = word_rows(table, shape_of(layout, folder), shared=bool(times.participant))
    sizes = [len(passage.labels) for passage in words.passages]
    placed = words.parts != NO_PART
    texts = pd.Series(np.repeat(np.arange(len(sizes)), sizes)[words.parts]).where(
        placed
    )
    numbers = words.positions[words.parts]
    rows = pd.DataFrame(
        {
            "word": [word.strip() for word in table.texts(layout.words)],
            "item": table.labels(layout.item)
            if layout.item
            else (texts + 1).astype("Int64"),
            "position": table.numbers(layout.position) if layout.position else numbers,
            "word_id": pd.arrays.IntegerArray(
                words.parts + 1, ~placed | (numbers == 0)
            ),
        }
    )
    if layout.region:
        rows["region"] = table.labels(layout.region)
    if fillers is not None:
        rows["filler"] = fillers * 1
    of_rows = pd.DataFrame(
        {name: table.labels(name) for name in labels} | {"item": rows["item"]}
    )
    stimuli = of_rows.groupby(texts).first().astype(str).replace(NO_CONDITION, "")
    regions = _regions(rows, fillers, settings)
    problems: list[str] = []
    settings = with_checked_contrasts(settings, stimuli, problems)
    refuse(problems)
    study = Study(
        settings.but(
            stimuli=layout.but(regions=regions, critical=_critical(settings, regions))
        ),
        add_texts(stimuli, words.passages),
        words.passages,
        word_positions=words.positions,
        notes={"gaps": words.gaps},
    )
    return with_responses(
        study, table, rows, times, list(_word_rules(words, times)), folder
    )


def _with_fillers(
    table: Table, settings: StudyFile, labels: list[str]
) -> tuple[Table, np.ndarray | None]:
    """Fillers need no condition."""
    if not (settings.conversion and settings.conversion.fillers):
        return table, None
    chosen = settings.conversion.fillers.items()
    fillers = np.all(
        [has_value(table, name, values) for name, values in chosen], axis=0
    )
    frame = table.frame.copy()
    for name in labels:
        cells = np.array(table.labels(name), object)
        frame[table.column(name)] = np.where(
            fillers & (cells == ""), NO_CONDITION, cells
        )
    return Table(frame, table.source), fillers


def _regions(
    rows: pd.DataFrame, fillers: np.ndarray | None, settings: StudyFile
) -> list[str]:
    """In the order in which they are read."""
    if not settings.stimuli.region:
        return []
    named = ~rows["region"].map(fold).isin(["", "na"])
    rows = rows[named if fillers is None else named & ~fillers]
    return rows.groupby("region")["position"].mean().sort_values().index.tolist()


def _critical(settings: StudyFile, regions: list[str]) -> str | None:
    if (name := settings.stimuli.critical) is None:
        return None
    if same := [each for each in regions if fold(each) == fold(name)]:
        return same[0]
    raise InputError(
        "`critical` must be a value of the column `region`. "
        f"{suggest(str(name), regions)}"
    )


def _word_rules(words: WordRows, settings: Responses) -> Iterator[Rule]:
    if not (settings.drop_words or settings.drop_characters):
        return
    parts = pd.DataFrame(
        [(n, word) for n, each in enumerate(words.passages) for word in _as_read(each)],
        columns=["text", "word"],
    )
    positions = pd.Series(words.positions)
    letter = word_rules.LETTER.match
    marked = parts["word"].map(lambda word: not (letter(word) and letter(word[-1])))
    kinds = {
        "first": ("the word was the first of its text", positions == 1),
        "last": (
            "the word was the last of its text",
            positions == positions.groupby(parts["text"]).transform("max"),
        ),
        "punctuated": ("punctuation touched the word", marked),
    }
    for kind in settings.drop_words:
        rule, rows = kinds[kind]
        yield rule, rows.to_numpy(bool)[words.parts]
    if characters := set(settings.drop_characters):
        holds = parts["word"].map(lambda word: not characters.isdisjoint(word))
        listed = " ".join(settings.drop_characters)
        yield (
            f"the word held one of the characters {listed}",
            holds.to_numpy(bool)[words.parts],
        )


def _as_read(passage: Passage) -> Iterator[str]:
    """Each part with the punctuation that touches it, which may have a row of its
    own."""
    string = passage.string
    for end, text in zip(passage.bounds[1:], passage.part_texts(), strict=True):
        before = MARKS_BEFORE.match(string, passage.text_start, end - len(text))
        yield f"{before[0]}{text}{MARKS_AFTER.match(string, end)[0]}"


def _check_keys(settings: StudyFile) -> None:
    layout, analysis, times = (
        settings.stimuli,
        settings.analysis,
        settings.reading_times,
    )
    unused: dict[str, object] = {
        "`condition`": layout.condition,
        "`critical_position`": layout.critical_position,
        "`spillover` in [stimuli]": layout.spillover,
        "[choice]": settings.choice,
        "[[predictions]]": settings.predictions,
        "[[comparisons]]": settings.comparisons,
        "`group`": analysis.group,
        "`smallest_points`": analysis.smallest_points,
    }
    if not layout.factors:
        unused |= {
            "`by` without `factors`": layout.by,
            "`clusters` without `factors`": layout.clusters,
            "`region` without `factors`": layout.region,
            "`smallest_surprisal` without `factors`": analysis.smallest_surprisal,
        }
    problems = [
        f"A study with a word in each row takes no {name}. Remove it."
        for name, value in unused.items()
        if value
    ]
    if times and times.participant and not layout.position:
        problems.append("Responses by participant need `position` in [stimuli].")
    if layout.factors and not (layout.region and layout.item):
        problems.append(
            "To compare conditions word by word, [stimuli] needs `item`, and `region`: "
            "the column that says which words of an item correspond."
        )
    refuse(problems)
