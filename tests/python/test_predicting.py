"""Predicting people, and factorial studies. All responses here are simulated."""

import math

import numpy as np
import pandas as pd
import pytest
import wordfreq
from browser import check_report
from support import read_csv, results, score

import psylm
from psylm.errors import InputError
from psylm.materials.frequency import guess_language
from psylm.materials.loading import one_study
from psylm.resources import STARTERS
from psylm.runs.measuring import measure_study
from psylm.scoring.model import Request
from psylm.scoring.options import Measure

pytestmark = pytest.mark.filterwarnings("ignore::psylm.errors.PsylmWarning")

SENTENCES = read_csv(STARTERS / "ratings/sentences.csv")["sentence"].tolist()
WORDS = "[stimuli]\nfile = 't.csv'\nwords = 'word'\nposition = 'place'\n"


def write(folder, keys, table):
    pd.DataFrame(table).to_csv(folder / "t.csv", index=False)
    (folder / "s.toml").write_text(keys)
    return folder / "s.toml"


def tables_of(study, model):
    run = psylm.run_study(study, model, out=study.parent / "r", progress=False)
    return run, lambda name: read_csv(run.path / f"tables/{name}.csv")


def measured(study, model):
    request = Request(Measure(), progress=False)
    return measure_study(one_study(study), model, request, all_variants=False)


def words_of(model, sentences):
    """Each word with its surprisal, and that of the word before."""
    words = score(model, sentences, level="word", entropy=True, cache=True)
    words = words.rename(columns={"word_position": "place"}).reset_index(names="item")
    return words.assign(before=words.groupby("item")["surprisal"].shift())


def gain(rows, response, controls, added):
    def squares(names):
        x = np.c_[np.ones(len(rows)), rows[names]]
        return np.linalg.lstsq(x, rows[response])[1][0]

    return len(rows) / 2 * math.log(squares(controls) / squares(controls + added))


def test_frequency_gives_zipf_values_and_slor(gpt2, tmp_path):
    text, zipfs = (
        "The zebra slept.",
        [wordfreq.zipf_frequency(w, "en") for w in ("the", "zebra", "slept")],
    )
    assert score(gpt2, [text], level="word", frequency="en")["zipf"].tolist() == zipfs
    row = score(gpt2, [text], frequency="en").iloc[0]
    unigram = sum(math.log2(10 ** (zipf - 9)) for zipf in zipfs)
    assert row["slor"] == pytest.approx((-row["surprisal"] - unigram) / 3)
    penalty = ((5 + row["n_tokens"]) / 6) ** 0.8
    assert row["penalised_log_probability"] == pytest.approx(
        -row["surprisal"] / penalty
    )
    for saved in (
        "Word,Count\nthe,600\nThe,300\nslept,90\nword,10\n",
        "the\t900\nslept\t90\nword\t10\n",
    ):
        (tmp_path / "f.txt").write_text(saved)
        found = score(gpt2, [text], level="word", frequency=tmp_path / "f.txt")["zipf"]
        np.testing.assert_allclose(10 ** (found - 6), [900, 5, 90])
    chinese = score(gpt2, {"w": ["我们", "去", "北京"]}, words="w", frequency="zh")[
        "zipf"
    ]
    assert chinese.iloc[2] == pytest.approx(
        9 + math.log10(wordfreq.get_frequency_dict("zh")["北京"]), abs=0.01
    )
    with pytest.raises(InputError, match="neither a file .* nor a language"):
        score(gpt2, [text], frequency="english")


def test_the_language_of_the_texts_is_recognised():
    assert guess_language(SENTENCES) == "en"
    assert guess_language(["Der Hund, den das Kind sah, schlief in der Sonne."]) == "de"
    assert guess_language(["Qaqqanut majuarnissaa ilimagineqanngilaq."]) is None


