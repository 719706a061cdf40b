"""The table of clauses, and the definitions under which they are counted."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from psylm.errors import InputError
from psylm.tables.reading import read_table
from psylm.tables.writing import inert

COLUMNS = [
    "id",
    "sentence",
    "structure",
    "reduced",
    "head",
    "verb",
    "agent",
    "head_animacy",
    "agent_animacy",
    "head_evidence",
    "agent_evidence",
    "relativizer",
    "head_kind",
    "agent_kind",
]
CONDITIONS = ["AA", "IA", "AI", "II"]


def _nouns(clauses: pd.DataFrame) -> pd.Series:
    return (clauses["head_kind"] != "pronoun") & (clauses["agent_kind"] != "pronoun")


def _full(clauses: pd.DataFrame) -> pd.Series:
    return clauses["reduced"].astype(str).str.lower() != "true"


DEFINITIONS: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "all clauses": lambda clauses: clauses["structure"].notna(),
    "noun heads and agents": _nouns,
    "no reduced passives": _full,
    "nouns, and no reduced passives": lambda clauses: _nouns(clauses) & _full(clauses),
}


def read_clauses(path: Path) -> pd.DataFrame | None:
    """The table in `path`, if `psylm corpus` wrote it and not if it is a corpus."""
    if path.suffix.lower() not in (".csv", ".tsv") or not path.is_file():
        return None
    with path.open("rb") as file:
        if b"head_animacy" not in file.readline(10_000).lower():
            return None
    table = read_table(path, COLUMNS)
    table.require(COLUMNS)
    return pd.DataFrame(
        {name: [_as_found(text) for text in table.texts(name)] for name in COLUMNS}
    )


def _as_found(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return text[1:] if text.startswith("'") and inert(text[1:]) == text else text


def require_clauses(path: Path) -> pd.DataFrame:
    if (clauses := read_clauses(path)) is None:
        raise InputError(f"{path} is not a CSV or TSV table that `psylm corpus` wrote.")
    return clauses


def count_clauses(clauses: pd.DataFrame) -> pd.DataFrame:
    """Clauses by definition and structure, with a column for each condition."""
    condition = clauses["head_animacy"] + clauses["agent_animacy"]
    condition = condition.where(condition.isin(CONDITIONS), "unknown")
    counts = {
        (name, structure): condition[
            keep(clauses) & (clauses["structure"] == structure)
        ].value_counts()
        for name, keep in DEFINITIONS.items()
        for structure in ("passive", "active")
    }
    return (
        pd.DataFrame(counts)
        .T.reindex(columns=[*CONDITIONS, "unknown"])
        .fillna(0)
        .astype(int)
    )
