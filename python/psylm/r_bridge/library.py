"""Install the R package that ships with this code into a private R library."""

import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from psylm.errors import SetupError
from psylm.r_bridge.environment import REnvironment, find_r
from psylm.resources import R_PACKAGE, cache_folder

PARTS = ("DESCRIPTION", "NAMESPACE", "R", "inst/extdata")
OPTIONAL_PARTS = ("man", "python")  # A checkout has these; a wheel does not.


def private_library(environment: REnvironment) -> Path:
    """A library named by the package's content, so it is never out of date."""
    parts = [part for part in PARTS + OPTIONAL_PARTS if (R_PACKAGE / part).exists()]
    files = sorted(
        file
        for part in parts
        for file in [R_PACKAGE / part, *(R_PACKAGE / part).rglob("*")]
        if file.is_file() and "__pycache__" not in file.parts
    )
    r_program = environment.r_program
    digest = hashlib.sha256(f"{r_program} {r_program.stat().st_mtime}".encode())
    for file in files:
        digest.update(str(file.relative_to(R_PACKAGE)).encode() + file.read_bytes())
    library = cache_folder() / "r-libraries" / digest.hexdigest()[:16]
    if not library.is_dir():
        _install(environment, files, library)
    return library


def _install(environment: REnvironment, files: list[Path], library: Path) -> None:
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        source, built = Path(scratch, "psylm"), Path(scratch, "library")
        built.mkdir()
        for file in files:
            copy = source / file.relative_to(R_PACKAGE)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        options = ["--no-test-load", "--no-byte-compile", f"--library={built}"]
        result = subprocess.run(
            [environment.r_program, "CMD", "INSTALL", *options, source],
            env=environment.variables,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if result.returncode:
            raise SetupError(
                f"R could not install psylm's R package:\n{result.stderr.strip()}\n"
                "Install what it names, or use ./run, which builds all that is needed."
            )
        try:
            built.rename(library)
        except OSError:
            if not library.is_dir():  # Otherwise another run has just installed it.
                raise


if __name__ == "__main__":
    if program := find_r():
        print(private_library(REnvironment(None, program)))
