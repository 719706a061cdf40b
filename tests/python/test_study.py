"""Whole studies, and what can go wrong around them."""

import json
import os
import shutil
import signal
import subprocess
import threading
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browser import check_intervals, check_report, column, opened
from filelock import FileLock
from support import CAUSAL, ROOT, read_csv, results, score, small_network

import psylm
from psylm.errors import AnalysisError, InputError
from psylm.r_bridge import bridge

pytestmark = pytest.mark.filterwarnings("ignore::psylm.errors.PsylmWarning")


@pytest.fixture(scope="module")
def animacy(tmp_path_factory, gpt2):
    return psylm.run_study(
        "animacy",
        gpt2,
        out=tmp_path_factory.mktemp("run"),
        prompt=False,
        progress=False,
    )


def run(study, model, **options):
    return psylm.run_study(
        study, model, out=study.parent / "results", progress=False, **options
    )


def test_the_passive_is_chosen_when_its_mean_surprisal_given_the_story_is_lower(
    animacy, gpt2
):
    stimuli = read_csv(animacy.path / "stimuli.csv").head(32)
    means = score(
        gpt2, stimuli[["context", "text"]].to_dict("list"), context="context"
    )["mean_surprisal"]
    trials = animacy.trials
    assert len(trials) == 384 and list(trials["animacy"][:4]) == [
        "AA",
        "IA",
        "AI",
        "II",
    ]
    np.testing.assert_allclose(
        trials["difference"][:16],
        means[1::2].to_numpy() - means[::2].to_numpy(),
        atol=1e-3,
    )
    assert (trials["outcome"] == (trials["difference"] > 0)).all()


