"""A real Dask cluster of two worker processes, on loopback."""

import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import CAUSAL, score

import psylm
from psylm.errors import InputError
from psylm.scoring.cache import ScoreCache
from psylm.scoring.engines import cluster as engine

TEXTS = [f"{n} of the dogs that {n % 7} girls saw ran off." for n in range(240)]


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        memory_limit=0,
    ) as cluster:
        yield cluster


def test_results_match_a_local_run_when_a_worker_is_killed_midway(
    cluster, tiny, monkeypatch
):
    monkeypatch.setattr(engine, "SHARD_TOKENS", 150)
    with Client(cluster, set_as_default=False) as client:
        victims = list(client.run(os.getpid).values())[:1]
    shards = []

    def kill_one(_, answers):
        shards.append(answers)
        if len(shards) == 3:
            os.kill(victims.pop(), signal.SIGKILL)

    with monkeypatch.context() as patch:
        patch.setattr(ScoreCache, "write", kill_one)
        spread = score(tiny, TEXTS, scheduler=cluster.scheduler_address)
    assert not victims and len(shards) > 10
    np.testing.assert_allclose(
        spread["surprisal"], score(tiny, TEXTS)["surprisal"], atol=1e-3
    )


def test_a_study_and_a_corpus_take_the_same_path(
    cluster, starter, gpt2, tiny, tmp_path, monkeypatch
):
    def note_loads():
        class Noting(dict):
            loads = ()

            def __setitem__(self, recipe, value):
                self.loads += (recipe[1],)
                super().__setitem__(recipe, value)

        engine._loaded = Noting(engine._loaded)

    options = {"cache": False, "progress": False}
    local = psylm.run_study(starter, gpt2, out=tmp_path / "a", **options).trials
    monkeypatch.setattr(engine, "SHARD_TOKENS", 100)
    with Client(cluster, set_as_default=False) as client:
        client.run(note_loads)
    spread = psylm.run_study(
        starter,
        [tiny, CAUSAL],
        out=tmp_path / "b",
        scheduler=cluster.scheduler_address,
        **options,
    ).trials
    with Client(cluster, set_as_default=False) as client:
        loads = client.run(lambda: engine._loaded.loads).values()
    assert all(len(set(own)) == len(own) for own in loads) and sum(map(len, loads)) > 1
    np.testing.assert_allclose(
        spread["difference"][len(local) :], local["difference"], atol=1e-3
    )
    (tmp_path / "c.txt").write_text("The man I met was kind.")
    clauses = psylm.find_relatives(
        tmp_path / "c.txt", scheduler=cluster.scheduler_address, **options
    )
    assert clauses["verb"].tolist() == ["met"]


def test_a_bad_address_is_a_plain_error():
    with pytest.raises(InputError, match="No Dask scheduler"):
        score(CAUSAL, TEXTS[:1], scheduler="nonsense://127.0.0.1")
