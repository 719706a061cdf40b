"""The R package's layer-wise probe, on vectors from `psylm.word_vectors`."""

import tempfile
from contextlib import nullcontext
from pathlib import Path

import pandas as pd

from psylm.r_bridge import bridge
from psylm.r_bridge.frames import from_columns, to_columns
from psylm.tables.table import as_table
from psylm.tables.writing import replacing


def probe_layers(
    vectors: pd.DataFrame,
    factor: str,
    group: str | None = None,
    *,
    folds: int = 5,
    plot: Path | None = None,
) -> pd.DataFrame:
    """Cross-validated accuracy in predicting `factor` from each layer's vectors. Rows
    with the same `group` stay in one fold, so a probe cannot succeed by knowing
    them."""
    table = as_table(vectors)
    names = ["layer", factor, *filter(None, [group])]
    table.require([*names, "v1"])
    labels = pd.DataFrame({name: table.labels(name) for name in names})
    matrix = vectors.filter(regex=r"^v\d+$").to_numpy("<f4")
    # JSON would be slow for millions of numbers.
    with (
        tempfile.TemporaryDirectory() as folder,
        replacing(Path(plot)) if plot else nullcontext() as figure,
    ):
        matrix.tofile(Path(folder, "vectors"))
        columns = bridge.call(
            "probe",
            labels=to_columns(labels.astype({"layer": int})),
            file=str(Path(folder, "vectors")),
            factor=factor,
            group=group,
            folds=folds,
            figure=figure and str(figure),
        )
    return from_columns(columns)
