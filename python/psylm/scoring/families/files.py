"""The files by which psylm knows the model families other than Hugging Face's."""

import re
from pathlib import Path

from psylm.errors import ModelError

# A process that is killed while it writes leaves a .partial- file, which is no model.
WHOLE = r"^(?!\.partial-).*"
ARPA_FILE = re.compile(rf"{WHOLE}\.(arpa|lm)(\.gz)?$", re.IGNORECASE)
CHECKPOINT_FILE = re.compile(rf"{WHOLE}\.(pt|pth|safetensors)$", re.IGNORECASE)
UNFINISHED_FILE = "unfinished.safetensors"
VOCABULARY_FILE = "vocab.txt"
IMPORTED_FILE = "surprisals.jsonl"


def model_file(name: str, pattern: re.Pattern[str]) -> Path:
    """The file that `name` is, or the one in the folder that it is."""
    path = Path(name).expanduser()
    if path.name == UNFINISHED_FILE or (path / UNFINISHED_FILE).exists():
        raise ModelError(
            f"Cannot load {name}: its training has not finished. Run the same "
            "`psylm train` command to go on from the last finished epoch."
        )
    if not path.is_dir():
        return path
    files = sorted(file for file in path.iterdir() if pattern.search(file.name))
    if len(files) > 1:
        raise ModelError(f"{path} holds several models. Name one, such as {files[0]}.")
    return files[0]
