"""Today's checkpoints, in small: saved oddly, or too large to load whole."""

import json

import numpy as np
import pytest
import torch
import transformers
from support import plain_surprisals, score, small_network

import psylm
from psylm.errors import ModelError, PsylmWarning
from psylm.scoring.engines.widening import Stored
from psylm.scoring.families import weights

STORY = "There are two boys and a woman in the scene. " * 4
TEXTS = [
    STORY + "The boy that she lifts is wet.",
    STORY + "He ran.",
    "The dog chased a cat.",
]


def saved(network, tokenizer, folder, **changes):
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    file = folder / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))
    return folder


def assert_plain(model, network, tokenizer, start=(50256,), tolerance=1e-3):
    rows = [
        [*start, *tokenizer(text, add_special_tokens=False)["input_ids"]]
        for text in TEXTS
    ]
    expected = np.concatenate([plain_surprisals(network, row) for row in rows])
    found = score(model, TEXTS, level="token", unit="nats")["surprisal"]
    np.testing.assert_allclose(found, expected, atol=tolerance)


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(weights, "total_memory", lambda _: 2**20)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("Llama", {"num_hidden_layers": 4}),
        ("GPT2", {}),
        ("Gemma2", {"head_dim": 16, "hidden_size": 48, "num_hidden_layers": 4}),
        ("GPTJ", {"rotary_dim": 8}),
        ("Mixtral", {"num_local_experts": 3}),
    ],
)
def test_a_large_model_stays_in_its_file_and_scores_as_in_float32(
    family, settings, gpt2, tmp_path, little_memory
):
    """Its norms are saved in float32, and the rest in bfloat16."""
    network = small_network(family, **settings)
    for weight in network.parameters():
        weight.data = (
            weight.data.bfloat16() if weight.dim() > 1 else weight.data + 0.0123
        )
    model = psylm.load_model(saved(network, gpt2.tokenizer, tmp_path))
    for weight in network.parameters():
        weight.data = weight.data.float()
    network.set_attn_implementation("eager")
    assert_plain(model, network, gpt2.tokenizer, tolerance=1e-4)
    assert {"trimmed head", "shared prefixes"} <= set(model.engine.shortcuts)
    matrices = [each for each in model.network.model.parameters() if each.dim() > 1]
    assert all(
        isinstance(w, Stored) and w.saved.dtype == torch.bfloat16 for w in matrices
    )


def test_a_large_masked_model_keeps_its_scores_and_shortcuts(bert, monkeypatch):
    expected = score(bert, TEXTS[2:])["surprisal"]
    monkeypatch.setattr(weights, "total_memory", lambda _: 2**20)
    large = psylm.load_model(bert.name)
    assert (
        "widened" in large.engine.description
        and large.engine.shortcuts == bert.engine.shortcuts
    )
    np.testing.assert_allclose(
        score(large, TEXTS[2:])["surprisal"], expected, atol=1e-3
    )


def test_tokens_are_those_of_tokenizer_json_whatever_class_is_named(gpt2, tmp_path):
    network = small_network("Llama")
    saved(network, gpt2.tokenizer, tmp_path, tokenizer_class="LlamaTokenizerFast")
    assert_plain(tmp_path, network, gpt2.tokenizer)


@pytest.mark.parametrize("engine", ["fast", "minicons"])
def test_capped_attention_is_that_of_the_eager_pass(engine, gpt2, tmp_path):
    network = small_network("Gemma2", head_dim=16, attn_logit_softcapping=0.2)
    model = psylm.load_model(saved(network, gpt2.tokenizer, tmp_path), engine=engine)
    network.set_attn_implementation("eager")
    assert_plain(model, network, gpt2.tokenizer)
    uncapped = small_network("Gemma2", head_dim=16, attn_logit_softcapping=None)
    with pytest.raises(AssertionError):
        assert_plain(model, uncapped, gpt2.tokenizer)
    assert engine == "minicons" or "shared prefixes" in model.engine.shortcuts


