"""N-gram models, LSTMs and imported surprisals."""

import errno
import gzip
import math
import pickle
import random
import re
import signal
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import read_csv, score

import psylm
from psylm.errors import InputError, ModelError, PsylmWarning
from psylm.materials.passages import Passage
from psylm.materials.sentences import split_sentences
from psylm.scoring.families import arpa
from psylm.scoring.families.lstm import WordLstm
from psylm.scoring.families.words import split_words
from psylm.training import baselines, lstm, ngram

ARPA = """\\data\\
ngram 1=4
ngram 2=1

\\1-grams:
-99 <s> -3e-1
-0.5 cats -0.2
-1 sleep
-2 <unk>
\\2-grams:
-0.1 cats sleep
\\end\\
"""


def sentences():
    choose = random.Random(1).choice
    nouns, verbs = ["dog", "cat", "girl", "boy"], ["saw", "liked", "fed"]
    return [
        f"The {choose(nouns)} {choose(verbs)} the {choose(nouns)} ." for _ in range(400)
    ]


def next_words(model, context, **options):
    """A row for each word of the vocabulary. A full stop follows it, because an end
    marker that ends a text is not scored."""
    texts = [f"{word} ." for word in model.words if word != "<s>"]
    rows = {"context": context, "text": texts}
    return score(model, rows, context="context", level="token", **options)[::2]


@pytest.fixture(scope="module", params=["ngram", "lstm"])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "text.txt").write_text("\n".join([*sentences(), "A zebra left ."] * 5))
    return psylm.train(
        request.param,
        folder / "text.txt",
        folder / "model",
        epochs=6,
        hidden=32,
        min_count=6,
        progress=False,
    )


@pytest.mark.filterwarnings("ignore::psylm.errors.PsylmWarning")
def test_a_trained_model_s_probabilities_sum_to_one(trained):
    model = psylm.load_model(trained)
    for context in ("The", "The dog saw the", "the the the the the", "An okapi"):
        scores = next_words(model, context)
        assert (2 ** -scores["surprisal"]).sum() == pytest.approx(1, abs=1e-4)


def test_a_trained_model_has_learned_and_reports_unknown_words(trained):
    with pytest.warns(PsylmWarning, match="'okapi'"):
        scores = score(
            trained, ["The dog saw the cat.", "dog The the cat saw.", "The okapi fed."]
        )
    assert scores["surprisal"][0] < scores["surprisal"][1] - 5
    assert scores["unknown_words"].tolist() == ["", "", "okapi"]


def kneser_ney(text, order):
    """Chen and Goodman's formula, word for word."""
    padded = [("<s>", *words, "</s>") for words in text]
    seen = Counter(
        words[i : i + size]
        for words in padded
        for size in range(1, order + 1)
        for i in range(len(words) - size + 1)
    )
    preceded = Counter(each[1:] for each in seen)
    counts = {
        each: n if len(each) == order or each[0] == "<s>" else preceded[each]
        for each, n in seen.items()
        if each != ("<s>",)
    }
    counts.setdefault(("<unk>",), 1)

    @cache
    def probability(history, word):
        after = {each[-1]: n for each, n in counts.items() if each[:-1] == history}
        if not history:
            return after[word] / sum(after.values())
        lower = probability(history[1:], word)
        if not after:
            return lower
        n = Counter(n for each, n in counts.items() if len(each) == len(history) + 1)
        discount = n[1] / (n[1] + 2 * n[2]) if n[1] and n[2] else 0.75
        own = max(after.get(word, 0) - discount, 0)
        return (own + discount * len(after) * lower) / sum(after.values())

    return probability


