"""Precision and recall of `psylm corpus` against clauses derived from treebanks.

    ./run exec python benchmarks/corpus_accuracy.py FOLDER [--pipeline NAME]

FOLDER holds sentences.jsonl and clauses.csv. Documents are split in two by a hash of
their names. Rules and weights come from the dev part alone.
"""

import argparse
import hashlib
import tempfile
from pathlib import Path

import pandas as pd

import psylm

KEY = ["id", "structure", "head", "verb", "agent"]
ANIMATE_ENTITIES = ["person", "animal"]


def part_of(sentence_id: str) -> str:
    document = sentence_id.rsplit("-", 1)[0]
    return "test" if hashlib.sha256(document.encode()).digest()[0] % 2 else "dev"


def read_part(folder: Path, part: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Its sentences, and their clauses apart from the near misses."""
    sentences = pd.read_json(folder / "sentences.jsonl", lines=True, dtype=str)
    sentences = sentences[sentences["id"].map(part_of) == part]
    true = pd.read_csv(folder / "clauses.csv", keep_default_na=False)
    counted = true["id"].isin(sentences["id"]) & ~true["category"].str.startswith("x_")
    return sentences, true[counted]


def numbered(clauses: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """So that two equal clauses of one sentence match one each."""
    return clauses.assign(number=clauses.groupby(key).cumcount())


def compare(folder: Path, part: str, key: list[str], **options: object) -> pd.DataFrame:
    """Found and true clauses side by side; `_merge` says which a row is."""
    sentences, true = read_part(folder, part)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "sentences.jsonl")
        sentences.to_json(file, orient="records", lines=True)
        found = psylm.find_relatives(
            file, id="id", one_sentence_each=True, progress=False, **options
        )
    found["kind"] = found["structure"].where(
        found["structure"] == "active",
        found["reduced"].map({True: "passive_reduced", False: "passive_full"}),
    )
    true["structure"] = true["category"].str.partition("_")[0]
    return numbered(found, key).merge(
        numbered(true, key),
        "outer",
        [*key, "number"],
        indicator=True,
        suffixes=("", "_true"),
    )


def scores(rows: pd.DataFrame, kind: str | None = None) -> dict[str, float]:
    hit = rows["_merge"] == "both"
    found = rows["kind"].eq(kind) if kind else rows["kind"].notna()
    true = rows["category"].eq(kind) if kind else rows["category"].notna()
    precision, recall = hit[found].mean(), hit[true].mean()
    return {
        "clauses": true.sum(),
        "precision": precision,
        "recall": recall,
        "F1": 2 * precision * recall / (precision + recall),
    }


def animacy_rows(rows: pd.DataFrame) -> pd.DataFrame:
    labels = pd.concat(
        rows[[role, f"{role}_animacy", f"{role}_evidence", f"{role}_entity"]]
        .set_axis(["word", "label", "evidence", "entity"], axis=1)
        .assign(role=role)
        for role in ("head", "agent")
    )
    labels = labels[labels["label"].notna() & (labels["entity"].fillna("") != "")]
    return labels.assign(
        right=labels["label"]
        == labels["entity"].isin(ANIMATE_ENTITIES).map({True: "A", False: "I"})
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    parser.add_argument("--pipeline", default="en_core_web_md")
    parser.add_argument("--no-screen", dest="screen", action="store_false")
    arguments = parser.parse_args()
    settings = {"pipeline": arguments.pipeline, "screen": arguments.screen}
    by_verb = compare(
        arguments.folder, arguments.part, ["id", "structure", "verb"], **settings
    )
    exact = compare(arguments.folder, arguments.part, KEY, **settings)
    table = {
        kind: scores(by_verb, kind)
        for kind in ("active", "passive_full", "passive_reduced")
    }
    table |= {
        "all": scores(by_verb),
        "all, with the same head and agent": scores(exact),
    }
    print(pd.DataFrame(table).T.round(3).to_string())
    labels = animacy_rows(by_verb)
    print(
        f"Animacy: {labels['right'].mean():.3f} of {len(labels)} heads and agents, "
        f"with {(labels['label'] == '').sum()} unknown counted as wrong"
    )
