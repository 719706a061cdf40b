"""What defines a search: its settings and its pipeline's version, without spaCy."""

import json
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from psylm.errors import SetupError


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
    except metadata.PackageNotFoundError, ValueError:
        raise SetupError(
            f"The spaCy pipeline {name} is not installed. Install it with:\n"
            f"  python -m spacy download {name}"
        ) from None
