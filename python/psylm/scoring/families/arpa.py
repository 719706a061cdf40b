"""Read an ARPA file in blocks, so that no n-gram becomes a Python object."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from psylm.errors import ModelError

# What fits in 8 GB. An n-gram takes 24 bytes, and up to 20 more while it is sorted.
MOST_NGRAMS = 100_000_000
MOST_UNIGRAMS = 5_000_000
BLOCK_CHARACTERS = 2**22
COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)")
HEADING = re.compile(r"\\([1-9]\d*)-grams:")
DATA, END = "\\data\\", "\\end\\"


class Entries(NamedTuple):
    """Some n-grams of one size. Each is a row of `indices` into `words`, and has
    logarithms to base 10."""

    words: list[str]
    indices: np.ndarray
    log_probs: np.ndarray
    backoffs: np.ndarray


class ArpaFile:
    """Iterating gives its entries in order, and fills `declared` from its header."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.declared: dict[int, int] = {}

    def __iter__(self) -> Iterator[Entries]:
        started, size = False, 0
        found: dict[int, int] = {}
        runs = self._runs()
        for row, lines in runs:
            first = lines[0].as_py()
            if not started:
                started = first == DATA
            elif first == END:
                for _ in runs:  # gzip checks its sum only at the end.
                    pass
                return
            elif heading := HEADING.fullmatch(first):
                size = int(heading[1])
                if size not in self.declared:
                    raise self._error(f"its header does not count {size}-grams")
            elif not size:
                self._read_header(row, lines)
            else:
                entries = self._entries(row, lines, size)
                found[size] = found.get(size, 0) + len(entries.indices)
                self._check_size(found)
                yield entries
        raise self._error(
            f"it is cut short before {END}" if started else f"it has no {DATA} line"
        )

    def _runs(self) -> Iterator[tuple[int, pa.Array]]:
        """Runs of trimmed lines, each with its first row's number. A line that starts
        with a backslash is a run of its own."""
        opener = gzip.open if self._path.suffix.lower() == ".gz" else open
        row = 1
        try:
            with opener(self._path, "rt", encoding="utf-8-sig") as file:
                while text := file.read(BLOCK_CHARACTERS):
                    text = (text + file.readline(BLOCK_CHARACTERS)).removesuffix("\n")
                    lines = pc.split_pattern(pa.array([text]), "\n").flatten()
                    lines = pc.ascii_trim_whitespace(lines)
                    marks = pc.indices_nonzero(pc.starts_with(lines, "\\")).to_pylist()
                    start = 0
                    for end in sorted({*marks, *(m + 1 for m in marks), len(lines)}):
                        if end > start:
                            yield row + start, lines[start:end]
                        start = end
                    row += len(lines)
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            raise self._error(f"it is cut short or unreadable ({error})") from None

    def _read_header(self, first_row: int, lines: pa.Array) -> None:
        for row, line in enumerate(lines.to_pylist(), first_row):
            if count := COUNT.fullmatch(line):
                self.declared[int(count[1])] = int(count[2])
            elif line:
                raise self._error(f"row {row} is not a count such as 'ngram 1=20'")
        self._check_size(self.declared)

    def _check_size(self, counts: dict[int, int]) -> None:
        for count, most, things in (
            (sum(counts.values()), MOST_NGRAMS, "n-grams"),
            (counts.get(1, 0), MOST_UNIGRAMS, "words"),
        ):
            if count > most:
                raise ModelError(
                    f"Cannot load {self._path}: it has {count:,} {things}, and psylm "
                    f"holds at most {most:,}. Prune it, or score with its own toolkit "
                    "and use `psylm import`."
                )

    def _entries(self, first_row: int, lines: pa.Array, size: int) -> Entries:
        try:
            return _parse(lines, size)
        except ValueError:
            low, high = 0, len(lines)
        while high - low > 1:  # Arrow does not say where it failed.
            middle = (low + high) // 2
            try:
                _parse(lines[low:middle], size)
                low = middle
            except ValueError:
                high = middle
        raise self._error(
            f"row {first_row + low} is cut short or is not a {size}-gram: "
            f"{lines[low].as_py()[:80]!r}"
        )

    def _error(self, cause: str) -> ModelError:
        return ModelError(
            f"Cannot load {self._path}: {cause}. Give a whole ARPA file, in UTF-8."
        )


def _parse(lines: pa.Array, size: int) -> Entries:
    # Some toolkits write spaces where others write tabs.
    rows = pc.ascii_split_whitespace(lines.filter(pc.not_equal(lines, "")))
    fields, offsets = rows.flatten(), rows.offsets.to_numpy()
    starts, lengths = offsets[:-1], np.diff(offsets)
    weighted = lengths == size + 2
    if not (weighted | (lengths == size + 1)).all():
        raise ValueError("wrong number of fields")

    def numbers(places: np.ndarray) -> np.ndarray:
        return fields.take(places).cast(pa.float64()).to_numpy()

    backoffs = np.zeros(len(starts))
    backoffs[weighted] = numbers(starts[weighted] + size + 1)
    places = starts[:, None] + np.arange(1, size + 1)
    words = fields.take(places.ravel()).dictionary_encode()
    return Entries(
        words.dictionary.to_pylist(),
        words.indices.to_numpy().reshape(-1, size),
        numbers(starts),
        backoffs,
    )
