"""What differs on macOS, Windows and Colab. Elsewhere those systems are simulated."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import psutil
import pytest
from support import ROOT, read_csv, wait_until

import psylm
from psylm.cli import main
from psylm.errors import SetupError
from psylm.r_bridge import bridge, environment, worker

posix = pytest.mark.skipif(sys.platform == "win32", reason="it simulates Windows")


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def forget_r():
    bridge.stop()
    environment.find_r_environment.cache_clear()


@pytest.fixture
def over_rscript(monkeypatch):
    """As on Windows: no rpy2, and no forks."""
    real = environment.importlib.util.find_spec
    monkeypatch.setattr(
        environment.importlib.util,
        "find_spec",
        lambda n, *a: None if n == "rpy2" else real(n, *a),
    )
    monkeypatch.setenv("MC_CORES", "1")
    forget_r()
    yield
    forget_r()


def test_a_study_gives_the_same_tables_over_rscript(starter, gpt2, request, cli):
    table = starter.with_name("stimuli.csv")
    table.write_text(table.read_text().replace("pronoun", "代词 é"), encoding="utf-8")
    run = psylm.run_study(starter, gpt2, out=starter.parent / "r", progress=False)

    def tables():
        return {file.name: read_csv(file) for file in run.path.glob("tables/*.csv")}

    expected = tables()
    request.getfixturevalue("over_rscript")
    assert psylm.analyse(run) == run.summary
    found = tables()
    assert found.keys() == expected.keys()
    for name, table in expected.items():  # The two may round in other ways.
        pd.testing.assert_frame_equal(found[name], table, rtol=1e-3, atol=1e-4)
    status, out, _ = cli("doctor")
    assert status == 0 and "through Rscript" in out and "a PDF were drawn" in out
    children = psutil.Process(bridge.start().process.pid).children(recursive=True)
    process = bridge.start().process
    process.stdin = process.stdin.close()  # As when its parent is killed.
    assert children
    wait_until(lambda: all(map(has_ended, children)), 10)


@posix
def test_on_windows_r_s_children_end_without_a_process_group(monkeypatch):
    process = subprocess.Popen(
        ["sh", "-c", "sleep 60 & read -r _"], stdin=subprocess.PIPE
    )
    wait_until(lambda: psutil.Process(process.pid).children())
    (child,) = psutil.Process(process.pid).children()
    monkeypatch.setattr(worker.sys, "platform", "win32")
    worker.end_with_children(process.pid)
    monkeypatch.undo()
    assert process.wait(5)
    wait_until(lambda: has_ended(child), 5)


@posix
def test_on_windows_the_newest_r_is_found_off_the_path_or_built_without_rpy2(
    tmp_path, monkeypatch
):
    for version in ("4.9.1", "4.10.0"):
        (tmp_path / f"R/R-{version}/bin").mkdir(parents=True)
        (tmp_path / f"R/R-{version}/bin/R").touch(0o755)
    monkeypatch.setenv("ProgramFiles", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("R_HOME", raising=False)
    system = type(
        "System",
        (),
        {"platform": "win32", "prefix": tmp_path, "executable": tmp_path / "python"},
    )
    monkeypatch.setattr(environment, "sys", system)
    assert environment.find_r() == tmp_path / "R/R-4.10.0/bin/R"

    (tmp_path / "conda").touch(0o755)
    asked = []
    monkeypatch.setattr(environment, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(
        environment,
        "_build",
        lambda _, prefix, specs: (prefix.mkdir(), asked.extend(specs)),
    )
    private = environment._private_environment("R is not installed", None)
    assert "r-ggplot2>=3.4" in asked and not any("rpy2" in spec for spec in asked)
    assert (
        private.rscript.name == "Rscript.exe"
        and private.rscript in private.worker_command()
    )


def test_the_advice_to_install_packages_runs_as_printed(tmp_path, monkeypatch):
    monkeypatch.setattr(environment, "CONDA_TOOLS", ())
    monkeypatch.setattr(environment, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(environment, "CRAN", tmp_path.as_uri())
    monkeypatch.setattr(environment, "r_packages", lambda: {"absent": "1.2"})
    own = environment.REnvironment(None, environment.find_r())
    assert environment.lacking_packages(own) == ["absent"]
    with pytest.raises(SetupError) as raised:
        environment._private_environment("R lacks absent", own)
    (tmp_path / "absent").mkdir()
    (tmp_path / "absent/DESCRIPTION").write_text(
        fields := "Package: absent\nVersion: 1.1\n"
    )
    (tmp_path / "absent/NAMESPACE").touch()
    (source := tmp_path / "src/contrib").mkdir(parents=True)
    (source / "PACKAGES").write_text(fields)
    shutil.make_archive(source / "absent_1.1", "gztar", tmp_path, "absent")
    monkeypatch.setenv("R_LIBS_USER", str(tmp_path / "library"))
    command = str(raised.value).split("\n")[1].replace("Rscript", f'"{own.rscript}"', 1)
    subprocess.run(command, shell=True, check=True)
    assert (tmp_path / "library/absent").is_dir()
    assert environment.lacking_packages(own) == ["absent"]  # It is too old.
    monkeypatch.setattr(environment, "r_packages", lambda: {"absent": "1"})
    assert environment.lacking_packages(own) == []


def test_the_notebook_s_cells_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cells = json.loads((ROOT / "notebooks/colab.ipynb").read_text())["cells"]
    names = {"display": print}
    first, *rest = ("".join(c["source"]) for c in cells if c["cell_type"] == "code")
    exec(first + '\nrun("psylm", "--help")', names)  # noqa: S102

    def in_this_process(program, *arguments):
        assert program == "psylm" and main(arguments) == 0

    exec("\n".join(rest), names | {"run": in_this_process})  # noqa: S102
    out = "".join(capsys.readouterr())
    assert (tmp_path / "results/dative/report.html").exists()
    for text in ("tokens a second", "barn", "chose double_object in", "Scored: "):
        assert text in out
