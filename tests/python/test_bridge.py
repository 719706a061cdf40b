import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import psylm
from psylm.errors import InputError
from psylm.r_bridge import bridge, environment


@pytest.fixture(scope="module")
def trials():
    random = np.random.default_rng(1)
    frame = pd.MultiIndex.from_product(
        [range(40), ["NA", "élidé", "a - b"]], names=["item", "my cond"]
    ).to_frame(index=False)
    frame["y"] = random.normal(size=120) + random.normal(size=40).repeat(3)
    return frame.assign(outcome=frame["y"] > 0)


def test_a_fit_returns_a_frame_with_r_s_numbers(trials):
    table = psylm.fit_surprisal(trials, "y ~ `my cond` + (1 | item)", by="my cond")
    means = trials.groupby("my cond")["y"].mean()
    row = table[
        table["contrast"].str.contains("NA") & table["contrast"].str.contains("élidé")
    ]
    assert row["estimate"].abs().item() == pytest.approx(
        abs(means["NA"] - means["élidé"])
    )
    assert set(table["adjust"]) == {"tukey"}
    assert np.isinf(
        psylm.fit_choice(trials, "outcome ~ `my cond` + (1 | item)")["df"]
    ).all()


def test_missing_values_of_every_type_stay_missing(trials):
    frame = trials.astype(
        {"item": "Int64", "outcome": "boolean", "my cond": "string[pyarrow]"}
    )
    for row, column in enumerate(["item", "outcome", "my cond"]):
        frame.loc[row, column] = pd.NA
    fit = psylm.fit_choice(frame, "outcome ~ `my cond` + (1 | item)", table="fit")
    assert fit[["nobs", "n_dropped"]].to_numpy().tolist() == [[117, 3]]
    assert fit["nobs"].dtype == "Int64"
    constant = psylm.fit_choice(
        trials.assign(outcome=1), "outcome ~ (1 | item)", table="fit"
    )
    assert constant[["nAGQ", "singular", "AIC"]].isna().all(axis=None)


def test_r_s_refusals_arrive_as_plain_errors(trials):
    with pytest.raises(InputError, match='Did you mean "item"'):
        psylm.fit_surprisal(trials, "y ~ (1 | itme)")
    with pytest.raises(InputError, match=r"calls file.remove\(\)"):
        psylm.fit_surprisal(trials, "y ~ file.remove('x')")


def test_fits_work_from_threads(trials):
    tables = list(
        ThreadPoolExecutor(3).map(
            lambda k: psylm.fit_surprisal(trials.assign(y=trials["y"] + k), "y ~ 1"),
            range(3),
        )
    )
    assert [table["estimate"][0] for table in tables] == pytest.approx(
        trials["y"].mean() + np.arange(3)
    )


def test_ctrl_c_ends_r_and_the_next_fit_works(trials):
    process = bridge.start().process
    large = pd.concat([trials.assign(item=trials["item"] + 40 * k) for k in range(160)])
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        psylm.fit_choice(large, "outcome ~ `my cond` + (`my cond` | item)")
    assert process.poll() is not None
    assert len(psylm.fit_surprisal(trials, "y ~ 1")) == 1


def test_figures_are_drawn_after_the_same_r_has_drawn_text(tmp_path):
    code = """
    grDevices::cairo_pdf(tempfile()); plot(1); grDevices::dev.off()
    plot <- \\(x) psylm:::sized(ggplot2::ggplot() + ggplot2::ggtitle("Text"), 2, 2)
    psylm:::save_figures(NULL, list(a = plot, b = plot), commandArgs(TRUE))
    """
    (tmp_path / "draw.R").write_text(code)
    subprocess.run(["Rscript", tmp_path / "draw.R", tmp_path], check=True, timeout=90)
    assert sorted(file.name for file in tmp_path.glob("*.pdf")) == ["a.pdf", "b.pdf"]


def test_without_r_or_conda_a_study_stops_before_scoring_but_score_works(
    cli, starter, tmp_path, monkeypatch
):
    bridge.stop()
    monkeypatch.setattr(environment.shutil, "which", lambda *_, **__: None)
    monkeypatch.setattr(
        bridge, "find_r_environment", environment.find_r_environment.__wrapped__
    )
    status, _, errors = cli("study", starter, "--out", tmp_path / "r")
    assert status == 1 and "install.packages" in errors and "Scoring" not in errors
    assert "BROKEN   R" in cli("doctor")[1]
    assert (
        cli(
            "score",
            starter.with_name("stimuli.csv"),
            "--text",
            "verb",
            "--model",
            "distilbert/distilgpt2",
        )[0]
        == 0
    )


def test_the_doctor_finds_an_lme4_that_loads_but_cannot_fit():
    code = """
    broken <- function(...) stop("function 'cholmod_factor_ldetA' not provided")
    assignInNamespace("glFormula", broken, "lme4")
    cat(psylm:::answer_request('{"request": "self_test", "arguments": {}}'))
    """
    reply = subprocess.run(
        ["Rscript", "-e", code], capture_output=True, text=True, check=True
    ).stdout
    assert "cholmod_factor_ldetA" in reply and "another Matrix" in reply


def test_a_missing_r_package_is_named(monkeypatch):
    own = environment.find_r_environment()
    monkeypatch.setattr(environment, "r_packages", lambda: {"lme4": "1", "absent": "0"})
    assert own.python and environment.lacking_packages(own) == ["absent"]
