"""The manual, held to the code. Each page's examples run in order, in an empty folder.

- A toml, csv or text block is saved as the last such file that the paragraph before it
  names in backticks. If that paragraph says "add", the block is appended.
- A file that a page names but does not show comes from `SUPPLIED`.
- Every study file is checked. `study` gets --check and `prompt` gets --dry-run, unless
  a later example on the page reads the run folder. Other commands run in full.
- One tiny network stands in for every model on the Hub, and no connection is allowed.
"""

import json
import re
import shlex
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import tokenizers
import transformers
from support import ROOT, read_csv, small_network

from psylm.cli import COMMANDS, build_parser
from psylm.materials.study_file import StudyFile, _keys
from psylm.resources import STARTERS
from psylm.scoring.families import huggingface, revisions

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ENDINGS = {"toml": "toml", "csv": "csv", "text": "txt"}
FIRST_STAGE = {"study": "--check", "prompt": "--dry-run"}
# Code that installs packages or submits jobs.
NOT_RUN = re.compile(r"install\.packages|dask_jobqueue")
DATIVES = read_csv(STARTERS / "choice/stimuli.csv")

each_page = pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)


class Block(NamedTuple):
    lead: str
    language: str
    code: str


def blocks(page):
    pieces = re.split(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text())
    leads = [prose.strip().split("\n\n")[-1] for prose in pieces[::3]]
    return list(map(Block, leads, pieces[1::3], pieces[2::3], strict=False))


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [
        words[1:]
        for words in (shlex.split(line, comments=True) for line in lines)
        if words[:1] in (["psylm"], ["./run"]) and words[1] not in ("test", "exec")
    ]


def with_numbers(frame, **ranges):
    random = np.random.default_rng(1)
    return frame.assign(
        **{name: random.integers(*ends, len(frame)) for name, ends in ranges.items()}
    )


def dative_trials(**ranges):
    people = pd.DataFrame({"subject": range(4)})
    return with_numbers(DATIVES.merge(people, how="cross"), **ranges)


def dais(frame):
    names = {
        "recipient": "recipient_id",
        "verb": "verb_id",
        "subject": "participant_id",
        "double_object": "DOsentence",
        "prepositional": "PDsentence",
    }
    kind = np.where(frame["item"] > 8, "alternating", "non-alternating")
    return frame.rename(columns=names).assign(classification=kind).drop(columns="item")


def word_measures():
    words = read_csv(STARTERS / "reading-times/words.csv")
    words = words.rename(columns={"sentence": "sentence_id"})
    return with_numbers(words, first_pass=(150, 400), N400=(-5, 5), cloze=(0, 100))


def syntaxgym_suite():
    conditions = [
        {"condition_name": name, "regions": [{"region_number": 1, "content": text}]}
        for name, text in {"good": "Dogs bark.", "bad": "Dogs barks."}.items()
    ]
    return json.dumps(
        {
            "meta": {"name": "number"},
            "predictions": [{"type": "formula", "formula": "(1;%bad%) > (1;%good%)"}],
            "items": [{"item_number": 1, "conditions": conditions}],
        }
    )


def other_tool_s_output():
    words = Path("sentences.txt").read_text().split()
    return "".join(f"{word}\t{len(word)}\n" for word in words)


SUPPLIED = {
    "ratings.csv": lambda: dative_trials(rating=(1, 8)),
    "pairs.csv": lambda: dais(DATIVES),
    "trials.csv.gz": lambda: dais(dative_trials(DOpreference=(0, 101))),
    "words.csv": word_measures,
    "syntaxgym/suite.json": syntaxgym_suite,
    "blimp/pairs.jsonl": lambda: json.dumps(
        {"sentence_good": "Cats purr.", "sentence_bad": "Cats purrs."}
    ),
    "corpus.txt": lambda: "\n".join(DATIVES["prepositional"]),
    "rnng-output.txt": other_tool_s_output,
}


