import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from minicons import scorer
from support import CAUSAL, MASKED, plain_surprisals, score, small_network

import psylm
from psylm.errors import ModelError
from psylm.materials.loading import one_study
from psylm.scoring.engines.attention import FlatAttention
from psylm.scoring.engines.head import ChunkedHead
from psylm.scoring.engines.interface import Query
from psylm.scoring.engines.packing import pack_copies
from psylm.scoring.engines.planning import tree_jobs
from psylm.scoring.engines.workers import in_workers, raise_if_stopped

STIMULI = one_study("animacy").stimuli.iloc[[0, 1, 2, 3, 100, 101, 405, 766]]
STORIES = {"context": STIMULI["context"].tolist(), "text": STIMULI["text"].tolist()}
ALL_SHORTCUTS = {"trimmed head", "fast kernels", "shared prefixes"}


def by_token(model, rows, **options):
    context = "context" if "context" in rows else None
    scores = score(model, rows, context=context, level="token", unit="nats", **options)
    return scores["surprisal"].to_numpy()


@pytest.mark.parametrize(
    "name",
    [
        CAUSAL,
        "EleutherAI/gpt-neo-125m",
        "EleutherAI/pythia-70m",
        "HuggingFaceTB/SmolLM2-135M",
    ],
)
def test_causal_models_agree_with_minicons(name):
    # The last two rows are longer than GPT-Neo's local window, and share their story.
    rows = {
        "context": [*STORIES["context"][3:6], *[" ".join(STORIES["context"])] * 2],
        "text": [*STORIES["text"][3:6], *STORIES["text"][:2]],
    }
    reference = scorer.IncrementalLMScorer(name, "cpu")
    if reference.model.dtype != torch.float32:
        reference.model = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype="float32"
        )
    expected = [
        reference.conditional_score(
            context, text, reduction=lambda x: -x.numpy(), bos_token=True
        )[0]
        for context, text in zip(rows["context"], rows["text"], strict=True)
    ]
    model = psylm.load_model(name)
    assert len(model.tokenizer(rows["context"][-1])["input_ids"]) > 256
    np.testing.assert_allclose(
        by_token(model, rows), np.concatenate(expected), atol=1e-3
    )
    if "pythia" not in name:
        assert set(model.engine.shortcuts) == ALL_SHORTCUTS


def test_relaxed_float32_gives_pythia_every_shortcut_and_is_as_near_the_truth():
    name, texts = "EleutherAI/pythia-70m", STORIES["context"]
    strict, relaxed = (
        psylm.load_model(name, precision=each)
        for each in ("float32", "float32-relaxed")
    )
    assert set(relaxed.engine.shortcuts) == ALL_SHORTCUTS
    assert "shared prefixes" not in strict.engine.shortcuts
    exact = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float64")
    rows = [[0, *strict.tokenizer(text)["input_ids"]] for text in texts]
    truth = np.concatenate([plain_surprisals(exact, row) for row in rows])
    errors = [(by_token(model, texts) - truth).std() for model in (strict, relaxed)]
    assert errors[1] < 3 * errors[0] < 0.01


def test_relaxed_float32_still_respects_a_window():
    model = psylm.load_model("EleutherAI/gpt-neo-125m", precision="float32-relaxed")
    assert model.engine._can_flatten(256) and not model.engine._can_flatten(512)


@pytest.mark.parametrize("name", [MASKED, "FacebookAI/roberta-base"])
def test_masked_models_agree_with_minicons(name):
    # minicons' words are the tokenizer's, which would cut "doesn't" in three.
    texts = ["The traveler lost the souvenir.", "Unhappiness dwindles, does it not?"]
    reference = scorer.MaskedLMScorer(name, "cpu")
    model = psylm.load_model(name)
    found = {}
    for ours, theirs in (("original", "original"), ("within-word", "within_word_l2r")):
        encoded = reference.tokenizer(texts, padding=True)
        expected = reference.compute_stats(
            reference.get_masked_tensors(encoded, theirs)
        )
        found[ours] = by_token(model, texts, pll=ours)
        np.testing.assert_allclose(found[ours], -np.concatenate(expected), atol=1e-3)
    assert np.abs(found["original"] - found["within-word"]).max() > 0.1
    assert "shared first layer" in model.engine.shortcuts


@pytest.mark.parametrize("fixture", ["gpt2", "bert"])
def test_the_engines_agree(fixture, request):
    fast = request.getfixturevalue(fixture)
    rows = {name: values[:2] for name, values in STORIES.items()}
    np.testing.assert_allclose(
        by_token(fast.name, rows, engine="minicons"), by_token(fast, rows), atol=1e-3
    )