def test_several_measures_and_predictors_after_exclusions(gpt2, tmp_path):
    words, draw = words_of(gpt2, SENTENCES), np.random.default_rng(1)
    words["cloze"] = draw.normal(size=len(words))
    words["gaze"] = np.exp(
        5 + 0.05 * words["surprisal"] + draw.normal(0, 0.1, len(words))
    )
    words["erp"] = -words["cloze"] + draw.normal(size=len(words))
    words.loc[2, "gaze"] = 9000
    keys = WORDS + (
        "[humans]\nresponse = ['gaze', 'erp']\nlog = ['gaze']\nspillover = 1\n"
        "predictors = ['surprisal', 'entropy', 'cloze']\ndrop_words = 'last'\n"
        "range = { gaze = [1, 5000] }"
    )
    own = words[["item", "place", "word", "cloze", "gaze", "erp"]]
    run, table = tables_of(
        write(tmp_path, keys, own.sample(frac=1, random_state=1)), gpt2
    )
    words["length"] = words["word"].str.len()
    words["zipf"] = [wordfreq.zipf_frequency(word, "en") for word in words["word"]]
    for name in ("length", "zipf", "cloze", "entropy"):
        words[f"{name}1"] = words.groupby("item")[name].shift()
    rows = words[(words["place"] > 1) & ~words["word"].str.endswith(".")]
    controls = ["place", "length", "length1", "zipf", "zipf1"]
    gazes = rows.query("gaze < 5000").assign(log=np.log(rows["gaze"]))
    gains = table("predictor_gains").set_index(["measure", "predictor"])
    for key, expected in {
        ("gaze", "surprisal"): gain(gazes, "log", controls, ["surprisal", "before"]),
        ("gaze", "entropy"): gain(gazes, "log", controls, ["entropy", "entropy1"]),
        ("erp", "cloze"): gain(rows, "erp", controls, ["cloze", "cloze1"]),
    }.items():
        assert gains.loc[key, "delta_loglik"] == pytest.approx(expected, abs=1e-2)
    reliable = gains.index[gains["verdict"] == "reliable"].tolist()
    assert {("gaze", "surprisal"), ("erp", "cloze")} <= set(reliable)
    assert ("erp", "surprisal") not in reliable and ("gaze", "cloze") not in reliable
    methods = (run.path / "results.txt").read_text()
    assert (
        "64 where the word was the last of its text, then 1 where the value" in methods
    )
    assert "reading time" not in methods


def test_predicted_effects_are_the_fillers_cost_times_the_surprisal(gpt2, tmp_path):
    items = read_csv(STARTERS / "experiment/trials.csv").drop_duplicates("sentence")
    words = words_of(gpt2, [*items["sentence"], *SENTENCES]).drop(columns="item")
    words = words.merge(
        items[["item", "punctuation", "sentence", "position"]],
        how="left",
        left_on="text",
        right_on="sentence",
    )
    words["item"] = words["item"].fillna(words.groupby("text").ngroup() + 100)
    words["kind"] = np.where(words["sentence"].isna(), "filler", "test")
    words["roi"] = (words["place"] - words["position"]).where(
        lambda at: at.isin([0, 1])
    )
    words["predicted"] = 6 * words["surprisal"] + 2 * words["before"]
    slowed = (words["punctuation"] == "none") & (words["roi"] == 1)
    words["rt"] = 300 + words["predicted"].fillna(0) + 80 * slowed
    trials = pd.concat(words.assign(who=n, rt=words["rt"] + 20 * n) for n in range(4))
    trials["rt"] += np.random.default_rng(1).normal(0, 0.5, len(trials))
    keys = WORDS + (
        "factors = 'punctuation'\nregion = 'roi'\n[reading_times]\nresponse = 'rt'\n"
        "participant = 'who'\nspillover = 1\n[conversion]\nfillers = "
        "{ kind = 'filler' }"
    )
    own = trials[["item", "place", "word", "punctuation", "kind", "roi", "who", "rt"]]
    run, table = tables_of(write(tmp_path, keys, own), gpt2)
    np.testing.assert_allclose(
        table("conversion_slopes")["estimate"], [6, 2], atol=0.02
    )
    means = words.pivot_table(["rt", "predicted", "surprisal"], "roi", "punctuation")
    effects = table("compared_effects")
    assert set(effects["contrast"]) == {"none - comma"}
    for source, column in (
        ("people", "rt"),
        ("predicted", "predicted"),
        ("surprisal", "surprisal"),
    ):
        found = effects["estimate"][effects["source"].str.startswith(source)]
        np.testing.assert_allclose(
            found, means[column]["none"] - means[column]["comma"], atol=0.3
        )
    assert table("item_effect_correlations")["r"].min() > 0.99
    assert "s predicted from distilgpt2" in results(run.path)
    check_report(run.path)


