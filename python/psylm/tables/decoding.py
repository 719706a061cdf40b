"""From a file's bytes to its text, with a message where that fails."""

import csv
import io
import lzma
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import webencodings
from smart_open import compression

from psylm.errors import InputError

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
MAX_CHARACTERS = 300_000_000
# Python's codecs that take a byte-order mark off.
MARKED = {"utf-8": "utf-8-sig", "utf-16le": "utf-16", "utf-16be": "utf-16"}
DAMAGE = (OSError, EOFError, csv.Error, lzma.LZMAError, zlib.error, tarfile.TarError)


def ending(name: str) -> str:
    """The ending that names a file's format, such as `.csv` for `a.CSV.gz`."""
    path = Path(name.lower())
    return Path(path.stem).suffix if path.suffix in COMPRESSED else path.suffix


def unpacked(raw: IO[bytes], name: str) -> io.BufferedReader:
    stream: Any = raw
    if (name := name.lower().replace(".tgz", ".tar.gz")).endswith(COMPRESSED):
        stream = compression.compression_wrapper(raw, "rb", filename=name)
    return io.BufferedReader(stream)


def decoded(stream: io.BufferedReader, encoding: str | None) -> IO[str]:
    """As in a browser, a byte-order mark decides, whatever encoding is named."""
    _, marked = webencodings.decode(stream.peek(4)[:4], "ascii")
    try:
        return io.TextIOWrapper(stream, MARKED.get(marked.name, encoding or "utf-8"))
    except LookupError:
        raise InputError(
            f"{encoding!r} is not an encoding. Try cp1252, shift_jis or gb18030."
        ) from None


@contextmanager
def explained(source: object, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{source} is not {encoding or 'UTF-8'} text ({error}). Save it as UTF-8, "
            "or name its encoding with --encoding (`encoding` in a study file), such "
            "as cp1252, shift_jis or gb18030."
        ) from None
    except PermissionError:
        raise InputError(f"{source} may not be read. Check its permissions.") from None
    except DAMAGE as error:
        raise InputError(f"{source} is damaged ({error}). Get it again.") from None


def check_file(path: Path) -> None:
    if not path.exists() or path.is_dir():
        raise InputError(f"{path} is not a file. Check the name and the folder.")


def check_is_text(start: str, source: object, encoding: str | None) -> None:
    if "\0" in start:
        raise InputError(
            f"{source} holds zero bytes, so it is not {encoding or 'UTF-8'} text. If "
            "it is UTF-16, set --encoding (`encoding` in a study file) to utf-16-le."
        )


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    check_file(path)
    with explained(path, encoding), path.open("rb") as raw:
        stream = decoded(unpacked(raw, path.name), encoding)
        lines, room = [], MAX_CHARACTERS
        while line := stream.readline(room + 1):
            if (room := room - len(line)) < 0:
                raise InputError(
                    f"{path} holds more than {MAX_CHARACTERS:,} characters. Remove "
                    "the columns that you do not need, or split it into several files."
                )
            check_is_text(line, path, encoding)
            lines.append(line)
    return lines


def read_text(path: Path, encoding: str | None = None) -> str:
    return "".join(read_lines(path, encoding))
