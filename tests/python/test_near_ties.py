import numpy as np
import pytest
import torch
import transformers
from support import CAUSAL, read_csv

import psylm
from psylm.materials.loading import one_study
from psylm.runs.measuring import measure_study
from psylm.scoring import devices
from psylm.scoring.model import Request
from psylm.scoring.options import Measure

TEXTS = one_study("animacy").stimuli["text"].tolist()[::6]
STUDY = """name = "pairs"
[stimuli]
file = "pairs.csv"
item = "item"
condition = "condition"
[[predictions]]
formula = "a > b"
"""


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    """A GPT-2 with random weights. Processors without bfloat16 instructions would take
    many minutes over a real one."""
    folder = tmp_path_factory.mktemp("narrow")
    torch.manual_seed(1)
    config = transformers.GPT2Config(
        n_embd=16, n_layer=2, n_head=2, initializer_range=0.3
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(CAUSAL).save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def as_if_native(monkeypatch):
    monkeypatch.setattr(devices, "has_native", lambda _: True)


@pytest.fixture
def close_pairs(tmp_path):
    """One late word differs, so many margins are smaller than bfloat16's error."""
    ends = [("today", "now"), ("again", "too"), ("here", "there")]
    rows = [
        f"{number},{side},{text[:-1]} {word}"
        for number, (text, pair) in enumerate((t, p) for t in TEXTS for p in ends)
        for side, word in zip("ab", pair, strict=True)
    ]
    (tmp_path / "pairs.csv").write_text("\n".join(["item,condition,text", *rows]))
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def tables(study, model):
    request = Request(Measure(), cache=False, progress=False)
    return measure_study(one_study(study), model, request, all_variants=False)


def test_rescoring_gives_float32_s_choices_from_a_part_of_the_texts(
    close_pairs, narrow
):
    exact = tables(close_pairs, psylm.load_model(narrow))
    rough, settled = (
        tables(close_pairs, psylm.load_model(narrow, precision="bfloat16", rescore=on))
        for on in (False, True)
    )
    assert not rough["trials"]["outcome"].equals(exact["trials"]["outcome"])
    assert settled["trials"]["outcome"].equals(exact["trials"]["outcome"])
    again = settled["scores"]["rescored"] == 1
    assert 0 < again.mean() < 0.6
    found = settled["scores"]["surprisal"]
    np.testing.assert_allclose(
        found[again], exact["scores"]["surprisal"][again], atol=1e-3
    )
    assert found[~again].equals(rough["scores"]["surprisal"][~again])


def test_the_report_says_what_was_rescored(cli, close_pairs, narrow, tmp_path):
    options = ["--models", narrow, "--precision", "bfloat16", "--out", tmp_path]
    assert cli("study", close_pairs, *options)[0] == 0
    count = read_csv(tmp_path / "pairs/scores.csv")["rescored"].sum()
    assert f"{count} scores" in " ".join(
        (tmp_path / "pairs/results.txt").read_text().split()
    )