@pytest.mark.filterwarnings("ignore::psylm.errors.PsylmWarning")
@pytest.mark.parametrize("order", [1, 2, 5, 9])
def test_the_ngram_model_is_interpolated_kneser_ney(order, tmp_path, monkeypatch):
    monkeypatch.setattr(ngram, "WORDS_A_BLOCK", 200)
    monkeypatch.setattr(arpa, "BLOCK_CHARACTERS", 1000)
    draw = random.Random(1)
    text = [
        draw.choices("abcdefgh", [1 / n for n in range(1, 9)], k=draw.randint(1, 6))
        for _ in range(90)
    ]
    text, unseen = text[:80], [*text[80:], ["a", "<unk>", "b"]]
    (tmp_path / "t.txt").write_text("\n".join(map(" ".join, text)))
    model = psylm.train(
        "ngram", tmp_path / "t.txt", tmp_path / "m", order=order, one_sentence_each=True
    )
    probability, asked = kneser_ney(text, order), text[:5] + unseen
    expected = [
        -math.log(probability(("<s>", *words)[max(i + 2 - order, 0) : i + 1], word))
        for words in asked
        for i, word in enumerate(words)
    ]
    found = score(model, list(map(" ".join, asked)), level="token", unit="nats")
    np.testing.assert_allclose(found["surprisal"], expected, atol=1e-6, rtol=0)
    written = gzip.decompress((model / "model.arpa.gz").read_bytes()).decode()
    header, *sections, end = written.split("\n\n")
    assert end == "\\end\\\n" and len(sections) == order
    for size, section in enumerate(sections, start=1):
        entry = rf"(?m)^-\d+\.\d{{7}}\t(\S+ ){{{size - 1}}}\S+(\t-\d\.\d{{7}})?$"
        assert f"ngram {size}={len(re.findall(entry, section))}" in header.split("\n")


def test_an_ngram_model_s_ranks_and_entropy_agree_with_its_surprisals(tmp_path):
    (tmp_path / "t.txt").write_text("\n".join(sentences()))
    model = psylm.load_model(psylm.train("ngram", tmp_path / "t.txt", tmp_path / "m"))
    plain = next_words(model, "The dog saw the")["surprisal"]
    full = next_words(model, "The dog saw the", rank=True, entropy=True)
    np.testing.assert_allclose(full["surprisal"], plain, atol=1e-5)
    assert full["rank"][plain.idxmin()] == 1
    assert full["entropy"][0] == pytest.approx((plain * 2**-plain).sum(), abs=1e-3)


def test_an_arpa_file_backs_off(tmp_path):
    (tmp_path / "m.arpa").write_text(ARPA)
    scores = score(
        tmp_path / "m.arpa", ["Cats sleep cats cats"], level="token", unit="nats"
    )
    np.testing.assert_allclose(
        scores["surprisal"] / math.log(10), [0.8, 0.1, 0.5, 0.7], atol=1e-6
    )
    (tmp_path / "m.arpa").write_text(ARPA[:-7])
    with pytest.raises(ModelError, match="cut short"):
        score(tmp_path / "m.arpa", ["cats"])


def test_another_toolkit_s_pruned_arpa_file_loads(tmp_path):
    text = "\ufeffA comment\n\n" + ARPA.replace("2=1", "2 = 1\nngram  3=2").replace(
        "\\end", "\n\\3-grams:\n-0.7\tsleep sleep\tcats \n-1 cats dogs cats\n\n\\end"
    )
    (tmp_path / "m.lm.gz").write_bytes(
        gzip.compress(text.replace("\n", "\r\n").encode())
    )
    scores = score(
        tmp_path / "m.lm.gz", ["sleep sleep cats sleep"], level="token", unit="nats"
    )
    np.testing.assert_allclose(
        scores["surprisal"] / math.log(10), [1.3, 1, 0.7, 0.1], atol=1e-6
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-1 sleep", "one sleep", "row 8 .* not a 1-gram: 'one sleep'"),
        ("-0.1 cats sleep", "-0.1 cats", "row 11 .* not a 2-gram"),
        ("ngram 2=1", "ngram 2=900000000", "900,000,004 n-grams.*Prune it"),
        ("ngram 1=4", "ngram 1=9000000", "9,000,000 words.*Prune it"),
        ("ngram 2=1", "", "does not count 2-grams"),
        ("\\data\\", "", "has no .data. line"),
    ],
)
def test_a_wrong_or_huge_arpa_file_is_refused(old, new, message, tmp_path):
    (tmp_path / "m.arpa").write_text(ARPA.replace(old, new))
    with pytest.raises(ModelError, match=message):
        psylm.load_model(tmp_path / "m.arpa")


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(sentences()[:100]))
    return tmp_path / "text.txt"


