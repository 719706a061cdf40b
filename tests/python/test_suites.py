import json

import pytest
from browser import check_report
from support import read_csv, score

import psylm
from psylm.errors import InputError, PsylmWarning
from psylm.materials.loading import one_study


def suite(name, formula, metric="sum"):
    def condition(label, verb):
        contents = ["The keys", "", f"{verb} on the table"]
        return {
            "condition_name": label,
            "regions": [
                {"region_number": n + 1, "content": text}
                for n, text in enumerate(contents)
            ],
        }

    items = [
        {
            "item_number": 1,
            "conditions": [condition("match", "are"), condition("mis-match", "is")],
        }
    ]
    return json.dumps(
        {
            "meta": {"name": name, "metric": metric},
            "predictions": [{"type": "formula", "formula": formula}],
            "items": items,
        }
    )


def test_suites_keep_their_items_apart_and_identical_pairs_count_for_nothing(
    tmp_path, gpt2
):
    formula = "[(2;%match%) + (3;%match%)] < (3;%mis-match%)"
    for metric in ("sum", "max"):
        (tmp_path / f"{metric}.json").write_text(suite(metric, formula, metric))
    pairs = [("Cats sleep.", "Cats sleeps."), ("Same.", "Same.")]
    (tmp_path / "b.jsonl").write_text(
        "\n".join(
            json.dumps(
                {
                    "sentence_good": a,
                    "sentence_bad": b,
                    "UID": "b",
                    "linguistics_term": "agreement",
                }
            )
            for a, b in pairs
        )
    )
    with pytest.warns(PsylmWarning, match="no model can prefer one"):
        run = psylm.run_study(tmp_path, gpt2, out=tmp_path / "r", progress=False)
    trials = run.trials.set_index(["suite", "item"])
    assert run.path.name == "suites" and len(trials) == 4
    assert trials.loc[("b", "1"), ["outcome", "tie"]].isna().all()
    assert "In 1 trial, distilgpt2 read the same text" in " ".join(run.summary.split())
    check_report(run.path)
    tokens = score(
        gpt2,
        {"c": ["The keys"] * 2, "text": ["are on the table", "is on the table"]},
        context="c",
        level="token",
    )
    for metric in ("sum", "max"):
        expected = tokens["surprisal"].groupby(level=0).agg(metric).diff()[1]
        assert trials.loc[(metric, "1"), "difference"] == pytest.approx(
            expected, abs=1e-3
        )
    assert "agreement" in set(
        read_csv(run.path / "tables/group_rates.csv")["phenomenon"]
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (suite("s", "(3;%mtach%) < 1"), "Did you mean 'match'"),
        (suite("s", "(9;%match%) < 1"), "no region 9"),
        (suite("s", "(3;%match%) <"), "near character"),
        ('{"meta": {}}', "lacks 'items'"),
        ("[", "not a SyntaxGym suite"),
    ],
)
def test_a_bad_suite_is_refused(tmp_path, content, message):
    (tmp_path / "s.json").write_text(content)
    with pytest.raises(InputError, match=message):
        one_study(tmp_path / "s.json")


def test_jblimp_s_keys_are_read_and_syntaxgym_keeps_its_spaces(tmp_path):
    pair = {"good_sentence": "猫が寝た。", "bad_sentence": "猫を寝た。"}
    (tmp_path / "j.jsonl").write_text(json.dumps(pair))
    stimuli = one_study(tmp_path / "j.jsonl").stimuli
    assert stimuli.set_index("condition")["text"].to_dict() == {
        "good": "猫が寝た。",
        "bad": "猫を寝た。",
    }
    (tmp_path / "s.json").write_text(
        suite("s", "(3;%match%) < 1").replace("on the table", ".")
    )
    regions = json.loads((tmp_path / "s.json").read_text())["items"][0]["conditions"][
        0
    ]["regions"]
    spelt = " ".join(" ".join(each["content"] for each in regions).split())
    assert one_study(tmp_path / "s.json").passages[0].string == spelt and " ." in spelt