def test_a_latin_square_with_a_covariate_and_a_measure_of_zeros_and_ones(
    gpt2, tmp_path
):
    trials, draw = (
        read_csv(STARTERS / "experiment/trials.csv"),
        np.random.default_rng(1),
    )
    trials = psylm.score(
        trials, gpt2, words="word", position="position", text="sentence", progress=False
    )
    trials["odd"] = draw.normal(size=len(trials)) + 3 * (
        trials["punctuation"] == "none"
    )
    trials["rt"] = 300 * (1 + trials["participant"] % 2) + 10 * trials["surprisal"]
    trials["other"] = 300 + 20 * trials["odd"] + draw.normal(size=len(trials))
    trials["skip"] = draw.random(len(trials)) < 0.1
    keys = (
        (STARTERS / "experiment/study.toml").read_text().replace("trials.csv", "t.csv")
    )
    keys = keys.replace('"placeholder_time"', "['rt', 'other', 'skip']\nlog = false")
    keys += "missing = 0\ntrim_sd = 2.9\nspillover = 0\n[analysis]\ncovariates = 'odd'"
    run, table = tables_of(
        write(tmp_path, keys, trials.astype({"skip": int}).drop(columns="surprisal")),
        gpt2,
    )
    times = read_csv(run.path / "reading_times.csv").query("measure == 'skip'")
    assert times["response"].tolist() == trials["skip"].tolist()
    assert table("item_effect_correlations").query("measure == 'rt'")["r"].iloc[0] > 0.9
    effects = table("compared_effects").query("measure == 'other'")
    assert effects["estimate"].abs().max() < 3 and set(effects["contrast"]) == {
        "none - comma"
    }


def test_a_word_is_punctuated_only_if_a_mark_touches_it(tmp_path):
    rows = {
        "word": ["他", "说", "：", "“", "一本", "书", "。", "好"],
        "place": range(1, 9),
        "rt": 300,
    }
    keys = WORDS + "[humans]\nresponse = 'rt'\ndrop_words = 'punctuated'"
    times = one_study(write(tmp_path, keys, rows)).tables["reading_times"]
    assert times.dropna(subset="response")["word"].tolist() == ["他", "好"]


def test_the_findings_lead_with_a_critical_region_that_differs_by_condition(
    cli, gpt2, tmp_path
):
    cli("new", tmp_path / "s", "--design", "factorial")
    study = tmp_path / "s/study.toml"
    study.write_text(
        study.read_text()
        + "[[contrasts]]\nname = 'x'\nweights = { what_gap = 1, 'that, nogap' = -1 }"
    )
    run, table = tables_of(study, gpt2)
    stimuli = read_csv(study.with_name("stimuli.csv")).fillna("")
    scores = psylm.score(stimuli, gpt2, regions=list(stimuli)[2:], progress=False)
    means = scores.groupby(["condition", "region"])["surprisal"].mean()
    filled = means["what_nogap", "object"] - means["that_nogap", "object"]
    gapped = means["what_gap", "recipient"] - means["that_gap", "recipient"]
    spilt = means["what_gap", "ending"] - means["that_gap", "ending"]
    found = table("critical_differences").set_index(["gap", "region"])["mean"]
    np.testing.assert_allclose(
        found[[("nogap", "critical"), ("gap", "critical"), ("gap", "spillover 1")]],
        [filled, gapped, spilt],
        atol=1e-3,
    )
    effects = table("critical_effects").query("region == 'critical'").set_index("term")
    assert effects["estimate"]["filler:gap"] == pytest.approx(filled - gapped, abs=1e-3)
    across = means["what_gap", "recipient"] - means["that_nogap", "object"]
    assert table("critical_planned")["estimate"][0] == pytest.approx(across, abs=1e-3)
    size = f"what minus that was {filled:.2f} bits"
    assert size in " ".join(run.summary.split()) and size in results(run.path)[:120]
    check_report(run.path)