def supply(words, folder=Path()):
    for name, make in SUPPLIED.items():
        file = folder / name
        if {name, name.split("/")[0] + "/"} & set(words) and not file.exists():
            file.parent.mkdir(exist_ok=True)
            if isinstance(content := make(), str):
                file.write_text(content)
            else:
                content.to_csv(file, index=False)


def save(block):
    names = re.findall(rf"`([^`\s]+\.{ENDINGS[block.language]})`", block.lead)
    assert names, f"Name this example's file in the paragraph before it:\n{block.code}"
    file = Path(names[-1])
    earlier = file.read_text() if re.search(r"(?i)\badd\b", block.lead) else ""
    file.write_text(earlier + block.code)
    supply(re.findall(r'"([^"]+)"', block.code), file.parent)
    return file


def fill_in(sheet):
    """What the reader does between writing a review sheet and reading it back."""
    rows = pd.read_excel(sheet)
    rows["is_clause" if "is_clause" in rows else "checked"] = "yes"
    rows.to_excel(sheet, index=False)


def shortened(command, later_code):
    if command[0] not in FIRST_STAGE:
        return command
    study = Path(command[1])
    name = study.parent.name if study.name == "study.toml" else study.stem
    if re.search(rf"results/{re.escape(name)}\b", later_code):
        return command
    return [*command, FIRST_STAGE[command[0]]]


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    pieces = tokenizers.Tokenizer(tokenizers.models.BPE())
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    pieces.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=1000,
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        special_tokens=["<s>"],
        show_progress=False,
    )
    pieces.train(sorted(map(str, STARTERS.glob("*/*.csv"))), trainer)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces,
        bos_token="<s>",
        eos_token="<s>",
        chat_template="{% for m in messages %}{{ m.content }}\n{% endfor %}",
    )
    tokenizer.save_pretrained(folder)
    sizes = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0}
    small_network("GPT2", **sizes).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def reader_s_folder(tiny_model, tmp_path, monkeypatch):
    def refuse(*arguments, **_):
        pytest.fail(f"An example tried to use the network: {arguments}")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(huggingface, "locate", lambda _: revisions.locate(tiny_model))
    monkeypatch.chdir(tmp_path)


@each_page
@pytest.mark.usefixtures("reader_s_folder")
def test_the_examples_run(page, cli):
    def run(*command):
        status, _, errors = cli(*command)
        assert status == 0, f"psylm {shlex.join(map(str, command))}\n{errors}"

    examples, variables = blocks(page), {}
    for number, block in enumerate(examples):
        if block.language in ENDINGS:
            file = save(block)
            if block.language == "toml":
                run("study", file, "--check")
        elif block.language == "sh":
            later_code = "".join(each.code for each in examples[number + 1 :])
            for command in commands(block.code):
                supply(command)
                parsed = build_parser().parse_args(command)
                if command[0] == "review" and parsed.sheet:
                    fill_in(parsed.sheet)
                run(*shortened(command, later_code))
        elif NOT_RUN.search(block.code):
            continue
        elif block.language == "python":
            exec(block.code, variables)  # noqa: S102 - the manual's own examples.
        elif block.language == "r":
            Path("example.R").write_text(block.code)
            subprocess.run(["Rscript", "example.R"], check=True)
        else:
            assert "psylm " not in block.code, "Mark a block of commands as sh."


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    return {
        re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"(?m)^#+ (.+)", prose)
    }


@each_page
def test_the_links_lead_somewhere(page):
    text = page.read_text()
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', text):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    text = (ROOT / "README.md").read_text()
    assert [page.name for page in MANUAL[1:] if f"docs/{page.name}" not in text] == []


def test_the_manual_names_every_command_starter_and_key():
    text = (ROOT / "docs/command-line.md").read_text()
    assert all(f"psylm {name.rstrip('_')}" in text for name in COMMANDS)
    assert all(f"`{starter.name}`" in text for starter in STARTERS.iterdir())
    text = (ROOT / "docs/study-files.md").read_text()
    for section in StudyFile.model_fields:
        for key in (section, *_keys(section)):
            assert re.search(rf"\b{key}\b", text), f"{key} in [{section}]"