def test_the_run_folder_is_whole(animacy, gpt2):
    manifest = json.loads((animacy.path / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["models"][0]["revision"]) == (
        1,
        gpt2.revision,
    )
    assert manifest["options"]["pll"] == "original"
    figures = [
        f"figures/{name}.{kind}"
        for name in ("choices", "human_comparison", "tokenization")
        for kind in ("png", "pdf")
    ]
    for name in (
        "stimuli.csv",
        "tokens.csv.gz",
        "scores.csv",
        "tables/contrasts.tex",
        *figures,
    ):
        assert (animacy.path / name).stat().st_size > 0
    report = animacy.report.read_text()
    assert "(published)" in report
    assert "model-written" in report and 'src="http' not in report


def test_the_variants_include_the_study_s_own_scoring(animacy):
    variants = read_csv(animacy.path / "variants.csv").groupby(
        ["span", "measure"], sort=False
    )["difference"]
    assert len(variants) == 6
    np.testing.assert_allclose(
        variants.get_group(("given context", "mean")), animacy.trials["difference"]
    )
    np.testing.assert_allclose(
        variants.get_group(("given context", "sum")),
        variants.get_group(("with context", "sum")),
        atol=1e-3,
    )


def test_every_interval_holds_its_estimate(animacy):
    with opened(animacy.path) as page:
        assert check_intervals(page) > 20


def test_a_masked_model_s_costly_variants_run_on_request(starter, bert, tmp_path):
    small_network("Bert").save_pretrained(model := tmp_path / "bert")
    bert.tokenizer.save_pretrained(model)
    for everything, expected in (
        (False, {"within-word"}),
        (True, {"within-word", "original"}),
    ):
        assert (
            set(
                read_csv(
                    run(starter, model, all_variants=everything).path / "variants.csv"
                )["pll"]
            )
            == expected
        )


def test_r_alone_gives_the_same_tables_without_loading_reticulate(animacy, tmp_path):
    code = (
        "a <- commandArgs(TRUE); x <- psylm::analyse_run(a[1], a[2]); "
        "stopifnot(!isNamespaceLoaded('reticulate'))"
    )
    subprocess.run(["Rscript", "-e", code, animacy.path, tmp_path], check=True)
    tables = sorted(animacy.path.glob("tables/*.csv"))
    assert [file.name for file in tables] == [
        file.name for file in sorted(tmp_path.glob("tables/*.csv"))
    ]
    for file in tables:
        pd.testing.assert_frame_equal(
            read_csv(file),
            read_csv(tmp_path / "tables" / file.name),
            rtol=1e-3,
            atol=1e-4,
        )


def test_a_model_that_fails_is_named_and_the_others_finish(cli, starter, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/config.json").write_text("{")
    status, out, errors = cli(
        "study",
        starter,
        "--models",
        tmp_path / "broken",
        CAUSAL,
        "--out",
        tmp_path / "r",
    )
    assert status == 1 and "Cannot load" in errors and "Traceback" not in errors
    assert "distilgpt2 had no reliable preference" in out and "Not finished" in out
    assert set(read_csv(tmp_path / "r/dative/trials.csv")["model"]) == {CAUSAL}


def test_a_rerun_replaces_its_own_files_and_no_others(starter, gpt2):
    first = run(starter, gpt2)
    before = first.trials["difference"]
    for name in ("notes.txt", "tables/mine.csv"):
        (first.path / name).write_text("mine")
    table = starter.with_name("stimuli.csv")
    table.write_text(table.read_text().replace("a book", "an encyclopedia"))
    starter.write_text(
        starter.read_text()
        .replace(
            "[choice]", "[[predictions]]\nformula = 'double_object < prepositional'"
        )
        .replace('option = "', '#"')
        .replace('over = "', '#"')
    )
    changed = (run(starter, gpt2).trials["difference"] - before).abs() > 1e-3
    assert changed.tolist() == [True] * 2 + [False] * 30
    assert not [*first.path.glob("variants.csv"), *first.path.glob("*/sensitivity*")]
    assert (
        (first.path / "notes.txt").read_text()
        == (first.path / "tables/mine.csv").read_text()
        == "mine"
    )


def test_a_folder_of_other_work_or_of_another_run_is_refused(starter, gpt2, tmp_path):
    with pytest.raises(InputError, match="not a run folder"):
        psylm.run_study(starter, gpt2, out=tmp_path)
    with (
        FileLock(starter.parent / "results/dative/.lock"),
        pytest.raises(InputError, match="Another psylm run"),
    ):
        run(starter, gpt2)


def test_a_crash_in_r_loses_no_scores(starter, gpt2, monkeypatch):
    call = bridge.call

    def crash_soon(request, **arguments):
        threading.Timer(
            0.2, os.kill, (bridge.start().process.pid, signal.SIGKILL)
        ).start()
        return call(request, **arguments)

    with (
        monkeypatch.context() as patch,
        pytest.raises(AnalysisError, match="scores are safe"),
    ):
        patch.setattr(bridge, "call", crash_soon)
        run(starter, gpt2)
    assert "prefer" in psylm.analyse(starter.parent / "results/dative")


def largest_gaps(path, people):
    both = read_csv(path / "trials.csv").query("method == 'surprisal'")
    cells = people.reset_index(drop=True).groupby(["item", "recipient"])
    means = cells["rating"].mean().reset_index()
    both = both.merge(means)[["difference", "rating"]]
    both = (both - both.mean()) / both.std()
    return sorted((both["difference"] - both["rating"]).abs())[-2:]


def test_human_trials_get_a_mixed_model_and_bad_ones_stop_the_run_at_once(
    cli, starter, gpt2, tmp_path
):
    """The ratings are simulated."""
    random = np.random.default_rng(1)
    rows = pd.MultiIndex.from_product(
        [range(8), range(1, 17), ["pronoun", "long"]],
        names=["who", "item", "recipient"],
    ).to_frame()
    rows["rating"] = random.integers(1, 5, len(rows)) + 3 * (
        rows["recipient"] == "pronoun"
    )
    rows.to_csv(tmp_path / "people.csv", index=False, sep=";")
    path = run(starter, gpt2).path
    people = [
        "--humans",
        tmp_path / "people.csv",
        "--response",
        "rating",
        "--participant",
        "who",
    ]
    assert cli("analyse", path, *people, "--scale", 1, 7)[0] == 0
    assert read_csv(path / "tables/human_fit.csv")["formula"][0].startswith(
        "response ~ recipient + (1 | participant) + (1 | participant:rec"
    )
    assert read_csv(path / "tables/human_effects.csv")["verdict"][0] == "reliable"
    assert read_csv(path / "tables/human_slopes.csv")["p.value"][0] < 0.001
    with opened(path) as page:
        page.select_option("[name=disagree]", "most")
        assert page.inner_text("#item-count") == "2 of 32 rows"
        assert sorted(float(x[1:]) for x in column(page, 1)) == pytest.approx(
            largest_gaps(path, rows), abs=0.006
        )
    rows.replace({"item": {16: 99}}).to_csv(tmp_path / "people.csv", index=False)
    status, _, errors = cli("study", starter, *people, "--out", tmp_path / "new")
    assert (
        status == 2
        and "row 32: no stimulus has item '99'" in errors
        and "Scoring" not in errors
    )


NASTY = [
    "<script>alert(1)</script>",
    "`system('touch ran')` $x",
    '=1+1 \\input{a} 50% "宾语"',
]


def test_the_user_s_text_stays_text(tmp_path, gpt2):
    rows = [
        {
            "item": f"00{item}",
            "my `factor`": level,
            "a": f"{level} It saw {item} dogs.",
            "b": f"It {item} saw {'dogs ' * item}{level}",
        }
        for item in range(1, 9)
        for level in NASTY
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "s.csv", index=False)
    (tmp_path / "s.toml").write_text(
        f"title = '{NASTY[0]}'\n[stimuli]\nfile = 's.csv'\nitem = 'item'\nfactors = "
        "'my `factor`'\n"
        "conditions = { NA = 'a', '1' = 'b' }\n[choice]\noption = 'NA'\nover = '1'\n"
    )
    path = run(tmp_path / "s.toml", gpt2).path
    report = (path / "report.html").read_text()
    assert (
        "<script>alert" not in report
        and "&lt;script&gt;alert" in report
        and "宾语" in report
    )
    assert set(read_csv(path / "tables/rates.csv")["my `factor`"]) == {
        *NASTY[:2],
        f"'{NASTY[2]}",
    }
    with opened(path) as page:
        page.select_option("[name=label1]", NASTY[0])
        page.locator("#explorer td button").first.click()
        assert NASTY[0] in page.inner_text(".item")
        assert page.locator("main script:not(#item-data)").count() == 0
    word = zipfile.ZipFile(path / "paper/paper.docx").read("word/document.xml")
    assert NASTY[2] in "".join(ElementTree.fromstring(word).itertext())
    assert r"\input" not in (path / "paper/paper.tex").read_text()
    latex = (path / "tables/rates.tex").read_text()
    assert r"\textbackslash{}input\{a\} 50\%" in latex and r"\$x" in latex
    script = subprocess.run(
        ["Rscript", "reproduce.R"], cwd=path, capture_output=True, text=True, check=True
    )
    assert "contrast" in script.stdout and not (path / "ran").exists()


def test_a_study_s_own_formula_is_fitted_but_cannot_run_code(starter, gpt2):
    table = read_csv(starter.with_name("stimuli.csv"))
    table.assign(letters=table["double_object"].str.len()).to_csv(
        starter.with_name("stimuli.csv"), index=False
    )
    text = starter.read_text()
    starter.write_text(
        text
        + "\n[analysis]\nformula = 'outcome ~ recipient + scale(letters) + (1 | verb)'"
    )
    path = run(starter, gpt2).path
    assert "scale(letters)" in set(
        read_csv(path / "tables/difference_coefficients.csv")["term"]
    )
    subprocess.run(
        ["Rscript", "reproduce.R"], cwd=path, capture_output=True, check=True
    )
    starter.write_text(text + "\n[analysis]\ncovariates = 'text'")
    with pytest.raises(InputError, match="differs between the texts of one trial"):
        run(starter, gpt2)
    starter.write_text(text + "\n[analysis]\nformula = 'outcome ~ system(\"ls\")'")
    with pytest.raises(InputError, match=r"calls system\(\)"):
        run(starter, gpt2)


@pytest.mark.parametrize(
    ("design", "table"),
    [("regions", "region_effects"), ("reading-times", "reading_gain")],
)
def test_the_other_starters_run(cli, gpt2, tmp_path, design, table):
    assert cli("new", tmp_path / "s", "--design", design)[0] == 0
    path = run(tmp_path / "s/study.toml", gpt2).path
    assert read_csv(path / f"tables/{table}.csv")["p.value"].notna().all()
    script = subprocess.run(
        ["Rscript", "reproduce.R"], cwd=path, capture_output=True, text=True, check=True
    )
    assert "Estimate" in script.stdout
    check_report(path)
    assert cli("new", tmp_path / "s")[0] == 2


def test_a_reading_time_formula_may_use_the_table_s_columns(cli, gpt2, tmp_path):
    cli("new", tmp_path / "s", "--design", "reading-times")
    study = tmp_path / "s/study.toml"
    text = study.read_text() + "\n[analysis]\nformula = 'y ~ {} + (1 | sentence)'"
    study.write_text(text.format("surprisal"))
    fits = read_csv(run(study, gpt2).path / "tables/reading_fits.csv")
    assert fits["formula"][0] == "log(time) ~ surprisal + (1 | sentence)"
    for terms, message in (("length", "no fixed effect"), ("surprisal + x", '"x"')):
        study.write_text(text.format(terms))
        with pytest.raises(InputError, match=message):
            run(study, gpt2)


def test_a_continuation_is_not_scored_without_its_context(tmp_path, gpt2):
    nouns = ["key", "road", "label", "letter"]
    rows = {"start": [f"The {noun}" for noun in nouns], "a": "is", "b": "are"}
    pd.DataFrame(rows).to_csv(tmp_path / "s.csv", index=False)
    (tmp_path / "s.toml").write_text(
        "[stimuli]\nfile = 's.csv'\ncontext = 'start'\n"
        "conditions = { a = 'a', b = 'b' }\n[choice]\noption = 'a'\nover = 'b'\n"
    )
    variants = read_csv(run(tmp_path / "s.toml", gpt2).path / "variants.csv")
    assert set(variants["span"]) == {"given context", "with context"}


def test_a_run_folder_of_format_1_opens_whole(tmp_path):
    """The fixture is never written again: every later release must read it."""
    path = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "run")
    assert "56.3%" in psylm.analyse(path)
    assert "chose double_object over prepositional in 56% of 32 trials" in results(path)
    assert {"sensitivity.csv", "prompt_position.csv", "contrasts.csv"} <= {
        file.name for file in path.glob("tables/*")
    }