@pytest.mark.parametrize("kind", ["ngram", "lstm"])
def test_too_much_text_is_refused_while_it_is_read(kind, cli, text, monkeypatch):
    monkeypatch.setattr(baselines, f"MOST_{kind.upper()}_WORDS", 140)
    status, _, errors = cli("train", kind, text, "-o", text.parent / "m")
    assert status == 2 and "text.txt:21 the text passes 140 words" in errors
    assert "Train on a part" in errors and not (text.parent / "m").exists()


def test_a_lack_of_memory_gets_a_remedy(cli, text, monkeypatch):
    out = ("-o", text.parent / "m")
    status, _, errors = cli(
        "train", "lstm", text, *out, "--hidden", 50_000, "--device", "cpu"
    )
    assert status == 2 and "Lower --vocabulary or --hidden" in errors
    monkeypatch.setattr(ngram, "KneserNey", lambda *_: np.empty(2**60, np.int8))
    status, _, errors = cli("train", "ngram", text, *out)
    assert status == 1 and "not enough memory" in errors


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def fail_at(monkeypatch, owner, name, call, error):
    """Make a function raise at one of its calls, and list the calls."""
    real, calls = getattr(owner, name), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == call:
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)
    return calls


def test_an_interrupted_lstm_resumes_and_does_not_load_till_then(
    cli, text, tmp_path, monkeypatch
):
    command = ("train", "lstm", text, "--epochs", 8, "--hidden", 8, "-o")
    log = cli(*command, tmp_path / "whole")[2]
    perplexities = list(map(float, re.findall(r"perplexity (\S+)", log)))
    # Stop after an epoch without gain, when the latest weights are not the best.
    stop = next(n for n in range(2, 8) if perplexities[n - 1] > perplexities[n - 2])
    epochs = fail_at(monkeypatch, lstm, "_run_epoch", stop + 1, KeyboardInterrupt)
    folder = tmp_path / "m"
    assert cli(*command, folder)[0] == 130
    for name in (folder, *folder.iterdir()):
        with pytest.raises(ModelError, match="training has not finished"):
            psylm.load_model(name)
    before = contents(folder)
    (tmp_path / "other.txt").write_text("\n".join(sentences()[1:101]))
    for other, message in (
        ((*command, folder, "--seed", 2), "with seed 1"),
        ((*command, folder, "--lowercase"), "with lowercase False"),
        ((*command[:2], tmp_path / "other.txt", *command[3:], folder), "other text"),
        (("train", "ngram", text, "-o", folder), "already holds"),
    ):
        status, _, errors = cli(*other)
        assert status == 2 and message in errors and contents(folder) == before
    status, _, errors = cli(*command, folder)
    assert status == 0 and len(epochs) == len(perplexities) + 1
    assert errors.endswith(log[log.index(f"Epoch {stop + 1}: held") :])
    assert contents(folder) == contents(tmp_path / "whole")
    assert cli(*command, folder)[0] == 2


@pytest.mark.parametrize(("kind", "writes"), [("ngram", 1), ("lstm", 4)])
def test_a_full_disk_at_any_write_leaves_no_model_and_a_rerun_works(
    kind, writes, cli, text, tmp_path, monkeypatch
):
    command = ("train", kind, text, "--epochs", 1, "--hidden", 8, "-o")
    assert cli(*command, tmp_path / "whole")[0] == 0
    expected = score(tmp_path / "whole", ["The dog saw"])["surprisal"][0]
    for write in range(1, writes + 1):
        folder = tmp_path / str(write)
        with monkeypatch.context() as patch:
            fail_at(patch, Path, "replace", write, OSError(errno.ENOSPC, "No space"))
            assert cli(*command, folder)[0] == 1
        with pytest.raises(ModelError):
            psylm.load_model(folder)
        assert cli(*command, folder)[0] == 0
        assert score(folder, ["The dog saw"])["surprisal"][0] == expected


