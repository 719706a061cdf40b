"""Load spaCy's pipelines, and keep them quick and small over a long corpus."""

from typing import Any

import numpy as np
import spacy
import torch
from thinc.api import NumpyOps

from psylm.corpus.jobs import pipeline_version
from psylm.corpus.syntax import RELATIVE
from psylm.errors import InputError
from psylm.products import onednn_linear, onednn_suits

SENTENCIZER = ""
# A pipeline remembers every word that it meets, so it is loaded afresh after this many.
# spaCy's memory zones would bound it too, but they turn off the tokenizer's cache.
MOST_WORDS = 100_000
ROW_STEP = 128

_loaded: dict[str, Any] = {}


class QuickOps(NumpyOps):
    """Matrix products are half of a pipeline's time, and those of thinc's own BLIS take
    over twice as long as NumPy's, or four times as long as oneDNN's."""

    def __init__(self) -> None:
        super().__init__(use_blis=False)

    def gemm(
        self,
        x: Any,
        y: Any,
        out: Any = None,
        trans1: bool = False,
        trans2: bool = False,
    ) -> Any:
        if out is not None or trans1 or not (trans2 and len(x) and onednn_suits()):
            return super().gemm(x, y, out=out, trans1=trans1, trans2=trans2)
        # oneDNN compiles and keeps a kernel for each shape, so there must be few.
        inputs = torch.from_numpy(np.pad(x, ((0, -len(x) % ROW_STEP), (0, 0))))
        return onednn_linear(inputs, torch.tensor(y)).numpy()[: len(x)]


def load_pipeline(name: str) -> Any:
    if name not in _loaded or len(_loaded[name].vocab) > MOST_WORDS:
        _loaded.pop(name, None)
        _loaded[name] = _sentencizer() if name == SENTENCIZER else _parser(name)
        _loaded[name].tokenizer.max_cache_size = MOST_WORDS
    return _loaded[name]


def _sentencizer() -> Any:
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    return nlp


def _parser(name: str) -> Any:
    pipeline_version(name)
    nlp = spacy.load(name)
    labels = set(nlp.pipe_labels.get("parser", ()))
    if nlp.lang != "en" or not labels & RELATIVE:
        raise InputError(
            f"The pipeline {name} does not label English relative clauses as relcl or "
            "acl:relcl, so psylm would find none. Use one of spaCy's English pipelines."
        )
    _quicken(nlp)
    return nlp


def _quicken(nlp: Any) -> None:
    ops = QuickOps()
    for _, component in nlp.pipeline:
        model: Any = getattr(component, "model", None)
        for layer in model.walk() if hasattr(model, "walk") else ():
            if isinstance(layer.ops, NumpyOps):
                layer.ops = ops
        # The lemmatizer searches lists of all English words, from end to end.
        lookups: Any = getattr(component, "lookups", ())
        if "lemma_index" in lookups:
            index = lookups.get_table("lemma_index")
            index.update({part: set(lemmas) for part, lemmas in index.items()})
