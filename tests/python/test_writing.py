"""No command loses work, and a run folder is safe to share."""

import gzip
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil
import pytest
import transformers
from support import CAUSAL, read_csv, score, wait_until

import psylm
from psylm.errors import AnalysisError
from psylm.r_bridge import bridge
from psylm.resources import STARTERS
from psylm.runs import folder, replacing
from psylm.scoring import cache

pytestmark = pytest.mark.filterwarnings("ignore::psylm.errors.PsylmWarning")

SENTENCE = "=1+1 is the book that the teacher wrote."


def contents(path):
    files = (file for file in path.rglob("[!.]*") if file.is_file())
    names = (file.relative_to(path) for file in files)
    return {name: (path / name).read_bytes() for name in names if str(name)[0] != "."}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A study with simulated people, and a model in a folder."""
    root = tmp_path_factory.mktemp("finished")
    shutil.copytree(STARTERS / "choice", root / "s")
    config = Path(transformers.utils.cached_file(CAUSAL, "config.json"))
    (root / "private models").mkdir()
    (root / "private models/mine").symlink_to(config.parent)
    people = pd.MultiIndex.from_product(
        [["Annabel", "Bonifaz", "Cyrille"], range(1, 17), ["pronoun", "long"]],
        names=["who", "item", "recipient"],
    ).to_frame()
    people["response"] = [number * 37 % 101 for number in range(len(people))]
    people.assign(email="a@mail.example", ip="10.1.2.3").to_csv(
        root / "h.csv", index=False
    )
    (root / "private models/broken").mkdir()
    (root / "private models/broken/config.json").write_text("{")
    psylm.run_study(
        root / "s",
        [root / "private models/mine", root / "private models/broken"],
        out=root / "r",
        humans={"file": str(root / "h.csv"), "participant": "who"},
        progress=False,
    )
    return root


@pytest.fixture
def here(finished, tmp_path, monkeypatch):
    shutil.copytree(finished, tmp_path / "copy", symlinks=True)
    monkeypatch.chdir(tmp_path / "copy")
    return Path("r/s")


def test_a_run_folder_holds_no_names_paths_or_unused_columns(finished):
    secrets = [str(finished.parent), "private", "Annabel", "mail.example", "10.1.2.3"]
    for name, content in contents(finished / "r").items():
        if name.suffix in (".gz", ".rds"):
            content = gzip.decompress(content)
        assert not [each for each in secrets if each.encode() in content], name
    people = read_csv(finished / "r/s/humans.csv")
    assert list(people) == ["item", "recipient", "who", "response"]
    assert set(people["who"]) == {"P1", "P2", "P3"}
    assert set(read_csv(finished / "r/s/trials.csv")["model"]) == {"mine"}


@pytest.mark.parametrize(
    "command",
    [
        "export s/study.toml -o s/stimuli.csv",
        "export s --lists -o s/stimuli.csv",
        "export s/study.toml -o s/study.toml",
        "corpus s -o s/stimuli.csv",
        f"score s/stimuli.csv --text verb --model {CAUSAL} -o s/../s/stimuli.csv",
        "score h.csv --words who --texts s/stimuli.csv --model x -o s/stimuli.csv",
        f"score h.csv --text who --level word --model {CAUSAL} -o x.png --plot x.png",
        "score h.csv --text who --model r/s -o r/s/manifest.json",
        "score h.csv --text who --model x -o r/s/scores.csv",
        "study s --out r --humans r/s/humans.csv --participant who",
        "analyse r/s --humans r/s/humans.csv --participant who",
    ],
)
def test_no_command_writes_over_what_it_reads(cli, here, command):
    before = contents(Path())
    assert cli(*command.split())[0] == 2
    assert contents(Path()) == before


def test_an_earlier_run_and_an_edited_result_are_set_aside(cli, here):
    before = contents(here)
    status, _, errors = cli("study", "s", "--out", "r")
    (aside,) = Path("r/s.aside").iterdir()
    assert status == 0 and f"a copy is kept in {aside}" in errors
    assert contents(aside) == before and not (here / "humans.csv").exists()
    (here / "reproduce.R").write_text("# Mine")
    assert "reproduce.R may hold changes" in cli("study", "s", "--out", "r")[2]
    (edited,) = set(Path("r/s.aside").iterdir()) - {aside}
    assert contents(edited) == {Path("reproduce.R"): b"# Mine"}


@contextmanager
def files_of_at_most(size, process):
    """Writing then fails as it does on a full disk."""
    limits = resource.prlimit(process, resource.RLIMIT_FSIZE)
    resource.prlimit(process, resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        if psutil.pid_exists(process):
            resource.prlimit(process, resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("size", [40_000, 200_000])
def test_a_full_disk_in_r_fails_and_leaves_the_old_results(cli, here, size):
    before = contents(here)
    with files_of_at_most(size, bridge.start().process.pid):
        status, _, errors = cli("analyse", here)
    assert status == 1 and "The disk may be full" in errors
    assert contents(here) == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left")])
@pytest.mark.parametrize("stage", ["write_table", "call", "_copy"])
def test_a_rerun_that_is_cut_short_leaves_the_old_run_whole(
    here, gpt2, monkeypatch, stage, failure
):
    def fail(*_, **__):
        raise failure

    before = contents(here)
    monkeypatch.setattr(bridge, "call", lambda *_, **__: "")
    owner = {"write_table": folder, "call": bridge, "_copy": replacing}[stage]
    if stage == "_copy":  # The first call copies the files that are kept: none.
        copy = replacing._copy
        monkeypatch.setattr(owner, stage, lambda *a: fail() if a[1] else copy(*a))
    else:
        monkeypatch.setattr(owner, stage, fail)
    with pytest.raises(type(failure)):
        psylm.run_study("s", gpt2, out="r", progress=False)
    assert contents(here) == before and not (here / ".prepared").exists()


def test_scores_that_r_could_not_analyse_are_kept_beside_the_old_run(
    here, gpt2, monkeypatch
):
    def fail(*_, **__):
        raise AnalysisError("R stopped.")

    before = contents(here)
    monkeypatch.setattr(bridge, "call", fail)
    with pytest.raises(
        AnalysisError, match="scores are safe in r/s.aside/.*-unanalysed"
    ):
        psylm.run_study("s", gpt2, out="r", progress=False)
    (aside,) = Path("r/s.aside").iterdir()
    assert contents(here) == before and len(read_csv(aside / "trials.csv")) == 32


@pytest.mark.parametrize("opener", ["Python", "R"])
def test_a_move_that_a_kill_cut_short_is_finished_when_the_folder_opens(here, opener):
    whole = contents(here)
    (here / ".incoming").mkdir()
    for name in ("manifest.json", "tables"):
        (here / name).rename(here / ".incoming" / name)
    (here / "swaps.csv").write_text("of the old run")
    (here / ".incoming/.outdated").write_text("swaps.csv\n../../h.csv")
    if opener == "R":
        subprocess.run(["Rscript", "-e", "x <- psylm::read_run('r/s')"], check=True)
    else:
        folder.RunFolder(here).manifest()
    assert contents(here) == whole and Path("h.csv").exists()


def test_r_ends_with_its_parent_and_the_rerun_works(cli, here):
    before = contents(here)
    process = psutil.Popen([sys.executable, "-m", "psylm", "analyse", here])
    wait_until(lambda: any(here.glob(".prepared/.partial-*/tables/*")))
    children = process.children(recursive=True)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()

    def ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(ended, children)), seconds=2)
    assert children and contents(here) == before
    assert cli("analyse", here)[0] == 0
    assert not [*here.glob(".p*"), *Path("r").glob("*.aside")]


def test_a_sheet_for_people_holds_no_live_formula(cli, starter, tmp_path):
    table = starter.with_name("stimuli.csv")
    read_csv(table).assign(note="=1+1", shift=-1.5).to_csv(table, index=False)
    assert cli("export", starter, "--lists", "-o", tmp_path / "lists.csv")[0] == 0
    lists = read_csv(tmp_path / "lists.csv")
    assert set(lists["note"]) == {"'=1+1"} and set(lists["shift"]) == {-1.5}
    (tmp_path / "c.txt").write_text(SENTENCE)
    assert f",'{SENTENCE}," in cli("corpus", tmp_path / "c.txt", "--workers", 1)[1]


def test_a_change_in_the_scoring_code_starts_a_new_cache(
    gpt2, empty_cache, monkeypatch
):
    score(gpt2, ["Go."], cache=True)
    monkeypatch.setattr(cache, "scoring_code", lambda: b"mended")
    score(gpt2, ["Go."], cache=True)
    assert len(list(empty_cache.glob("scores/*"))) == 2