def test_a_kill_leaves_no_model_and_a_rerun_works(cli, text, tmp_path):
    code = (
        "import os, pathlib, psylm.cli; "
        "pathlib.Path.replace = lambda *_: os.kill(os.getpid(), 9); psylm.cli.main()"
    )
    command = ("train", "ngram", text, "-o", tmp_path / "m")
    killed = subprocess.run([sys.executable, "-c", code, *command], check=False)
    assert killed.returncode == -signal.SIGKILL and contents(tmp_path / "m")
    with pytest.raises(ModelError):
        psylm.load_model(tmp_path / "m")
    assert cli(*command)[0] == 0
    assert list(contents(tmp_path / "m")) == ["model.arpa.gz"]


@pytest.mark.parametrize(
    "expected",
    [
        "I| ca|n't| see| Jo|'s| well-known| <unk>|,| at| 1,000.5|!",
        "मैं| किताबें| पढ़ती| हूँ|।",
        "كَتَبَ| الوَلَدُ|،| می\u200cخواهم",
        "ฉัน|ชอบ|กิน|ข้าว",
        "我|喜欢|北京|烤鸭|，|有|3.5|元|。",
        "我| 喜欢| 北京烤鸭| 。",
    ],
)
def test_words_are_split_in_any_script(expected):
    words = [word.strip() for word in expected.split("|")]
    assert split_words(expected.replace("|", "")) == words


@given(st.lists(st.sampled_from("n't N'T 's 'll ' - 1 . , < > a É _ ² ".split(" "))))
def test_english_is_split_as_saved_vocabularies_expect(pieces):
    text = "".join(piece or " " for piece in pieces)
    assert split_words(text) == re.findall(
        r"(?i)<\w+>|\w+?(?=n't\b)|n't\b|(?<=\w)'(?:s|re|ve|ll|d|m)\b"
        r"|\d+(?:[.,:]\d+)+|\w+(?:-\w+)*|\S",
        text,
    )


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["我喜欢北京烤鸭。"], "我 喜欢 北京 烤鸭 。"),
        (["我喜欢", "北京烤鸭", "。"], "我 喜欢 北京烤鸭 。"),
        (["我喜欢", "“北京烤鸭”。"], "我 喜欢 “ 北京烤鸭 ” 。"),
        (["我喜", "欢北京"], "我 喜 欢 北京"),
        (["é ca", "ts"], "é cats"),
    ],
)
def test_the_user_s_units_are_kept_in_scripts_without_spaces(parts, expected, tmp_path):
    unigrams = "".join(f"-1 {word}\n" for word in ("北京烤鸭", "喜欢", "北京", "烤鸭"))
    (tmp_path / "m.arpa").write_text(ARPA.replace("-1 sleep\n", unigrams))
    string, bounds = "".join(parts), np.cumsum([0, *map(len, parts)]).tolist()
    passage = Passage(string, tuple(bounds), tuple(parts), "row 1")
    (encoded,) = psylm.load_model(tmp_path / "m.arpa").encode([passage])
    assert [string[start:end] for start, end in encoded.offsets] == expected.split()


@pytest.mark.parametrize(
    "expected",
    [
        "Dr. Li met J. Doe, e.g. at 3.5 km. |Why? |So did I. |Ask Mr. X.",
        "the dog ran . |the cat sat .",
        "我喜欢猫。|你呢？|好！",
        "मैं घर गया। |वह आई।",
    ],
)
def test_sentences_are_split_in_any_script(expected):
    assert list(split_sentences(expected.replace("|", ""))) == expected.split("|")


