"""Check the installation, ending in a real mixed model and a figure."""

import importlib
import shutil
import subprocess
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from psylm.cli import options
from psylm.errors import InputError, PsylmError, SetupError
from psylm.resources import cache_folder

LOW_SPACE = 2**30


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--install",
        action="store_true",
        help="first install the R packages that your R lacks",
    )
    parser.add_argument(
        "--model", help="also check this model against the CPU, and time it"
    )
    options.add_model_options(parser, cache=False)


def main(arguments: Namespace) -> int:
    runtime = options.keywords(arguments, without=("install", "model", "progress"))
    if runtime and not arguments.model:
        raise InputError(
            f"--{next(iter(runtime)).replace('_', '-')} goes with --model."
        )
    if arguments.install:
        _install()
    checks: list[tuple[str, Callable[[], str], bool]] = [
        ("Scoring", _scoring, True),
        ("Cache", _cache, True),
        ("Corpora", _corpora, False),
        ("Clusters", lambda: _versions("distributed"), False),
        ("R", _r, True),
        ("Mixed models", lambda: _ask_r("self_test"), True),
        ("Figures", lambda: _ask_r("draw_test"), True),
    ]
    if arguments.model:
        checks.append(("Model", lambda: _model(arguments.model, runtime), True))
    failed = []
    for name, check, needed in checks:
        if name in ("Mixed models", "Figures") and "R" in failed:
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
            version = getattr(importlib.import_module(name), "__version__", "")
            found.append(f"{name} {version}".strip())
        # A broken compiled package raises errors of many kinds.
        except Exception as error:
            raise SetupError(
                f"{name} does not load ({error}). Run: pip install --upgrade {name}"
            ) from None
    return ", ".join(found)


def _scoring() -> str:
    versions = _versions("pandas", "torch", "transformers", "minicons")
    from psylm.scoring.devices import choose_device, device_name, unused_card

    if unused_card():
        raise SetupError(unused_card())
    return f"{versions}, on {device_name(choose_device('auto'))}"


def _model(name: str, runtime: dict[str, Any]) -> str:
    from psylm.scoring.agreement import check_model

    return check_model(name, **runtime)


def _install() -> None:
    from psylm.r_bridge.environment import (
        REnvironment,
        find_r,
        install_code,
        lacking_packages,
    )

    if not (program := find_r()):
        raise SetupError(
            "R is not installed. Get it from r-project.org, and try again."
        )
    own = REnvironment(None, program)
    if lacking := lacking_packages(own):
        subprocess.run([own.rscript, "-e", install_code(lacking)], check=False)


def _cache() -> str:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise SetupError(
            f"Cannot write to {folder} ({error.strerror}). "
            "Set PSYLM_CACHE to another folder."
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
    from psylm.r_bridge.environment import find_r_environment

    versions = ", ".join(map(" ".join, _ask_r("versions").items()))
    return f"{versions}, through {'rpy2' if find_r_environment().python else 'Rscript'}"


def _ask_r(request: str) -> Any:
    from psylm.r_bridge import bridge

    return bridge.call(request)