def test_a_critical_word_and_its_spillover_are_found_by_position(gpt2, tmp_path):
    texts = ["When he ran, the dog left.", "When he ran the dog left."]
    rows = {"item": 1, "f": ["a", "b"], "text": texts, "at": [4, 5], "list": [1, 1]}
    keys = "[stimuli]\nfile = 't.csv'\nfactors = 'f'\ncritical_position = 'at'\n"
    study = write(tmp_path, keys + "first_position = 0\nspillover = 1", rows)
    words = score(gpt2, texts, level="word")["surprisal"].tolist()
    found = measured(study, gpt2)["regions"]
    assert found["region_role"].tolist() == ["critical", "spillover 1", "critical", ""]
    np.testing.assert_allclose(
        found["surprisal"], [words[4], words[5], words[11], np.nan], atol=1e-3
    )


def test_ratings_of_sentences_are_correlated_with_each_normalisation(gpt2, tmp_path):
    scores = score(gpt2, SENTENCES, frequency="en", cache=True)
    draw = np.random.default_rng(1)
    trials = pd.concat(
        pd.DataFrame(
            {
                "who": who,
                "item": scores.index + 1,
                "rating": scores["slor"] + draw.normal(size=64),
            }
        )
        for who in "abc"
    )
    trials.to_csv(tmp_path / "h.csv", index=False)
    keys = "[stimuli]\nfile = 't.csv'\n[humans]\nfile = 'h.csv'\nresponse = 'rating'\n"
    study = write(
        tmp_path, keys + "participant = 'who'\npredictors = 'slor'", {"text": SENTENCES}
    )
    run, table = tables_of(study, gpt2)
    check_report(run.path)
    means = trials.groupby("item")["rating"].mean().to_numpy()
    columns = [
        -scores["surprisal"],
        -scores["mean_surprisal"],
        scores["penalised_log_probability"],
        scores["slor"],
    ]
    expected = [np.corrcoef(means, each)[0, 1] for each in columns]
    np.testing.assert_allclose(table("normalisations")["r"], expected, atol=1e-4)
    assert table("predictor_gains")[["n", "verdict"]].iloc[0].tolist() == [
        192,
        "reliable",
    ]


def test_times_by_region_are_tied_to_their_regions(gpt2, tmp_path):
    stimuli = read_csv(STARTERS / "regions/stimuli.csv")
    scores = psylm.score(stimuli, gpt2, text="sentence", marker="|", progress=False)
    scores["rt"] = (
        300
        + 10 * scores["surprisal"]
        + np.random.default_rng(1).normal(size=len(scores))
    )
    scores[["item", "punctuation", "region", "rt"]][::-1].to_csv(
        tmp_path / "h.csv", index=False
    )
    keys = (STARTERS / "regions/study.toml").read_text().replace("stimuli.csv", "t.csv")
    keys += "[humans]\nfile = 'h.csv'\nresponse = 'rt'\nregion = 'region'"
    _, table = tables_of(write(tmp_path, keys, stimuli), gpt2)
    means = scores.pivot_table("rt", "region", "punctuation")
    np.testing.assert_allclose(
        table("compared_effects")["estimate"][:4],
        means["comma"] - means["none"],
        atol=1e-6,
    )
    assert table("predictor_gains")["heldout_delta_loglik"][0] > 2


