"""Find an R with the packages, and the way to reach it; or build a private one."""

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

BASE_PACKAGES = "compiler grDevices grid methods parallel stats tools utils".split()
CONDA_TOOLS = ("micromamba", "mamba", "conda")
CRAN = "https://cloud.r-project.org"
WORKER = Path(__file__).with_name("worker.py")


@dataclass(frozen=True)
class REnvironment:
    """`python` has rpy2. Without one, R is reached over Rscript. `private` is the
    folder of an environment that psylm built."""

    python: Path | None
    r_program: Path
    private: Path | None = None

    @property
    def rscript(self) -> Path:
        return self.r_program.with_stem("Rscript")

    def worker_command(self, *arguments: str | Path) -> list[str | Path]:
        if self.python:
            return [self.python, "-P", WORKER, *arguments]
        return [sys.executable, "-P", WORKER, "--rscript", self.rscript, *arguments]

    @property
    def variables(self) -> dict[str, str]:
        variables, folders = dict(os.environ), [self.r_program.parent]
        if self.private:  # The libraries of another R or Python would shadow its own.
            hidden = ("R_HOME", "R_LIBS", *["PYTHON"] * bool(self.python))
            variables = {k: v for k, v in variables.items() if not k.startswith(hidden)}
            variables["R_LIBS_USER"] = str(self.private / "lib/R/library")
            variables |= {"PYTHONNOUSERSITE": "1"} if self.python else {}
            folders += [self.private / "Library/bin"] * (sys.platform == "win32")
        return variables | {
            "PATH": os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")]),
            # Mixed models gain nothing from threaded algebra, and R forks instead.
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "MKL_NUM_THREADS": "1",
        }


def r_packages() -> dict[str, str]:
    """Each one's least version."""
    description = (R_PACKAGE / "DESCRIPTION").read_text(encoding="utf-8")
    imports = re.findall(r"(?ms)^Imports:(.*?)^\S", description)[0]
    found = re.findall(r"([A-Za-z][\w.]*)\s*(?:\(>=\s*([\d.-]+)\))?", imports)
    return {name: least or "0" for name, least in found if name not in BASE_PACKAGES}


def install_code(names: list[str]) -> str:
    """R code without double quotes, which cmd.exe and PowerShell would each spoil."""
    return (
        "lib <- Sys.getenv('R_LIBS_USER'); dir.create(lib, FALSE, TRUE); "
        f"install.packages(c({', '.join(map(repr, names))}), lib, repos = '{CRAN}')"
    )


def find_r() -> Path | None:
    """R's installers for Windows and macOS may leave it off the PATH."""
    prefix = Path(sys.prefix)
    homes = [Path(home) for home in [os.environ.get("R_HOME")] if home]
    homes += [Path("/Library/Frameworks/R.framework/Resources")] * (
        sys.platform == "darwin"
    )
    for variable, folder in (("LOCALAPPDATA", "Programs/R"), ("ProgramFiles", "R")):
        if sys.platform == "win32" and (root := os.environ.get(variable)):
            homes += sorted(
                Path(root, folder).glob("R-*"),
                key=lambda home: [-int(n) for n in re.findall(r"\d+", home.name)],
            )
    folders = [Path(sys.executable).parent, prefix / "lib/R/bin", None]
    found = (
        shutil.which("R", path=f) for f in [*folders, *(home / "bin" for home in homes)]
    )
    return next(map(Path, filter(None, found)), None)


@cache
def find_r_environment() -> REnvironment:
    """PSYLM_BRIDGE=rscript leaves rpy2 out."""
    if not (r_program := find_r()):
        return _private_environment("R is not installed", None)
    wanted = os.environ.get("PSYLM_BRIDGE", "").lower() != "rscript"
    pythons = (
        [Path(sys.executable)] if wanted and importlib.util.find_spec("rpy2") else []
    )
    for python in (*pythons, None):
        own = REnvironment(python, r_program)
        if not (problem := _problem_with(own)):
            return own
    return _private_environment(problem, own)


def lacking_packages(environment: REnvironment) -> list[str]:
    """Raises an OSError if R does not start."""
    wanted = [f"{name}={least}" for name, least in r_packages().items()]
    result = subprocess.run(
        environment.worker_command("--check", *wanted),
        env=environment.variables,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if not (found := re.search(r"(?m)^lacks:(.*)", result.stdout)):
        raise OSError(f"R does not start ({result.stderr.strip()[-300:]})")
    return found[1].split()


def _problem_with(environment: REnvironment) -> str:
    """Only a pair that works is remembered, until either program changes."""
    rpy2 = environment.python and importlib.util.find_spec("rpy2")
    files = [
        *filter(None, [environment.python, environment.r_program]),
        *(rpy2.submodule_search_locations or () if rpy2 else ()),
    ]
    libraries = [
        os.environ.get(name) for name in ("R_HOME", "R_LIBS_USER", "R_LIBS_SITE")
    ]
    stamps = [(str(file), os.stat(file).st_mtime) for file in files]
    identity = digest(repr((stamps, libraries, r_packages())).encode()).hex()
    if (proof := cache_folder() / "r-checked" / identity).exists():
        return ""
    try:
        if lacking := lacking_packages(environment):
            return f"R lacks {', '.join(lacking)}, or has too old a version"
    except OSError as error:
        return str(error)
    proof.parent.mkdir(parents=True, exist_ok=True)
    proof.touch()
    return ""


def _private_environment(reason: str, found: REnvironment | None) -> REnvironment:
    windows = sys.platform == "win32"  # conda-forge has no rpy2 there.
    specs = [
        *(["python>=3.14", "rpy2>=3.6", "libopenblas"] * (not windows)),
        "r-base>=4.5",
        *(f"r-{name.lower()}>={least}" for name, least in r_packages().items()),
    ]
    prefix = cache_folder() / "r-environments" / digest(repr(specs).encode(), 8).hex()
    environment = (
        REnvironment(None, prefix / "lib/R/bin/R.exe", prefix)
        if windows
        else REnvironment(prefix / "bin/python", prefix / "bin/R", prefix)
    )
    finished = prefix / "psylm-built"
    if finished.exists():
        return environment
    tool = next(filter(None, map(shutil.which, CONDA_TOOLS)), None)
    if tool is None:
        first = (
            "Run" if found else "Install R 4.1 or later, from r-project.org. Then run"
        )
        raise SetupError(
            f"Statistics need R, and {reason}. {first} `psylm doctor --install`, or:\n"
            f'  Rscript -e "{install_code(list(r_packages()))}"\n'
            "Or put micromamba, mamba or conda on the PATH, and psylm builds its own "
            "R. `psylm score` works without R."
        )
    with FileLock(prefix.with_suffix(".lock")):
        if not finished.exists():
            announce(
                f"psylm: {reason}, so {Path(tool).name} is building a private R in "
                f"{prefix}. This happens once.",
                True,
            )
            _build(tool, prefix, specs)
            finished.touch()
    return environment


def _build(tool: str, prefix: Path, specs: list[str]) -> None:
    shutil.rmtree(prefix, ignore_errors=True)
    options = "--yes --quiet --override-channels --channel conda-forge --prefix".split()
    result = subprocess.run(
        [tool, "create", *options, str(prefix), *specs],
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
