"""The folder that a model is trained into. It holds no model, or a whole one."""

from pathlib import Path

from psylm.scoring.families.files import UNFINISHED_FILE, VOCABULARY_FILE
from psylm.tables.writing import check_new_folder, check_writable

NGRAM_FILE = "model.arpa.gz"
LSTM_FILE = "model.safetensors"


def prepare_folder(folder: Path, *, resumable: bool) -> None:
    """Refuse a folder that is neither new nor left by an interrupted training."""
    # A killed run cannot remove what it was writing, which may have filled the disk.
    for name in (NGRAM_FILE, LSTM_FILE, VOCABULARY_FILE, UNFINISHED_FILE):
        for leftover in folder.glob(f".partial-*-{name}"):
            leftover.unlink(missing_ok=True)
    if resumable and (folder / UNFINISHED_FILE).exists():
        check_writable(folder / UNFINISHED_FILE)
    else:
        check_new_folder(folder)
