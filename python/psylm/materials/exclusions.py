"""The responses that a study leaves out of its analysis, and why.

They stay in the texts, so a language model still reads every word.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from psylm.materials.study_file import Responses

Rule = tuple[str, np.ndarray]
Count = dict[str, Any]


def exclude(
    values: np.ndarray,
    measure: str,
    rules: list[Rule],
    settings: Responses,
    participants: list[str] | None,
) -> tuple[np.ndarray, list[Count]]:
    """The values with the excluded ones missing, and how many each rule took in
    turn."""
    values, counts = values.copy(), []
    for rule, rows in rules:
        counts.append(_apply(values, measure, rule, rows))
    for rule, rows in _trimming(values, measure, settings, participants):
        counts.append(_apply(values, measure, rule, rows))
    return values, counts


def _apply(values: np.ndarray, measure: str, rule: str, rows: np.ndarray) -> Count:
    present = ~np.isnan(values)
    values[rows] = np.nan
    left_out = int((rows & present).sum())
    return {"measure": measure, "rule": rule, "n": left_out, "of": int(present.sum())}


def _trimming(
    values: np.ndarray,
    measure: str,
    settings: Responses,
    participants: list[str] | None,
) -> Iterator[Rule]:
    """Each rule sees the values that the earlier ones have left."""
    ends = (
        settings.range.get(measure)
        if isinstance(settings.range, dict)
        else settings.range
    )
    if ends:
        low, high = ends
        yield (
            f"the value was outside {low:g} to {high:g}",
            (values < low) | (values > high),
        )
    if limit := settings.trim_sd:
        own = pd.Series(values).groupby(np.array(participants or [""] * len(values)))
        far = (values - own.transform("mean")).abs() > limit * own.transform("std")
        whose = "the participant's mean" if participants else "the mean"
        yield f"the value was over {limit:g} SD from {whose}", far.to_numpy()
