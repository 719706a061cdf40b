"""Put a corpus's counts of object relatives into a study."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from psylm.corpus.definitions import DEFINITIONS, read_clauses
from psylm.errors import InputError
from psylm.materials.study import Study
from psylm.materials.templates import fill
from psylm.runs.options import RunOptions
from psylm.tables.documents import Source
from psylm.tables.table import as_paths


def check_corpus(
    study: Study, paths: str | Path | Sequence[str | Path] | None
) -> list[str | Path]:
    found = as_paths(paths)
    if found and not (study.settings.corpus and study.settings.corpus.columns):
        raise InputError(
            f"The study {study.name} has no `columns` under [corpus], so it takes "
            "no corpus."
        )
    Source(found).files()
    return found


def with_corpus(study: Study, paths: list[str | Path], options: RunOptions) -> Study:
    """`paths` are texts to search, or tables that `psylm corpus` wrote."""
    from psylm.corpus.extraction import find_relatives

    settings = study.settings.corpus
    assert settings is not None
    tables = {path: read_clauses(Path(path)) for path in paths}
    frames = [table for table in tables.values() if table is not None]
    if texts := [path for path, table in tables.items() if table is None]:
        request = options.request
        scheduler = options.runtime.get("scheduler")
        frames.append(
            find_relatives(
                texts,
                scheduler=scheduler,
                cache=request.cache,
                progress=request.progress,
            )
        )
    clauses = pd.concat(frames, ignore_index=True)
    rows: list[Any] = clauses.astype(str).to_dict("records")
    cells = pd.DataFrame(
        {
            name: [fill(text, row) for row in rows]
            for name, text in settings.columns.items()
        }
    )
    grid = pd.MultiIndex.from_product(
        [study.stimuli[name].unique() for name in cells], names=list(cells)
    )
    counts = []
    for definition, keep in DEFINITIONS.items():
        kept = cells[keep(clauses).to_numpy(bool)]
        n = kept.value_counts().reindex(grid, fill_value=0).rename("n").reset_index()
        counts.append(
            n.assign(definition=definition, n_unknown=len(kept) - n["n"].sum())
        )
    source = (
        f"{', '.join(Path(path).resolve().name for path in paths)}, searched by psylm"
    )
    settings = settings.but(published=False, file="corpus.csv", source=source)
    return replace(
        study,
        settings=study.settings.but(corpus=settings),
        tables=study.tables | {"corpus": pd.concat(counts, ignore_index=True)},
    )
