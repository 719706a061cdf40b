"""A table of texts in, a table of surprisals out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from psylm.errors import InputError, warn
from psylm.materials.frequency import Frequencies, open_frequencies, penalised
from psylm.materials.passages import Passage
from psylm.materials.shapes import Shape, row_passages
from psylm.materials.word_rows import word_rows
from psylm.scoring.chat import in_chat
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
CHARACTERS_A_TOKEN = 4
RESULT_WIDTH = 20  # What a row costs beside the user's own columns, in cells.
MAX_RESULT_CELLS = 150_000_000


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
    texts: str | Path | pd.DataFrame | Table | None = None,
    allow_gaps: bool = False,
    separator: str | None = None,
    chat: bool = False,
    level: str | None = None,
    rank: bool = False,
    entropy: bool = False,
    frequency: str | Path | None = None,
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

    The arguments from `text` to `texts` say which columns hold what. The result has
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
        Table(texts, "`texts`") if isinstance(texts, pd.DataFrame) else texts,
        allow_gaps,
    )
    level = _choose_level(level, shape)
    if chat and not context:
        raise InputError(
            "--chat needs the user's message. Name its column in --context."
        )
    # Rows that are words already say which word they are.
    names = [] if words and level == "word" else LEVEL_COLUMNS[level]
    names = [*names, *SCORE_COLUMNS, *["rank"] * rank, *["entropy"] * entropy]
    frequencies = open_frequencies(frequency) if frequency else None
    if frequencies:
        names += _frequency_columns(level, shape)
    passages, row_parts = _passages(table, shape, level)
    # A study's stimuli have this column already, and it need not be added again.
    own = table.frame.get(prefix + "scored_text")
    if own is None or chat or own.tolist() != [each.string for each in passages]:
        names.append("scored_text")
    table.check_free([prefix + name for name in names])
    _check_size(passages, level, len(table.frame.columns))
    scorer = open_model(
        model,
        engine=engine,
        device=device,
        precision=precision,
        batch_tokens=batch_tokens,
        trust_remote_code=trust_remote_code,
        scheduler=scheduler,
    )
    if chat:  # The template has the start token, if the model needs one.
        passages, measure = in_chat(scorer, passages), replace(measure, bos=False)
    boundary = scorer.word_boundaries if level == "word" else ()
    request = Request(
        measure, Readout(rank, entropy, boundary=boundary), cache, progress
    )
    scores = score_tokens(scorer, passages, request)
    scores.warn_of_unscored_beginnings()
    parts = describe_parts(scores, level, request).assign(model=scorer.name, unit=unit)
    if frequencies:
        parts = _with_frequencies(parts, passages, frequencies, level, measure)
    strings = np.array([each.string for each in passages], object)
    parts["scored_text"] = pd.Series(strings[parts["passage"]], dtype=object)
    names += ["corrected_surprisal"] if level == "word" else []
    if scorer.closed_vocabulary or any(scores.unknown_words):
        names.append("unknown_words")
    table.check_free([prefix + name for name in names])
    _warn_of_gaps(parts, passages, scorer.name)
    if row_parts is None:
        rows, added = parts["passage"].to_numpy(), parts[names]
    else:
        rows, added = _by_word_row(row_parts, parts, names, level)
    return table.repeated(rows, added.add_prefix(prefix))


def _frequency_columns(level: str, shape: Shape) -> list[str]:
    if level == "token":
        raise InputError(
            "Frequencies are those of words. Use another level than token."
        )
    whole = level == "text" and not shape.aim
    return ["slor", "penalised_log_probability"] if whole else ["zipf"]


def _with_frequencies(
    parts: pd.DataFrame,
    passages: Sequence[Passage],
    frequencies: Frequencies,
    level: str,
    measure: Measure,
) -> pd.DataFrame:
    if level != "text":
        return parts.assign(
            zipf=parts["word" if level == "word" else "region_text"].map(
                frequencies.zipf
            )
        )
    texts, total = [each.span for each in passages], parts["surprisal"].to_numpy()
    return parts.assign(
        zipf=list(map(frequencies.zipf, texts)),
        slor=frequencies.slor(texts, total, measure.nats),
        penalised_log_probability=penalised(total, parts["n_tokens"].to_numpy()),
    )


def _by_word_row(
    row_parts: np.ndarray, parts: pd.DataFrame, names: list[str], level: str
) -> tuple[np.ndarray, pd.DataFrame]:
    """Several rows may share a word, and a row that lacks its text has none."""
    own = pd.DataFrame({"row": np.arange(len(row_parts)), "part_number": row_parts})
    if (row_parts < 0).any():
        parts = parts.astype(dict.fromkeys(parts.select_dtypes(bool), "boolean"))
        counts = parts.select_dtypes(int).columns.drop("part_number")
        parts = parts.astype(dict.fromkeys(counts, "Int64"))
    both = own.merge(
        parts, how="inner" if level == "token" else "left", on="part_number"
    )
    return both["row"].to_numpy(), both[names].assign(
        **parts[["model", "unit"]].iloc[0]
    )


def _check_size(passages: Sequence[Passage], level: str, columns: int) -> None:
    characters = sum(each.bounds[-1] - each.bounds[0] for each in passages)
    rows = sum(len(each.labels) for each in passages)
    if level == "token":
        rows = characters // CHARACTERS_A_TOKEN
    if level != "text" and rows * (columns + RESULT_WIDTH) > MAX_RESULT_CELLS:
        raise InputError(
            f"At the {level} level the result would have about {rows:,} rows, which "
            "is more than fits in memory. Split the table."
        )


def _choose_level(level: str | None, shape: Shape) -> str:
    has_regions = bool(shape.regions or shape.marker) and not shape.aim
    level = level or ("region" if has_regions else "word" if shape.words else "text")
    check_choice("level", level, LEVELS)
    if level == "region" and not has_regions:
        raise InputError(
            "The region level needs regions and no target. Name their columns or "
            "marker."
        )
    if shape.words and level == "text":
        raise InputError("With a word in each row, the level is word or token.")
    return level


def _passages(
    table: Table, shape: Shape, level: str
) -> tuple[list[Passage], np.ndarray | None]:
    """The passages and, if rows are their parts, the part of each row."""
    if shape.words:
        return word_rows(table, shape)[:2]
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
        warn(message)
