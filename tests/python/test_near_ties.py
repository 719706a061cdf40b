import numpy as np
import pytest
from support import CAUSAL, read_csv

import psylm
from psylm.errors import PsylmWarning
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


def test_rescoring_gives_float32_s_choices_from_a_part_of_the_texts(close_pairs, gpt2):
    exact = tables(close_pairs, gpt2)
    rough, settled = (
        tables(close_pairs, psylm.load_model(CAUSAL, precision="bfloat16", rescore=on))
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


def test_the_report_says_what_was_rescored(cli, close_pairs, tmp_path):
    options = ["--models", CAUSAL, "--precision", "bfloat16", "--out", tmp_path]
    assert cli("study", close_pairs, *options)[0] == 0
    count = read_csv(tmp_path / "pairs/scores.csv")["rescored"].sum()
    assert f"{count} scores" in " ".join(
        (tmp_path / "pairs/results.txt").read_text().split()
    )


def test_without_room_for_float32_the_scores_stand(close_pairs, monkeypatch):
    monkeypatch.setattr(devices, "get_max_memory", lambda: {"cpu": 2**27})
    model = psylm.load_model(CAUSAL, precision="bfloat16")
    with pytest.warns(PsylmWarning, match="stay in bfloat16.*needs 0.3 GB"):
        scores = tables(close_pairs, model)["scores"]
    assert scores["surprisal"].notna().all() and not scores["rescored"].any()
