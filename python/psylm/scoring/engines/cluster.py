"""Spread queries over a Dask cluster, whose workers run the ordinary engines."""

import gc
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from psylm.cluster import map_on_cluster
from psylm.errors import ModelError
from psylm.scoring.engines.interface import Answers, Engine, Query, Readout

SHARD_TOKENS = 50_000
LEAST_SHARDS, LEAST_SHARD_TOKENS = 32, 2000  # So that little work still spreads.


class ClusterEngine:
    description = "Dask cluster"

    def __init__(self, scheduler: str, recipe: tuple[Any, ...]) -> None:
        """`recipe` is a function that opens the model, its arguments, and the revision
        that it must give."""
        self._scheduler, self._recipe = scheduler, recipe

    def answer(self, queries: Sequence[Query], readout: Readout) -> Iterator[Answers]:
        shards: list[dict[int, Query]] = []
        total = sum(len(query.ids) for query in queries)
        size = most = min(SHARD_TOKENS, max(total // LEAST_SHARDS, LEAST_SHARD_TOKENS))
        # Sorted, so that queries with a shared prefix go to the same worker.
        for index in sorted(range(len(queries)), key=queries.__getitem__):
            if size >= most:
                shards.append({})
                size = 0
            shards[-1][index] = queries[index]
            size += len(queries[index].ids)
        jobs = ((self._recipe, shard, readout) for shard in shards)
        return map_on_cluster(self._scheduler, answer_shard, jobs)


_loaded: dict[tuple[Any, ...], Engine] = {}
_lock = threading.Lock()


def answer_shard(
    recipe: tuple[Any, ...], shard: dict[int, Query], readout: Readout
) -> Answers:
    """Runs on a worker, which keeps one model at a time, in any of its precisions."""
    with _lock:
        if recipe not in _loaded:
            opener, *arguments, revision = recipe
            for other in [each for each in _loaded if each[-1] != revision]:
                del _loaded[other]
            gc.collect()
            model = opener(*arguments)
            if model.revision != revision:
                raise ModelError(
                    f"A worker has another revision of {model.name}. Give the workers "
                    "the same files, or name a commit as name@revision."
                )
            _loaded[recipe] = model.engine
        indices = list(shard)
        batches = _loaded[recipe].answer(list(shard.values()), readout)
        return {indices[i]: values for batch in batches for i, values in batch.items()}
