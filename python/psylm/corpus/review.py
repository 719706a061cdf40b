"""The manual step: a sheet on which a person checks clauses, and what it implies."""

from pathlib import Path

import pandas as pd

from psylm.errors import refuse
from psylm.tables.labels import fold
from psylm.tables.reading import read_table
from psylm.tables.writing import inert, write_table

SHOWN = [
    "sentence",
    "head",
    "verb",
    "agent",
    "structure",
    "head_animacy",
    "agent_animacy",
]
ANIMACY = {"a": "A", "i": "I", "animate": "A", "inanimate": "I"}
ANSWERS = {
    "is_clause": dict.fromkeys(["yes", "y", "1", "true"], "yes")
    | dict.fromkeys(["no", "n", "0", "false"], "no"),
    "correct_structure": {"active": "active", "passive": "passive"},
    "correct_head_animacy": ANIMACY,
    "correct_agent_animacy": ANIMACY,
}


def write_review_sheet(
    clauses: pd.DataFrame, path: Path, size: int | None, seed: int
) -> None:
    """`clause` is the row's number in the table of clauses."""
    sheet = clauses[SHOWN].assign(**dict.fromkeys(ANSWERS, ""))
    sheet.insert(0, "clause", range(1, len(sheet) + 1))
    if size and size < len(sheet):
        sheet = sheet.sample(size, random_state=seed).sort_index()
    write_table(sheet if path.suffix.lower() == ".xlsx" else sheet.map(inert), path)


def apply_review(
    clauses: pd.DataFrame, path: Path, encoding: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The corrected clauses, and how many of the reviewed ones were right."""
    table = read_table(path, ["clause", *ANSWERS], encoding=encoding)
    table.require(["clause", "verb", *ANSWERS])
    rows = [int(number) - 1 for number in table.numbers("clause")]
    problems = [
        f"{table.where(i)} is not clause {row + 1} of this table, or repeats it. Use "
        "the table that the sheet came from."
        for i, (row, verb, again) in enumerate(
            zip(rows, table.texts("verb"), pd.Index(rows).duplicated(), strict=True)
        )
        if again
        or not 0 <= row < len(clauses)
        or fold(verb).lstrip("'") != fold(clauses["verb"].iloc[row]).lstrip("'")
    ]
    answers = pd.DataFrame(index=rows)
    for name, allowed in ANSWERS.items():
        given = [fold(value) for value in table.texts(name)]
        answers[name] = [allowed.get(value, "") for value in given]
        problems += [
            f"{table.where(i)}: {name} is {value!r}. Write "
            f"{' or '.join(dict.fromkeys(allowed.values()))}, or nothing."
            for i, value in enumerate(given)
            if value and value not in allowed
        ]
    refuse(problems)
    reviewed = answers[(answers != "").any(axis=1)]
    real = reviewed[reviewed["is_clause"] != "no"]
    corrected = clauses.reset_index(drop=True)
    counts = {"clause": (len(real), len(reviewed))}
    for name in ("structure", "head_animacy", "agent_animacy"):
        ours, theirs = corrected.loc[real.index, name], real[f"correct_{name}"]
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
