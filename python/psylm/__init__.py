"""Test language models as psycholinguists test people."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from psylm.errors import PsylmError

if TYPE_CHECKING:
    from psylm.corpus.extraction import find_relatives
    from psylm.runs.analysis import analyse
    from psylm.runs.exchange import export_sentences, import_surprisals
    from psylm.runs.prompting import prompt
    from psylm.runs.study import run_study
    from psylm.scoring.inspection import predict, tokenize
    from psylm.scoring.loading import load_model
    from psylm.scoring.table import score
    from psylm.scoring.vectors import word_vectors
    from psylm.stats.fits import fit_choice, fit_ratings, fit_surprisal
    from psylm.stats.probing import probe_layers
    from psylm.training.baselines import train

__all__ = [
    "PsylmError",
    "analyse",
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
    "export_sentences": "psylm.runs.exchange",
    "find_relatives": "psylm.corpus.extraction",
    "fit_choice": "psylm.stats.fits",
    "fit_ratings": "psylm.stats.fits",
    "fit_surprisal": "psylm.stats.fits",
    "import_surprisals": "psylm.runs.exchange",
    "load_model": "psylm.scoring.loading",
    "predict": "psylm.scoring.inspection",
    "probe_layers": "psylm.stats.probing",
    "prompt": "psylm.runs.prompting",
    "run_study": "psylm.runs.study",
    "score": "psylm.scoring.table",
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
