"""Put questions to a hosted model, paying for no reply twice."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from psylm.errors import InputError, SetupError, warn
from psylm.progress import progress_bar
from psylm.prompting.local import REPLY_TOKENS, Asked
from psylm.prompting.questions import Question, Questions
from psylm.prompting.replies import PASSING, Reply, read_reply
from psylm.prompting.sending import Entry, Sender
from psylm.providers import Provider, hosted_provider
from psylm.store import Store, digest

# A chat API cannot be handed the start of its reply, so it is asked for it.
INSTRUCTIONS = {
    "production": 'Begin your reply with "{}", and complete that sentence.',
    "cloze": "Give the next word of this text. Reply with that one word only.\n\n{}",
}


class Job(NamedTuple):
    """`prompt` is what the request shows, and `key` names it in the cache."""

    question: int
    repeat: int
    prompt: str
    fields: dict[str, Any]
    key: bytes


def _provider(name: str) -> tuple[Provider, str]:
    found = hosted_provider(name)
    assert found is not None
    address = urlsplit(found[0].base_url)
    if "@" in address.netloc or address.query:
        raise InputError(
            "A model's address goes into the results, so it cannot hold a password or "
            "a query. Put the key in PSYLM_API_KEY."
        )
    return found


def check_key(name: str) -> None:
    provider, _ = _provider(name)
    if provider.needs_key and not os.environ.get(provider.key_variable, "").strip():
        raise SetupError(
            f"{name} needs a key. Set the environment variable {provider.key_variable}."
        )


class HostedModel:
    """Without the `cache`, replies wait in the `journal` folder until a run has them.
    PSYLM_API_KEY goes only to a model that the user `named` to the command."""

    def __init__(
        self, name: str, *, cache: bool, journal: Path | None = None, named: bool = True
    ) -> None:
        self.name = name
        self._provider, self._model = _provider(name)
        key = os.environ.get(self._provider.key_variable, "").strip()
        withheld = bool(key) and not (named or self._provider.needs_key)
        self._sender = Sender(name, self._provider, "" if withheld else key, withheld)
        self._cache, self._journal = cache, None if cache else journal
        self._files: set[Path] = set()
        self._failed: list[str] = []
        self._lock = threading.Lock()

    @property
    def failure(self) -> str:
        """Set if some questions were not answered. The other answers are kept."""
        if self._sender.failure or not self._failed:
            return self._sender.failure
        return (
            f"{self.name}: {len(self._failed)} requests failed, such as: "
            f"{self._failed[0]} Run the same command again to send those alone."
        )

    def _is_chat(self, questions: Questions) -> bool:
        return self._provider.is_chat and questions.wording.chat

    def _fields(self, questions: Questions) -> dict[str, Any]:
        """Only what was set is sent, since reasoning models reject some settings."""
        settings = questions.settings
        fields = {"model": self._model, **settings.requested()}
        if not self._provider.takes_seed:
            fields.pop("seed", None)
        if not self._is_chat(questions):  # A base model does not stop by itself.
            fields.setdefault("max_tokens", REPLY_TOKENS)
        elif "max_tokens" in fields:
            fields[self._provider.limit_field] = fields.pop("max_tokens")
        return fields | ({"extra_body": settings.extra} if settings.extra else {})

    def _store(self, questions: Questions) -> Store:
        fields = sorted(self._fields(questions).items())
        identity = (self._provider.base_url.rstrip("/"), fields)
        enabled = self._cache or self._journal is not None
        store = Store("replies", identity, enabled=enabled, folder=self._journal)
        self._files |= {store.path} if enabled else set()
        return store

    def forget(self) -> None:
        """Empty the journal, once all its replies are in a run."""
        if self._journal and not self.failure:
            for path in self._files:
                path.unlink()
            with suppress(OSError):  # Other models' replies still wait there.
                (self._journal / "replies").rmdir()
                self._journal.rmdir()

    def _shown(self, questions: Questions, question: Question) -> tuple[str, Any, str]:
        """The prompt, the request's fields for it, and all that they hold as text."""
        if not self._is_chat(questions):
            text = questions.plain(question)
            return text, {"prompt": text}, json.dumps({"prompt": text})
        text = question.text
        if question.fragment and "{fragment}" not in (questions.wording.template or ""):
            asked = INSTRUCTIONS[questions.task].format(question.fragment)
            text = f"{text}\n\n{asked}".strip()
        messages = questions.messages(text)
        return (
            text,
            {"messages": messages},
            json.dumps(messages) if messages[1:] else text,
        )

    def _jobs(self, questions: Questions) -> list[Job]:
        jobs, common = [], self._fields(questions)
        for index, question in enumerate(questions.questions):
            prompt, shown, whole = self._shown(questions, question)
            for repeat in range(1, questions.settings.repeats + 1):
                fields, name = common | shown, str(repeat)
                if (
                    "seed" in fields and repeat > 1
                ):  # With one seed they would be copies.
                    fields["seed"] += repeat - 1
                    name += f":{fields['seed']}"
                key = digest(f"{name} {whole}".encode())
                jobs.append(Job(index, repeat, prompt, fields, key))
        return jobs

    def _kept(self, store: Store, jobs: list[Job]) -> dict[bytes, Entry]:
        found = store.get(list({job.key for job in jobs}))
        entries = {key: json.loads(value) for key, value in found.items()}
        return {key: entry for key, entry in entries.items() if _is_final(entry)}

    def unanswered(self, questions: Questions) -> list[str]:
        """The prompts of the requests that would be sent."""
        jobs, kept = self._jobs(questions), {}
        if not self._journal or self._journal.exists():
            with self._store(questions) as store:
                kept = self._kept(store, jobs)
        return list({j.key: j.prompt for j in jobs if j.key not in kept}.values())

    def ask(self, questions: Questions, concurrency: int, progress: bool) -> Asked:
        settings, jobs = questions.settings, self._jobs(questions)
        if settings.seed is not None and not self._provider.takes_seed:
            warn(f"{self.name} takes no seed, so none is sent.")
        with self._store(questions) as store:
            found = self._kept(store, jobs)
            self._sender.has_answered = bool(found)
            if unsent := {job.key: job for job in jobs if job.key not in found}:
                with progress_bar(
                    self.name,
                    "requests",
                    progress,
                    total=len(found) + len(unsent),
                    initial=len(found),
                ) as bar:
                    logprobs = questions.is_closed and settings.logprobs
                    found |= self._send_all(unsent, logprobs, store, concurrency, bar)
        faults = [entry for entry in found.values() if "fault" in entry]
        self._failed += [e["fault"] for e in faults if e["status"] == "failed"]
        if all(entry.get("status") == "rejected" for entry in found.values()):
            self._sender.stop(f"It rejected every prompt. {faults[0]['fault']}")
        rows, log_probs = _table(questions, jobs, found)
        record = {
            "kind": "hosted",
            "address": self._provider.base_url,
            "read_as": "chat" if self._is_chat(questions) else "text",
            "requested": settings.requested(),
            "sent": self._fields(questions),
            "repeats": settings.repeats,
            "returned": sorted(set(rows["model_returned"]) - {""}),
            "dates": sorted({date[:10] for date in rows["date"] if date}),
        }
        return Asked(rows, log_probs, record)

    def _send_all(
        self,
        jobs: dict[bytes, Job],
        logprobs: bool,
        store: Store,
        concurrency: int,
        bar: Any,
    ) -> dict[bytes, Entry]:
        client = self._sender.client()

        def ask(key: bytes) -> Entry:
            entry = self._sender.send(client, jobs[key].fields, logprobs)
            if _is_final(entry):
                with self._lock:
                    store.put([(key, json.dumps(entry).encode())])
            return entry

        found = {}
        pool = ThreadPoolExecutor(concurrency)
        try:
            futures = {pool.submit(ask, key): key for key in jobs}
            for future in as_completed(futures):
                found[futures[future]] = future.result()
                bar.update()
        finally:  # On Ctrl-C, the requests under way are paid for, so they are kept.
            pool.shutdown(cancel_futures=True)
            client.close()
        return found


def _is_final(entry: Entry) -> bool:
    return "body" in entry and read_reply(entry["body"]).status not in PASSING


def _table(
    questions: Questions, jobs: list[Job], found: dict[bytes, Entry]
) -> tuple[pd.DataFrame, np.ndarray | None]:
    rows, log_probs = [], []
    for job in jobs:
        entry, answers = found[job.key], questions.questions[job.question].answers
        reply = (
            read_reply(entry["body"], answers)
            if "body" in entry
            else Reply(entry["status"], reply=entry["fault"])
        )
        row = {"question": job.question, "repeat": job.repeat, **reply._asdict()}
        given = row.pop("log_probs")
        log_probs.append(np.full(len(answers), np.nan) if given is None else given)
        row |= {"date": entry.get("date", ""), "prompt": job.prompt}
        rows.append(row | {"raw_response": entry.get("body", "")})
    table = pd.DataFrame(rows).astype({"answer": "Int64"})
    if questions.is_closed:
        return table, np.array(log_probs)
    return table.drop(columns=["answer", "floor"]), None
