"""Tables with a word in each row are scored in the text that people read."""

import numpy as np
import pandas as pd
import pytest
from support import CAUSAL, read_csv, score

import psylm
from psylm.errors import InputError, PsylmWarning

TEXT = "The dog, which the boy fed, bit the cat."
WORDS = TEXT.split()


@pytest.fixture(scope="module")
def in_full(gpt2):
    return score(gpt2, [TEXT], level="word")["surprisal"].to_numpy()


def trimmed(*positions):
    return {"w": [WORDS[p - 1] for p in positions], "p": positions, "story": "A"}


def test_gaps_are_named_and_refused_until_they_are_accepted(gpt2):
    rows = trimmed(2, 3, 5, 8)
    with pytest.raises(InputError) as error:
        score(gpt2, rows, words="w", position="p")
    for said in ("position 1 is missing", "row 2 is word 5", "6 to 7", "--allow-gaps"):
        assert said in str(error.value)
    found = score(gpt2, rows, words="w", position="p", allow_gaps=True)
    assert set(found["scored_text"]) == {"dog, which boy the"}


def test_positions_may_start_at_0_or_run_on_through_the_texts(gpt2):
    rows = {
        "w": ["Go", "on", "Sit", "down"],
        "s": [1, 1, "2", "2.0"],
        "p": [0, 1, 2, 3],
    }
    found = score(gpt2, rows, words="w", by="s", position="p")
    assert found["scored_text"].tolist() == ["Go on"] * 2 + ["Sit down"] * 2
    with pytest.raises(InputError, match="row 1: s is empty"):
        score(gpt2, rows | {"s": [1, "", 2, ""]}, words="w", by="s")


@pytest.mark.parametrize("first", [0, 1, 50])
def test_words_are_scored_within_their_full_text(gpt2, in_full, first):
    positions = np.array([8, 1, 3, 4, 3, 7])
    rows = trimmed(*positions) | {"p": positions - 1 + first, "s": TEXT}
    found = score(gpt2, rows, words="w", position="p", text="s")
    np.testing.assert_allclose(found["surprisal"], in_full[positions - 1], atol=1e-3)
    assert set(found["scored_text"]) == {TEXT}


def test_the_whole_table_says_whether_it_counts_from_0(gpt2):
    texts = ["The old man had had enough.", "The cat sat."]
    rows = {"w": ["had", "cat"], "p": [4, 1], "s": texts}
    found = score(gpt2, rows, words="w", position="p", text="s")["surprisal"][0]
    assert found == pytest.approx(
        score(gpt2, texts[:1], level="word")["surprisal"].iloc[4], abs=1e-3
    )


def test_one_row_s_misspelt_copy_of_a_text_is_pointed_out(gpt2):
    rows = trimmed(3, 3, 3, 3) | {"s": [TEXT] * 3 + [TEXT.replace("dog", "dgo")]}
    with pytest.warns(PsylmWarning, match="row 3 alone has the text 'The dgo"):
        score(gpt2, rows, words="w", position="p", text="s")


def test_the_full_texts_can_be_a_file_of_lines_or_a_table(cli, in_full, tmp_path):
    pd.DataFrame(trimmed(5, 8) | {"story": "02"}).to_csv(
        tmp_path / "w.csv", index=False
    )
    (tmp_path / "t.txt").write_text(f"Another text.\n{TEXT}\n")
    (tmp_path / "t.tsv").write_text(f"Story\ttext\n2\t{TEXT}\n1\tAnother text.\n")
    shape = ["--words", "w", "--by", "story", "--position", "p", "--model", CAUSAL]
    for name in ("t.txt", "t.tsv"):
        files = [tmp_path / "w.csv", "--texts", tmp_path / name]
        assert cli("score", *files, *shape, "-o", tmp_path / "o.csv")[0] == 0
        found = read_csv(tmp_path / "o.csv")["surprisal"]
        np.testing.assert_allclose(found, in_full[[4, 7]], atol=1e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["the"], "row 0: 'the' is in its text more than once"),
        (["boy", "fe"], "row 1: 'fe' is not in"),
    ],
)
def test_a_word_that_cannot_be_placed_is_refused(gpt2, words, message):
    with pytest.raises(InputError, match=message):
        score(gpt2, {"w": words, "s": TEXT}, words="w", text="s")


def test_a_row_without_its_text_gets_no_score_unless_that_is_given_once(gpt2, in_full):
    rows = trimmed(3, 5) | {"s": [TEXT, "NA"]}
    shape = {"words": "w", "position": "p", "text": "s"}
    found = score(gpt2, rows, **shape, by="story")["surprisal"]
    np.testing.assert_allclose(found, in_full[[2, 4]], atol=1e-3)
    with pytest.warns(PsylmWarning, match="row 1 has no text"):
        assert score(gpt2, rows, **shape)["surprisal"].isna().tolist() == [False, True]


def test_critical_words_get_their_spillover_from_the_full_text(gpt2, in_full, tmp_path):
    """The times are simulated, and depend on the word before, which has no row."""
    draw = np.random.default_rng(1)
    rows = pd.concat(
        pd.DataFrame(trimmed(2, 4, 5, 7, 9)).assign(
            who=f"{name}@mail.example", s=TEXT, ip="10.1.2.3"
        )
        for name in ("ann", "bo", "cy", "di", "ed", "flo")
    )
    rows["rt"] = 300 + 10 * in_full[rows["p"] - 2] + draw.normal(0, 0.1, len(rows))
    empty = rows.head(1).assign(w="", p=10, rt=250)
    pd.concat([rows, empty]).to_csv(tmp_path / "w.csv", index=False)
    (tmp_path / "s.toml").write_text(
        "[stimuli]\nfile = 'w.csv'\nwords = 'w'\nposition = 'p'\ntext = 's'\n"
        "[reading_times]\nresponse = 'rt'\nparticipant = 'who'\nlog = false\n"
        "spillover = 1\n[analysis]\n"
        "formula = 'y ~ surprisal + surprisal_lag1 + (1|who)'"
    )
    run = psylm.run_study(tmp_path / "s.toml", gpt2, out=tmp_path / "r", progress=False)
    slopes = read_csv(run.path / "tables/reading_slopes.csv").set_index("term")
    assert slopes["estimate"]["surprisal_lag1"] == pytest.approx(10, abs=0.05)
    assert read_csv(run.path / "tables/reading_gain.csv")["n"][0] == 30
    times = (run.path / "reading_times.csv").read_text()
    assert "mail.example" not in times and "10.1.2.3" not in times and ",P6," in times


def test_the_agreement_trials_are_scored_in_their_sentences(shared, gpt2):
    trials = pd.read_csv(shared / "gardenpaths/agreement_trials.csv.gz")
    shape = {"words": "EachWord", "position": "WordPosition", "text": "Sentence"}
    with pytest.warns(PsylmWarning, match="has no text.*14 more rows"):
        found = psylm.score(trials, gpt2, **shape, progress=False)
    assert found["surprisal"].isna().equals(trials["Sentence"].isna())
    found = found.dropna(subset="surprisal")
    sentences = found["scored_text"].unique()
    words = score(gpt2, list(sentences), level="word").set_index(
        ["text", "word_position"]
    )
    expected = words.loc[
        pd.MultiIndex.from_frame(found[["scored_text", "WordPosition"]])
    ]
    assert len(found) == 81_909 and set(sentences) == set(trials["Sentence"].dropna())
    np.testing.assert_allclose(found["surprisal"], expected["surprisal"], atol=1e-3)