@pytest.mark.parametrize(
    ("measure", "column"),
    [("slor", "slor"), ("penalised", "penalised_log_probability")],
)
def test_a_choice_can_go_by_an_acceptability_measure(starter, gpt2, measure, column):
    starter.write_text(starter.read_text().replace('"sum"', f'"{measure}"'))
    scores = score(gpt2, SENTENCES, frequency="en", cache=True)[column].to_numpy()
    np.testing.assert_allclose(
        measured(starter, gpt2)["trials"]["difference"],
        scores[::2] - scores[1::2],
        atol=1e-3,
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("predictors = 'clozee'", "no predictor 'clozee'.*Did you mean 'cloze'"),
        ("baseline = 'lenght + log(cloze)'", "Did you mean 'length'"),
        ("predictors = { far = 'surprisal_lag3' }", "further back than `spillover`"),
        ("log = ['time']", "`log` names 'time', which is no `response`"),
        ("keep = { word = 'Dgos' }", "No row of .* has word 'Dgos'"),
        ("range = [1, 2]", "no value of rt that is not excluded"),
        ("[conversion]\nstudy = 's.toml'", "predicts the effects of `factors`"),
    ],
)
def test_a_mistake_about_responses_is_refused_before_scoring(tmp_path, keys, message):
    rows = {"word": ["Dogs", "bark."], "place": [1, 2], "rt": 300, "cloze": [0.1, 0.5]}
    with pytest.raises(InputError, match=message):
        one_study(write(tmp_path, f"{WORDS}[humans]\nresponse = 'rt'\n{keys}", rows))


def test_rows_are_chosen_and_trimmed_by_participant(tmp_path):
    times = [300, 310, 290, 305, 295, 600]
    rows = pd.DataFrame(
        {
            "who": ["a"] * 6 + ["b"] * 6,
            "rt": times + [t + 300 for t in times[:5]] + [600],
        }
    )
    rows = rows.assign(word="a b c d e f".split() * 2, place=[*range(1, 7)] * 2, run=1)
    keys = (
        WORDS + "keep = { run = 1 }\n[humans]\nresponse = 'rt'\nparticipant = 'who'\n"
    )
    study = one_study(
        write(
            tmp_path,
            keys + "trim_sd = 2\nfrequency = false",
            pd.concat([rows, rows.assign(run=2)]),
        )
    )
    assert (
        study.tables["reading_times"]["response"].isna().tolist()
        == [False] * 5 + [True] + [False] * 6
    )


@pytest.mark.parametrize("design", ["experiment", "ratings"])
def test_the_starters_pass_the_check(design):
    assert "no problem found" in psylm.check_study(STARTERS / design)


def test_the_published_gains_of_the_predictability_data(shared):
    words = pd.read_csv(shared / "predictability/all_measures.csv.gz")
    words = words[~words["word"].str.contains("[.,']")]
    published = pd.read_csv(shared / "predictability/published_linear.csv")
    published["iv"] = published["iv"].replace({"s_GPTNeo_large": "s_GPTNeo_2.7B"})
    for measure, rows in published.groupby("dv"):
        baseline = f"{measure} ~ (Subtlex_log10 + length + context_length)^2"
        found = psylm.compare_predictors(
            words, baseline, rows["iv"].tolist(), "sent_id"
        )
        np.testing.assert_allclose(found["delta_loglik"], rows["D_llik"], atol=1e-4)


def test_the_held_out_gain_on_meco(shared):
    words = pd.read_csv(shared / "meco/en.csv.gz").query("model == 'mgpt_lc'")
    baseline = "gaze_rt ~ freq + len + prev_freq + prev_len + prev2_freq + prev2_len"
    words = words.replace(np.inf, np.nan)
    found = psylm.compare_predictors(
        words, baseline, {"mGPT": "~ surp + prev_surp + prev2_surp"}
    )
    assert found["n"][0] == 2041
    assert found["heldout_delta_loglik"][0] == pytest.approx(0.0176, abs=5e-4)
