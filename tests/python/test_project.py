"""The shape of the code and the package."""

import ast
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from collections import Counter

from support import ROOT

# A part may import those before it, and no others.
LAYERS = """errors resources progress providers cluster store products tables materials
    scoring training prompting corpus r_bridge runs for_r cli __main__""".split()


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way_and_only_the_worker_has_rpy2():
    package = ROOT / "python/psylm"
    for file in set(package.rglob("*.py")) - {package / "__init__.py"}:
        layer = LAYERS.index(file.relative_to(package).parts[0].removesuffix(".py"))
        for name in imports(file):
            top, *rest = name.split(".")
            assert top != "rpy2" or file.name == "worker.py"
            assert top != "psylm" or LAYERS.index(rest[0]) <= layer, (
                f"{file} imports {name}"
            )


def test_no_name_is_defined_twice_in_r():
    code = "\n".join(file.read_text() for file in (ROOT / "R").glob("*.R"))
    counts = Counter(re.findall(r"(?m)^([\w.]+) <- ", code))
    assert counts and [name for name, count in counts.items() if count > 1] == []


def test_the_import_and_the_help_load_nothing_heavy():
    code = (
        "import sys, psylm.cli; psylm.cli.build_parser(); "
        "print({'torch', 'rpy2', 'pandas', 'numpy'} & set(sys.modules))"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout
        == "set()\n"
    )


def test_r_asks_for_the_versions_that_python_does():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "dependencies"
    ]
    asked = re.findall(r'"([^"]+)"', (ROOT / "R/score.R").read_text().split(")")[0])
    assert asked and set(asked) <= set(declared)


def test_a_wheel_built_from_the_sdist_runs_a_study_outside_the_checkout(tmp_path):
    def build(kind, source):
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", tmp_path],
            cwd=source,
            check=True,
        )

    build("sdist", ROOT)
    subprocess.run(["tar", "xf", *tmp_path.glob("*.tar.gz")], cwd=tmp_path, check=True)
    build("wheel", next(tmp_path.glob("psylm-*/")))
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    code = (
        "import psylm.cli as c; assert 'site' in c.__file__; c.main(['new', 's']); "
        "exit(c.main(['study', 's']))"
    )
    subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        check=True,
    )
    assert (tmp_path / "results/s/report.html").exists()
