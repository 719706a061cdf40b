"""Run queries through a network in batches that fit in memory."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import chain, pairwise

import numpy as np
import torch

from psylm.errors import ModelError
from psylm.scoring.devices import device_name, is_out_of_memory
from psylm.scoring.engines.interface import Answers, Query, Readout
from psylm.scoring.engines.networks import Network
from psylm.scoring.engines.planning import Job, plain_jobs
from psylm.scoring.engines.workers import in_workers

CPU_BATCH_TOKENS = 512  # More gains nothing, once activations outgrow the caches.
GPU_BATCH_TOKENS = (1024, 32768)
GPU_BYTES_A_TOKEN = 2**20  # Ample for models of several billion parameters.


class BatchedEngine:
    method = "plain forward pass"

    def __init__(
        self, network: Network, *, causal: bool, batch_tokens: int | None
    ) -> None:
        self.network = network
        self.causal = causal
        self.batch_tokens = batch_tokens or _default_batch_tokens(network.device)

    @property
    def description(self) -> str:
        return f"{self.method}, on {device_name(self.network.device)}"

    def plan(
        self, queries: Sequence[Query], indices: list[int]
    ) -> tuple[list[Job], int]:
        """The jobs, and how many of them to run at once."""
        return list(plain_jobs(queries, indices, self.causal, self.batch_tokens)), 1

    def answer(self, queries: Sequence[Query], readout: Readout) -> Iterator[Answers]:
        """When memory runs out, what is left is planned again in smaller batches."""
        left = set(range(len(queries)))
        while left:
            try:
                jobs: Iterable[Job]
                jobs, workers = self.plan(queries, list(left))
                work = partial(self.run, queries=queries, readout=readout)
                if self.network.device.type != "cpu":
                    jobs = _packed_ahead(jobs, queries)
                with closing(in_workers(work, jobs, workers)) as batches:
                    for answers in batches:
                        left.difference_update(answers)
                        yield answers
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                longest = max(len(queries[index].ids) for index in left)
                if self.batch_tokens <= longest:
                    raise ModelError(
                        f"One text of {longest} tokens does not fit in the memory of "
                        f"{self.network.device}. Shorten it, free some memory, or try "
                        "another --device."
                    ) from None
                self.batch_tokens //= 2

    @torch.inference_mode()
    def run(self, job: Job, queries: Sequence[Query], readout: Readout) -> Answers:
        members = [queries[index] for index in job.indices]
        targets = np.array([target for query in members for target in query.targets])
        values = self.network.read(job.pack(members), targets, readout)
        answers, stop = {}, 0
        for index, query in zip(job.indices, members, strict=True):
            start, stop = stop, stop + len(query.targets)
            answers[index] = values[start:stop]
        return answers


def _packed_ahead(jobs: Iterable[Job], queries: Sequence[Query]) -> Iterator[Job]:
    """The host lays out the next job while the card works on this one."""

    def packed(job: Job) -> Job:
        ready = job.pack([queries[index] for index in job.indices])
        return job._replace(pack=lambda _: ready)

    with ThreadPoolExecutor(1) as pool:
        coming = (pool.submit(packed, job) for job in jobs)
        for current, _ in pairwise(chain(coming, [None])):
            assert current is not None
            yield current.result()


def _default_batch_tokens(device: torch.device) -> int:
    if device.type == "cpu":
        return CPU_BATCH_TOKENS
    low, high = GPU_BATCH_TOKENS
    if device.type != "cuda":
        return 4 * low
    free, _ = torch.cuda.mem_get_info(device)
    return max(low, min(free // GPU_BYTES_A_TOKEN, high))
