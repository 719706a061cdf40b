import subprocess
import sys

import pandas as pd
import pytest
from support import ROOT

from psylm.errors import InputError, PsylmWarning
from psylm.materials.loading import one_study
from psylm.materials.templates import latin_square
from psylm.resources import BUNDLED_STUDIES

LONG = """
[stimuli]
file = "stimuli.csv"
item = "item"
condition = "form"
[choice]
option = "good"
over = "bad"
"""
TEMPLATE = """
[stimuli]
file = "stimuli.csv"
factors = ["number", "distance"]
[template]
columns = { text = "{opening} the {noun} {extra} ran." }
cross.number.singular = { noun = "{one}" }
cross.number.plural = { noun = "{one}s" }
cross.distance.near = { extra = "" }
cross.distance.far = { extra = "by the {other}" }
rotate.time.past = { opening = "Then" }
rotate.time.present = { opening = "Now" }
"""


def study_of(folder, settings, table):
    (folder / "stimuli.csv").write_text(table)
    (folder / "s.toml").write_text(settings)
    return one_study(folder / "s.toml")


def test_all_problems_of_a_design_are_listed_at_once(tmp_path):
    table = "item,form,text\n1,good,A\n1,bad,B\n1,bad,C\n2,good,D\n3,good,E\n3,bad,E\n"
    with pytest.raises(InputError) as error:
        study_of(tmp_path, LONG.replace('"bad"', '"badd"'), table)
    for problem in (
        "row 4 duplicates row 3",
        "item '2' has no row with form 'bad'",
        "Did you mean 'bad'",
        "is identical to",
    ):
        assert problem in str(error.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("item =", "itme =", "'itme' is not a key in .stimuli.. Did you mean 'item'"),
        ('"form"', '"from"', "no column 'from'. Did you mean 'form'"),
        ('over = "bad"', 'over = "bad"\nmodels = ["x"]', "Move it above the first"),
        ('"item"', "item", "not valid TOML"),
        ("[stimuli]", 'name = "../elsewhere"\n[stimuli]', "cannot name a folder"),
    ],
)
def test_a_mistake_in_a_study_file_is_explained(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        study_of(
            tmp_path, LONG.replace(old, new, 1), "item,form,text\n1,good,A\n1,bad,B\n"
        )


def test_case_spaces_and_a_footer_change_nothing(tmp_path):
    clean = study_of(tmp_path, LONG, "item,form,text,n\n007,good,A,\n007,bad,B,\n")
    messy = study_of(
        tmp_path, LONG, "Item, Form ,text,n\n007 , GOOD,A ,\n007,Bad, B,\n,,,total\n"
    )
    columns = ["item", "form", "text"]
    assert messy.stimuli[columns].equals(clean.stimuli[columns])
    assert clean.stimuli["item"][0] == "007"


def test_an_identical_pair_is_a_warning(tmp_path):
    with pytest.warns(PsylmWarning, match="no model can prefer one"):
        study_of(tmp_path, LONG, "item,form,text\n1,good,A\n1,bad,A\n")


def test_a_template_crosses_and_counterbalances_and_its_lists_are_latin_squares(
    tmp_path,
):
    study = study_of(
        tmp_path, TEMPLATE, "one,other\ndog,gate\ncat,wall\ncow,barn\npig,shed\n"
    )
    assert study.stimuli["text"].tolist()[:5] == [
        "Then the dog ran.",
        "Then the dog by the gate ran.",
        "Then the dogs ran.",
        "Then the dogs by the gate ran.",
        "Now the cat ran.",
    ]
    lists = latin_square(study)
    assert sorted(lists["stimulus"]) == list(range(1, 17))
    assert (lists.groupby(["list", "item"]).size() == 1).all()
    assert (lists.groupby(["list", "number", "distance"]).size() == 1).all()


@pytest.mark.parametrize(
    ("script", "table"),
    [
        ("animacy_stimuli.py", "animacy/stimuli.csv"),
        ("reflexive_stimuli.py", "reflexives/stimuli.csv.gz"),
    ],
)
def test_the_bundled_stimuli_are_what_their_generators_write(tmp_path, script, table):
    subprocess.run(
        [sys.executable, ROOT / "data-raw" / script, tmp_path / "s.csv"], check=True
    )
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "s.csv"), pd.read_csv(BUNDLED_STUDIES / table)
    )


def test_the_animacy_design_is_complete_and_balanced():
    stimuli = one_study("animacy").stimuli
    assert (
        stimuli.groupby(["animacy", "structure"])["item"].nunique().tolist() == [96] * 8
    )
    orders = stimuli.groupby(
        ["verb", "animacy", "introduced_first", "told_first"]
    ).size()
    assert len(orders) == 24 * 4 * 4 and (orders == 2).all()
    assert not stimuli.duplicated(["context", "text"]).any()
