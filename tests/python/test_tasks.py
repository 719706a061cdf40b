"""Closed answers, wordings, reasoning, production and cloze, mostly on local models."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from browser import check_report
from mock_api import completion
from support import CAUSAL, CHAT, plain_surprisals, read_csv, results, score

import psylm
from psylm.corpus.structures import structures
from psylm.errors import InputError, ModelError
from psylm.materials.loading import one_study
from psylm.materials.task_sections import Prompt
from psylm.prompting import local
from psylm.prompting.questions import questions_of
from psylm.prompting.tables import _completion, _told_word, task_tables
from psylm.resources import STARTERS
from psylm.scoring.model import Request
from psylm.scoring.options import Measure
from psylm.scoring.sampling import Written

pytestmark = pytest.mark.filterwarnings("ignore::psylm.errors.PsylmWarning")

REQUEST = Request(Measure("nats"), cache=False, progress=False)


@pytest.fixture(scope="module")
def chat():
    return psylm.load_model(CHAT)


@pytest.fixture
def small(starter):
    table = starter.with_name("stimuli.csv")
    table.write_text("\n".join(table.read_text().splitlines()[:2]))
    return one_study(starter)


def ask(model, study, **keys):
    (questions,) = questions_of(study, Prompt(**keys))
    asked = local.ask_locally(model, questions, REQUEST)
    return asked.replies, task_tables(questions, asked, 1)


def plain(network, tokenizer, prompt, answer):
    ids, start = (
        tokenizer(prompt + answer)["input_ids"],
        len(tokenizer(prompt)["input_ids"]),
    )
    return -plain_surprisals(network, ids)[start - 1 :].sum()


def test_answers_of_any_length_have_the_probabilities_of_a_plain_pass(
    gpt2, chat, small
):
    keys = {
        "template": "{first} {second} Is that Yes or Absolutely not so?",
        "answers": ["Yes", "Absolutely not so"],
        "system": "Be brief.",
        "examples": [{"prompt": "Is it?", "reply": "Yes"}],
    }
    one, other = small.stimuli["text"]
    for model in (gpt2, chat):
        network = transformers.AutoModelForCausalLM.from_pretrained(
            model.name, dtype="float32"
        )
        expected = []
        for pair in (f"{one} {other}", f"{other} {one}"):
            turns = [
                "Be brief.",
                "Is it?",
                "Yes",
                f"{pair} Is that Yes or Absolutely not so?",
            ]
            roles = ["system", "user", "assistant", "user"]
            if model is chat:
                messages = [
                    {"role": r, "content": c} for r, c in zip(roles, turns, strict=True)
                ]
                prompt = model.tokenizer.apply_chat_template(
                    messages, tokenize=False, add_generation_prompt=True
                )
            else:
                prompt = "<|endoftext|>{}\n\n{}\nReply: {}\n\n{}\nReply:".format(*turns)
            expected.append(
                [
                    plain(
                        network, model.tokenizer, prompt, " " * (model is gpt2) + answer
                    )
                    for answer in keys["answers"]
                ]
            )
        expected, tables = np.array(expected), ask(model, small, **keys)[1]
        found = np.log(tables["answers"]["probability"].to_numpy(float))
        np.testing.assert_allclose(found, expected.ravel(), atol=1e-3)
        trials = tables["trials"]
        odds = (expected[:, 0] - expected[:, 1]) * [1, -1]
        assert trials["order"][0] == f"{small.stimuli['condition'][0]} first"
        np.testing.assert_allclose(trials["difference"], odds, atol=1e-3)
        np.testing.assert_allclose(
            trials["outside"], 1 - np.exp(expected).sum(1), atol=1e-3
        )


def test_a_masked_model_fills_a_blank_before_a_full_stop(bert, small):
    replies, tables = ask(bert, small)
    rows = {
        "context": [replies["prompt"][0]] * 2,
        "text": ["1.", "2."],
        "n": ["1", "2"],
    }
    expected = score(bert, rows, context="context", target="n", unit="nats")[
        "surprisal"
    ]
    assert tables["trials"]["difference"][0] == pytest.approx(
        expected.diff()[1], abs=1e-3
    )


def test_a_rating_is_the_expected_answer_and_1_does_not_take_in_10(chat, small):
    replies, tables = ask(
        chat, small, template="From 1 to 10: {text}", answers=[1, 5, 10]
    )
    rows = {"context": [replies["prompt"][0]] * 3, "text": ["1", "5", "10"]}
    scores = score(chat, rows, context="context", separator="", bos=False, unit="nats")
    assert scores["n_tokens"].tolist() == [1, 1, 2]
    one, five, ten = np.exp(-scores["surprisal"])
    shares = np.array([one - ten, five, ten])
    np.testing.assert_allclose(tables["answers"]["probability"][:3], shares, rtol=1e-3)
    assert tables["ratings"]["rating"][0] == pytest.approx(
        shares @ [1, 5, 10] / shares.sum(), rel=1e-3
    )


def test_a_score_can_go_through_the_chat_template(chat, gpt2):
    rows = {"context": ["Name a pet."], "text": ["A big dog."], "word": ["dog"]}
    found = score(chat, rows, context="context", target="word", chat=True, unit="nats")
    prompt = chat.tokenizer.apply_chat_template(
        [{"role": "user", "content": "Name a pet."}],
        tokenize=False,
        add_generation_prompt=True,
    )
    network = transformers.AutoModelForCausalLM.from_pretrained(CHAT, dtype="float32")
    assert found["scored_text"][0] == prompt + "A big dog."
    expected = -plain(network, chat.tokenizer, prompt + "A big", " dog")
    assert found["surprisal"][0] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(ModelError, match="no chat template"):
        score(gpt2, rows, context="context", chat=True)


def with_template(gpt2, folder, template):
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_embd=16, n_layer=1, n_head=1)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    gpt2.tokenizer.save_pretrained(folder)
    (folder / "chat_template.jinja").write_text(template)
    return psylm.load_model(folder)


def test_a_thought_is_finished_before_the_answer_is_read(
    gpt2, small, tmp_path, monkeypatch
):
    turns = "{{ strftime_now('%Y') }}: {{ messages[0].content }}"
    refusal = (
        "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
    )
    model = with_template(gpt2, tmp_path / "a", refusal + turns + "<think>")
    replies, tables = ask(model, small, thinking_tokens=5, system="Be brief.")
    prompt, thought = replies.loc[0, ["prompt", "reasoning"]]
    assert prompt.startswith("2024: Be brief.\n\nWhich")
    assert thought and prompt.endswith(f"{thought}\n</think>\n\n")
    assert set(tables["replies"]["status"]) == {"thought cut short"}
    assert ask(model, small, thinking=False)[0]["prompt"][0].endswith(
        "<think>\n</think>\n\n"
    )

    # No small model opens a thought by itself, so its words are given here.
    model = with_template(gpt2, tmp_path / "b", turns + "{# </think> #}>")
    said = [[Written("<think>\nHm.\n</think>", "enough")], [Written("1", "enough")]]
    monkeypatch.setattr(local, "sample_texts", lambda *_: said)
    replies, _ = ask(model, small)
    assert replies["prompt"][0].endswith("><think>\nHm.\n</think>\n\n")
    assert replies["prompt"][1].endswith(".>") and set(replies["status"]) == {"ok"}


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("[prompt]\nanswers = ['A', 'A']", "two or more different"),
        ("[prompt]\nanswers = ['A', 'B', 'C']", "write a `template`"),
        (
            "[prompt]\nanswers = ['A', 'B']\ntemplate = '1 {first} 2 {second}'",
            "never offers",
        ),
        ("[prompt]\ntemplate = '1 or 2?'", "shows no stimulus"),
        ("[prompt]\ntemplate = '{verb}: 1 or 2?'", "get the same prompt"),
        ("[prompt]\nanswers = ['{second}', '{first}']\ntemplate = 'x'", "Swap them"),
        ("[[prompt.wordings]]\ncue = 'x'", "needs a `name`"),
        ("[[prompt.wordings]]\nname = 'a'\ntemplat = 'x'", "Did you mean 'template'"),
        ("[production]\nfragment = '{verb}'", "Give each a pattern"),
        ("[production]\nfragment = '{text}'", "different prompts"),
        ("[production]\ncodes = {a = '(', b = 'b'}", "no regular expression"),
        ('[production]\ncodes = {a = "\\ba", b = "b"}', "single quotes"),
        ("[prompt]\nsystem = 'On {verb}'", "takes no slots"),
        (
            "[prompt]\nname_options = true\ntemplate = '1 {first} 2 {second}'",
            "{first_name}",
        ),
        ("[cloze]\nprobability = 'verb'", "needs `word`"),
    ],
)
def test_a_faulty_task_is_refused_before_any_work(starter, section, message):
    starter.write_text(f"{starter.read_text()}\n{section}")
    with pytest.raises(InputError, match=message):
        psylm.check_study(starter)


def test_wordings_stand_beside_the_direct_probabilities(starter, gpt2, server):
    table = starter.with_name("stimuli.csv")
    table.write_text("\n".join(table.read_text().splitlines()[:13]))
    starter.write_text(
        starter.read_text()
        + """
        [[prompt.wordings]]
        name = "letters"
        template = "A. {first}\\nB. {second}"
        answers = ["A", "B"]
        cue = "The best is option"
        [[prompt.wordings]]
        name = "absurd"
        template = "{first} {second} Quartz or Zebra?"
        answers = ["Quartz", "Zebra"]
        cue = "One, two, three,"
        [[prompt.wordings]]
        name = "alone"
        template = "Is this good, Yes or No? {text}"
        answers = ["Yes", "No"]
        """
    )
    server.respond = lambda request: completion(
        "Yes" if " to " in request["messages"][-1]["content"] else "No"
    )
    run = psylm.run_study(
        starter, [gpt2, server.name], out=starter.parent / "r", progress=False
    )
    tables = {file.stem: read_csv(file) for file in run.path.glob("tables/*.csv")}
    assert "distilgpt2 did not do the task under “absurd”" in " ".join(
        run.summary.split()
    )
    check_report(run.path)
    assert set(tables["prompt_odds_bias"]["prompt_name"]) == {"letters"}
    trials = run.trials.query("model == @CAUSAL")
    cells = ["item", "recipient"]
    odds = (
        trials.query("prompt_name == 'letters'")
        .groupby(cells, sort=False)["difference"]
        .mean()
    )
    direct = trials.query("method == 'surprisal'")["difference"]
    rates = tables["wording_rates"].set_index(["model", "prompt_name"])
    assert rates.loc[(CAUSAL, "letters"), ["rate", "r"]].tolist() == pytest.approx(
        [(odds > 0).mean(), np.corrcoef(odds, direct)[0, 1]]
    )
    assert rates.loc[(CAUSAL, "direct probability"), "rate"] == pytest.approx(
        (direct > 0).mean()
    )
    assert rates.loc[("mock", "alone"), "rate"] == 0
    ratings = read_csv(run.path / "ratings.csv").query("model == @CAUSAL")
    means = tables["rating_means"].query("model == @CAUSAL")
    assert np.average(means["mean"], weights=means["n"]) == pytest.approx(
        ratings["rating"].mean()
    )


def test_replies_are_coded_by_their_first_object_relative():
    sentences = {
        "The boy that is lifted by the woman is wet.": "passive",
        "The boy who was being lifted is wet.": "passive",
        "The box lifted by the man is red.": "passive",
        "The boy that the woman lifts is wet.": "active",
        "It is the box the man pushed, not the one that was pulled by her.": "active",
        "The boy that lifts the woman is wet.": None,
        "The boy is lifted by the woman.": None,
        "The sled that is fast is known as a whale.": None,
        "": None,
    }
    assert structures([(each, "") for each in sentences]) == list(sentences.values())
    aside = "The boy that is wet has a dog that she likes."
    assert structures([(aside, "boy"), (aside, "big dog")]) == [None, "active"]


@pytest.mark.parametrize(
    ("reply", "sentence"),
    [
        ('"The boy that she saw." Next.', "The boy that she saw."),
        ("Sure! Here it is: **the boy, that** she saw.", "The boy that she saw."),
        ("Sure! Here it is: … that she saw.", "The boy that she saw."),
        ("...she saw ran off. Then", "The boy that she saw ran off."),
        ("Mr. Lee saw.\nMore", "The boy that Mr. Lee saw."),
        ("The wet one.", "The wet one."),
    ],
)
def test_a_chat_api_may_repeat_a_fragment_or_go_on_from_it(reply, sentence):
    assert _completion("The boy that", reply, True)[0] == sentence


def test_a_chat_api_s_remarks_are_not_taken_for_its_next_word():
    replies = {
        "Tee.": "Tee",
        'The next word is "Tee".': "Tee",
        "Das nächste Wort ist: Tee": "Tee",
        "Sie trank **Tee** mit Milch.": "Tee",
        "einen Tee": "einen",
        "I cannot help with that.": None,
    }
    assert {reply: _told_word("Sie trank", reply) for reply in replies} == replies


def test_written_replies_are_coded_analysed_and_reviewed(cli, gpt2, server, tmp_path):
    study = shutil.copytree(STARTERS / "production", tmp_path / "s") / "study.toml"
    said = iter([" she left.", " he left,\0 and she too.", " it rained."] * 100)
    server.respond = lambda _: completion(next(said))
    options = {
        "out": tmp_path / "r",
        "repeats": 3,
        "max_tokens": 4,
        "concurrency": 1,
        "progress": False,
    }
    run = psylm.prompt(study, [gpt2, server.name], **options)
    rows = read_csv(run.path / "productions.csv")
    served = rows.query("model == 'mock'")
    assert served["code"].tolist() == ["she", "he", "other"] * (len(served) // 3)
    assert "33% were he, 33% were she and 33% were other" in results(run.path)
    check_report(run.path)
    own = rows.query("model == @CAUSAL")
    first = own["reply"].str.extract(r"^ (he|she)(?![\w\u200d])")[0].fillna("other")
    assert (own["code"] == first).all() and len(set(first)) == 3
    rates = read_csv(run.path / "tables/production_rates.csv").query("model == @CAUSAL")
    assert rates[["successes", "n"]].sum().tolist() == [
        (first == "he").sum(),
        (first != "other").sum(),
    ]
    assert "glmer" in (run.path / "reproduce.R").read_text()

    sheet = tmp_path / "sheet.xlsx"
    assert cli("review", run.path, "-o", sheet)[0] == 0
    filled = pd.read_excel(sheet, dtype=str)
    rained = filled["sentence"].str.endswith("it rained.")
    filled.assign(code=filled["code"].mask(rained, "hee")).to_excel(sheet, index=False)
    status, _, errors = cli("review", run.path, sheet)
    assert status and "Write one of: he, she, other" in errors
    filled.assign(code=filled["code"].mask(rained, "He")).to_excel(sheet, index=False)
    status, out, _ = cli("review", run.path, sheet)
    assert status == 0 and "In what they wrote" in out
    assert "67% were he, 33% were she" in results(run.path)
    sent = len(server.requests)
    # A changed pattern recodes the stored replies, and leaves the reviewed ones alone.
    study.write_text(study.read_text().replace("'^she\\b'", "'^(she|{text}|they)\\b'"))
    again = psylm.prompt(study, gpt2, **options)
    assert "67% were he" in results(again.path)
    assert "replies by distilgpt2" in results(again.path)
    assert len(server.requests) == sent


def test_sampled_words_are_compared_with_people_s(gpt2, tmp_path):
    study = shutil.copytree(STARTERS / "cloze", tmp_path / "s") / "study.toml"
    items = read_csv(study.with_name("stimuli.csv"))["item"]
    words = {"The": 3, "the.": 2, "water": 4, "xylophone": 1}
    norms = pd.DataFrame(
        [(i, w, n + i % 2) for i in items for w, n in words.items()],
        columns=["item", "said", "n"],
    )
    norms.to_csv(study.with_name("norms.csv"), index=False)
    study.write_text(
        study.read_text() + "file = 'norms.csv'\nword = 'said'\ncount = 'n'"
    )
    run = psylm.run_study(study, gpt2, out=tmp_path / "r", repeats=20, progress=False)
    people = (
        norms.assign(word=norms["said"].str.lower().str.strip("."))
        .groupby(["item", "word"])["n"]
        .sum()
    )
    people /= people.groupby("item").transform("sum")
    own = read_csv(run.path / "cloze.csv").set_index(["item", "word"])["probability"]
    own = own.reindex(people.index, fill_value=0)
    found = read_csv(run.path / "tables/cloze_comparison.csv").iloc[0]
    assert found[["r", "overlap", "unseen"]].tolist() == pytest.approx(
        [
            own.corr(people),
            np.minimum(own, people).sum() / len(items),
            (own == 0).mean(),
        ]
    )
    assert not json.loads((run.path / "manifest.json").read_text())["models"]
    check_report(run.path)
