"""The run folder: the contract between Python and R. See docs/run-folders.md."""

import gzip
import hashlib
import json
import platform
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from psylm.errors import InputError
from psylm.materials.study import Study
from psylm.resources import __version__
from psylm.tables.writing import check_writable, write_table

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
ANALYSIS = "analysis.json"  # R's list of the tables, figures and reports that it wrote.
LOCK = ".lock"
# Finished files that are on their way in, and in it a list of those that they outdate.
# R's finish_moving_in() reads the same two.
INCOMING, OUTDATED = ".incoming", ".outdated"
PACKAGES = ("torch", "transformers", "tokenizers", "minicons", "pandas", "rpy2")
TABLES = """stimuli tokens scores regions trials variants comparisons swaps replies
    words reading_times humans corpus published parts responses conversion_words
    conversion_times human_effects answers ratings productions cloze
    cloze_norms""".split()
TRIAL_COLUMNS = ["model", "method", "item", "outcome", "tie", "difference"]


def file_name(table: str) -> str:
    return f"{table}.csv.gz" if table == "tokens" else f"{table}.csv"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def manifest(self) -> dict[str, Any]:
        file = self.path / MANIFEST
        if not self.is_run():
            raise InputError(
                f"{self.path} is not a run folder: it has no {MANIFEST}. Name a folder "
                "that `psylm study` wrote, such as results/animacy."
            )
        manifest = _read_json(file)
        if "format_version" not in manifest:
            raise InputError(f"{file} is damaged or not psylm's. Move it away.")
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(f"A newer psylm wrote {self.path}. Upgrade to open it.")
        return manifest

    def is_run(self) -> bool:
        self.finish_moving_in()
        return (self.path / MANIFEST).is_file()

    def check(self, inputs: Iterable[Path]) -> None:
        """Refuse a folder that holds other work, or whose files are among `inputs`."""
        check_writable(self.path / MANIFEST)
        if self.is_run():
            self.manifest()
        elif self.path.is_dir() and any(
            not file.name.startswith(".") for file in self.path.iterdir()
        ):
            raise InputError(
                f"{self.path} holds files and is not a run folder, so psylm will not "
                "write there. Choose another folder with --out."
            )
        own = [*self.data_files(), *self.result_files(), *map(file_name, TABLES)]
        files = [file for name in own if (file := self.path / name).is_file()]
        for path in filter(Path.is_file, inputs):
            if any(map(path.samefile, files)):
                raise InputError(
                    f"{path} is a file of the run folder, and psylm never writes over "
                    "what it reads. Copy it elsewhere, and use the copy."
                )
        if (self.path / LOCK).exists():
            with self.claimed():
                pass

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out."""
        lock = FileLock(self.path / LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another psylm run is writing to {self.path}. Wait for it, or choose "
                "another folder with --out."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def write(self, manifest: dict[str, Any], tables: dict[str, pd.DataFrame]) -> None:
        """Add tables to a folder that is being prepared, and list its files."""
        for name, table in tables.items():
            write_table(table, self.path / file_name(name))
        files = [name for name in map(file_name, TABLES) if (self.path / name).exists()]
        text = json.dumps(
            manifest | {"files": files, "complete": True}, indent=2, ensure_ascii=False
        )
        (self.path / MANIFEST).write_text(text + "\n", encoding="utf-8")

    def data_files(self) -> list[str]:
        return self._listed(MANIFEST)

    def result_files(self) -> list[str]:
        return self._listed(ANALYSIS)

    def _listed(self, record: str) -> list[str]:
        names = [*_read_json(self.path / record).get("files", []), record]
        return [
            name for name in names if (self.path / name).is_file() and self._holds(name)
        ]

    def _holds(self, name: str) -> bool:
        return (self.path / name).parent.resolve().is_relative_to(self.path.resolve())

    def unedited_results(self) -> list[str]:
        sums = _read_json(self.path / ANALYSIS).get("checksums", {})
        return [
            name
            for name in self.result_files()
            if name == ANALYSIS
            or sums.get(name)
            == hashlib.md5(self._content(name), usedforsecurity=False).hexdigest()
        ]

    def repeats(self, other: RunFolder) -> bool:
        """Whether it has all the design and data that `other` has."""
        names = set(other.data_files()) - {MANIFEST}
        return (
            self.manifest()["study"] == other.manifest()["study"]
            and names <= set(self.data_files())
            and all(self._content(name) == other._content(name) for name in names)
        )

    def _content(self, name: str) -> bytes:
        content = (self.path / name).read_bytes()
        if name.endswith(".gz"):  # Its header holds the time.
            with suppress(OSError, EOFError):
                return gzip.decompress(content)
        return content

    def finish_moving_in(self) -> None:
        """Whoever next opens the folder completes a move that was cut short."""
        incoming = self.path / INCOMING
        if not incoming.is_dir():
            return
        # A file that is not found has been dealt with by another process.
        with suppress(FileNotFoundError):
            for name in (incoming / OUTDATED).read_text(encoding="utf-8").splitlines():
                if name and self._holds(name):
                    (self.path / name).unlink(missing_ok=True)
        for file in list(filter(Path.is_file, incoming.rglob("[!.]*"))):
            place = self.path / file.relative_to(incoming)
            place.parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                file.replace(place)
        shutil.rmtree(incoming, ignore_errors=True)

    def read(self, table: str) -> pd.DataFrame:
        return pd.read_csv(self.path / file_name(table), dtype=str, na_filter=False)


def new_manifest(study: Study) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "study": study.record(),
        "stimulus_hash": study.stimulus_hash(),
        "versions": _versions(),
    }


def _read_json(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
    except FileNotFoundError, ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def _versions() -> dict[str, str]:
    versions = {"psylm": __version__, "python": platform.python_version()}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