def test_an_encoder_decoder_scores_the_text_given_the_context():
    name, context, text = (
        "google-t5/t5-small",
        "translate English to German: Hello.",
        "Hallo Welt.",
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    labels = tokenizer(text, add_special_tokens=False, return_tensors="pt")["input_ids"]
    loss = network(**tokenizer(context, return_tensors="pt"), labels=labels).loss.item()
    found = score(
        name,
        {"context": [context], "text": [text]},
        context="context",
        unit="nats",
        rank=True,
    )
    plain = score(
        name, {"context": [context], "text": [text]}, context="context", unit="nats"
    )
    assert [found["mean_surprisal"][0], plain["mean_surprisal"][0]] == pytest.approx(
        [loss, loss], abs=1e-4
    )


def test_scores_depend_on_neither_batch_size_nor_row_order(gpt2):
    expected = score(gpt2, STORIES, context="context")["surprisal"].to_numpy()
    backwards = {name: values[::-1] for name, values in STORIES.items()}
    assert (
        score(gpt2, backwards, context="context")["surprisal"].to_numpy()[::-1]
        == expected
    ).all()
    alone = [
        score(gpt2, {k: [v[i]] for k, v in STORIES.items()}, context="context")
        for i in range(8)
    ]
    np.testing.assert_allclose(
        [each["surprisal"][0] for each in alone], expected, atol=1e-3
    )
    few = {name: values[:3] for name, values in STORIES.items()}
    small = score(CAUSAL, few, context="context", batch_tokens=3)
    np.testing.assert_allclose(small["surprisal"], expected[:3], atol=1e-3)


@pytest.mark.parametrize(
    ("family", "settings", "refused"),
    [
        ("Mistral", {"sliding_window": 16}, {"shared prefixes"}),
        ("GPTJ", {"rotary_dim": 8}, set()),
        ("OPT", {"word_embed_proj_dim": 32}, set()),
        ("Qwen3", {"head_dim": 16}, set()),
        ("Bloom", {}, {"shared prefixes"}),
        ("Mamba", {}, {"shared prefixes"}),
        ("Cohere", {"logit_scale": 0.5}, set()),
        (
            "Gemma2",
            {
                "head_dim": 16,
                "final_logit_softcapping": 2.0,
                "attn_logit_softcapping": None,
            },
            set(),
        ),
        (
            "RecurrentGemma",
            {"lru_width": 32, "logits_soft_cap": 2.0, "num_hidden_layers": 3},
            ALL_SHORTCUTS,
        ),
        (
            "GPTNeo",
            {"attention_types": [[["global", "local"], 1]], "window_size": 32},
            {"shared prefixes"},
        ),
    ],
)
def test_a_shortcut_that_an_architecture_breaks_is_left_out(
    family, settings, refused, gpt2, tmp_path
):
    """The output layer is also wider than the tokenizer's vocabulary."""
    network = small_network(family, **settings)
    network.save_pretrained(tmp_path)
    gpt2.tokenizer.save_pretrained(tmp_path)
    texts = [
        f"{context} {text}" for context, text in zip(*STORIES.values(), strict=True)
    ]
    expected = [
        plain_surprisals(network, [50256, *gpt2.tokenizer(text)["input_ids"]])
        for text in texts
    ]
    model = psylm.load_model(tmp_path)
    np.testing.assert_allclose(
        by_token(model, texts), np.concatenate(expected), atol=1e-3
    )
    assert not refused & set(model.engine.shortcuts)
    assert refused or "shared prefixes" in model.engine.shortcuts


def test_a_batch_that_runs_out_of_memory_is_split(gpt2, monkeypatch):
    texts = [f"{number} " * 300 for number in range(3)]
    expected = by_token(gpt2, texts)
    read = gpt2.engine.network.read

    def small_card(packed, *others):
        if packed.batches[0].ids.size > room:
            raise torch.OutOfMemoryError
        return read(packed, *others)

    room = 400

    monkeypatch.setattr(gpt2.engine.network, "read", small_card)
    monkeypatch.setattr(gpt2.engine, "batch_tokens", 1024)
    np.testing.assert_allclose(by_token(gpt2, texts), expected, atol=1e-3)
    assert gpt2.engine.batch_tokens < 600
    room = 200
    with pytest.raises(ModelError, match="One text of 300 tokens does not fit"):
        by_token(gpt2, texts)


def test_workers_agree_with_one_thread_and_leave_torch_s_setting_alone(gpt2):
    """The long context is shared too, across batches."""
    context = " ".join(STORIES["context"])
    texts = one_study("animacy").stimuli["text"].tolist()[::6]
    rows = {"context": [context] * len(texts), "text": texts}
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        found = score(gpt2, rows, context="context", unit="nats")["surprisal"]
        assert ThreadPoolExecutor(1).submit(torch.get_num_threads).result() == 2
    finally:
        torch.set_num_threads(threads)
    some = {name: values[::40] for name, values in rows.items()}
    plain = score(CAUSAL, some, context="context", unit="nats", engine="minicons")
    np.testing.assert_allclose(found[::40], plain["surprisal"], atol=1e-3)


def test_a_worker_stops_when_nobody_waits_for_it():
    def work(seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            raise_if_stopped()
            time.sleep(0.01)
        finished.append(seconds)

    finished = []
    results = in_workers(work, [0.05, 30], 2)
    next(results)
    results.close()
    assert finished == [0.05]


def test_a_logit_far_above_the_first_chunk_s_does_not_overflow(gpt2, tmp_path):
    network = small_network("Llama")
    network.lm_head.weight.data[-64:] *= 60
    network.save_pretrained(tmp_path)
    gpt2.tokenizer.save_pretrained(tmp_path)
    text = STORIES["context"][0]
    expected = plain_surprisals(network, [50256, *gpt2.tokenizer(text)["input_ids"]])
    model = psylm.load_model(tmp_path)
    assert max(expected) > 100 and "trimmed head" in model.engine.shortcuts
    np.testing.assert_allclose(by_token(model, [text]), expected, atol=1e-3)


@given(st.integers(0, 99), st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_the_chunked_head_reads_what_a_whole_one_does(seed, rows, size, boundary):
    torch.manual_seed(seed)
    whole, states = torch.nn.Linear(8, 50).requires_grad_(False), torch.randn(45, 8)
    model = torch.nn.ModuleDict({"head": whole})
    model.get_output_embeddings = lambda: whole
    model.config = transformers.PretrainedConfig()
    with patch("psylm.scoring.engines.head.CPU_CHUNK", (rows, size)):
        head = ChunkedHead(model, kernels=False)
    random = np.random.default_rng(seed)
    readers, targets = random.permutation(90) % 45, random.integers(50, size=90)
    ends = (3, 24, 49) if boundary else ()
    log_probs = whole(states).log_softmax(1)[readers]
    expected = [log_probs[range(90), targets], log_probs[:, list(ends)].logsumexp(1)]
    np.testing.assert_allclose(
        head.log_probs(states, readers, targets, ends).T,
        torch.stack(expected[: 1 + boundary]),
        atol=1e-5,
    )


SEQUENCES = st.lists(
    st.lists(st.integers(0, 2), min_size=1, max_size=8).map(tuple),
    min_size=1,
    max_size=30,
)


def seen_at_each_read(packed, card):
    """Even attention to one-hot values shows which token stands at which position."""
    seen, attend = [], None
    for ids, read, layout in packed.batches:
        attend = FlatAttention(layout, attend)
        values = torch.eye(24)[layout.positions * 3 + ids[:, 0]][:, None, None]
        with patch("psylm.scoring.engines.attention.in_groups", lambda _: card):
            seen += (attend(values * 0, values, values, None)[read, 0] > 0).tolist()
    return [[index % 3 for index in np.flatnonzero(seen[i])] for i in packed.readers]


def read_everywhere(sequences):
    return [Query(ids, tuple(range(len(ids))), ids) for ids in sequences]


@given(SEQUENCES, st.integers(1, 40), st.integers(1, 8), st.booleans())
def test_each_node_of_a_tree_sees_its_own_prefix_and_no_more(
    sequences, budget, block, card
):
    queries, indices = read_everywhere(sequences), list(range(len(sequences)))
    jobs = list(tree_jobs(queries, indices, budget, 2, block, card))
    assert sorted(index for job in jobs for index in job.indices) == indices
    for job in jobs:
        own = [queries[index] for index in job.indices]
        assert seen_at_each_read(job.pack(own), card) == [
            list(ids[: position + 1]) for ids, read, _ in own for position in read
        ]


@given(SEQUENCES, st.integers(1, 40), st.booleans())
def test_each_token_of_a_masked_copy_sees_that_copy_and_no_more(
    sequences, budget, card
):
    packed = pack_copies(read_everywhere(sequences), budget)
    assert seen_at_each_read(packed, card) == [
        list(ids) for ids in sequences for _ in ids
    ]
