"""A cache of finished work on disk, safe to share between runs and to kill."""

import hashlib
import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from psylm.errors import PsylmWarning, SetupError
from psylm.resources import cache_folder

LOOKUP_SIZE = 500
LOCK_SECONDS = 120
CHECKSUM_BYTES = 4


def digest(data: bytes | memoryview, size: int = 16) -> bytes:
    return hashlib.blake2b(data, digest_size=size).digest()


class Store:
    """Values by key, in one SQLite file for each `identity`. A damaged value is
    missing, and a damaged file is started afresh. Unless it is to `create` its file, it
    is empty and stays so until `create()` is called."""

    def __init__(
        self,
        kind: str,
        identity: object,
        *,
        enabled: bool = True,
        folder: Path | None = None,
        create: bool = True,
    ) -> None:
        self._database: sqlite3.Connection | None = None
        if enabled:
            name = digest(repr(identity).encode()).hex()
            self.path = (folder or cache_folder()) / kind / f"{name}.sqlite"
            if create or self.path.exists():
                self.create()

    def create(self) -> None:
        if self._database is None:
            with self._guarded():
                self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._database is not None:
            self._database.close()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        with self._guarded():
            for start in range(0, len(keys) if self._database else 0, LOOKUP_SIZE):
                assert self._database is not None
                some = keys[start : start + LOOKUP_SIZE]
                rows = self._database.execute(
                    "SELECT key, value, checksum FROM entries "
                    f"WHERE key IN ({','.join('?' * len(some))})",
                    some,
                )
                for key, value, checksum in rows:
                    if (
                        isinstance(value, bytes)
                        and digest(value, CHECKSUM_BYTES) == checksum
                    ):
                        found[key] = value
        return found

    def put(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        if self._database is not None:
            rows = [
                (key, value, digest(value, CHECKSUM_BYTES)) for key, value in entries
            ]
            with self._guarded(), self._database:
                self._database.executemany(
                    "INSERT OR REPLACE INTO entries VALUES (?,?,?)", rows
                )

    def _open(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(
            self.path, timeout=LOCK_SECONDS, check_same_thread=False
        )
        # A killed process loses nothing either way,
        # and the checksums cover a power cut.
        self._database.execute("PRAGMA synchronous = OFF")
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS entries "
            "(key BLOB PRIMARY KEY, value BLOB, checksum BLOB) WITHOUT ROWID"
        )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise SetupError(
                f"Cannot use the cache {self.path}: {error}. Free some space, set "
                "PSYLM_CACHE to another folder, or use --no-cache. "
                "What is cached is kept."
            ) from None
        except sqlite3.DatabaseError:
            message = (
                f"The cache {self.path} was damaged, so its work will be done again."
            )
            warnings.warn(message, PsylmWarning, stacklevel=2)
            self.__exit__()
            self.path.unlink(missing_ok=True)
            self._open()
