"""The work that is handed to a corpus's workers. Only they import spaCy, which is
slow."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from psylm.errors import SetupError
from psylm.tables.documents import Document


@dataclass(frozen=True)
class Settings:
    pipeline: str = "en_core_web_md"
    organizations: str = "I"
    one_sentence_each: bool = False
    screen: bool = True


def pipeline_version(name: str) -> str:
    """Without loading it; the error says how to install it."""
    try:
        if (description := Path(name, "meta.json")).is_file():
            return repr(json.loads(description.read_bytes()))
        return metadata.version(name)
    except (metadata.PackageNotFoundError, ValueError):
        raise SetupError(
            f"The spaCy pipeline {name} is not installed. Install it with:\n"
            f"  python -m spacy download {name}\nor, in a conda environment:\n"
            f"  micromamba install -c conda-forge spacy-model-{name} 'srsly<3'"
        ) from None


def split(documents: Sequence[Document], settings: Settings) -> list[Document]:
    from psylm.corpus.parsing import split_sentences

    return split_sentences(documents, settings)


def search(documents: Sequence[Document], settings: Settings) -> dict[str, Any]:
    """The number of `sentences` in the documents, and their clauses as `rows`."""
    from psylm.corpus.parsing import clause_rows

    sentences = split(documents, settings)
    return {"sentences": len(sentences), "rows": list(clause_rows(sentences, settings))}
