"""The critical region of each text, and the regions that its effect spills over
into."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from psylm.errors import InputError, refuse, suggest
from psylm.materials.passages import Passage
from psylm.materials.study_file import Stimuli
from psylm.tables.labels import fold
from psylm.tables.table import Table

BEFORE = "before"


def role_names(spillover: int) -> list[str]:
    return ["critical", *(f"spillover {number + 1}" for number in range(spillover))]


def cut_at_positions(
    passages: Sequence[Passage], table: Table, layout: Stimuli
) -> list[Passage]:
    """Each text in regions: what stands before its critical word, that word, and each
    spillover word. The words keep their punctuation, as people read them."""
    assert layout.critical_position is not None
    places = table.numbers(layout.critical_position) - layout.first_position
    labels, cut, problems = (BEFORE, *role_names(layout.spillover)), [], []
    for passage, place in zip(passages, places.tolist(), strict=True):
        ends = [passage.bounds[0], *(end for _, end in passage.words())]
        if place not in range(len(ends) - 1):
            problems.append(
                f"{passage.where}: the critical word's position is "
                f"{place + layout.first_position:g}, but the text has {len(ends) - 1} "
                f"words, counted from {layout.first_position}. Correct it."
            )
            continue
        bounds = [ends[min(int(place) + n, len(ends) - 1)] for n in range(len(labels))]
        cut.append(passage._replace(bounds=(ends[0], *bounds), labels=labels))
    refuse(problems)
    return cut


def region_roles(
    passages: Sequence[Passage], stimuli: pd.DataFrame, layout: Stimuli
) -> np.ndarray | None:
    """For each region of each text, end to end: its role, or an empty string. Spillover
    regions are the next ones that have words."""
    if layout.critical_position:
        critical: Sequence[str] = ["critical"] * len(passages)
    elif layout.critical:
        critical = _critical_names(stimuli, layout)
    else:
        return None
    roles, problems = [], []
    for passage, name in zip(passages, critical, strict=True):
        own, texts = [""] * len(passage.labels), passage.part_texts()
        start = list(map(fold, passage.labels)).index(fold(name))
        if not texts[start]:
            problems.append(
                f"{passage.where}: the critical region {name} is empty. "
                "If it differs by condition, write "
                'critical = { FACTOR = { LEVEL = "REGION" } }.'
            )
        filled = [index for index in range(start, len(texts)) if texts[index]]
        for index, role in zip(filled, role_names(layout.spillover), strict=False):
            own[index] = role
        roles += own
    refuse(problems)
    return np.array(roles, object)


def _critical_names(stimuli: pd.DataFrame, layout: Stimuli) -> list[str]:
    if isinstance(layout.critical, str):
        names = [layout.critical] * len(stimuli)
    else:
        assert layout.critical is not None
        factors = [*layout.by, *layout.factors]
        factor, regions = next(iter(layout.critical.items()))
        if len(layout.critical) > 1 or factor not in stimuli:
            raise InputError(
                f"`critical` can differ by one column. {suggest(factor, factors)}"
            )
        by_level = {fold(level): region for level, region in regions.items()}
        levels = stimuli[factor].unique().tolist()
        if set(by_level) != set(map(fold, levels)):
            raise InputError(
                f"`critical` needs a region for each level of {factor}, and no others: "
                f"{', '.join(levels)}."
            )
        names = [by_level[fold(level)] for level in stimuli[factor]]
    for name in set(names):
        if fold(name) not in map(fold, layout.regions):
            raise InputError(
                f"The stimuli have no region {name!r}. {suggest(name, layout.regions)}"
                if layout.regions
                else "`critical` names one of the `regions`. For a word's number in a "
                "column, use `critical_position`."
            )
    return names