def test_the_start_token_is_the_one_that_the_tokenizer_puts(tmp_path):
    pieces = [
        "<s>",
        "<pad>",
        "</s>",
        "<unk>",
        "\u2581",
        *sorted(set("".join(TEXTS)) - {" "}),
    ]
    tokenizer = transformers.XGLMTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    network = small_network("XGLM", vocab_size=64, attention_heads=2, ffn_dim=64)
    assert tokenizer("a")["input_ids"][0] == 2 != tokenizer.bos_token_id
    assert_plain(saved(network, tokenizer, tmp_path), network, tokenizer, start=[2])


def test_a_declared_window_is_obeyed_though_no_check_could_see_it(gpt2, tmp_path):
    network = small_network("Mistral", sliding_window=100, initializer_range=1e-5)
    engine = psylm.load_model(saved(network, gpt2.tokenizer, tmp_path)).engine
    assert engine._can_flatten(64) and not engine._can_flatten(256)


def test_a_start_token_beyond_the_embeddings_gets_a_message(gpt2, tmp_path):
    saved(small_network("GPT2", vocab_size=50256), gpt2.tokenizer, tmp_path)
    with pytest.raises(
        ModelError, match="start token .* only 50256 embeddings.*--no-bos"
    ):
        score(tmp_path, TEXTS)
    assert score(tmp_path, TEXTS[2:], bos=False)["surprisal"].notna().all()


def test_a_checkpoint_far_worse_than_a_guess_is_named(gpt2, tmp_path, recwarn):
    score(gpt2, ["qzx jvk 7#ü wqq Ω"])
    assert not recwarn
    saved(small_network("Llama", initializer_range=1.0), gpt2.tokenizer, tmp_path)
    with pytest.warns(PsylmWarning, match="is suspect"):
        score(tmp_path, TEXTS)


@pytest.mark.parametrize("large", [False, True])
def test_a_lora_folder_scores_on_its_base_model(large, gpt2, tmp_path, request):
    import peft

    base = saved(small_network("Llama"), gpt2.tokenizer, tmp_path / "base")
    settings = peft.LoraConfig(
        target_modules=["q_proj", "down_proj"], init_lora_weights=False
    )
    network = peft.get_peft_model(
        transformers.AutoModelForCausalLM.from_pretrained(base), settings
    ).eval()
    network.save_pretrained(tmp_path / "lora")
    if large:
        request.getfixturevalue("little_memory")
    assert_plain(psylm.load_model(tmp_path / "lora"), network, gpt2.tokenizer)
    with pytest.raises(AssertionError):
        assert_plain(base, network, gpt2.tokenizer)


def test_a_sentencepiece_file_is_enough(tmp_path):
    import sentencepiece

    options = {"vocab_size": 40, "hard_vocab_limit": False, "minloglevel": 2}
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_prefix=tmp_path / "spiece",
        **options,
        **ids,
    )
    small_network(
        "T5", vocab_size=200, num_layers=1, decoder_start_token_id=0
    ).save_pretrained(tmp_path)
    own = sentencepiece.SentencePieceProcessor(str(tmp_path / "spiece.model"))
    found = score(
        tmp_path, {"c": TEXTS[:1], "text": TEXTS[2:]}, context="c", level="token"
    )
    assert found["token_id"].tolist() == own.encode(TEXTS[2])


@pytest.mark.parametrize("large", [False, True])
def test_a_model_that_also_reads_images_scores_text(large, gpt2, tmp_path, request):
    vision = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 16,
    }
    text = small_network("Mistral", sliding_window=None, head_dim=16).config
    config = transformers.Mistral3Config(
        vision_config=vision, text_config=text, image_token_index=50300
    )
    network = transformers.Mistral3ForConditionalGeneration(config).eval()
    if large:
        request.getfixturevalue("little_memory")
    model = psylm.load_model(saved(network, gpt2.tokenizer, tmp_path))
    assert_plain(model, network, gpt2.tokenizer)
    assert "shared prefixes" in model.engine.shortcuts
