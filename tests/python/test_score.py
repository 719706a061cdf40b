import io
import math
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CAUSAL, plain_surprisals, read_csv, score

import psylm
from psylm.errors import InputError, ModelError, PsylmWarning
from psylm.scoring.loading import open_model


@pytest.fixture(scope="module")
def network():
    return transformers.AutoModelForCausalLM.from_pretrained(CAUSAL)


def total(model, rows, **options):
    return score(model, rows, **options)["surprisal"].tolist()


def test_the_input_comes_back_untouched_with_the_scores(gpt2, network):
    frame = pd.DataFrame(
        {"id": ["007", None], "s": ["Cats sleep.", "None"]}, index=[5, 5]
    )
    scores = psylm.score(frame, model=gpt2, text="s", cache=False)
    pd.testing.assert_frame_equal(scores[["id", "s"]], frame)
    nats = plain_surprisals(
        network, [50256, *gpt2.tokenizer("Cats sleep.")["input_ids"]]
    )
    first = scores.iloc[0]
    assert first["surprisal"] == pytest.approx(nats.sum() / math.log(2), abs=1e-3)
    assert first["mean_surprisal"] == pytest.approx(first["surprisal"] / len(nats))
    assert first[["model", "n_tokens", "n_unscored", "unit"]].tolist() == [
        CAUSAL,
        len(nats),
        0,
        "bits",
    ]


def test_without_a_start_token_the_first_is_missing_and_a_difference_there_is_flagged(
    gpt2,
):
    with pytest.warns(PsylmWarning, match="row 0 and The table, row 1"):
        scores = score(gpt2, ["Dogs sleep.", "Dog sleep.", "Dog"], bos=False)
    assert scores["n_unscored"].tolist() == [1, 1, 1]
    assert math.isnan(scores["surprisal"][2])
    assert scores["mean_surprisal"][1] == pytest.approx(scores["surprisal"][1] / 2)


