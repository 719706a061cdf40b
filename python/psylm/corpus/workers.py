"""Run a corpus's batches in this machine's processes, or on a cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, Self

from loky import BrokenProcessPool, ProcessPoolExecutor

from psylm.cluster import map_on_cluster
from psylm.errors import SetupError

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"],
    "1",
)

Job = tuple[Any, ...]  # A function, a key for its result, and its arguments.


def _keyed(work: Callable[..., Any], key: bytes, *arguments: Any) -> tuple[bytes, Any]:
    return key, work(*arguments)


class Workers:
    """Processes on this machine, started once there is enough work, or a cluster."""

    def __init__(self, count: int, scheduler: str | None) -> None:
        self._count, self._scheduler = count, scheduler
        self._pool: ProcessPoolExecutor | None = None
        self.window = 1024 if scheduler else 32 * count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)

    def run(self, jobs: list[Job]) -> Iterator[tuple[bytes, Any]]:
        if self._scheduler and jobs:
            yield from map_on_cluster(self._scheduler, _keyed, jobs)
        elif self._count == 1 or len(jobs) < 4 and not self._pool:
            yield from (_keyed(*job) for job in jobs)
        else:
            # loky replaces a worker that has grown, which loses nothing.
            warnings.filterwarnings("ignore", "A worker stopped", module="loky")
            self._pool = self._pool or ProcessPoolExecutor(
                self._count,
                env=ONE_THREAD,
                initializer=_follow_parent,
                initargs=(os.getpid(),),
            )
            futures: list[Future[Any]] = [
                self._pool.submit(_keyed, *job) for job in jobs
            ]
            try:
                yield from (future.result() for future in futures)
            except BrokenProcessPool:
                raise SetupError(
                    "A worker process died, probably for lack of memory. "
                    "Run again with fewer --workers: finished batches are cached."
                ) from None


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
