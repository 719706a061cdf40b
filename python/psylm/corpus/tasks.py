"""The work that is handed to a corpus's workers. Only they import spaCy, which is
slow."""

from collections.abc import Sequence
from typing import Any

from psylm.corpus.jobs import Settings
from psylm.tables.documents import Document


def split(documents: Sequence[Document], settings: Settings) -> list[Document]:
    from psylm.corpus.parsing import split_sentences

    return split_sentences(documents, settings)


def search(documents: Sequence[Document], settings: Settings) -> dict[str, Any]:
    """The number of `sentences` in the documents, and their clauses as `rows`."""
    from psylm.corpus.parsing import clause_rows

    sentences = split(documents, settings)
    return {"sentences": len(sentences), "rows": list(clause_rows(sentences, settings))}
