"""The work that benchmarks/scoring.py times: texts, each with what precedes it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from psylm.materials.loading import one_study
from psylm.prompting.questions import questions_of
from psylm.tables.documents import Source

LONG_TEXTS, LONG_TEXT_WORDS = 24, 600  # The peers have no sliding window.
MASKED_ITEMS, MASKED_SENTENCES = 6, 200


@dataclass(frozen=True)
class Workload:
    """`rows` has `context`, `text` (what is scored) and `after` (read by a masked
    model). `level` is what psylm returns."""

    name: str
    masked: bool
    rows: pd.DataFrame
    level: str = "text"


def _rows(text: object, context: object = "", after: object = "") -> pd.DataFrame:
    return pd.DataFrame({"context": context, "text": text, "after": after})


def workloads(
    blimp: Path | None,
    datives: Path | None,
    suites: Path | None,
    long_texts: Path | None,
    seed: int,
) -> list[Workload]:
    """Masked models get a seeded sample, since the peer needs seconds for each item."""
    animacy, reflexives = one_study("animacy"), one_study("reflexives")
    stories = _rows(animacy.stimuli["text"], animacy.stimuli["context"])
    items = (
        animacy.stimuli["item"]
        .drop_duplicates()
        .sample(MASKED_ITEMS, random_state=seed)
    )
    pronouns = _rows(
        [each.span for each in reflexives.passages],
        [each.string[: each.bounds[0]] for each in reflexives.passages],
        " .",
    )
    (asked,) = questions_of(animacy, animacy.settings.prompt)
    prompts = [asked.plain(question) for question in asked.questions]
    found = [
        Workload("ten rows", False, stories.head(10)),
        Workload("stories", False, stories),
        Workload("reflexives", False, pronouns),
        Workload(
            "prompting",
            False,
            _rows(["1", "2"] * len(prompts), pd.Series(prompts).repeat(2).tolist()),
        ),
        Workload("masked stories", True, stories[animacy.stimuli["item"].isin(items)]),
        Workload(
            "masked reflexives", True, pronouns[reflexives.stimuli["experiment"] == "3"]
        ),
    ]
    if blimp:
        pairs = pd.concat(
            pd.read_json(file, lines=True) for file in sorted(blimp.glob("*.jsonl"))
        )
        found.append(
            Workload(
                "BLiMP",
                False,
                _rows(pairs[["sentence_good", "sentence_bad"]].to_numpy().ravel()),
            )
        )
    if datives:
        pairs = pd.read_csv(datives)[["DOsentence", "PDsentence"]]
        rows = _rows(pairs.to_numpy().ravel())
        sample = rows.sample(MASKED_SENTENCES, random_state=seed)
        found += [
            Workload("datives", False, rows),
            Workload("masked datives", True, sample),
        ]
    if suites:
        sentences = [each.string for each in one_study(suites).passages]
        found.append(Workload("SyntaxGym", False, _rows(sentences)))
    if long_texts:
        documents = (each.text.split() for each in Source([long_texts]).documents())
        texts = [
            " ".join(words[:LONG_TEXT_WORDS])
            for words in documents
            if len(words) >= LONG_TEXT_WORDS
        ]
        texts = [text for text in texts if len(text) < 6 * LONG_TEXT_WORDS]
        sample = pd.Series(texts).sample(min(LONG_TEXTS, len(texts)), random_state=seed)
        found.append(Workload("long texts", False, _rows(sample.tolist()), "word"))
    return found
