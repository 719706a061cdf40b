"""Test language models as psycholinguists test people."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from psylm.errors import PsylmError

if TYPE_CHECKING:
    from psylm.corpus.extraction import find_relatives
    from psylm.r_bridge.fits import (
        compare_predictors,
        fit_choice,
        fit_ratings,
        fit_surprisal,
    )
    from psylm.r_bridge.probing import probe_layers
    from psylm.runs.analysis import analyse
    from psylm.runs.exchange import export_sentences, import_surprisals
    from psylm.runs.study import check_study, prompt, run_study
    from psylm.scoring.inspection import predict, tokenize
    from psylm.scoring.loading import load_model
    from psylm.scoring.score import score
    from psylm.scoring.vectors import word_vectors
    from psylm.training.baselines import train

__all__ = [
    "PsylmError",
    "analyse",
    "check_study",
    "compare_predictors",
    "export_sentences",
    "find_relatives",
    "fit_choice",
    "fit_ratings",
    "fit_surprisal",
    "import_surprisals",
    "load_model",
    "predict",
    "probe_layers",
    "prompt",
    "run_study",
    "score",
    "tokenize",
    "train",
    "word_vectors",
]

# Resolved on first use, so that importing psylm loads neither torch nor pandas.
_MODULES = {
    "__version__": "psylm.resources",
    "analyse": "psylm.runs.analysis",
    "check_study": "psylm.runs.study",
    "compare_predictors": "psylm.r_bridge.fits",
    "export_sentences": "psylm.runs.exchange",
    "find_relatives": "psylm.corpus.extraction",
    "fit_choice": "psylm.r_bridge.fits",
    "fit_ratings": "psylm.r_bridge.fits",
    "fit_surprisal": "psylm.r_bridge.fits",
    "import_surprisals": "psylm.runs.exchange",
    "load_model": "psylm.scoring.loading",
    "predict": "psylm.scoring.inspection",
    "probe_layers": "psylm.r_bridge.probing",
    "prompt": "psylm.runs.study",
    "run_study": "psylm.runs.study",
    "score": "psylm.scoring.score",
    "tokenize": "psylm.scoring.inspection",
    "train": "psylm.training.baselines",
    "word_vectors": "psylm.scoring.vectors",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'psylm' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
