import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from mock_api import KEY, serve
from support import CAUSAL, MASKED, ROOT, small_network

import psylm
from psylm.cli import main
from psylm.resources import STARTERS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["PSYLM_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def empty_cache():
    """No cached scores or replies, but the installed R package is kept."""
    for kind in ("scores", "replies", "samples", "models", "clauses"):
        shutil.rmtree(Path(os.environ["PSYLM_CACHE"], kind), ignore_errors=True)
    return Path(os.environ["PSYLM_CACHE"])


@pytest.fixture
def server(empty_cache, monkeypatch):
    monkeypatch.setenv("PSYLM_API_KEY", KEY)
    yield from serve()


@pytest.fixture(scope="session")
def gpt2():
    return psylm.load_model(CAUSAL)


@pytest.fixture(scope="session")
def bert():
    return psylm.load_model(MASKED)


@pytest.fixture(scope="session")
def tiny(gpt2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    small_network("Llama").save_pretrained(folder)
    gpt2.tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("other people's reference data is not beside this checkout")
    return folder


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: the status, the output and the errors."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def starter(tmp_path):
    """A small choice study that a test may change."""
    return shutil.copytree(STARTERS / "choice", tmp_path / "dative") / "study.toml"
