"""Sampled words and replies, against exact probabilities and transformers' own."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from support import CAUSAL, read_csv, small_network

import psylm
from psylm.errors import InputError, ModelError
from psylm.scoring.cloze import first_word
from psylm.scoring.engines import sampling
from psylm.scoring.model import Request
from psylm.scoring.options import Measure
from psylm.scoring.sampling import Opening, Sampling, sample_texts

UNCACHED = Request(Measure(), cache=False, progress=False)


def never(*_):
    return False


def cloze(model, texts, **options):
    frame = pd.DataFrame({"text": texts})
    return psylm.predict(frame, model, cache=False, progress=False, **options)


@pytest.mark.parametrize(
    ("before", "text", "word", "whole"),
    [
        ("a", " dog", "dog", False),
        ("a", " dog.", "dog", False),
        ("a", " dog. ", "dog", True),
        ("a", ' "dog" ', "dog", True),
        ("a", " well-", "well", False),
        ("a", " well-known f", "well-known", True),
        ("it", " didn't w", "didn't", True),
        ("is", " 3.5 m", "3.5", True),
        ("cat", "s and", "-s", True),
        ("cat", "'s f", "-'s", True),
        ("cat", ",", ",", True),
        ("cat", "\n", "[end]", True),
        ("l'", "ami d", "ami", True),
        ("ने", " चिट्ठी ल", "चिट्ठी", True),
        ("我们去", "北京", "北京", False),
        ("我们去", "北京看长城。", "北京", True),
    ],
)
def test_a_word_is_whole_in_any_script(before, text, word, whole):
    assert first_word(before, text) == (word, whole)


def test_shares_of_words_agree_with_their_exact_probabilities(gpt2):
    """A word's probability is that of its tokens, and then of one that ends it."""
    context, samples = "Dinosaurs such as Triceratops and", 600
    shares = cloze(gpt2, [context], samples=samples).set_index("word")["probability"]
    network, tokenizer = (
        transformers.AutoModelForCausalLM.from_pretrained(CAUSAL),
        gpt2.tokenizer,
    )
    pieces = tokenizer.batch_decode([[i] for i in range(len(tokenizer))])
    ends = torch.tensor(
        [not piece[0].isalnum() and piece[0] not in "-'" for piece in pieces]
    )
    lengths, errors = set(), []
    for word, share in shares.head(8).items():
        own = tokenizer(" " + word)["input_ids"]
        ids = [50256, *tokenizer(context)["input_ids"], *own]
        with torch.no_grad():
            steps = network(torch.tensor([ids])).logits[0, -len(own) - 1 :].softmax(1)
        exact = float(steps[range(len(own)), own].prod() * steps[-1, ends].sum())
        errors.append((share - exact) / np.sqrt(exact * (1 - exact) / samples))
        lengths.add(len(own))
    assert shares.sum() == pytest.approx(1) and min(lengths) == 1 < max(lengths)
    assert np.abs(errors).max() < 4


@given(st.integers(0, 99), st.integers(1, 700))
def test_tokens_are_drawn_as_often_as_they_are_likely(seed, size):
    random = np.random.default_rng(seed)
    logits = torch.full((2, size), -torch.inf)
    tokens = random.choice(size, min(size, 4), replace=False)
    logits[1, tokens] = torch.tensor(
        random.normal(size=len(tokens)), dtype=torch.float32
    )
    logits[0] = 0
    drawn = sampling.draw(logits, np.ones(2000, int), random.random((2000, 2)))
    shares = np.bincount(drawn, minlength=size) / 2000
    assert set(drawn) <= set(tokens)
    assert np.abs(shares - logits[1].softmax(0).numpy()).max() < 0.05


def test_samples_follow_from_the_seed_and_not_from_their_batch(
    gpt2, monkeypatch, cli, tmp_path
):
    texts = ["She drank a cup of ___ today.", "He ate a slice of"]
    together = cloze(gpt2, texts, samples=30, seed=5)
    assert not together["word"].equals(cloze(gpt2, texts, samples=30, seed=6)["word"])
    monkeypatch.setattr(sampling, "MOST_ROWS", 7)
    apart = pd.concat([cloze(gpt2, [text], samples=30, seed=5) for text in texts])
    assert apart.to_numpy().tolist() == together.to_numpy().tolist()
    (tmp_path / "t.txt").write_text("\n".join(texts))
    arguments = [
        "--model",
        CAUSAL,
        "--samples",
        30,
        "--seed",
        5,
        "-o",
        tmp_path / "o.csv",
    ]
    assert cli("predict", tmp_path / "t.txt", *arguments)[0] == 0
    assert read_csv(tmp_path / "o.csv")["word"].tolist() == together["word"].tolist()


def test_what_cannot_be_sampled_is_refused(gpt2, bert):
    with pytest.raises(ModelError, match="cannot write"):
        cloze(bert, ["A ___ ran."], samples=5)
    with pytest.raises(InputError, match="not both"):
        cloze(gpt2, ["A"], samples=5, top_k=2)
    with pytest.raises(InputError, match="Add --samples"):
        cloze(gpt2, ["A"], seed=1)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("Mistral", {"sliding_window": 4}),
        ("Bloom", {}),
        ("Mamba", {}),
        ("OPT", {"word_embed_proj_dim": 32}),
        ("RecurrentGemma", {"lru_width": 32, "num_hidden_layers": 3}),
        ("Lfm2", {"layer_types": ["conv", "full_attention"]}),
        ("T5", {"d_ff": 64, "num_layers": 2, "decoder_start_token_id": 0}),
    ],
)
def test_each_architecture_continues_as_transformers_does(
    family, settings, gpt2, tmp_path
):
    network = small_network(family, vocab_size=50257, initializer_range=0.5, **settings)
    network.save_pretrained(tmp_path)
    gpt2.tokenizer.save_pretrained(tmp_path)
    model, texts = psylm.load_model(tmp_path), ["One dog ran off", "Two cats sat down"]
    openings = list(map(Opening, texts))
    greedy = sample_texts(model, openings, Sampling(2, 6, 0), never, UNCACHED)
    for text, own in zip(texts, greedy, strict=True):
        ids = [*[50256] * (family != "T5"), *gpt2.tokenizer(text)["input_ids"]]
        expected = network.generate(
            torch.tensor([ids]), max_new_tokens=6, do_sample=False
        )
        assert {each.text for each in own} == {gpt2.tokenizer.decode(expected[0, -6:])}
    # Rows part and change places here, and one sample alone has no such steps.
    several, first = (
        sample_texts(model, openings, Sampling(n, 6), never, UNCACHED) for n in (5, 1)
    )
    assert [own[:1] for own in several] == first
