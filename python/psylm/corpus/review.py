"""The manual step: a sheet on which a person checks clauses, and what it implies."""

from pathlib import Path

import pandas as pd

from psylm.errors import refuse
from psylm.tables.labels import fold
from psylm.tables.reading import read_table
from psylm.tables.table import Table
from psylm.tables.writing import write_table

ANIMACY = {"a": "A", "i": "I", "animate": "A", "inanimate": "I"}
LABELS = {
    "structure": {"active": "active", "passive": "passive"},
    "head_animacy": ANIMACY,
    "agent_animacy": ANIMACY,
}
YES_OR_NO = dict.fromkeys(["yes", "y", "1", "true"], "yes") | dict.fromkeys(
    ["no", "n", "0", "false"], "no"
)
SHOWN = ["sentence", "head", "verb", "agent", *LABELS]


def write_review_sheet(
    clauses: pd.DataFrame, path: Path, size: int | None, seed: int
) -> None:
    """`clause` is the row's number in the table of clauses."""
    sheet = clauses[SHOWN].assign(is_clause="")
    sheet.insert(0, "clause", range(1, len(sheet) + 1))
    if size and size < len(sheet):
        sheet = sheet.sample(size, random_state=seed).sort_index()
    write_table(sheet, path, for_people=True)


def apply_review(
    clauses: pd.DataFrame, path: Path, encoding: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The corrected clauses, and how many of the reviewed ones were right."""
    corrected = clauses.reset_index(drop=True)
    answers = _read_answers(corrected, path, encoding)
    reviewed = answers[(answers != "").any(axis=1)]
    real = reviewed[reviewed["is_clause"] != "no"]
    counts = {"clause": (len(real), len(reviewed))}
    for name in LABELS:
        ours, theirs = corrected.loc[real.index, name], real[name]
        changed = (theirs != "") & (theirs != ours)
        counts[name] = (int((~changed & (ours != "")).sum()), len(real))
        corrected.loc[theirs.index[changed], name] = theirs[changed]
        if name != "structure":
            corrected.loc[
                theirs.index[changed], name.replace("animacy", "evidence")
            ] = "review"
    corrected.loc[corrected["structure"] == "active", "reduced"] = "False"
    precision = pd.DataFrame(counts, index=["right", "reviewed"]).T
    precision["precision"] = precision["right"] / precision["reviewed"]
    return corrected.drop(index=reviewed.index.difference(real.index)), precision


def _read_answers(
    clauses: pd.DataFrame, path: Path, encoding: str | None
) -> pd.DataFrame:
    """By position in `clauses`: `is_clause`, and each label that the person gave."""
    needed = ["clause", "verb", "is_clause"]
    table = read_table(path, needed, encoding=encoding)
    table.require(
        [*needed, *(name for name in LABELS if not table.has(f"correct_{name}"))]
    )
    rows = _clause_positions(clauses, table)
    problems: list[str] = []
    answers = {"is_clause": _choices(table, "is_clause", YES_OR_NO, problems)}
    for name, allowed in LABELS.items():
        ours = clauses.loc[rows, name].tolist()
        beside = _choices(table, f"correct_{name}", allowed, problems)
        typed = _choices(table, name, allowed, problems) if table.has(name) else ours
        cells = table.texts(name) if table.has(name) else ours
        answers[name] = []
        for i, cell in enumerate(cells):
            change = "" if typed[i] == ours[i] else typed[i]
            answers[name].append(change or beside[i])
            if change and beside[i] and change != beside[i]:
                problems.append(
                    f"{table.where(i)}: {name} was changed to {change}, but "
                    f"correct_{name} is {beside[i]}. Make them agree."
                )
            erased = ours[i] and not cell.strip() and not beside[i]
            if erased and answers["is_clause"][i] != "no":
                problems.append(
                    f"{table.where(i)}: {name} was {ours[i]} and is now empty. Write "
                    f"{_either(allowed)}."
                )
    refuse(problems)
    return pd.DataFrame(answers, index=rows)


def _clause_positions(clauses: pd.DataFrame, table: Table) -> list[int]:
    rows = [int(number) - 1 for number in table.numbers("clause")]
    repeats = pd.Index(rows).duplicated()
    refuse(
        [
            f"{table.where(i)} is not clause {row + 1} of this table, or repeats it. "
            "Use the table that the sheet came from."
            for i, (row, verb) in enumerate(zip(rows, table.texts("verb"), strict=True))
            if repeats[i]
            or not 0 <= row < len(clauses)
            or fold(verb).lstrip("'") != fold(clauses["verb"].iloc[row]).lstrip("'")
        ]
    )
    return rows


def _choices(
    table: Table, name: str, allowed: dict[str, str], problems: list[str]
) -> list[str]:
    """A column in its standard spellings. Any other value is added to `problems`."""
    if not table.has(name):
        return [""] * len(table.frame)
    given = [fold(value) for value in table.texts(name)]
    problems += [
        f"{table.where(i)}: {name} is {value!r}. Write {_either(allowed)}."
        for i, value in enumerate(given)
        if value and value not in allowed
    ]
    return [allowed.get(value, "") for value in given]


def _either(allowed: dict[str, str]) -> str:
    return " or ".join(dict.fromkeys(allowed.values()))
