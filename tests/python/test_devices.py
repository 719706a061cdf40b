"""Processors and cards that this machine lacks, simulated as far as they can be."""

import copy
import json
import os
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from support import score, small_network
from torch.overrides import TorchFunctionMode

import psylm
from psylm import products
from psylm.errors import ModelError, PsylmWarning
from psylm.materials.loading import one_study
from psylm.scoring import devices
from psylm.scoring.engines import attention
from psylm.scoring.engines.fast import GPU_BLOCK
from psylm.scoring.engines.interface import Query
from psylm.scoring.engines.planning import copy_jobs, tree_jobs
from psylm.scoring.engines.trimming import TrimmedNetwork
from psylm.scoring.families import weights
from psylm.scoring.loading import open_model

STORIES = one_study("animacy").stimuli.iloc[:12][["context", "text"]].to_dict("list")


class Calls(TorchFunctionMode):
    """The meta device has no values, so a step that waits for one raises an error."""

    def __init__(self):
        super().__init__()
        self.shapes = Counter()

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        if function is torch.nn.functional.scaled_dot_product_attention:
            self.shapes[(arguments[0].shape[2], arguments[1].shape[2])] += 1
        return function(*arguments, **keywords or {})


@pytest.mark.parametrize("family", ["Llama", "GPT2", "Bert"])
def test_a_card_gets_few_attention_calls_and_is_never_waited_for(family):
    draw, causal = random.Random(1), family != "Bert"
    stems = [
        draw.choices(range(99), k=n)
        for n in (3, 20, 70, 200, 600, 2000)[: 6 if causal else 4]
    ]
    texts = [
        (*stem, *draw.choices(range(99), k=draw.randint(1, 40))) for stem in stems * 40
    ]
    queries = [Query(ids, (len(ids) - 1,), (1,)) for ids in texts]
    indices = list(range(len(queries)))
    (job,) = (
        tree_jobs(queries, indices, 32768, 1, GPU_BLOCK, even=True)
        if causal
        else copy_jobs(queries, indices, 32768, 1)
    )
    packed = job.pack([queries[index] for index in job.indices])
    model = small_network(family, max_position_embeddings=2048).to("meta")
    network = TrimmedNetwork(model, kernels=True)
    with Calls() as calls, torch.inference_mode():
        states = network.states(packed.batches)
        network._head.log_probs(states, packed.readers, np.ones(len(texts), int), ())
    layers = model.config.num_hidden_layers
    assert len(packed.batches) == 1 and len(packed.batches[0].ids) > 7000
    assert 2 * layers < calls.shapes.total() <= 10 * layers
    assert all(size & (size - 1) == 0 for shape in calls.shapes for size in shape)


@pytest.mark.parametrize("fixture", ["gpt2", "bert"])
def test_a_card_s_attention_gives_the_same_scores(fixture, request, monkeypatch):
    model = request.getfixturevalue(fixture)
    rows = (
        STORIES
        if fixture == "gpt2"
        else {"context": ["Yes.", "He said so. " * 5], "text": ["It is.", "No."]}
    )
    expected = score(model, rows, context="context")["surprisal"]
    monkeypatch.setattr(attention, "in_groups", lambda _: True)
    monkeypatch.setattr(model.engine, "batch_tokens", 200)
    np.testing.assert_allclose(
        score(model, rows, context="context")["surprisal"], expected, atol=1e-3
    )


def test_weights_leave_room_on_each_card_and_the_rest_stay_on_the_host(
    tiny, monkeypatch
):
    model, meta = open_model(tiny), torch.device("meta")
    monkeypatch.setattr(weights, "choose_device", lambda _: meta)
    monkeypatch.setattr(weights, "total_memory", lambda _: 12_000_000)
    network = weights.Weights(model.files, model.runtime).load()
    sizes = Counter()
    for each in network.parameters():
        sizes[getattr(each, "saved", each).device.type] += each.nbytes
    assert 6e6 < sizes["meta"] <= 0.6 * 12e6 and sizes["cpu"] > 6e6
    assert network(torch.ones(1, 5, dtype=int, device=meta)).logits.shape == (
        1,
        5,
        50304,
    )


