"""The text that a baseline model is trained on, as numbers, and its vocabulary."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from psylm.errors import InputError
from psylm.materials.sentences import split_sentences
from psylm.progress import progress_bar
from psylm.scoring.families.arpa import MOST_UNIGRAMS
from psylm.scoring.families.words import UNKNOWN, split_words
from psylm.tables.documents import Source
from psylm.tables.labels import as_typed

MIN_WORDS = 100
MARKERS = (UNKNOWN, "<s>", "</s>", "<eos>")


class Text(NamedTuple):
    """`ids` index `words`, which starts with <unk>. The sentences lie end to end, and
    `lengths` counts the words of each."""

    words: list[str]
    ids: np.ndarray
    lengths: np.ndarray


def read_text(
    source: Source,
    *,
    lowercase: bool,
    min_count: int,
    vocabulary: int,
    most_words: int,
    remedy: str,
    progress: bool,
) -> Text:
    """Rare words become <unk>, so that the model learns a probability for it."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    for marker in MARKERS:
        numbers[marker]
    ids, lengths = array("i"), array("i")
    with progress_bar("Reading", "words", progress) as bar:
        for where, sentence in _sentences(source):
            if words := split_words(sentence.lower() if lowercase else sentence):
                ids.extend(map(numbers.__getitem__, words))
                lengths.append(len(words))
                bar.update(len(words))
            if len(ids) + len(lengths) > most_words:
                raise InputError(
                    f"At {where} the text passes {most_words:,} words, counting "
                    "punctuation and sentence ends. That is the limit for this model, "
                    f"which keeps it within 8 GB of memory. {remedy}"
                )
            if len(numbers) > MOST_UNIGRAMS:
                raise InputError(
                    f"At {where} the text passes {MOST_UNIGRAMS:,} different words, "
                    "the most that psylm holds. Train on a part of it."
                )
    if len(ids) < MIN_WORDS:
        raise InputError(
            f"The text has {len(ids)} words, too few to train on. Give at least "
            f"{MIN_WORDS}."
        )
    counts = np.bincount(np.asarray(ids), minlength=len(numbers))
    counts[: len(MARKERS)] = 0
    kept = np.argsort(-counts, kind="stable")[:vocabulary]
    kept = np.sort(kept[counts[kept] >= min_count])
    renumbered = np.zeros(len(numbers), np.int32)
    renumbered[kept] = np.arange(1, len(kept) + 1)
    spellings = list(numbers)
    return Text(
        [UNKNOWN, *(spellings[number] for number in kept)],
        renumbered[np.asarray(ids)],
        np.asarray(lengths),
    )


def _sentences(source: Source) -> Iterator[tuple[str, str]]:
    for document in source.documents():
        if document.parsed:
            raise InputError(f"{document.id} is CoNLL-U. Train on plain text.")
        # Stimuli are normalised so, and must find their words in the vocabulary.
        for line in as_typed(document.text).splitlines():
            for each in [line] if source.one_sentence_each else split_sentences(line):
                yield document.id, each
