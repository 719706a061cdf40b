"""Search a corpus of any size, on all cores or a cluster, resuming where it stopped."""

import heapq
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
from loky import cpu_count

from psylm.corpus.definitions import COLUMNS
from psylm.corpus.jobs import Settings, pipeline_version
from psylm.corpus.tasks import search, split
from psylm.corpus.workers import Workers
from psylm.errors import InputError
from psylm.progress import announce, progress_bar
from psylm.scoring.options import check_choice
from psylm.store import Store, digest
from psylm.tables.documents import Document, Source
from psylm.tables.table import as_paths

BATCH_CHARACTERS = 60_000


class Search:
    """Iterating gives the clauses batch by batch, in the corpus's order. `sentences`
    then counts the sentences searched."""

    def __init__(
        self,
        paths: str | Path | Sequence[str | Path],
        *,
        text: str = "text",
        id: str | None = None,
        encoding: str | None = None,
        header: bool = True,
        one_sentence_each: bool = False,
        sample: int | None = None,
        seed: int = 1,
        pipeline: str = "en_core_web_md",
        organizations: str = "inanimate",
        screen: bool = True,
        workers: int | None = None,
        scheduler: str | None = None,
        cache: bool = True,
        progress: bool = True,
    ) -> None:
        check_choice("organizations", organizations, ("inanimate", "animate"))
        if sample is not None and sample < 1 or workers is not None and workers < 1:
            raise InputError("sample and workers must be 1 or more.")
        self._source = Source(
            as_paths(paths), text, id, encoding, one_sentence_each, header
        )
        self._settings = Settings(
            pipeline, organizations[0].upper(), one_sentence_each, screen
        )
        parsed = all(".conllu" in str(file).lower() for file in self._source.files())
        rules = sorted(
            file for file in Path(__file__).parent.iterdir() if file.is_file()
        )
        self._identity = (
            self._settings,
            None if parsed else pipeline_version(pipeline),
            digest(b"".join(file.read_bytes() for file in rules)),
        )
        self._sample, self._seed, self._scheduler = sample, seed, scheduler
        self._workers = workers or cpu_count()
        self._cache, self._progress = cache, progress
        self.sentences = 0

    def __iter__(self) -> Iterator[pd.DataFrame]:
        documents: Iterable[Document] = self._source.documents()
        settings = self._settings
        if self._sample:
            documents = self._draw(documents, self._sample)
            settings = replace(settings, one_sentence_each=True)
        with (
            Store("clauses", self._identity, enabled=self._cache) as store,
            progress_bar(
                "Searching", "sentences", self._progress, total=self._sample
            ) as bar,
        ):
            for result in self._in_order(search, _batches(documents), settings, store):
                self.sentences += result["sentences"]
                bar.update(result["sentences"])
                yield pd.DataFrame(result["rows"], columns=COLUMNS, dtype=object)

    def _draw(self, documents: Iterable[Document], size: int) -> list[Document]:
        """The sentences with the lowest seeded hashes, in their own order."""
        announce(f"Drawing {size:,} sentences", self._progress)
        with Store("", None, enabled=False) as nowhere:
            batches = self._in_order(
                split, _batches(documents), self._settings, nowhere
            )
            sentences = enumerate(chain.from_iterable(batches))
            drawn = heapq.nsmallest(
                size,
                sentences,
                key=lambda each: digest(f"{self._seed} {each[0]}".encode(), 8),
            )
        return [sentence for _, sentence in sorted(drawn)]

    def _in_order(
        self,
        work: Callable[..., Any],
        batches: Iterator[list[Document]],
        settings: Settings,
        store: Store,
    ) -> Iterator[Any]:
        """Each batch's result, from the cache or the workers. Only a window of the
        corpus is in memory at a time."""
        with Workers(self._workers, self._scheduler) as workers:
            while window := list(islice(batches, workers.window)):
                keys = [digest(json.dumps(batch).encode()) for batch in window]
                results = {
                    key: json.loads(value) for key, value in store.get(keys).items()
                }
                jobs = [
                    (work, key, batch, settings)
                    for key, batch in zip(keys, window, strict=True)
                    if key not in results
                ]
                finished = workers.run(jobs)
                for key in keys:
                    while key not in results:
                        done, result = next(finished)
                        results[done] = result
                        store.put([(done, json.dumps(result).encode())])
                    yield results[key]


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        if (size := size + len(document.text)) >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def find_relatives(
    paths: str | Path | Sequence[str | Path], **options: Any
) -> pd.DataFrame:
    """A row for each object relative clause. `options` are those of `psylm corpus`."""
    batches = [pd.DataFrame(columns=COLUMNS, dtype=object), *Search(paths, **options)]
    return pd.concat(batches, ignore_index=True).astype({"reduced": bool})
