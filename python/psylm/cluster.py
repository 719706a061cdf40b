"""Run jobs on a Dask cluster, for scoring and for corpora alike."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from psylm.errors import InputError, SetupError

CONNECT_SECONDS = 15
JOBS_A_WORKER = 3


def map_on_cluster(
    scheduler: str, function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]]
) -> Iterator[Any]:
    """Yield `function(*job)` for each job, as they finish. Only a few jobs wait on
    the cluster at a time, and Dask gives a lost worker's to another."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise SetupError("--scheduler needs Dask: pip install distributed") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. "
            "Check the address, which looks like tcp://host:8786."
        ) from None
    jobs = iter(jobs)
    with client:
        running = as_completed(loop=client.loop)

        def top_up() -> None:
            room = JOBS_A_WORKER * max(len(client.nthreads()), 1) - running.count()
            for job in islice(jobs, max(room, 0)):
                running.add(client.submit(_Job(function, job).run, pure=False))

        top_up()
        for future in running:
            try:
                yield future.result()
            except KilledWorker:
                raise SetupError(
                    "Several Dask workers died on the same job. Give them more memory."
                ) from None
            top_up()


class _Job:
    """Hides the arguments from Dask, which would search them for tasks."""

    def __init__(
        self, function: Callable[..., Any], arguments: tuple[Any, ...]
    ) -> None:
        self._function, self._arguments = function, arguments

    def run(self) -> Any:
        return self._function(*self._arguments)
