"""Planned contrasts, checked against the stimuli."""

from collections.abc import Iterator

import pandas as pd

from psylm.errors import suggest
from psylm.materials.study_file import Contrast, StudyFile
from psylm.tables.labels import fold


def with_checked_contrasts(
    settings: StudyFile, stimuli: pd.DataFrame, problems: list[str]
) -> StudyFile:
    """Each with its factors, and its cells as R labels them. What is wrong goes into
    `problems`."""
    contrasts = [_resolved(each, settings, stimuli) for each in settings.contrasts]
    for contrast in contrasts:
        problems += _problems(contrast, settings, stimuli)
    return settings.but(contrasts=contrasts)


def _cells(stimuli: pd.DataFrame, factors: list[str]) -> list[list[str]]:
    return stimuli[factors].drop_duplicates().to_numpy().tolist()


def _resolved(
    contrast: Contrast, settings: StudyFile, stimuli: pd.DataFrame
) -> Contrast:
    """A cell of several factors is written `what, gap`, or as in a column that was
    split."""
    layout = settings.stimuli
    factors = contrast.factor or layout.factors
    if len(factors) == 1 and factors[0] not in layout.factors:
        factors = layout.split.get(factors[0], factors)
    if not factors or not set(factors) <= set(layout.factors):
        return contrast.but(factor=[])
    labels = {
        fold(mark.join(cell)): ", ".join(cell)
        for cell in _cells(stimuli, factors)
        for mark in (",", ", ", layout.split_at)
    }
    weights = {labels.get(fold(k), k): weight for k, weight in contrast.weights.items()}
    return contrast.but(factor=factors, weights=weights)


def _problems(
    contrast: Contrast, settings: StudyFile, stimuli: pd.DataFrame
) -> Iterator[str]:
    layout, start = settings.stimuli, f"The contrast {contrast.name!r}"
    if not contrast.factor:
        yield f"{start} needs a `factor`. Choose from: {', '.join(layout.factors)}."
        return
    cells = [", ".join(cell) for cell in _cells(stimuli, contrast.factor)]
    named = [(cell, cells) for cell in contrast.weights]
    if contrast.comparison:
        comparisons = [each.name or each.formula for each in settings.comparisons]
        named.append((contrast.comparison, comparisons))
        if len(contrast.factor) > 1:
            yield f"{start} is on a comparison, so it takes one `factor`. Name it."
    if contrast.between:
        if len(layout.by) != 1 or len(contrast.between) != 2:
            yield f"{start}: `between` takes two values of the one `by` column."
            return
        parts = stimuli[layout.by[0]].unique().tolist()
        named += [(each, parts) for each in contrast.between]
    for name, known in named:
        if name not in known:
            yield (
                f"{start} names {name!r}, which is unknown for "
                f"{' and '.join(contrast.factor)}. {suggest(name, known)}"
            )
    if abs(sum(contrast.weights.values())) > 1e-3:
        yield f"{start} has weights that do not add up to 0. Correct them."
