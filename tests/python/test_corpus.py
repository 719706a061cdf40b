import ast
import gzip
import io
import json
import lzma
import subprocess
import sys
import tarfile
from graphlib import TopologicalSorter
from pathlib import Path

import pandas as pd
import pytest
import spacy
from support import read_csv

import psylm
from psylm.corpus import extraction, pipelines
from psylm.corpus.definitions import COLUMNS, read_clauses
from psylm.corpus.pipelines import load_pipeline
from psylm.errors import InputError, SetupError
from psylm.materials.loading import one_study
from psylm.tables.documents import PIECE_CHARACTERS, Source
from psylm.tables.writing import inert

CLAUSES = {
    "The book that the teacher wrote was long.": "active book wrote teacher I A",
    "The man I met was kind.": "active man met I A A",
    "The boy who was hit by a car has recovered.": "passive boy hit car A I",
    "We read a report published by the "
    "company.": "passive report published company I I",
    "The tiger that the people feared was old.": "active tiger feared people A A",
    "We saw the chicken that the farmer bought.": "active chicken bought farmer A A",
}
NEAR_MISSES = [
    "She likes the way I look.",
    "I know what you wrote.",
    "This is the house that we live in.",
    "They found a bridge built by 1900.",
    "The teacher who wrote the book has left.",
    "The fact that she left surprised us.",
    "The book was written by a teacher.",
]
TEXTS = [*CLAUSES, *NEAR_MISSES]
CONLLU = """# sent_id = s1
# text = cats dogs chase
1\tcats\tcat\tNOUN\tNNS\t_\t0\troot\t_\t_
2\tdogs\tdog\tNOUN\tNNS\t_\t3\tnsubj\t_\t_
3\tchase\tchase\tVERB\tVBP\t_\t1\tacl:relcl\t_\t_

1\tcake\tcake\tNOUN\tNN\t_\t0\troot\t_\t_
2\teaten\teat\tVERB\tVBN\t_\t1\tacl\t_\t_
3\tby\tby\tADP\tIN\t_\t4\tcase\t_\t_
4\tZxqv\tZxqv\tX\tFW\t_\t2\tobl\t_\t_
"""


def described(clauses):
    columns = ["structure", "head", "verb", "agent", "head_animacy", "agent_animacy"]
    return [" ".join(row) for row in clauses[columns].to_numpy()]


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text(" ".join(TEXTS))
    return tmp_path / "corpus.txt"


def test_clauses_are_found_and_near_misses_are_not(corpus):
    clauses = psylm.find_relatives(corpus)
    assert described(clauses) == list(CLAUSES.values())
    assert clauses["sentence"].tolist() == list(CLAUSES)
    assert clauses["reduced"].tolist() == [False, False, False, True, False, False]
    assert clauses["head_evidence"][2] == "relativizer who"
    assert (
        psylm.find_relatives(corpus, organizations="animate")["agent_animacy"][3] == "A"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The car that the boy sprays is muddy.", ["active car sprays boy I A"]),
        ("Do you recall anything else she said?", ["active anything said she I A"]),
        ("The guy’s dog ate the cake I’d baked.", ["active cake baked I I A"]),
        ("Of my hats, I like the one you made.", ["active one made you I A"]),
        ("The claim that the ski lifts are closed is false.", []),
        ("The woman I spoke with was kind.", []),
        ("We had our roof fixed by a builder.", []),
        ("If it rains on Monday we leave.", []),
    ],
)
def test_clauses_that_the_parser_gets_wrong(text, expected, tmp_path):
    (tmp_path / "a.txt").write_text(text)
    assert described(psylm.find_relatives(tmp_path, workers=1)) == expected


def test_the_study_s_own_clauses_are_found_in_both_structures(tmp_path):
    stimuli = one_study("animacy").stimuli
    stimuli.to_csv(tmp_path / "a.csv", index=False)
    clauses = psylm.find_relatives(tmp_path, id="stimulus", one_sentence_each=True)
    found = stimuli.astype(str).merge(clauses, left_on="stimulus", right_on="id")
    assert (found["structure_x"] == found["structure_y"]).all()
    assert found["structure_x"].value_counts().min() > 0.95 * len(stimuli) / 2


