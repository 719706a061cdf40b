"""Check the installation, ending in a real mixed model."""

import importlib
import shutil
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from psylm.errors import PsylmError, SetupError
from psylm.resources import cache_folder

LOW_SPACE = 2**30


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def main(arguments: Namespace) -> int:
    checks: list[tuple[str, Callable[[], str], bool]] = [
        ("Scoring", _scoring, True),
        ("Cache", _cache, True),
        ("Corpora", _corpora, False),
        ("Clusters", lambda: _versions("distributed"), False),
        ("R", _r, True),
        ("Mixed models", _fit, True),
    ]
    failed = []
    for name, check, needed in checks:
        if name == "Mixed models" and "R" in failed:
            continue
        try:
            print(f"ok       {name}: {check()}", flush=True)
        except (PsylmError, OSError) as error:
            print(f"{'BROKEN' if needed else 'optional':8} {name}: {error}", flush=True)
            failed += [name] * needed
    print(f"To put right: {', '.join(failed)}." if failed else "psylm is ready.")
    return 1 if failed else 0


def _versions(*packages: str) -> str:
    found = []
    for name in packages:
        try:
            found.append(
                f"{name} "
                f"{getattr(importlib.import_module(name), '__version__', '')}".strip()
            )
        except (
            Exception
        ) as error:  # A broken compiled package raises errors of many kinds.
            raise SetupError(
                f"{name} does not load ({error}). Run: pip install --upgrade {name}"
            ) from None
    return ", ".join(found)


def _scoring() -> str:
    versions = _versions("pandas", "torch", "transformers", "minicons")
    from psylm.scoring.devices import choose_device

    return f"{versions}, on {choose_device('auto')}"


def _cache() -> str:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise SetupError(
            f"Cannot write to {folder} ({error.strerror}). Set PSYLM_CACHE to "
            "another folder."
        ) from None
    if (free := shutil.disk_usage(folder).free) < LOW_SPACE:
        raise SetupError(
            f"{folder} has under 1 GB free. Free some, or set PSYLM_CACHE."
        )
    return f"{folder}, {free / 2**30:.0f} GB free"


def _corpora() -> str:
    versions = _versions("spacy")
    from psylm.corpus.jobs import Settings, pipeline_version

    return f"{versions}, {Settings.pipeline} {pipeline_version(Settings.pipeline)}"


def _r() -> str:
    from psylm.r_bridge import bridge

    return ", ".join(
        f"{name} {version}" for name, version in bridge.call("versions").items()
    )


def _fit() -> str:
    from psylm.r_bridge import bridge

    return str(bridge.call("self_test"))
