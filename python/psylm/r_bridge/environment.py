"""Find a Python with rpy2 and an R with the packages, or build a private pair."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock

from psylm.errors import SetupError
from psylm.progress import announce
from psylm.resources import R_PACKAGE, cache_folder
from psylm.store import digest

BASE_PACKAGES = {"grDevices", "grid", "methods", "parallel", "stats", "tools", "utils"}
CONDA_TOOLS = ("micromamba", "mamba", "conda")


@dataclass(frozen=True)
class REnvironment:
    python: Path
    r_program: Path
    private: bool = False

    @property
    def variables(self) -> dict[str, str]:
        variables = dict(os.environ)
        if self.private:  # The libraries of another R or Python would shadow its own.
            variables = {
                k: v
                for k, v in variables.items()
                if not k.startswith(("R_HOME", "R_LIBS", "PYTHON"))
            }
            variables |= {
                "PYTHONNOUSERSITE": "1",
                "R_LIBS_USER": str(self.python.parent.parent / "lib/R/library"),
            }
        return variables | {
            "PATH": f"{self.r_program.parent}{os.pathsep}{os.environ.get('PATH', '')}",
            # Mixed models gain nothing from threaded algebra, and R forks instead.
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "MKL_NUM_THREADS": "1",
        }


def r_packages() -> list[str]:
    description = (R_PACKAGE / "DESCRIPTION").read_text(encoding="utf-8")
    imports = re.findall(r"(?ms)^Imports:(.*?)^\S", description)[0]
    return [
        name
        for name in re.findall(r"[A-Za-z][\w.]*", imports)
        if name not in BASE_PACKAGES
    ]


@cache
def find_r_environment() -> REnvironment:
    r_program = shutil.which("R", path=Path(sys.executable).parent) or shutil.which("R")
    if not r_program:
        return _private_environment("R is not installed")
    if not importlib.util.find_spec("rpy2"):
        return _private_environment("rpy2 is not installed")
    own = REnvironment(Path(sys.executable), Path(r_program))
    problem = _problem_with(own)
    return _private_environment(problem) if problem else own


def _problem_with(environment: REnvironment) -> str:
    """Only a pair that works is remembered, until either program changes."""
    rpy2 = importlib.util.find_spec("rpy2")
    files = [
        environment.python,
        environment.r_program,
        *(rpy2 and rpy2.submodule_search_locations or ()),
    ]
    libraries = [
        os.environ.get(name) for name in ("R_HOME", "R_LIBS_USER", "R_LIBS_SITE")
    ]
    stamps = [(str(file), os.stat(file).st_mtime) for file in files]
    proof = (
        cache_folder()
        / "r-checked"
        / digest(repr((stamps, libraries, r_packages())).encode()).hex()
    )
    if proof.exists():
        return ""
    command: list[str | Path] = [
        environment.python,
        "-P",
        Path(__file__).with_name("worker.py"),
        "--check",
        *r_packages(),
    ]
    result = subprocess.run(
        command,
        env=environment.variables,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode:
        return (
            result.stdout.strip()
            or f"rpy2 cannot start R ({result.stderr.strip()[-300:]})"
        )
    proof.parent.mkdir(parents=True, exist_ok=True)
    proof.touch()
    return ""


def _private_environment(reason: str) -> REnvironment:
    specs = [
        "python=3.12",
        "rpy2>=3.6",
        "r-base>=4.5",
        *(f"r-{name.lower()}" for name in r_packages()),
    ]
    prefix = cache_folder() / "r-environments" / digest(repr(specs).encode(), 8).hex()
    environment = REnvironment(prefix / "bin/python", prefix / "bin/R", private=True)
    finished = prefix / "psylm-built"
    if finished.exists():
        return environment
    tool = next(filter(None, map(shutil.which, CONDA_TOOLS)), None)
    if tool is None:
        names = ", ".join(f'"{name}"' for name in r_packages())
        raise SetupError(
            f"Statistics need R through rpy2, and {reason}. Put micromamba, mamba "
            "or conda "
            "on the PATH, and psylm builds its own R. Or install R 4.5 or later, "
            "and run:\n"
            f"  Rscript -e 'install.packages(c({names}))'\n  pip install rpy2\n"
            "`psylm score` works without R."
        )
    with FileLock(prefix.with_suffix(".lock")):
        if not finished.exists():
            announce(
                f"psylm: {reason}, so {Path(tool).name} is building a private R in "
                f"{prefix}. This happens once.",
                True,
            )
            shutil.rmtree(prefix, ignore_errors=True)
            options = [
                "--yes",
                "--quiet",
                "--prefix",
                str(prefix),
                "--override-channels",
                "--channel",
                "conda-forge",
            ]
            result = subprocess.run(
                [tool, "create", *options, *specs],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                check=False,
            )
            if result.returncode:
                raise SetupError(
                    f"{Path(tool).name} could not build R. Check the network and the "
                    f"disk:\n{result.stdout[-1500:]}"
                )
            finished.touch()
    return environment