def test_a_quickened_pipeline_parses_as_spacy_does_and_is_renewed(monkeypatch):
    quick, plain = load_pipeline("en_core_web_md"), spacy.load("en_core_web_md")
    for ours, theirs in zip(quick.pipe(TEXTS), plain.pipe(TEXTS), strict=True):
        assert ours.to_json() == theirs.to_json()
    assert load_pipeline("en_core_web_md") is quick
    monkeypatch.setattr(pipelines, "MOST_WORDS", 1)
    assert load_pipeline("en_core_web_md") is not quick


def archive(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return data.getvalue()


def test_every_format_gives_the_same_texts(tmp_path):
    frame, lines = pd.DataFrame({"Text": TEXTS}), "\n".join(TEXTS).encode()
    files = {
        "a.txt.gz": gzip.compress(lines.replace(b"teacher wrote", b"teacher\nwrote")),
        "b.jsonl": frame.to_json(orient="records", lines=True).encode(),
        "c.csv": frame.assign(n=1).to_csv(sep=";", index=False).encode("utf-8-sig"),
        "d.parquet": frame.to_parquet(),
        "e.tar": archive(
            {
                "openwebtext/urlsf_subset00-1_data.xz": lzma.compress(
                    archive({"1.txt": lines})
                )
            }
        ),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert [
        document.text.strip() for document in Source([tmp_path]).documents()
    ] == TEXTS * 5


def test_a_huge_text_is_streamed_in_pieces(tmp_path):
    text = "The man I met was kind. " * 50_000
    (tmp_path / "a.txt").write_text(text)
    (tmp_path / "b.jsonl").write_text(json.dumps({"text": text}))
    pieces = [document.text for document in Source([tmp_path]).documents()]
    assert max(map(len, pieces)) <= PIECE_CHARACTERS and "".join(pieces) == text * 2
    assert all(piece.rstrip().endswith(".") for piece in pieces)


def test_conllu_parses_are_used_as_given_and_unknown_labels_refused(tmp_path):
    (tmp_path / "a.conllu").write_text(CONLLU)
    clauses = psylm.find_relatives(tmp_path / "a.conllu")
    assert described(clauses) == [
        "active cats chase dogs A A",
        "passive cake eaten Zxqv I ",
    ]
    assert clauses["id"][0] == "s1"
    (tmp_path / "a.conllu").write_text(CONLLU.replace("acl:relcl", "rcmod"))
    with pytest.raises(InputError, match="'rcmod'"):
        psylm.find_relatives(tmp_path / "a.conllu")


def test_a_missing_pipeline_gets_its_install_command(corpus):
    with pytest.raises(SetupError, match="spacy download en_core_web_absent"):
        psylm.find_relatives(corpus, pipeline="en_core_web_absent")


def test_a_sample_is_seeded(tmp_path):
    (tmp_path / "a.txt").write_text(
        " ".join(f"The man I met had {n} dogs." for n in range(60))
    )
    first, again, other = (
        psylm.find_relatives(tmp_path, sample=10, seed=seed)["sentence"].tolist()
        for seed in (1, 1, 2)
    )
    assert len(first) == 10 and first == again != other


def test_several_processes_keep_the_order_and_a_rerun_parses_nothing(
    tmp_path, monkeypatch, empty_cache
):
    monkeypatch.setattr(extraction, "BATCH_CHARACTERS", 50)
    (tmp_path / "a.txt").write_text("\n".join(TEXTS))
    assert described(psylm.find_relatives(tmp_path, workers=2)) == list(
        CLAUSES.values()
    )
    monkeypatch.setattr(extraction, "search", None)
    assert described(psylm.find_relatives(tmp_path, workers=1)) == list(
        CLAUSES.values()
    )


def test_a_review_corrects_the_clauses_and_gives_their_precision(cli, corpus, tmp_path):
    clauses, sheet = tmp_path / "clauses.csv", tmp_path / "review.csv"
    assert "noun heads and agents" in cli("corpus", corpus, "-o", clauses)[2]
    assert cli("review", clauses, "-o", sheet)[0] == 0
    rows = pd.read_csv(sheet, dtype=str)
    rows["is_clause"] = ["Yes", "no", "y", "yes", "", ""]
    rows.loc[3, "agent_animacy"] = "animate"
    rows[::-1].to_csv(sheet, index=False, sep=";")
    assert (
        cli("review", clauses, "-o", sheet)[0] == 2
    )  # A filled-in sheet is never overwritten.
    out = cli("review", clauses, sheet, "-o", tmp_path / "corrected.csv")[1]
    assert out.splitlines()[1].split() == ["clause", "3", "4", "0.750"]
    corrected = read_csv(tmp_path / "corrected.csv")
    assert len(corrected) == 5 and corrected.loc[
        2, ["agent_animacy", "agent_evidence"]
    ].tolist() == ["A", "review"]


@pytest.fixture
def review(cli, tmp_path):
    """Fill in cells on the sheet for three clauses, and read it back."""
    clauses, sheet = tmp_path / "clauses.csv", tmp_path / "review.csv"
    row = "a,=1+1,passive,True,@cat,-fed,'em,A,,noun,,,noun,noun".split(",")
    pd.DataFrame([row] * 3, columns=COLUMNS).map(inert).to_csv(clauses, index=False)
    cli("review", clauses, "-o", sheet)

    def fill(**columns):
        pd.read_csv(sheet, dtype=str).assign(**columns).to_csv(sheet, index=False)
        return cli("review", clauses, sheet, "-o", tmp_path / "corrected.csv")

    return fill


def test_labels_are_corrected_in_place_or_in_columns_beside(review, tmp_path):
    out = review(
        structure=["Active", "passive", "passive"],
        head_animacy=["A", "i", "animate"],
        correct_head_animacy=["", "I", ""],
        correct_agent_animacy=["", "A", ""],
    )[1]
    assert [line.split() for line in out.splitlines()[1:]] == [
        ["clause", "2", "2", "1.0"],
        ["structure", "1", "2", "0.5"],
        ["head_animacy", "1", "2", "0.5"],
        ["agent_animacy", "0", "2", "0.0"],
    ]
    names = ["structure", "reduced", "head_animacy", "head_evidence", "agent_animacy"]
    assert read_clauses(tmp_path / "corrected.csv")[names].to_numpy().tolist() == [
        ["active", "False", "A", "noun", ""],
        ["passive", "True", "I", "review", "A"],
        ["passive", "True", "A", "noun", ""],
    ]


def test_conflicting_wrong_and_erased_labels_are_refused_by_row(review, tmp_path):
    status, _, errors = review(
        head_animacy=["I", "alive", ""], correct_head_animacy=["A", "", ""]
    )
    assert status == 2 and not (tmp_path / "corrected.csv").exists()
    assert "row 2: head_animacy was changed to I, but correct_head_animacy" in errors
    assert "row 3: head_animacy is 'alive'. Write A or I" in errors
    assert "row 4: head_animacy was A and is now empty" in errors


def test_formulas_are_written_as_text_and_read_back_as_found(review, tmp_path):
    review(is_clause="yes")
    names = ["sentence", "head", "verb", "agent"]
    for file in ("review.csv", "corrected.csv"):
        written = read_csv(tmp_path / file).loc[0, names].tolist()
        assert written == ["'=1+1", "'@cat", "'-fed", "'em"]
    found = read_clauses(tmp_path / "corrected.csv").loc[0, names].tolist()
    assert found == ["=1+1", "@cat", "-fed", "'em"]


def test_the_modules_form_no_circle_and_the_parent_does_without_spacy():
    needs = {
        f"psylm.corpus.{file.stem}": {
            node.module
            for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.ImportFrom)
        }
        for file in Path(extraction.__file__).parent.glob("*.py")
    }
    TopologicalSorter(needs).prepare()  # Raises CycleError.
    code = "import sys, psylm.corpus.extraction; sys.exit('spacy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_study_takes_its_counts_from_the_user_s_corpus(corpus, tmp_path):
    one_study("animacy").stimuli.to_csv(tmp_path / "a.csv", index=False)
    model = psylm.train("ngram", tmp_path / "a.csv", tmp_path / "m", order=2)
    run = psylm.run_study(
        "animacy",
        model,
        corpus=corpus,
        out=tmp_path / "r",
        prompt=False,
        progress=False,
    )
    table = read_csv(run.path / "tables/corpus.csv").set_index(
        ["definition", "animacy"]
    )
    assert table.loc["all clauses", ["n_option", "n_other"]].to_numpy().tolist() == [
        [0, 3],
        [0, 1],
        [1, 0],
        [1, 0],
    ]
    assert table.loc[
        "nouns, and no reduced passives", ["n_option", "n_other"]
    ].sum().tolist() == [1, 3]
    assert set(read_csv(run.path / "tables/regressions.csv")["source"]) == {
        "corpus.txt, searched by psylm"
    }
