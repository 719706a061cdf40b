"""Train an n-gram model, and write it as ARPA."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from psylm.progress import progress_bar
from psylm.tables.writing import replacing
from psylm.training.folder import NGRAM_FILE
from psylm.training.kneser_ney import Estimates, KneserNey
from psylm.training.text import Text

NEVER = 1e-99  # ARPA writes the logarithm of zero as -99.
DECIMALS = 7
WORDS_A_BLOCK = 2**20


def train_ngram(text: Text, order: int, folder: Path, progress: bool) -> None:
    model = KneserNey(text, order)
    words = pa.array(model.words)
    with (
        replacing(folder / NGRAM_FILE) as partial,
        gzip.open(partial, "wb", compresslevel=1) as file,
        progress_bar("Writing", "n-grams", progress, total=sum(model.sizes)) as bar,
    ):
        file.write(b"\\data\\\n")
        file.writelines(b"ngram %d=%d\n" % each for each in enumerate(model.sizes, 1))
        for size, estimates in enumerate(model.estimates(), start=1):
            file.write(b"\n\\%d-grams:\n" % size)
            step = WORDS_A_BLOCK // size
            for start in range(0, len(estimates.place), step):
                block = Estimates(*(each[start : start + step] for each in estimates))
                ngrams = [
                    words.take(model.stream[block.place + i]) for i in range(size)
                ]
                file.write(_lines(ngrams, block))
                bar.update(len(block.place))
        file.write(b"\n\\end\\\n")


def _lines(ngrams: list[pa.Array], block: Estimates) -> pa.Buffer:
    lines = pc.binary_join_element_wise(
        _logarithms(block.probability),
        pc.binary_join_element_wise(*ngrams, " "),
        pc.if_else(block.backoff > 0, _logarithms(block.backoff), None),
        "\t",
        null_handling="skip",
    )
    ended = pc.binary_join_element_wise(lines, "\n", "")
    together = pa.ListArray.from_arrays([0, len(ended)], ended)
    return pc.binary_join(together, "")[0].as_buffer()


def _logarithms(values: np.ndarray) -> pa.Array:
    """In fixed point: Arrow would write exponents, which some readers get wrong."""
    scaled = np.rint(-np.log10(values.clip(NEVER, 1)) * 10**DECIMALS).astype(np.int64)
    digits = pc.ascii_lpad(pa.array(scaled).cast(pa.string()), DECIMALS + 1, "0")
    pointed = pc.binary_replace_slice(digits, -DECIMALS, -DECIMALS, ".")
    return pc.binary_replace_slice(pointed, 0, 0, "-")
