"""Stimuli from a template and a lexicon, and Latin-square lists of stimuli."""

import math
import re
from collections.abc import Mapping
from itertools import islice, product

import numpy as np
import pandas as pd

from psylm.errors import InputError, suggest
from psylm.materials.shapes import MAX_SCORED_CHARACTERS
from psylm.materials.study import Study
from psylm.materials.study_file import Template
from psylm.tables.reading import check_size
from psylm.tables.table import Table

SLOT = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")
MAX_SLOT_DEPTH = 10
MAX_FILLED_CHARACTERS = 100_000


def slots(text: str) -> list[str]:
    return [name for name in SLOT.findall(text) if name]


def fill(text: str, values: Mapping[str, str]) -> str:
    """Put each value in its {slot}. Double braces stand for single ones."""

    def value(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        if match[1] not in values:
            raise InputError(
                f"The template has no slot {match[0]}. {suggest(match[1], values)}"
            )
        return values[match[1]]

    return SLOT.sub(value, text)


def lexicon_columns(template: Template) -> list[str]:
    """The slots that only the lexicon can fill."""
    factors = template.cross | template.rotate
    levels = [level for factor in factors.values() for level in factor.values()]
    definitions = [template.columns, *levels]
    defined = {*factors, *(name for each in definitions for name in each)}
    used = [
        name for each in definitions for text in each.values() for name in slots(text)
    ]
    return [name for name in dict.fromkeys(used) if name not in defined]


def fill_template(template: Template, lexicon: Table) -> Table:
    """A row for each lexicon row and combination of the crossed factors' levels.
    Successive lexicon rows take turns through the rotated factors' combinations."""
    factors = template.cross | template.rotate
    if not all(factors.values()):
        raise InputError("A factor of the template has no level. Give it some.")
    check_size(
        "The table that the template makes",
        math.prod(map(len, template.cross.values())) * len(lexicon.frame),
        len(lexicon.frame.columns) + len(factors) + len(template.columns),
    )
    crossed = list(product(*template.cross.values()))
    rotated = list(islice(product(*template.rotate.values()), len(lexicon.frame)))
    names = lexicon_columns(template)
    entries = zip(
        lexicon.frame.to_dict("records"), *map(lexicon.texts, names), strict=True
    )
    rows, size = [], 0
    for index, (record, *texts) in enumerate(entries):
        words = {name: text.strip() for name, text in zip(names, texts, strict=True)}
        if empty := [name for name, text in words.items() if not text]:
            raise InputError(
                f"{lexicon.where(index)}: {empty[0]} is empty. Fill it in."
            )
        for combination in crossed:
            levels = dict(
                zip(factors, combination + rotated[index % len(rotated)], strict=True)
            )
            definitions = dict(template.columns)
            for factor, level in levels.items():
                definitions |= factors[factor][level]
            made = {
                name: _expand(name, definitions, words | levels, 0)
                for name in template.columns
            }
            rows.append(record | levels | made)
            if (size := size + sum(map(len, made.values()))) > MAX_SCORED_CHARACTERS:
                raise InputError(
                    f"The template makes more than {MAX_SCORED_CHARACTERS:,} "
                    "characters. Split the lexicon."
                )
    numbers = np.repeat(lexicon.frame.index, len(crossed))
    return Table(pd.DataFrame(rows, index=numbers, dtype=object), lexicon.source)


def _expand(
    name: str, definitions: dict[str, str], words: dict[str, str], depth: int
) -> str:
    if name in words:
        return words[name]
    if name not in definitions:
        raise InputError(
            f"A level of the template leaves the slot {{{name}}} unfilled. Add it."
        )
    if depth > MAX_SLOT_DEPTH:
        raise InputError(
            f"The template's slot {{{name}}} leads back to itself. Rename it."
        )
    inner = {
        slot: _expand(slot, definitions, words, depth + 1)
        for slot in set(slots(definitions[name]))
    }
    text = re.sub(" +", " ", fill(definitions[name], inner)).strip()
    if len(text) > MAX_FILLED_CHARACTERS:
        raise InputError(f"The template's slot {{{name}}} grows too long. Shorten it.")
    return text


def latin_square(study: Study, rows: list[int] | slice = slice(None)) -> pd.DataFrame:
    """Lists in which each item appears once, and each of its cells equally often. The
    options of a choice stay together, since a participant sees both."""
    layout, stimuli = study.settings.stimuli, study.stimuli.iloc[rows]
    condition = [] if study.settings.choice else filter(None, [layout.condition])
    varied = list(dict.fromkeys([*layout.factors, *condition, *layout.versions]))
    keys = [*layout.by, "item"]
    items = stimuli.groupby(keys, sort=False).ngroup()
    cells = stimuli.groupby(varied, sort=False).ngroup() if varied else 0 * items
    place = cells.groupby(items).rank(method="dense").astype(int) - 1
    size = place.groupby(items).transform("max") + 1
    # Items take turns within the set of those that have the same cells.
    kinds = cells.groupby(items).transform("min")
    turn = items.groupby(kinds).rank(method="dense").astype(int) - 1
    lists = [
        stimuli[place == (turn + number) % size].assign(list=number + 1)
        for number in range(np.lcm.reduce(size.unique()))
    ]
    frame = pd.concat(lists, ignore_index=True)
    return frame[["list", *frame.columns.drop("list")]]
