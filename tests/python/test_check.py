"""The first stage of a run, which `--check` is."""

import numpy as np
import pandas as pd
import pytest
from support import CAUSAL, read_csv

import psylm
from psylm.errors import InputError
from psylm.materials.loading import one_study
from psylm.materials.slips import possible_slips
from psylm.resources import STARTERS
from psylm.runs.measuring import measure_study
from psylm.runs.options import apply_options

pytestmark = pytest.mark.filterwarnings("ignore::psylm.errors.PsylmWarning")

PAIRS = "conditions = { good = 'good', bad = 'bad' }\n"
PAIRS += "[choice]\noption = 'good'\nover = 'bad'\n"
PEOPLE = "[humans]\nfile = 'people.csv'\n"


def study_of(folder, keys, **tables):
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)
    (folder / "s.toml").write_text(f"[stimuli]\nfile = 'stimuli.csv'\n{keys}")
    return one_study(folder / "s.toml")


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ("[analysis]\nformula = 'y ~ recipeint + (1 | item)'", [], 'mean "recipient"'),
        ("[analysis]\ngroup = 'vreb'", [], 'mean "verb"'),
        ("[humans]\nfile = 'absent.csv'", [], "absent.csv is not a file"),
        ("[humans]\nfile = 'h.csv'\njoin = 'verb'", [], "no column 'verb'"),
        ("[humans]\nfile = 'h.csv'", [], "several rows for the same item"),
        ("[humans]\nfile = 'h.csv'\nresponse = 'rating'", [], "row 3: rating is -99"),
        ("[prompt]\ntemplate = 'A: {first} B: {second} A or B?'", [], "never offers"),
        ("", ["--humans", "absent.csv"], "absent.csv is not a file"),
        ("", ["--corpus", "absent"], "takes no corpus"),
        ("", ["--device", "cuda:99"], "no device"),
        ("", ["--paper-models"], "lists no paper_models"),
    ],
)
def test_the_check_says_what_the_run_says(
    cli, starter, tmp_path, keys, options, message
):
    starter.with_name("h.csv").write_text(
        "item,response,rating\n1,1,5\n1,0,-99\n2,1,3\n"
    )
    starter.write_text(f"{starter.read_text()}\n{keys}")
    command = ["study", starter, "--out", tmp_path / "r", *options]
    checked, run = cli(*command, "--check"), cli(*command)
    assert checked == run and run[0] == 2 and message in run[2]
    assert not (tmp_path / "r").exists()


def test_the_check_finds_a_token_across_a_border_and_a_model_that_is_absent(
    cli, tmp_path
):
    rows = {"f": "x", "text": ["She is read|ing."]}
    study_of(tmp_path, "factors = 'f'\nmarker = '|'", stimuli=rows)
    status, _, errors = cli("study", tmp_path / "s.toml", "--check", "--models", CAUSAL)
    assert status == 2 and "the token 'reading' lies across" in errors
    assert cli("study", tmp_path / "s.toml", "--check", "--models", tmp_path)[0] == 1


def test_the_check_shows_the_design_and_the_texts(cli, starter, tmp_path):
    people = pd.MultiIndex.from_product(
        [["Ann", "ann ", "Bo"], [1, 2], ["pronoun", "LONG"]],
        names=["who", "item", "recipient"],
    ).to_frame()
    people.assign(response=[1, 2, 3, -99] * 3).to_csv(tmp_path / "h.csv", index=False)
    options = ["--humans", tmp_path / "h.csv", "--participant", "who", "--missing", -99]
    status, out, _ = cli("study", starter, "--check", *options)
    assert status == 0
    for line in (
        "Items: 16, from the column item",
        "Factors within items: recipient (pronoun, long)",
        "Human data: 9 responses from 1 to 3, tied to the stimuli by item, recipient",
        "Participants: 2",
        "Factors within participants: recipient",
        f"    text:   {one_study(starter).passages[0].string}",
        "dative: 64 texts, and no problem found.",
    ):
        assert line in out.splitlines()


@pytest.mark.parametrize("design", ["choice", "regions"])
def test_a_typing_slip_in_one_cell_is_pointed_out(cli, tmp_path, design):
    assert not list(possible_slips(one_study(STARTERS / design)))
    cli("new", tmp_path / "s", "--design", design)
    lines = (file := tmp_path / "s/stimuli.csv").read_text().splitlines()
    lines[5] = lines[5][:-3] + "x" + lines[5][-3:]
    file.write_text("\n".join(lines))
    slips = list(possible_slips(one_study(tmp_path / "s")))
    assert slips and all("row 6" in slip and "(item 3)" in slip for slip in slips)