def test_a_model_trained_on_chinese_and_hindi_knows_their_words(cli, tmp_path):
    (tmp_path / "t.txt").write_text("我喜欢北京。\nमैं \u095bरूर गया। वह आई।\n" * 10)
    errors = cli("train", "ngram", tmp_path / "t.txt", "-o", tmp_path / "m")[2]
    assert "110 words in 30 sentences" in errors
    scores = score(tmp_path / "m", ["北京喜欢我。", "वह \u095bरूर आई।"])
    assert scores["n_tokens"].tolist() == [4, 4]
    assert scores["unknown_words"].tolist() == ["", ""]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickled_lstm_loads_and_its_code_does_not_run(tmp_path, zipped):
    torch.manual_seed(0)
    network = WordLstm(4, 6, 8, 2).eval()
    network.trap = Trap(str(tmp_path / "ran"))
    torch.save(network, tmp_path / "m.pt", _use_new_zipfile_serialization=zipped)
    (tmp_path / "vocab.txt").write_text("<unk>\n<eos>\ncats\nsleep\n")
    log_probs = network.decoder(network(torch.tensor([[1, 2]]))[0])[0].log_softmax(-1)
    found = score(tmp_path / "m.pt", ["cats sleep"], unit="nats")["surprisal"][0]
    assert found == pytest.approx(-(log_probs[0, 2] + log_probs[1, 3]).item(), abs=1e-5)
    (tmp_path / "m.pt").write_bytes(pickle.dumps(network.trap))
    with pytest.raises(ModelError, match="does not hold an LSTM"):
        score(tmp_path / "m.pt", ["cats"])
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def exported(cli, starter, tmp_path):
    """Lines of tokens and surprisals, as another tool would give them back."""
    texts = cli("export", starter)[1].splitlines()
    assert len(texts) == 64
    words = [
        word
        for text in texts
        for word in [*text.lower().replace(".", " .").split(), "<eos>", "<eos>"]
    ]
    return [f"{word}\t{len(word)}" for word in words]


def test_imported_surprisals_are_analysed_like_a_model(
    cli, starter, exported, tmp_path
):
    (tmp_path / "other.txt").write_text("\n".join(exported).replace("whistle", "<unk>"))
    assert (
        cli("import", starter, tmp_path / "other.txt", "-o", tmp_path / "other")[0] == 0
    )
    run = psylm.run_study(
        starter, tmp_path / "other", out=tmp_path / "r", unknown="flag", progress=False
    )
    assert (run.trials["difference"] == len("to")).all()
    assert run.trials["unknown"].sum() == 2
    assert read_csv(run.path / "tables/unknown_words.csv")["word"].tolist() == [
        "whistle"
    ]
    assert "lacks a word in 4 of 64" in " ".join(run.summary.split())


def test_a_file_that_does_not_line_up_is_refused(starter, exported, tmp_path):
    def load(lines, **options):
        (tmp_path / "other.txt").write_text("\n".join(lines))
        return psylm.import_surprisals(
            starter, tmp_path / "other.txt", tmp_path / "other", **options
        )

    replaced = [line.replace("whistle", "flute") for line in exported]
    with pytest.raises(
        InputError, match="row 50 has 'flute' for 'whistle'.*--accept-replacements"
    ):
        load(replaced)
    for lines in (
        exported[8:],
        exported[:-20],
        exported[8:17] + exported[:8] + exported[17:],
    ):
        with pytest.raises(InputError, match="do not line up"):
            load(lines, accept_replacements=True)
    assert load(replaced, accept_replacements=True) == {("whistle", "flute"): 4}


def test_lm_zoo_s_table_imports_for_a_table_of_texts(tmp_path):
    pd.DataFrame({"text": ["Birds sing.", "Go."]}).to_csv(
        tmp_path / "t.csv", index=False
    )
    rows = [
        "1\t1\tBird\t0",
        "1\t2\ts\t1",
        "1\t3\tĠsing\t2",
        "1\t4\t.\t3",
        "2\t1\tGo\t4",
        "2\t2\t.\t5",
    ]
    (tmp_path / "zoo.tsv").write_text(
        "\n".join(["sentence_id\ttoken_id\ttoken\tsurprisal", *rows])
    )
    psylm.import_surprisals(tmp_path / "t.csv", tmp_path / "zoo.tsv", tmp_path / "zoo")
    scores = score(tmp_path / "zoo", ["Go.", "Birds sing."])
    assert scores["surprisal"].tolist() == pytest.approx([9, 6])
    assert scores["n_unscored"].tolist() == [0, 1]
