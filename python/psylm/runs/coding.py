"""Code what models wrote, and let a person correct the codes."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import regex

from psylm.corpus.jobs import Settings, pipeline_version
from psylm.errors import InputError, refuse, suggest
from psylm.materials.study import Study
from psylm.materials.task_sections import OTHER, Production
from psylm.materials.templates import SLOT
from psylm.runs.folder import RunFolder, file_name
from psylm.runs.replacing import Data, replace_run
from psylm.tables.labels import fold
from psylm.tables.reading import read_table
from psylm.tables.writing import write_table

STRUCTURES = ["passive", "active"]
UNMARKED = ("", "no", "n", "0", "false")


def code_names(study: Study, section: Production) -> list[str]:
    """The first is the outcome. It is the study's option, if a code has that name."""
    if section.head and section.codes:
        raise InputError("`head` is for psylm's own coding. With `codes`, remove it.")
    if section.head and section.head not in study.stimuli:
        raise InputError(
            f"`head` in [production] names {section.head!r}, which is no column of the "
            f"stimuli. {suggest(section.head, study.stimuli.columns)}"
        )
    if not section.codes:
        pipeline_version(Settings().pipeline)
    names, choice = list(section.codes) or STRUCTURES, study.settings.choice
    if choice and not {fold(choice.option), fold(choice.over)} <= set(map(fold, names)):
        raise InputError(
            f"The replies would be coded as {' or '.join(names)}, but the study's "
            f"options are {choice.option} and {choice.over}. Give each a pattern in "
            "`codes` under [production]."
        )
    option = fold(choice.option) if choice else None
    return sorted(names, key=lambda name: fold(name) != option)


def coded(
    rows: pd.DataFrame, section: Production, study: Study, folder: RunFolder
) -> pd.DataFrame:
    """With `code`, and the coder's own verdict in `coded_as`. A sentence that was
    reviewed in the folder's earlier run keeps the code that it was given."""
    written = rows[rows["sentence"].fillna("") != ""]
    keys = study.cell_columns
    stimuli = study.stimuli.drop_duplicates(keys)
    items = written[keys].merge(stimuli, how="left").to_dict("records")
    if section.codes:
        texts = zip(written["completion"], items, strict=True)
        codes = [_earliest(text, section.codes, item) for text, item in texts]
    else:
        from psylm.corpus.structures import structures

        heads = [
            str(item[section.head]).strip() if section.head else "" for item in items
        ]
        replies = list(zip(written["sentence"], heads, strict=True))
        distinct = list(dict.fromkeys(replies))
        found = dict(zip(distinct, structures(distinct), strict=True))
        codes = [found[reply] for reply in replies]
    own = pd.Series([code or OTHER for code in codes], written.index, object)
    names = [*(section.codes or STRUCTURES), OTHER]
    given = rows["sentence"].map(_reviewed(folder, names)).astype(object)
    return rows.assign(code=given.fillna(own), coded_as=own, reviewed=given.notna() * 1)


def _earliest(text: str, patterns: dict[str, str], item: dict[Any, Any]) -> str | None:
    """Braces that name no column, as in a{2}, belong to the pattern."""

    def value(slot: re.Match[str]) -> str:
        return regex.escape(str(item[slot[1]]).strip()) if slot[1] in item else slot[0]

    starts = {
        name: match.start()
        for name, pattern in patterns.items()
        if (match := regex.search(SLOT.sub(value, pattern), text, regex.IGNORECASE))
    }
    return min(starts, key=starts.__getitem__, default=None)


def _has_productions(folder: RunFolder) -> bool:
    return folder.is_run() and file_name("productions") in folder.data_files()


def _reviewed(folder: RunFolder, codes: list[str]) -> dict[str, str]:
    if not _has_productions(folder):
        return {}
    rows = folder.read("productions")
    rows = rows[(rows["reviewed"] == "1") & rows["code"].isin(codes)]
    return dict(zip(rows["sentence"], rows["code"], strict=True))


def _productions(folder: RunFolder) -> tuple[pd.DataFrame, list[str]]:
    manifest = folder.manifest()
    if not _has_productions(folder):
        raise InputError(
            f"{folder.path} holds no written replies to review. Run a study with "
            "[production] first."
        )
    codes = next(each["codes"] for each in manifest["prompted"] if "codes" in each)
    return folder.read("productions"), [*codes, OTHER]


def write_code_sheet(
    folder: RunFolder, path: Path, size: int | None, seed: int
) -> list[str]:
    """It hides the model and the condition, which could sway the person who checks it.
    Returns the codes."""
    rows, codes = _productions(folder)
    sheet = rows[["sentence", "code"]].assign(checked="", reply=rows["reply"])
    sheet.insert(0, "row", range(1, len(sheet) + 1))
    sheet = sheet[sheet["code"] != ""]
    size = min(size or len(sheet), len(sheet))
    write_table(sheet.sample(size, random_state=seed), path, for_people=True)
    return codes


def apply_code_sheet(folder: RunFolder, path: Path, encoding: str | None) -> str:
    """Correct the run's codes and analyse it again. Returns the summary. A row counts
    as reviewed if its code was changed, or if it is marked as checked."""
    rows, codes = _productions(folder)
    folder.check([path])
    table = read_table(path, needed := ["row", "sentence", "code"], encoding=encoding)
    table.require(needed)
    marks = table.texts("checked") if table.has("checked") else [""] * len(table.frame)
    known, problems = {fold(code): code for code in codes}, []
    given: dict[str, str] = {}
    cells = zip(table.numbers("row"), *map(table.texts, needed[1:]), marks, strict=True)
    for i, (number, sentence, code, mark) in enumerate(cells):
        row = rows.iloc[int(number) - 1] if 1 <= number <= len(rows) else None
        if row is None or _letters(sentence) != _letters(row["sentence"]):
            problems.append(
                f"{table.where(i)} is not reply {number:g} of this run. Use the run "
                "that the sheet came from, and leave the sentences as they are."
            )
        elif fold(code) not in known:
            problems.append(
                f"{table.where(i)}: code is {code!r}. Write one of: {', '.join(codes)}."
            )
        elif known[fold(code)] == row["code"] and fold(mark) in UNMARKED:
            continue
        elif given.setdefault(row["sentence"], known[fold(code)]) != known[fold(code)]:
            problems.append(
                f"{table.where(i)}: the same sentence has the code "
                f"{given[row['sentence']]} in an earlier row. Make them agree."
            )
    refuse(problems)
    if not given:
        raise InputError(
            f"{path} changes no code and marks no row. Write yes under checked in each "
            "row that you have read."
        )
    changed = rows["sentence"].isin(given) & (rows["code"] != "")
    rows.loc[changed, "code"] = rows.loc[changed, "sentence"].map(given)
    rows.loc[changed, "reviewed"] = "1"
    with folder.claimed():
        data = Data(folder.manifest(), {"productions": rows}, folder.data_files())
        return replace_run(folder, data)


def _letters(text: str) -> str:
    """Spreadsheets change quotation marks, and lose what their encoding lacks."""
    return regex.sub(r"[^a-z0-9]", "", text.lower())