def test_there_is_exactly_one_start_token(gpt2, tmp_path):
    expected = total(gpt2, ["Cats sleep."])
    assert total(gpt2, ["<|endoftext|>Cats sleep."]) == pytest.approx(
        expected, abs=1e-4
    )
    shutil.copytree(
        transformers.utils.cached_file(CAUSAL, "config.json").removesuffix(
            "config.json"
        ),
        tmp_path / "m",
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(CAUSAL, add_bos_token=True)
    assert tokenizer("a")["input_ids"][0] == 50256
    tokenizer.save_pretrained(tmp_path / "m")
    assert total(tmp_path / "m", ["Cats sleep."]) == pytest.approx(expected, abs=1e-4)


def test_a_short_text_scores_the_same_beside_a_long_one(gpt2, bert):
    for model in (gpt2, bert):
        together = total(model, ["Go.", "The dog that the cat chased ran far away."])
        assert together[0] == pytest.approx(total(model, ["Go."])[0], abs=1e-3)


def test_a_token_across_a_border_is_refused_before_any_weights_load():
    model = open_model(CAUSAL)
    rows = {"context": ["She is", "She is read"], "text": [" here", "ing"]}
    with pytest.raises(InputError, match=r"row 1: the token 'reading'"):
        score(model, rows, context="context", separator="")
    assert "engine" not in vars(model)


def test_the_seam_between_context_and_text_is_one_space_or_a_line_break(gpt2):
    rows = {
        "context": ["It rained.", "It rained. ", "It rained.\n", "", None],
        "text": [" We left. "] * 5,
    }
    plain, spaced, broken, empty, missing = total(gpt2, rows, context="context")
    whole = total(gpt2, ["It rained. We left.", "It rained.", "We left."])
    assert plain == spaced == pytest.approx(whole[0] - whole[1], abs=1e-3)
    assert empty == missing == pytest.approx(whole[2], abs=1e-3)
    assert broken == pytest.approx(
        sum(total(gpt2, ["It rained.\nWe left."], level="token")[-3:]), abs=1e-3
    )


def test_word_rows_are_joined_as_text_in_the_order_of_their_positions(gpt2):
    rows = {
        "w": [".", "Go", "Birds", "sing"],
        "s": ["a", "b", "a", "a"],
        "p": [3, 1, 1, 2],
    }
    scores = score(gpt2, rows, words="w", by="s", position="p")
    assert scores["w"].tolist() == rows["w"]
    assert scores["scored_text"].tolist() == [
        "Birds sing.",
        "Go",
        "Birds sing.",
        "Birds sing.",
    ]
    assert scores["surprisal"].drop(1).sum() == pytest.approx(
        total(gpt2, ["Birds sing."])[0], abs=1e-3
    )
    with pytest.raises(InputError, match="row 3 has position 1, as row 2 does"):
        score(gpt2, rows | {"p": [3, 1, 1, 1]}, words="w", by="s", position="p")


def test_chinese_regions_are_joined_without_spaces_and_keep_their_labels(gpt2):
    scores = score(
        gpt2, {"a": ["张敏"], "b": ["购买"], "c": ["牧羊犬。"]}, regions=["a", "b", "c"]
    )
    assert scores["region_text"].tolist() == ["张敏", "购买", "牧羊犬。"]
    assert (scores["n_tokens"] > 2).all()
    assert scores["surprisal"].sum() == pytest.approx(
        total(gpt2, ["张敏购买牧羊犬。"])[0], abs=1e-3
    )


def test_an_uncased_model_keeps_the_input_s_spelling(bert):
    scores = score(bert, ["The Émigré left"], level="word")
    assert scores["word"].tolist() == ["The", "Émigré", "left"]
    assert (scores["n_tokens"] > 0).all()


@settings(max_examples=15)
@given(
    st.lists(
        st.text("abT é宾,'-\U0001f600", max_size=6), min_size=2, max_size=4
    ).filter(lambda x: "".join(x).strip())
)
def test_parts_add_up_to_the_whole(gpt2, parts):
    rows = {str(number): [part] for number, part in enumerate(parts)}
    shape = {"regions": list(rows), "straddle": "first"}
    whole = score(gpt2, rows, **shape, level="text")
    for level in ("region", "word", "token"):
        scores = score(gpt2, rows, **shape, level=level)
        assert scores["n_tokens"].sum() == whole["n_tokens"][0]
        assert scores["surprisal"].sum() == pytest.approx(
            whole["surprisal"][0], abs=1e-2
        )
    assert score(gpt2, rows, **shape)["region_text"].tolist() == [
        part.strip() for part in parts
    ]


def test_a_target_is_one_whole_word(gpt2):
    text = "The other cat saw the catalogue."
    by_word = score(gpt2, [text], level="word")["surprisal"].tolist()
    assert total(
        gpt2, {"text": [text] * 2, "t": ["cat", "the"]}, target="t"
    ) == pytest.approx([by_word[2], by_word[4]], abs=1e-3)
    assert total(
        gpt2, {"text": [text], "n": [3]}, target_position="n"
    ) == pytest.approx([by_word[2]], abs=1e-3)
    with pytest.raises(InputError) as error:
        score(gpt2, {"text": ["a b a", "ab", "a"], "t": ["a", "a", "c"]}, target="t")
    assert [problem.split(":")[0][-5:] for problem in error.value.problems] == [
        "row 0",
        "row 1",
        "row 2",
    ]


def test_regions_can_be_marked_in_the_text(gpt2):
    scores = score(
        gpt2, ["The dog | | barked."], marker="|", regions=["subject", "gap", "verb"]
    )
    assert scores["region"].tolist() == ["subject", "gap", "verb"]
    assert scores["n_tokens"].tolist() == [2, 0, 3]
    assert scores["surprisal"].isna().tolist() == [False, True, False]


def test_a_long_text_goes_through_a_sliding_window(gpt2, network):
    text = " ".join(str(number % 97) for number in range(1100))
    ids = gpt2.tokenizer(text)["input_ids"]
    scores = score(gpt2, [text, "Short."], level="token", unit="nats")
    long = scores.loc[0]
    assert (len(long), long["n_unscored"].sum()) == (1100, 0)
    assert long["windowed"].all() and not scores.loc[1, "windowed"].any()
    np.testing.assert_allclose(
        long["surprisal"][:1023],
        plain_surprisals(network, [50256, *ids[:1023]]),
        atol=1e-3,
    )
    np.testing.assert_allclose(
        long["surprisal"][1023:],
        plain_surprisals(network, [50256, *ids[511:]])[-77:],
        atol=1e-3,
    )


def test_a_masked_model_takes_a_long_paragraph_in_bounded_batches(bert, monkeypatch):
    sizes, read = [], bert.engine.network.read
    monkeypatch.setattr(
        bert.engine.network,
        "read",
        lambda packed, *rest: (
            sizes.extend(batch.ids.size for batch in packed.batches)
            or read(packed, *rest)
        ),
    )
    rows = {
        "context": ["the dog ran " * 117, "the dog ran " * 200],
        "text": ["and it sat"] * 2,
    }
    assert score(bert, rows, context="context")["windowed"].tolist() == [False, True]
    assert len(sizes) > 2 and max(sizes) <= 1024


def test_a_half_precision_checkpoint_is_scored_in_float32():
    model = psylm.load_model("EleutherAI/pythia-70m")
    assert (model.config.dtype, model.engine.network.dtype) == (
        torch.float16,
        torch.float32,
    )


def test_the_boundary_correction_follows_pimentel_and_meister(gpt2, network):
    ids = [50256, *gpt2.tokenizer("The zebra ran")["input_ids"]]
    probs = network(torch.tensor([ids])).logits[0].double().softmax(-1).detach()
    starts = [i for token, i in gpt2.tokenizer.get_vocab().items() if token[0] == "Ġ"]
    ends = probs[:, [*starts, 50256]].sum(1).log()
    scores = score(gpt2, ["The zebra ran"], level="word", unit="nats")
    assert scores["n_tokens"].tolist() == [1, 2, 1]
    expected = [
        (1 - ends[0].exp()).log() - ends[1],
        ends[1] - ends[3],
        ends[3] - ends[4],
    ]
    np.testing.assert_allclose(
        scores["corrected_surprisal"] - scores["surprisal"], expected, atol=1e-3
    )


def test_rank_entropy_and_predictions_describe_the_same_distribution(
    gpt2, bert, network
):
    probs = (
        network(torch.tensor([[50256, *gpt2.tokenizer("The United")["input_ids"]]]))
        .logits[0, -1]
        .softmax(-1)
    )
    top = psylm.predict(
        pd.DataFrame({"text": ["The United"]}), gpt2, top_k=3, cache=False
    )
    np.testing.assert_allclose(
        top["probability"], probs.topk(3).values.detach(), atol=1e-4
    )
    rows = {"context": ["The United"] * 3, "text": top["prediction"].tolist()}
    scores = score(gpt2, rows, context="context", rank=True, entropy=True, unit="nats")
    assert scores["rank"].tolist() == [1, 2, 3]
    np.testing.assert_allclose(
        scores["entropy"], torch.special.entr(probs).sum().item(), atol=1e-3
    )
    cloze = psylm.predict(
        pd.DataFrame({"text": ["The ___ of France is Paris."]}), bert, cache=False
    )
    assert cloze["prediction"].iloc[0] == "capital"


def test_the_tokenization_is_shown_with_its_offsets():
    tokens = psylm.tokenize(pd.DataFrame({"text": ["A zebra"]}), CAUSAL)
    assert tokens[["token", "piece", "end"]].to_numpy().tolist() == [
        ["A", "A", 1],
        ["z", "Ġz", 3],
        ["ebra", "ebra", 7],
    ]


def test_vectors_are_the_hidden_states_of_the_target(gpt2, network):
    vectors = psylm.word_vectors(
        pd.DataFrame({"text": ["A zebra ran"], "t": ["zebra"]}), gpt2, target="t"
    )
    ids = torch.tensor([[50256, *gpt2.tokenizer("A zebra ran")["input_ids"]]])
    states = torch.stack(network(ids, output_hidden_states=True).hidden_states)[
        :, 0, 2:4
    ].mean(1)
    assert vectors["layer"].tolist() == list(range(7))
    np.testing.assert_allclose(
        vectors.filter(regex=r"^v\d"), states.detach(), atol=1e-2
    )


def test_the_probe_finds_animacy_in_nouns_that_it_has_not_seen(cli, tmp_path):
    stimuli = read_csv(
        psylm.resources.BUNDLED_STUDIES / "animacy/stimuli.csv"
    ).drop_duplicates("head_noun")
    stimuli.assign(animate=stimuli["animacy"].str[0]).to_csv(
        tmp_path / "in.csv", index=False
    )
    status, out, _ = cli(
        "probe",
        tmp_path / "in.csv",
        "--model",
        CAUSAL,
        "--target",
        "head_noun",
        "--layers",
        0,
        3,
        "--factor",
        "animate",
        "--group",
        "head_noun",
        "--plot",
        tmp_path / "probe.png",
    )
    probe = read_csv(io.StringIO(out))
    assert status == 0 and probe["layer"].tolist() == [0, 3]
    assert (probe["conf.low"] > probe["chance"]).all()
    assert (tmp_path / "probe.png").stat().st_size > 10_000


def test_the_command_writes_csv_to_standard_output_and_draws_words(cli, tmp_path):
    (tmp_path / "in.csv").write_text("item,text\n007,NA\n2,=1+1 is two\n")
    status, out, _ = cli(
        "score",
        tmp_path / "in.csv",
        "--model",
        CAUSAL,
        "--level",
        "word",
        "--plot",
        tmp_path / "w.png",
    )
    assert status == 0 and out.splitlines()[1].startswith("007,NA,1,NA,")
    assert (tmp_path / "w.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": "txet"}, "Did you mean 'text'"),
        ({"unit": "bit"}, "Did you mean 'bits'"),
        ({"level": "region"}, "needs regions"),
        ({"device": "cuda:99"}, "already loaded"),
    ],
)
def test_a_bad_option_is_named(gpt2, options, message):
    with pytest.raises(InputError, match=message):
        score(gpt2, ["Go."], **options)


def test_a_column_of_the_user_s_is_never_overwritten(gpt2):
    rows = {"text": ["Go."], "surprisal": [1.5]}
    with pytest.raises(InputError, match="--prefix"):
        score(gpt2, rows)
    assert score(gpt2, rows, prefix="lm_")["surprisal"].tolist() == [1.5]


def test_a_chat_api_cannot_score():
    with pytest.raises(ModelError, match="do not score a given text"):
        score("openai:gpt-4o-mini", ["Go."])


def test_a_study_s_stimuli_can_be_scored_but_another_scored_text_is_not_lost(gpt2):
    rows = {"text": ["A dog ran."], "scored_text": ["A dog ran."]}
    assert list(score(gpt2, rows)).count("scored_text") == 1
    with pytest.raises(InputError, match="already has columns.*scored_text"):
        score(gpt2, rows | {"scored_text": ["Mine."]})
