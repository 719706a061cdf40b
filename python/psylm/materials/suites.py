"""SyntaxGym and BLiMP test suites, read as they are published, as one study."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from psylm.errors import InputError, refuse, suggest
from psylm.materials import design_check
from psylm.materials.formula import WHOLE, parse_formula
from psylm.materials.joining import Joiner
from psylm.materials.passages import Passage
from psylm.materials.stimuli import add_texts
from psylm.materials.study import Claim, Study
from psylm.materials.study_file import Analysis, Stimuli, StudyFile
from psylm.tables.decoding import read_text
from psylm.tables.labels import fold
from psylm.tables.reading import read_table

METRICS = ("sum", "mean", "median", "range", "max", "min")
RELATIONS = {"lessthan": "<", "greaterthan": ">", "equals": "="}
BLIMP_FORMULA = "good < bad"
# The keys of BLiMP, and of its Japanese and multilingual relatives.
PAIR_KEYS = (
    ("sentence_good", "sentence_bad"),
    ("good_sentence", "bad_sentence"),
    ("sen", "wrong_sen"),
)


@dataclass
class _Suites:
    """A row for each text: suite, phenomenon, item and condition."""

    rows: list[tuple[str, str, str, str]] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    blimp: set[str] = field(default_factory=set)


def suite_files(path: Path) -> list[Path]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in (".json", ".jsonl")]


def load_suites(paths: Sequence[Path]) -> Study:
    suites, problems = _Suites(), []
    for path in paths:
        try:
            (_add_blimp if path.suffix.lower() == ".jsonl" else _add_syntaxgym)(
                suites, path
            )
        except InputError as error:
            problems += error.problems
    frame = pd.DataFrame(
        suites.rows, columns=["suite", "phenomenon", "item", "condition"]
    )
    problems += [
        f"{suites.passages[row].where} repeats an item of the suite "
        f"{frame['suite'][row]!r}. Remove one."
        for row in frame.index[frame.duplicated(["suite", "item", "condition"])]
    ]
    refuse(problems)
    if suites.blimp:
        formula = parse_formula(BLIMP_FORMULA)
        suites.claims.append(
            Claim("1", BLIMP_FORMULA, formula, 0.5, tuple(sorted(suites.blimp)), "sum")
        )
    regions = max((each.labels for each in suites.passages), key=len)
    layout = Stimuli(
        file="",
        item="item",
        by=["suite"],
        condition="condition",
        regions=list(regions) if len(regions) > 1 else [],
    )
    design_check.warn_of_ties(
        list(design_check.identical_texts(frame, suites.passages, layout))
    )
    settings = StudyFile(
        name="suites",
        title="Test suites",
        description=(
            "Each item is correct when its suite's prediction holds of the surprisals."
        ),
        models=["distilbert/distilgpt2"],
        stimuli=layout,
        analysis=Analysis(group="phenomenon"),
    )
    return Study(
        settings,
        add_texts(frame, suites.passages),
        suites.passages,
        suites.claims,
        sources=tuple(paths),
        item_column="item",
    )


def _add_blimp(suites: _Suites, path: Path) -> None:
    table = read_table(path)
    keys = next((each for each in PAIR_KEYS if table.has(each[0])), PAIR_KEYS[0])
    table.require(keys)

    def column(name: str, otherwise: Sequence[str]) -> Sequence[str]:
        return table.texts(name) if table.has(name) else otherwise

    names = column("UID", [path.stem] * len(table.frame))
    phenomena = column("linguistics_term", names)
    items = column("pairID", [str(number) for number in range(len(names))])
    suites.blimp.update(names)
    texts = zip(*map(table.texts, keys), strict=True)
    for row, pair in enumerate(texts):
        for condition, key, text in zip(("good", "bad"), keys, pair, strict=True):
            if not text.strip():
                raise InputError(f"{table.where(row)}: {key} is empty. Fill it in.")
            suites.rows.append((names[row], phenomena[row], items[row], condition))
            suites.passages.append(Joiner().join("", [text], ["1"], table.where(row)))


def _add_syntaxgym(suites: _Suites, path: Path) -> None:
    try:
        suite = json.loads(read_text(path))
        meta = suite["meta"]
        name = str(meta.get("name") or path.stem)
        tags = meta.get("phenomenon") or meta.get("tags") or re.split("[-_]", name)[0]
        items = {
            str(item["item_number"]): dict(_conditions(item, path))
            for item in suite["items"]
        }
        formulas = [_formula_text(each) for each in suite["predictions"]]
        metric = meta.get("metric") or "sum"
        metric = (
            "sum"
            if metric == "all"
            else metric
            if isinstance(metric, str)
            else metric[0]
        )
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        lack = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is not a SyntaxGym suite: {lack}. Correct it or leave it out."
        ) from None
    if len(items) < len(suite["items"]) or not items or not formulas:
        raise InputError(
            f"{path} needs predictions, and items with distinct numbers. Correct it."
        )
    if metric not in METRICS:
        raise InputError(
            f"{path}: the metric cannot be {metric!r}. {suggest(metric, METRICS)}"
        )
    for number, text in enumerate(formulas, start=1):
        try:
            formula = parse_formula(text)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        claim = Claim(str(number), text, formula, formula.chance, (name,), metric)
        refuse(list(dict.fromkeys(_claim_problems(claim, items))), f"{path}:")
        suites.claims.append(claim)
    phenomenon = str(tags if isinstance(tags, str) else tags[0])
    for item, conditions in items.items():
        suites.rows += [(name, phenomenon, item, condition) for condition in conditions]
        suites.passages += conditions.values()


def _conditions(item: dict[str, Any], path: Path) -> Iterator[tuple[str, Passage]]:
    for condition in item["conditions"]:
        contents = {
            int(each["region_number"]): each["content"] for each in condition["regions"]
        }
        numbers = range(1, min(max(contents), 1000) + 1)
        where = f"{path}, item {item['item_number']}, {condition['condition_name']}"
        parts = [contents.get(number) or "" for number in numbers]
        yield (
            condition["condition_name"],
            Joiner(" ").join("", parts, list(map(str, numbers)), where),
        )


def _formula_text(prediction: str | dict[str, Any]) -> str:
    if isinstance(prediction, str):
        return prediction
    if "formula" in prediction:
        return prediction["formula"]
    left, right = (
        f"({prediction['region_number']};%{prediction[side]}%)"
        for side in ("l_operand", "r_operand")
    )
    return f"{left} {RELATIONS[prediction['relation']]} {right}"


def _claim_problems(
    claim: Claim, items: dict[str, dict[str, Passage]]
) -> Iterator[str]:
    if not claim.formula.is_prediction:
        yield f"The prediction {claim.text!r} compares nothing. Use <, > or =."
    for number, conditions in items.items():
        known = {fold(name): passage for name, passage in conditions.items()}
        for region, condition in claim.formula.references:
            if fold(condition) not in known:
                yield (
                    f"Item {number} has no condition {condition!r}. "
                    f"{suggest(condition, conditions)}"
                )
            elif region not in (WHOLE, *known[fold(condition)].labels):
                yield (
                    f"Item {number} has no region {region} in {condition!r}. Add it, "
                    "even if empty."
                )
