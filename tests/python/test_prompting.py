"""Hosted models. Every server here is one that the test starts on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from mock_api import KEY, completion
from support import CAUSAL, CHAT, read_csv, results, wait_until

import psylm
from psylm import providers
from psylm.errors import InputError, PsylmWarning
from psylm.materials.loading import one_study
from psylm.materials.task_sections import Prompt
from psylm.prompting.hosted import HostedModel
from psylm.prompting.questions import Question, Questions, questions_of
from psylm.prompting.replies import read_answer
from psylm.prompting.tables import task_tables
from psylm.runs import folder


def questions(texts=("Which?",), task="choice", **settings):
    section = Prompt(**settings)
    asked = [Question(text, tuple(section.answers)) for text in texts]
    labels = pd.DataFrame({"item": range(len(texts))})
    return Questions(task, section.each_wording()[0], section, asked, labels)


def ask(name, texts=("Which?",), concurrency=1, **settings):
    model = HostedModel(name, cache=True)
    replies = model.ask(questions(texts, **settings), concurrency, False).replies
    return replies.assign(answer=replies["answer"] + 1), model.failure


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("**1**", 1),
        ("Option 2.", 2),
        ("2 (Active)", 2),
        (' "1"\n', 1),
        ("The answer is 2.", 2),
        ("2\n\nOption 1 sounds stilted.", 2),
        ("I would choose option 1, as 2 is odd.", 1),
        ("Sentence 2 is more natural.", 2),
        ("1. The boy that is lifted is wet.", 1),
        ("1 or 2", None),
        ("12", None),
        ("1.5", None),
        ("Both are fine.", None),
        ("Not 1.", None),
        ("1. The boy is wet.\n2. The box is wet.", None),
        ("Option 1 is fine, and so is option 2.", None),
        ("", None),
    ],
)
def test_a_reply_is_read_only_if_it_is_clear(reply, answer):
    assert read_answer(reply, ["1", "2"]) == (answer and answer - 1)


@pytest.mark.parametrize(
    ("answers", "replies"),
    [
        ("A|B", {"(B)": "B", "b.": "B", "A is better.": "A", "A hard one.": None}),
        ("A|B", {"The answer is a tie.": None, "A or B": None, "Answer: B": "B"}),
        ("A|B", {"I prefer B over A.": "B", "B rather than A.": None}),
        ("A|B", {"Ich wähle B statt A.": None, "Sentence A is ungrammatical.": None}),
        ("-3|-2|0|2|3", {"−3": "-3", "minus 2": "-2", "Der Satz hat 2 Fehler.": None}),
        (
            "1|5|6|7",
            {"5 von 7": "5", "7分": "7", "我给6分": "6", "５": "5", "6.0": "6"},
        ),
        ("1|5|6|7", {"Sentence 1 is fine.": None}),
        ("हाँ|नहीं", {"नहीं।": "नहीं", "मुझे नहीं पता": None}),
        ("good|very good", {"very  good": "very good"}),
        ("Yes|No", {"yes!": "Yes", "No, it is not.": "No", "No idea.": None}),
        ("Yes|No", {"There is no error.": None, "**Yes**, no doubt.": "Yes"}),
        ("1|2|3|4|5|6|7", {"5/7": "5", "I give it 6 out of 7.": "6", "4-5": None}),
        ("1|2|3|4|5|6|7", {"On a scale of 1 to 7, it is 3.": "3", "8": None}),
        ("1|2|9|10", {"10": "10", "1.": "1", "Rating: 9": "9"}),
        ("-1|0|1", {"-1": "-1", "1": "1"}),
        ("natural|very natural|unnatural", {"Very natural.": "very natural"}),
        ("natural|unnatural", {"Unnatural": "unnatural", "It is not natural": None}),
        ("Er ging.|Er gang.", {"„Er ging.“": "Er ging.", "Er gang": "Er gang."}),
        ("是|不是", {"不是。": "不是", "是": "是", "是的，很自然。": "是"}),
    ],
)
def test_any_closed_set_of_answers_is_read(answers, replies):
    answers = answers.split("|")
    found = {reply: read_answer(reply, answers) for reply in replies}
    assert {k: None if v is None else answers[v] for k, v in found.items()} == replies


@pytest.mark.parametrize(
    ("response", "status", "answer", "reasoning"),
    [
        ((200, None), "empty body", None, ""),
        (completion("1", "insufficient_system_resource"), "interrupted", None, ""),
        ((200, {"choices": [{"message": None}]}), "no message", None, ""),
        (completion(None, refusal="I cannot pick 1."), "refusal", None, ""),
        (
            completion("", "length", reasoning_content="Maybe 1"),
            "out of tokens",
            None,
            "Maybe 1",
        ),
        (completion("Let me look at 1", "length"), "out of tokens", None, ""),
        (completion("2", reasoning="It is 1."), "ok", 2, "It is 1."),
        (completion("It is 1.</think>2"), "ok", 2, "It is 1."),
        (completion("<think>It is 1."), "no message", None, "It is 1."),
    ],
)
def test_faulty_replies_are_missing_and_reasoning_is_kept_apart(
    server, response, status, answer, reasoning
):
    server.respond = lambda _: response
    row = ask(server.name)[0].iloc[0]
    assert (row["status"], row.fillna(0)["answer"] or None, row["reasoning"]) == (
        status,
        answer,
        reasoning,
    )
    ask(server.name)
    assert len(server.requests) == (2 if status in ("empty body", "interrupted") else 1)


@pytest.mark.parametrize(
    ("response", "tries"),
    [
        ((401, {"error": {"message": f"Stop: bad key {KEY}"}}), 1),
        ((402, {"error": {"message": "Stop: no balance"}}), 1),
        ((404, [{"error": {"message": "Stop: retired"}}]), 1),
        ((429, {"error": {"message": "Stop: quota", "code": "insufficient_quota"}}), 1),
    ],
)
def test_a_hopeless_model_stops_at_once_and_keeps_its_answers(server, response, tries):
    server.respond = lambda _: (
        completion("1") if len(server.requests) <= 2 else response
    )
    replies, failure = ask(server.name, list("abcdefgh"))
    assert replies["status"].tolist() == ["ok"] * 2 + ["not asked"] * 6
    assert len(server.requests) == 2 + tries
    assert f"{response[0]}: Stop" in failure and KEY not in failure


def test_passing_faults_are_left_to_the_client_s_retries_and_never_cached(server):
    server.respond = lambda _: (503, {"error": {"message": "busy"}})
    replies, failure = ask(server.name)
    assert (replies["status"][0], len(server.requests)) == (
        "failed",
        5,
    ) and "busy" in failure
    server.respond = lambda _: (
        completion("2") if len(server.requests) > 6 else (429, {})
    )
    assert ask(server.name)[0]["answer"][0] == 2


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("openai", {"max_completion_tokens", "seed"}),
        ("gemini", {"max_tokens"}),
        ("ollama", {"max_tokens", "seed"}),
    ],
)
@pytest.mark.filterwarnings("ignore::psylm.errors.PsylmWarning")
def test_each_provider_is_sent_only_what_it_takes_and_what_was_set(
    server, monkeypatch, provider, sent
):
    local = vars(providers.PROVIDERS[provider]) | {"base_url": server.address}
    monkeypatch.setitem(providers.PROVIDERS, provider, providers.Provider(**local))
    monkeypatch.setenv(local["key_variable"], KEY)
    ask(f"{provider}:m:7b", logprobs=False)
    ask(f"{provider}:m:7b", logprobs=False, max_tokens=5, seed=1)
    assert [set(request) - {"model", "messages"} for request in server.requests] == [
        set(),
        sent,
    ]
    assert server.requests[0]["model"] == "m:7b"


def test_each_repeat_has_a_seed_of_its_own(server):
    ask(server.name, seed=7, repeats=3)
    assert [request["seed"] for request in server.requests] == [7, 8, 9]


def test_a_prompt_that_is_rejected_is_missing_and_the_rest_go_on(server):
    risk = 400, {"error": {"message": "Content Exists Risk"}}
    server.respond = lambda request: (
        completion("1") if request["messages"][0]["content"] == "b" else risk
    )
    texts = ["a", "b", *map(str, range(25))]
    for _ in range(2):
        replies, failure = ask(server.name, texts)
        assert replies["status"].tolist() == ["rejected", "ok", *["rejected"] * 25]
        assert not failure
    assert "rejected every prompt" in ask(server.name, ["c", "d"])[1]
    server.requests.clear()
    server.respond = lambda _: (400, {"error": {"message": "Unsupported temperature"}})
    assert "temperature" in ask(server.name, texts, temperature=0)[1]
    assert len(server.requests) == 1


def test_a_rate_limit_without_a_time_is_outlasted(server, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.headers = {}
    server.respond = lambda _: completion("2") if sum(waits) > 60 else (429, {})
    assert ask(server.name)[0]["answer"][0] == 2


def with_probabilities(*steps):
    """Each step is a token, and the probabilities of the alternatives there."""
    _, body = completion("".join(token for token, _ in steps))
    body["choices"][0]["logprobs"] = {
        "content": [
            {
                "token": token,
                "top_logprobs": [
                    {"token": each, "logprob": np.log(p)} for each, p in listed.items()
                ],
            }
            for token, listed in steps
        ]
    }
    return 200, body


def test_a_server_s_probabilities_give_the_distribution_where_it_answers(server):
    thought = [("3", {"3": 0.9, "1": 0.1}), ("</", {}), ("think>", {}), ("\n", {})]
    listed = {"3": 0.5, " 3": 0.1, "1": 0.2, "Well": 0.15}
    server.respond = lambda _: with_probabilities(*thought, ("3", listed))
    asked = questions(task="rating", answers=[1, 2, 3])
    tables = task_tables(
        asked, HostedModel(server.name, cache=False).ask(asked, 1, False), 1
    )
    assert tables["answers"]["probability"].tolist() == pytest.approx([0.2, 0, 0.6])
    assert tables["ratings"].loc[0, ["rating", "outside"]].tolist() == pytest.approx(
        [2.5, 0.2]
    )

    server.respond = lambda _: with_probabilities(("2", {"2": 0.9, "Two": 0.1}))
    asked = questions(["one order", "the other"])
    trials = task_tables(
        asked, HostedModel(server.name, cache=False).ask(asked, 1, False), 1
    )["trials"]
    assert trials["difference"].tolist() == pytest.approx([-np.log(9), np.log(9)])
    assert trials["outcome"].tolist() == [0, 1]


def test_a_server_that_has_no_probabilities_is_asked_without(server):
    refusal = 403, {"error": {"message": "You may not request logprobs"}}
    server.respond = lambda request: (
        refusal if "logprobs" in request else completion("1")
    )
    replies, failure = ask(server.name, list("abc"))
    assert (
        set(replies["status"]) == {"ok"} and not failure and len(server.requests) == 4
    )


def test_a_system_message_and_examples_are_sent_and_a_base_model_gets_text(server):
    wording = {"system": "Be brief.", "examples": [{"prompt": "Why?", "reply": "2"}]}
    ask(server.name)
    ask(server.name, **wording)
    assert [m["role"] for m in server.requests[1]["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    server.respond = lambda _: (200, {"choices": [{"text": " 2\n\nWhich?"}]})
    assert ask(server.name + "/completions", **wording)[0]["answer"][0] == 2
    assert (
        server.requests[2]["prompt"] == "Be brief.\n\nWhy?\nReply: 2\n\nWhich?\nReply:"
    )
    assert "/v1/completions" in server.paths


def test_a_provider_s_key_goes_to_no_other_address(server, monkeypatch):
    monkeypatch.delenv("PSYLM_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask(server.name)
    assert server.keys == {"Bearer none"}
    with pytest.raises(InputError, match="cannot hold a password"):
        ask(server.name.replace("//", "//me:secret@"))


def test_each_repeat_is_asked_once_and_concurrency_is_bounded(server):
    under_way, peak = set(), []

    def respond(request):
        under_way.add(id(request))
        peak.append(len(under_way))
        time.sleep(0.05)
        under_way.remove(id(request))
        return completion("1")

    server.respond = respond
    ask(server.name, list("abcdef"), concurrency=3, repeats=2)
    assert (
        len(ask(server.name, list("abcdef"), concurrency=3, repeats=3)[0])
        == len(server.requests)
        == 18
    )
    assert 1 < max(peak) <= 3


def test_always_answering_1_is_pure_position_bias(cli, server, starter, gpt2, tmp_path):
    assert (
        "64" in cli("prompt", starter, "--models", server.name, "--dry-run")[1]
        and not server.requests
    )
    psylm.run_study(starter, gpt2, out=tmp_path / "r", progress=False)
    status, out, _ = cli(
        "prompt", starter, "--models", server.name, "--out", tmp_path / "r"
    )
    assert status == 0
    assert "When asked, mock answered by position alone." in " ".join(out.split())
    assert "pure position bias (always the first)" in results(tmp_path / "r/dative")
    position = read_csv(tmp_path / "r/dative/tables/prompt_position.csv").iloc[0]
    assert position[
        ["rate", "first_rate", "consistency", "option_first_rate"]
    ].tolist() == [0.5, 1, 0, 1]
    trials = psylm.run_study(starter, gpt2, out=tmp_path / "r", progress=False).trials
    assert trials["method"].value_counts().to_dict() == {"prompt": 64, "surprisal": 32}
    assert len(server.requests) == 64
    starter.write_text(
        starter.read_text() + '\n[prompt]\ntemplate = "1. {first} or 2. {second}?"'
    )
    with pytest.warns(PsylmWarning, match="earlier prompting of mock"):
        assert set(
            psylm.run_study(starter, gpt2, out=tmp_path / "r", progress=False).trials[
                "model"
            ]
        ) == {CAUSAL}


def test_a_killed_run_repeats_no_finished_request_and_leaks_no_key(
    server, starter, tmp_path, empty_cache
):
    released = threading.Event()

    def respond(request):
        if len(server.requests) > 30:
            released.wait(60)
        first = request["messages"][0]["content"].split("\n")[-2]
        return completion("2" if " to " in first else "1", reasoning=f"You sent {KEY}")

    server.respond = respond
    command = [
        sys.executable,
        "-m",
        "psylm",
        "prompt",
        starter,
        "--models",
        server.name,
        "--out",
        tmp_path / "r",
        "--concurrency",
        "1",
    ]
    process = subprocess.Popen(command)
    wait_until(lambda: len(server.requests) > 30)
    process.kill()
    process.wait()
    released.set()
    output = subprocess.run(command, capture_output=True, text=True, check=True)
    asked = Counter(request["messages"][0]["content"] for request in server.requests)
    assert sorted(asked.values()) == [1] * 63 + [
        2
    ]  # Only the one under way at the kill.
    assert "prefers double_object" in output.stdout
    assert "no reliable position bias" in results(next((tmp_path / "r").glob("*/")))
    files = [
        file
        for folder in (tmp_path / "r", empty_cache / "replies")
        for file in folder.rglob("*")
        if file.is_file()
    ]
    assert (
        not any(KEY.encode() in file.read_bytes() for file in files)
        and KEY not in output.stdout + output.stderr
    )


def test_both_orders_are_asked_and_options_can_be_named():
    study = one_study("animacy")
    (asked,) = questions_of(study, study.settings.prompt.but(name_options=True))
    texts = [question.text for question in asked.questions]
    passive, active = study.stimuli["text"][:2]
    assert len(texts) == 768 and study.stimuli["context"][0] in texts[0]
    assert texts[0].endswith(f"1 (passive). {passive}\n2 (active). {active}")
    assert texts[1].endswith(f"1 (active). {active}\n2 (passive). {passive}")


def test_a_real_server_agrees_with_the_same_model_read_locally(
    starter, tmp_path, empty_cache
):
    table = starter.with_name("stimuli.csv")
    table.write_text("\n".join(table.read_text().splitlines()[:9]))
    starter.write_text(
        starter.read_text()
        + '\n[prompt]\ntemplate = "1. {first}\\n2. {second}\\n'
        + 'Which is better? Say 1 or 2."'
    )
    local = psylm.prompt(starter, CHAT, out=tmp_path / "r", progress=False)
    assert (
        json.loads((local.path / "manifest.json").read_text())["prompted"][0]["read_as"]
        == "chat template"
    )
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    process = subprocess.Popen(
        [
            "transformers",
            "serve",
            CHAT,
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--dtype",
            "float32",
        ],
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )

    def listening():
        assert process.poll() is None, "the server ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(listening)
        run = psylm.prompt(
            starter,
            f"{CHAT}@http://127.0.0.1:{port}/v1",
            out=tmp_path / "r",
            max_tokens=2,
            temperature=0,
            concurrency=1,
            progress=False,
        )
    finally:
        process.kill()
        process.wait()
    replies = read_csv(run.path / "replies.csv")
    read, served = (
        rows["outcome"].to_numpy()
        for _, rows in run.trials.groupby("model", sort=False)
    )
    clear = (replies["status"] == "ok").to_numpy()
    assert not run.failures and len(replies) == 16 and clear.any()
    assert (read[clear] == served[clear]).all() and np.isnan(served[~clear]).all()


def paid(starter, server):
    return psylm.prompt(
        starter, server.name, out=starter.parent / "r", cache=False, progress=False
    )


@pytest.mark.filterwarnings("ignore::psylm.errors.PsylmWarning")
def test_replies_that_are_in_no_cache_are_never_lost(
    server, starter, gpt2, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder, "write_table", interrupt)
        paid(starter, server)
    replies = paid(starter, server).path / "replies.csv"
    assert len(server.requests) == 64 and set(read_csv(replies)["model"]) == {"mock"}
    assert not (replies.parent / ".paid").exists()

    table = starter.with_name("stimuli.csv")
    read_csv(table).assign(notes="new").to_csv(table, index=False)
    psylm.run_study(starter, gpt2, out=starter.parent / "r", progress=False)
    assert (read_csv(replies)["status"] == "ok").sum() == 64

    refusal = 402, {"error": {"message": "No balance"}}
    server.respond = lambda _: completion("1") if len(server.requests) < 67 else refusal
    assert "402" in paid(starter, server).failures["mock"]
    assert (read_csv(replies)["status"] == "ok").sum() == 64


def test_a_key_goes_only_to_an_address_that_the_command_was_given(
    cli, server, starter, tmp_path
):
    starter.write_text(starter.read_text().replace(CAUSAL, server.name))
    server.respond = lambda _: (401, {"error": {"message": "Who are you?"}})
    status, _, errors = cli("study", starter, "--out", tmp_path / "r")
    assert status == 1 and "only to a model that you name in --models" in errors
    assert server.keys == {"Bearer none"}
    cli("study", starter, "--models", server.name, "--out", tmp_path / "r")
    assert f"Bearer {KEY}" in server.keys
