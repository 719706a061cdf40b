"""Give each core batches of its own. That is faster than sharing each step of one
batch among the cores, which then wait for each other and for Python."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

import torch

MOST_WORKERS = 8  # More would wait for Python's lock; each gets several cores instead.

_worker = threading.local()


def worker_count(batches: int) -> int:
    """A divisor of torch's threads that leaves each worker a few batches."""
    threads = torch.get_num_threads()
    most = max(min(MOST_WORKERS, batches // 3), 1)
    return max(count for count in range(1, most + 1) if threads % count == 0)


def in_workers[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], count: int
) -> Generator[Result]:
    if count == 1:
        yield from map(work, tasks)
        return
    threads = torch.get_num_threads()
    stop = threading.Event()
    pool = ThreadPoolExecutor(
        count, "psylm", _start_worker, (max(threads // count, 1), stop)
    )
    running: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(work, task))
            if len(running) > 4 * count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # Or new threads would inherit the workers'.


def raise_if_stopped() -> None:
    """Ends a worker's task once nobody waits for it, as after Ctrl-C."""
    if (stop := getattr(_worker, "stop", None)) and stop.is_set():
        raise CancelledError


def _start_worker(count: int, stop: threading.Event) -> None:
    _worker.stop = stop
    torch.get_num_threads()  # A thread's first call would otherwise reset its number.
    torch.set_num_threads(count)
