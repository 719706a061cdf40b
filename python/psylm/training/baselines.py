"""Train a baseline model into a folder that then serves as a model's name."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from psylm.errors import InputError, SetupError
from psylm.progress import announce
from psylm.scoring.families.arpa import MOST_NGRAMS
from psylm.scoring.options import check_choice
from psylm.tables.documents import Source
from psylm.tables.table import as_paths
from psylm.training.folder import prepare_folder
from psylm.training.text import read_text

# What fits in 8 GB, counting punctuation and sentence ends as words.
MOST_NGRAM_WORDS = 20_000_000
MOST_LSTM_WORDS = 100_000_000
HIGHEST_ORDER = 100
NO_MEMORY = re.compile("out of memory|allocate memory|bad_alloc")


def train(
    kind: str,
    paths: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    text: str = "text",
    encoding: str | None = None,
    one_sentence_each: bool = False,
    header: bool = True,
    lowercase: bool = False,
    min_count: int = 2,
    vocabulary: int = 50_000,
    order: int = 5,
    epochs: int = 40,
    hidden: int = 200,
    seed: int = 1,
    device: str = "auto",
    progress: bool = True,
) -> Path:
    """Train an "ngram" or an "lstm" on plain text. See docs/models.md."""
    check_choice("kind", kind, ("ngram", "lstm"))
    if min(order, epochs, hidden, vocabulary, min_count) < 1:
        raise InputError(
            "order, epochs, hidden, vocabulary and min_count must be 1 or more."
        )
    if kind == "ngram" and order > HIGHEST_ORDER:
        raise InputError(f"The order is {order}. Give {HIGHEST_ORDER} or less.")
    folder = Path(out)
    prepare_folder(folder, resumable=kind == "lstm")
    source = Source(
        as_paths(paths),
        text,
        encoding=encoding,
        one_sentence_each=one_sentence_each,
        header=header,
    )
    reading: dict[str, Any] = {
        "lowercase": lowercase,
        "min_count": min_count,
        "vocabulary": vocabulary,
    }
    most_words, remedy = _limit(kind, order)
    with _memory_explained():
        corpus = read_text(
            source, most_words=most_words, remedy=remedy, progress=progress, **reading
        )
        announce(
            f"Training on {len(corpus.ids):,} words "
            f"in {len(corpus.lengths):,} sentences",
            progress,
        )
        if kind == "ngram":
            from psylm.training.ngram import train_ngram

            train_ngram(corpus, order, folder, progress)
        else:
            from psylm.training.lstm import train_lstm

            train_lstm(
                corpus,
                folder,
                epochs=epochs,
                hidden=hidden,
                seed=seed,
                reading=reading,
                device=device,
                progress=progress,
            )
    return folder


def _limit(kind: str, order: int) -> tuple[int, str]:
    """The most words to train on, and what to do about more."""
    elsewhere = "Train on a part of it, or train with another toolkit and give psylm"
    if kind == "lstm":
        return MOST_LSTM_WORDS, f"{elsewhere} the checkpoint."
    # A word adds at most one n-gram of each size, and the model must load again.
    most = min(MOST_NGRAM_WORDS, MOST_NGRAMS // order)
    lower = " A lower --order takes more." if most < MOST_NGRAM_WORDS else ""
    return most, f"{elsewhere} the pruned ARPA file.{lower}"


@contextmanager
def _memory_explained() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch reports a lack of memory as a RuntimeError.
        if isinstance(error, RuntimeError) and not NO_MEMORY.search(str(error)):
            raise
        raise SetupError(
            "There is not enough memory to train this model. Free some, or use less "
            "text or a lower --order, --vocabulary or --hidden."
        ) from None
