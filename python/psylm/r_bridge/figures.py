"""Have R draw a figure of a table of scores."""

from pathlib import Path

import pandas as pd

from psylm.errors import InputError
from psylm.r_bridge import bridge
from psylm.r_bridge.frames import to_columns
from psylm.tables.table import Table
from psylm.tables.writing import replacing


def prepare_figure(path: Path | None) -> None:
    """Refuse a figure that cannot be made, before the scoring."""
    if path and path.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"The figure's name, {path}, must end in .png or .pdf.")
    bridge.start()


def plot_words(
    scores: pd.DataFrame,
    path: Path,
    prefix: str,
    words: str | None,
    position: str | None,
) -> None:
    ours = scores.loc[:, scores.columns.str.startswith(prefix)].rename(
        columns=lambda name: name.removeprefix(prefix)
    )
    label = next(
        name
        for name in ("token", "region_text", "word", words)
        if name in scores or name in ours
    )
    parts = pd.DataFrame({"word": (ours if label in ours else scores)[label]})
    parts = parts.assign(
        surprisal=ours["surprisal"].to_numpy(), unit=ours["unit"].to_numpy()
    )
    parts["text"] = ours["scored_text"].to_numpy() if words else scores.index
    if position:
        parts = parts.iloc[Table(scores).numbers(position).argsort(kind="stable")]
    with replacing(path) as partial:
        bridge.call("plot_words", scores=to_columns(parts), file=str(partial))