def test_a_forgotten_marker_or_manipulation_is_found(tmp_path):
    texts = [
        f"The {noun} | {verb} | here." for noun in "abcde" for verb in ("is", "are")
    ]
    rows = {"item": [n // 2 for n in range(10)], "f": ["x", "y"] * 5, "text": texts}
    keys = "factors = 'f'\nmarker = '|'"
    with pytest.raises(InputError, match="row 11: '.' marks 2 regions, and in most"):
        study_of(
            tmp_path, keys, stimuli=rows | {"text": [*texts[:9], "The e are | here."]}
        )
    study = study_of(tmp_path, keys, stimuli=rows | {"text": [*texts[:9], texts[8]]})
    (slip,) = possible_slips(study)
    assert slip.endswith("row 10 and row 11 (item 4): no difference")


def test_no_slip_is_suspected_in_generated_stimuli():
    assert not list(possible_slips(one_study("animacy")))


def test_items_that_are_spelt_in_two_ways_stay_within_item(tmp_path):
    rows = {
        "item": ["1", "1.0", "02", "2", "A1", "a1"],
        "f": ["x", "y"] * 3,
        "text": list("abcdef"),
    }
    study = study_of(tmp_path, "factors = 'f'", stimuli=rows)
    assert study.stimuli["item"].tolist() == ["1", "1", "02", "02", "A1", "A1"]


def test_people_are_joined_by_the_item_column_and_never_by_chance(tmp_path):
    texts = {"good": ["a", "b", "c"], "bad": ["d", "e", "f"]}
    people = {"item": [1, 2, 3], "response": ["0,1", "0,25", "0,625"]}
    study = study_of(
        tmp_path, PAIRS + PEOPLE, stimuli=texts | {"Item": [3, 1, 2]}, people=people
    )
    both = study.stimuli.merge(study.tables["humans"]).query("condition == 'good'")
    assert dict(zip(both["text"], both["response"], strict=True)) == {
        "a": "0.625",
        "b": "0.1",
        "c": "0.25",
    }
    with pytest.raises(InputError, match="row or their column 'id'"):
        study_of(tmp_path, PAIRS + PEOPLE, stimuli=texts | {"id": [3, 1, 2]})


def test_a_model_s_numbers_reach_r_with_a_point(tmp_path):
    rows = {"f": ["x", "y"], "text": ["a", "b"], "zipf": ["0,125", "4,5"]}
    study = study_of(
        tmp_path, "factors = 'f'\n[analysis]\ncovariates = 'zipf'", stimuli=rows
    )
    assert study.stimuli["zipf"].tolist() == ["0.125", "4.5"]


def test_a_formula_may_name_conditions_in_any_script(tmp_path):
    keys = "conditions = { 'सही' = 'a', 'ग़लत' = 'b' }\n"
    keys += "[[predictions]]\nformula = 'सही < ग़लत'"
    study = study_of(tmp_path, keys, stimuli={"a": ["x"], "b": ["y"]})
    assert [each.condition for each in study.predictions[0].formula.references] == [
        "सही",
        "ग़लत",
    ]


def test_a_template_that_would_not_fit_is_refused_at_once(tmp_path):
    levels = "".join(
        f"cross.f{n}.{level} = {{}}\n" for n in range(40) for level in "ab"
    )
    with pytest.raises(InputError, match="template makes has more than"):
        keys = f"factors = 'f1'\n[template]\ncolumns = {{ text = '{{w}}' }}\n{levels}"
        study_of(tmp_path, keys, stimuli={"w": ["dog"]})


def outcomes(study, model, **options):
    study, options = apply_options(study, {"progress": False, **options})
    trials = measure_study(study, model, options.request, all_variants=False)["trials"]
    return trials["outcome"].astype(float).tolist()


def test_texts_that_a_model_cannot_tell_apart_support_no_claim(tmp_path, bert):
    rows = {
        "good": ["Go.", "He is Polish.", "Cats sleep."],
        "bad": ["Go.", "He is polish.", "Sleep cats the."],
    }
    study = study_of(tmp_path, PAIRS, stimuli=rows)
    np.testing.assert_array_equal(outcomes(study, bert), [np.nan, np.nan, 1])
    assert outcomes(study, bert, identical="tie") == [0, 0, 1]


def test_unknown_words_support_no_claim(tmp_path):
    rare = "".join(f"the dog verb{n} .\n" for n in range(60))
    (tmp_path / "t.txt").write_text(rare + "the dog bark .\n" * 2)
    model = psylm.load_model(
        psylm.train("ngram", tmp_path / "t.txt", tmp_path / "m", progress=False)
    )
    rows = {
        "good": [f"the dog {verb} ." for verb in ("runs", "sits", "naps")],
        "bad": "the dog bark .",
    }
    study = study_of(tmp_path, PAIRS, stimuli=rows)
    assert outcomes(study, model, unknown="flag") == [1, 1, 1]
    run = psylm.run_study(study, model, out=tmp_path / "r", progress=False)
    assert read_csv(run.path / "trials.csv")["outcome"].isna().all()
    summary = " ".join(run.summary.split())
    assert "m lacks a word in 3 of 6 stimuli" in summary and "reliabl" not in summary
