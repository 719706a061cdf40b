"""A table of texts in, a table of surprisals out."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from psylm.errors import InputError, PsylmWarning
from psylm.materials.passages import Passage
from psylm.materials.shapes import Shape, row_passages, word_passages
from psylm.scoring.engines.interface import Readout
from psylm.scoring.garbage import collector_paused
from psylm.scoring.loading import ModelLike, open_model
from psylm.scoring.model import Request
from psylm.scoring.options import LEVELS, Measure, check_choice
from psylm.scoring.parts import describe_parts
from psylm.scoring.tokens import score_tokens
from psylm.tables.table import Table, as_names, as_table

LEVEL_COLUMNS = {
    "text": [],
    "region": ["region", "region_text"],
    "word": ["word_position", "word"],
    "token": ["token_position", "token", "token_id"],
}
SCORE_COLUMNS = [
    "model",
    "surprisal",
    "mean_surprisal",
    "n_tokens",
    "n_unscored",
    "unit",
    "windowed",
]


@collector_paused()
def score(
    frame: pd.DataFrame | Table,
    model: ModelLike,
    *,
    text: str | None = None,
    context: str | None = None,
    target: str | None = None,
    target_position: str | None = None,
    regions: Sequence[str] | None = None,
    marker: str | None = None,
    words: str | None = None,
    by: str | Sequence[str] | None = None,
    position: str | None = None,
    separator: str = " ",
    level: str | None = None,
    rank: bool = False,
    entropy: bool = False,
    prefix: str = "",
    unit: str = "bits",
    bos: bool = True,
    pll: str = "within-word",
    straddle: str = "error",
    engine: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    batch_tokens: int | None = None,
    trust_remote_code: bool | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    progress: bool = True,
) -> pd.DataFrame:
    """Add surprisals to a table. docs/scoring.md defines every option and column.

    The arguments from `text` to `position` say which columns hold what. The result has
    the input's rows in order, with their columns and index untouched; at a finer
    `level`, each row is repeated once for each of its parts.
    """
    table = as_table(frame)
    measure = Measure(unit, bos, pll, straddle)
    shape = Shape(
        text,
        context,
        target,
        target_position,
        as_names(regions),
        marker,
        words,
        as_names(by),
        position,
        separator,
    )
    level = _choose_level(level, shape)
    # Rows that are words already say which word they are.
    names = [] if words and level == "word" else LEVEL_COLUMNS[level]
    names = [*names, *SCORE_COLUMNS, *["rank"] * rank, *["entropy"] * entropy]
    names += ["scored_text"] if words else []
    table.check_free([prefix + name for name in names])
    passages, part_rows = _passages(table, shape, level)
    scorer = open_model(
        model,
        engine=engine,
        device=device,
        precision=precision,
        batch_tokens=batch_tokens,
        trust_remote_code=trust_remote_code,
        scheduler=scheduler,
    )
    boundary = scorer.word_boundaries if level == "word" else ()
    request = Request(
        measure, Readout(rank, entropy, boundary=boundary), cache, progress
    )
    scores = score_tokens(scorer, passages, request)
    scores.warn_of_unscored_beginnings()
    parts = describe_parts(scores, level, request).assign(model=scorer.name, unit=unit)
    if words:
        parts["scored_text"] = np.array([each.string for each in passages], object)[
            parts["passage"]
        ]
    rows = (
        parts["passage"].to_numpy()
        if part_rows is None
        else part_rows[parts["part_number"]]
    )
    names += ["corrected_surprisal"] if level == "word" else []
    if scorer.closed_vocabulary or any(scores.unknown_words):
        names.append("unknown_words")
    table.check_free([prefix + name for name in names])
    _warn_of_gaps(parts, passages, scorer.name)
    order = np.argsort(rows, kind="stable")
    return table.repeated(rows[order], parts[names].iloc[order].add_prefix(prefix))


def _choose_level(level: str | None, shape: Shape) -> str:
    has_regions = bool(shape.regions or shape.marker)
    level = level or ("region" if has_regions else "word" if shape.words else "text")
    check_choice("level", level, LEVELS)
    if level == "region" and not has_regions:
        raise InputError(
            "The region level needs regions. Name their columns or marker."
        )
    if shape.words and level == "text":
        raise InputError("With a word in each row, the level is word or token.")
    return level


def _passages(
    table: Table, shape: Shape, level: str
) -> tuple[list[Passage], np.ndarray | None]:
    """The passages and, if rows are their parts, the table's row for each part."""
    if shape.words:
        passages, rows = word_passages(table, shape)
        return passages, np.array(rows, int)
    passages = row_passages(table, shape, allow_empty=True)
    return [each.by_words() for each in passages] if level == "word" else passages, None


def _warn_of_gaps(parts: pd.DataFrame, passages: Sequence[Passage], model: str) -> None:
    empty = [passage for passage in passages if not passage.span]
    unknown = parts.loc[parts["unknown_words"] != "", ["passage", "unknown_words"]]
    messages = []
    if empty:
        messages.append(
            f"{empty[0].where} has no text, so its surprisal is missing"
            + (f", as is that of {len(empty) - 1} more." if empty[1:] else ".")
        )
    if len(unknown):
        index, words = unknown.iloc[0]
        messages.append(
            f"{model} does not know words in {unknown['passage'].nunique()} texts, "
            "such as "
            f"{words.split()[0]!r} ({passages[index].where}). See the column "
            "unknown_words."
        )
    for message in messages:
        warnings.warn(message, PsylmWarning, stacklevel=3)
