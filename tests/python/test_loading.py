"""Models that cannot or must not be loaded, and the cache."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import torch
import transformers
from support import CAUSAL, score, wait_until

from psylm.errors import ModelError, PsylmWarning
from psylm.scoring.loading import open_model
from psylm.store import Store

TEXTS = ["Cats sleep.", "Dogs bark."]


def save_small_model(
    folder, tokenizer, seed, family=transformers.GPT2LMHeadModel, **more
):
    torch.manual_seed(seed)
    family(
        transformers.GPT2Config(n_embd=8, n_layer=1, n_head=1, **more)
    ).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def command(*arguments, **variables):
    return subprocess.Popen(
        [sys.executable, "-m", "psylm", *map(str, arguments)],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_fully_cached_call_loads_no_weights(empty_cache, gpt2):
    first = score(CAUSAL, TEXTS, cache=True)
    model = open_model(CAUSAL)
    assert score(model, TEXTS, cache=True).equals(first)
    assert "engine" not in vars(model)
    code = (
        f"import sys, pandas, psylm; rows = pandas.DataFrame({{'text': {TEXTS}}}); "
        f"psylm.score(rows, {CAUSAL!r}); "
        "assert not {'torch', 'transformers'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_changed_options_or_weights_never_reuse_scores(empty_cache, gpt2, tmp_path):
    found = []
    for seed, bos in ((0, True), (0, False), (1, False)):
        if bos or seed:
            save_small_model(tmp_path, gpt2.tokenizer, seed)
        found.append(score(tmp_path, TEXTS[:1], cache=True, bos=bos)["surprisal"][0])
    assert len(set(found)) == 3


def test_a_damaged_cache_is_started_afresh(empty_cache, gpt2):
    first = score(gpt2, TEXTS, cache=True)
    (file,) = empty_cache.glob("scores/*.sqlite")
    file.write_bytes(b"not a database" * 100)
    with pytest.warns(PsylmWarning, match="damaged"):
        assert score(gpt2, TEXTS, cache=True).equals(first)


def test_a_damaged_value_is_missing(empty_cache):
    with Store("scores", "test") as store:
        store.put([(b"a", b"right value"), (b"b", b"other")])
    store.path.write_bytes(store.path.read_bytes().replace(b"right", b"wrong"))
    with Store("scores", "test") as store:
        assert store.get([b"a", b"b"]) == {b"b": b"other"}


def test_two_runs_share_one_cache(empty_cache):
    def write(name):
        with Store("scores", "shared") as store:
            for number in range(200):
                store.put([(f"{name}{number}".encode(), b"value")])

    list(ThreadPoolExecutor(2).map(write, "ab"))
    with Store("scores", "shared") as store:
        assert (
            len(store.get([f"{name}{n}".encode() for name in "ab" for n in range(200)]))
            == 400
        )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_scores_and_writes_no_table(
    empty_cache, tmp_path, stop
):
    (tmp_path / "in.txt").write_text(
        "".join(f"{n} of the {n + 1} dogs that we saw ran off.\n" for n in range(9000))
    )
    process = command(
        "score", tmp_path / "in.txt", "--model", CAUSAL, "-o", tmp_path / "out.csv"
    )
    wait_until(
        lambda: (
            sum(file.stat().st_size for file in empty_cache.glob("scores/*.sqlite"))
            > 30_000
        )
    )
    process.send_signal(stop)
    errors = process.communicate()[1]
    assert "Traceback" not in errors and (
        "interrupted" in errors or stop == signal.SIGKILL
    )
    assert [file.name for file in tmp_path.iterdir()] == ["in.txt"]
    (file,) = empty_cache.glob("scores/*.sqlite")
    with closing(sqlite3.connect(file)) as database:
        assert 0 < database.execute("SELECT count(*) FROM entries").fetchone()[0] < 9000


def test_a_rerun_computes_only_what_is_missing(empty_cache, gpt2, monkeypatch):
    score(gpt2, TEXTS[:1], cache=True)
    asked, answer = [], gpt2.engine.answer
    monkeypatch.setattr(
        gpt2.engine,
        "answer",
        lambda queries, readout: asked.extend(queries) or answer(queries, readout),
    )
    assert score(gpt2, TEXTS, cache=True)["surprisal"].notna().all()
    assert [gpt2.tokenizer.decode(query.targets) for query in asked] == TEXTS[1:]


def test_a_full_disk_is_a_plain_message(cli, tmp_path, gpt2):
    if not os.path.exists("/dev/full"):
        pytest.skip("this system has no /dev/full")
    (tmp_path / "in.txt").write_text("Go.\n")
    status, _, errors = cli(
        "score", tmp_path / "in.txt", "--model", CAUSAL, "-o", "/dev/full"
    )
    assert status == 1 and "No space left" in errors


class Hub(BaseHTTPRequestHandler):
    """A Hub that refuses everything, in the ways that the real one does."""

    def do_HEAD(self):
        self.send_response(403 if "gated" in self.path else 404)
        self.send_header(
            "X-Error-Code", "GatedRepo" if "gated" in self.path else "RepoNotFound"
        )
        self.end_headers()

    def log_message(self, *_):
        pass


def test_wrong_and_gated_names_and_no_network(gpt2, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    script = (
        "from psylm.scoring.families.revisions import *\nimport sys\n"
        "try: print(locate(sys.argv[1])[0].revision)\nexcept ModelError as error: "
        "print(error)"
    )

    def ask(name):
        variables = os.environ | {"HF_ENDPOINT": address}
        return subprocess.run(
            [sys.executable, "-c", script, name],
            env=variables,
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    assert "Accept its terms" in ask("someone/gated")
    assert "Check the spelling" in ask("someone/misspelt")
    server.shutdown()
    server.server_close()
    assert ask(CAUSAL).strip() == gpt2.revision


def test_a_checkpoint_without_a_head_is_refused(gpt2, tmp_path):
    save_small_model(
        tmp_path, gpt2.tokenizer, 0, transformers.GPT2Model, tie_word_embeddings=False
    )
    with pytest.raises(ModelError, match="lacks 1 weights"):
        score(tmp_path, TEXTS)


def test_a_model_s_own_code_runs_only_on_request(gpt2, tmp_path, monkeypatch):
    monkeypatch.setattr(
        transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "modules")
    )
    folder, proof = tmp_path / "model", tmp_path / "ran"
    save_small_model(folder, gpt2.tokenizer, 0)
    (folder / "own.py").write_text(
        f"open({str(proof)!r}, 'w').close()\nimport transformers as t\n"
        "class Config(t.GPT2Config): model_type = 'own'\n"
        "class Model(t.GPT2LMHeadModel): config_class = Config\n"
    )
    own = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"},
    }
    (folder / "config.json").write_text(
        json.dumps(json.loads((folder / "config.json").read_text()) | own)
    )
    with pytest.raises(ModelError, match="--trust-remote-code"):
        score(folder, TEXTS)
    assert not proof.exists()
    assert len(score(folder, TEXTS, trust_remote_code=True)) == 2 and proof.exists()