def test_a_device_that_disagrees_with_the_cpu_is_not_used(tiny, monkeypatch):
    fused, sample = (
        torch.nn.functional.scaled_dot_product_attention,
        weights.Weights.sample,
    )
    expected = score(tiny, STORIES["text"][:2])["surprisal"]
    monkeypatch.setattr(
        torch.nn.functional,
        "scaled_dot_product_attention",
        lambda *a, **k: 2 * fused(*a, **k),
    )
    np.testing.assert_allclose(
        score(tiny, STORIES["text"][:2])["surprisal"], expected, atol=1e-3
    )

    def spoilt(self, attention=None, *, reference=False):
        model = copy.deepcopy(sample(self, attention))
        model.lm_head.weight *= 1 if reference else 2
        return model

    monkeypatch.setattr(weights.Weights, "sample", spoilt)
    with pytest.raises(ModelError, match="differs from float32 on the CPU"):
        score(tiny, ["Go."])


@pytest.mark.parametrize("engine", ["fast", "minicons"])
def test_a_plain_error_about_memory_shrinks_batches_or_fails_that_model(
    engine, tiny, monkeypatch
):
    model, room = psylm.load_model(tiny, engine=engine), 20
    texts = [f"The {n} dogs ran off" for n in range(30)]
    expected = score(model, texts)["surprisal"]
    embed = torch.nn.functional.embedding

    def on_a_small_mac(ids, *rest):
        if ids.numel() > room:
            raise RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")
        return embed(ids, *rest)

    monkeypatch.setattr(torch.nn.functional, "embedding", on_a_small_mac)
    np.testing.assert_allclose(score(model, texts)["surprisal"], expected, atol=1e-3)
    room = 3
    with pytest.raises(ModelError, match="does not fit"):
        score(tiny, texts, engine=engine)


@pytest.fixture
def remeasured(monkeypatch, tmp_path):
    monkeypatch.setattr(products, "cache_folder", lambda: tmp_path)
    for _ in range(2):
        products.onednn_suits.cache_clear()
        products._cpu_rates.cache_clear()
        if _ == 0:
            yield


def test_the_faster_product_is_measured_once_and_either_gives_the_same(
    remeasured, tiny, tmp_path
):
    if not products.has_onednn():
        pytest.skip("this torch has no oneDNN")
    products.onednn_suits()
    (file,) = tmp_path.glob("products/*")
    found = []
    for rate, name in ((2, "oneDNN"), (0.8, "torch's own products")):
        file.write_text(json.dumps({"default": 1, "oneDNN": rate}))
        products.onednn_suits.cache_clear()
        products._cpu_rates.cache_clear()
        model = psylm.load_model(tiny)
        assert name in model.engine.description
        found.append(score(model, STORIES, context="context")["surprisal"])
    np.testing.assert_allclose(*found, atol=1e-3)


def test_everything_works_without_onednn(remeasured, tiny, monkeypatch, tmp_path):
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    assert (
        "shared prefixes, torch's own products"
        in psylm.load_model(tiny).engine.description
    )
    assert (
        len(psylm.word_vectors(pd.DataFrame({"text": ["Go."]}), tiny, progress=False))
        == 3
    )
    (tmp_path / "c.txt").write_text("The man I met was kind.")
    assert (
        len(
            psylm.find_relatives(
                tmp_path / "c.txt", workers=1, cache=False, progress=False
            )
        )
        == 1
    )


def test_a_processor_without_16_bit_products_uses_float32(tiny, monkeypatch):
    monkeypatch.setattr(devices, "has_native", lambda dtype: dtype == "float32")
    with pytest.warns(PsylmWarning, match="no instructions for bfloat16"):
        assert open_model(tiny, precision="bfloat16").record()["precision"] == "float32"


def test_a_card_that_torch_was_not_built_for_is_noticed(tiny, tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: NVIDIA A100'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(weights, "unused_card", devices.unused_card.__wrapped__)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    with pytest.warns(PsylmWarning, match="built for the CPU alone.*pytorch.org"):
        score(tiny, ["Go."])
