"""Ask a hosted model through the official openai client, paying for no answer twice."""

import json
import os
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from psylm.errors import InputError, PsylmWarning, SetupError
from psylm.materials.study_file import Prompt
from psylm.progress import progress_bar
from psylm.prompting.replies import Reply, read_reply
from psylm.providers import Provider, hosted_provider
from psylm.store import Store, digest

# A bad request, key, balance, permission, model or parameter: asking again cannot help.
FATAL_STATUSES = (400, 401, 402, 403, 404, 422)
FAULTS_IN_A_ROW = 20
RETRIES = 4  # By the client itself, which reads Retry-After.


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
        self,
        name: str,
        settings: Prompt,
        *,
        cache: bool,
        journal: Path | None = None,
        named: bool = True,
    ) -> None:
        self.name, self.failure = name, ""
        self._provider, model = _provider(name)
        self._key = os.environ.get(self._provider.key_variable, "").strip()
        self._withheld = bool(self._key) and not (named or self._provider.needs_key)
        if self._withheld:
            self._key = ""
        self._repeats, self._cache = settings.repeats, cache
        self._journal = None if cache else journal
        self.requested = settings.model_dump(
            include={"temperature", "max_tokens", "seed"}, exclude_none=True
        )
        self._fields: dict[str, Any] = {"model": model, **self.requested}
        if "max_tokens" in self._fields:
            self._fields[self._provider.limit_field] = self._fields.pop("max_tokens")
        if not self._provider.takes_seed and self._fields.pop("seed", None) is not None:
            warnings.warn(
                f"{name} takes no seed, so none is sent.", PsylmWarning, stacklevel=2
            )
        self._faults = 0
        self._lock = threading.Lock()

    def record(self, replies: pd.DataFrame) -> dict[str, Any]:
        return {
            "kind": "hosted",
            "address": self._provider.base_url,
            "requested": self.requested,
            "sent": self._fields,
            "repeats": self._repeats,
            "returned": sorted(set(replies["model_returned"]) - {""}),
            "dates": sorted({date[:10] for date in replies["date"] if date}),
        }

    def _store(self) -> Store:
        identity = (self._provider.base_url.rstrip("/"), sorted(self._fields.items()))
        enabled = self._cache or self._journal is not None
        return Store("replies", identity, enabled=enabled, folder=self._journal)

    def forget(self) -> None:
        """Empty the journal, once all its replies are in a run."""
        if self._journal and not self.failure:
            with self._store() as store:
                path = store.path
            path.unlink()
            with suppress(OSError):  # Other models' replies still wait there.
                path.parent.rmdir()
                self._journal.rmdir()

    def _jobs(self, texts: Sequence[str]) -> list[tuple[int, int, bytes]]:
        return [
            (index, repeat, digest(f"{repeat} {text}".encode()))
            for index, text in enumerate(texts)
            for repeat in range(1, self._repeats + 1)
        ]

    def unanswered(self, texts: Sequence[str]) -> list[str]:
        waiting = {key: texts[index] for index, _, key in self._jobs(texts)}
        if self._journal and not self._journal.exists():
            return list(waiting.values())
        with self._store() as store:
            answered = store.get(list(waiting))
        return [text for key, text in waiting.items() if key not in answered]

    def ask_all(
        self, texts: Sequence[str], concurrency: int, progress: bool
    ) -> pd.DataFrame:
        """A row for each `question` and `repeat`. If `failure` is set afterwards, some
        were not answered, and the rest are kept."""
        jobs = self._jobs(texts)
        waiting = {key: texts[index] for index, _, key in jobs}
        with self._store() as store:
            found = {
                key: json.loads(value)
                for key, value in store.get(list(waiting)).items()
            }
            unsent = {key: text for key, text in waiting.items() if key not in found}
            if unsent:
                with progress_bar(
                    self.name,
                    "requests",
                    progress,
                    total=len(waiting),
                    initial=len(found),
                ) as bar:
                    found |= self._send_all(unsent, store, concurrency, bar)
        rows = []
        for index, repeat, key in jobs:
            entry = found[key]
            reply = (
                read_reply(entry["body"])
                if "body" in entry
                else Reply(entry["status"], reply=entry["fault"])
            )
            rows.append(
                {"question": index, "repeat": repeat, **reply._asdict()}
                | {
                    "date": entry.get("date", ""),
                    "prompt": texts[index],
                    "raw_response": entry.get("body", ""),
                }
            )
        faults = [
            entry["fault"]
            for entry in found.values()
            if entry.get("status") == "failed"
        ]
        if faults and not self.failure:
            self.failure = (
                f"{self.name}: {len(faults)} requests failed, such as: {faults[0]} Run "
                "the same command again to send those alone."
            )
        return pd.DataFrame(rows).astype({"answer": "Int64"})

    def _send_all(
        self, texts: dict[bytes, str], store: Store, concurrency: int, bar: Any
    ) -> dict[bytes, dict[str, str]]:
        import openai

        client = openai.OpenAI(
            base_url=self._provider.base_url,
            api_key=self._key or "none",
            max_retries=RETRIES,
        )
        if (
            self._provider.key_variable != "OPENAI_API_KEY"
        ):  # These come from the environment.
            client.organization = client.project = None

        def ask(key: bytes) -> dict[str, str]:
            entry = self._send(client, texts[key])
            # An empty body is a fault of transport, and may not happen again.
            if "body" in entry and read_reply(entry["body"]).status != "empty body":
                with self._lock:
                    store.put([(key, json.dumps(entry).encode())])
            return entry

        found = {}
        pool = ThreadPoolExecutor(concurrency)
        try:
            futures = {pool.submit(ask, key): key for key in texts}
            for future in as_completed(futures):
                found[futures[future]] = future.result()
                bar.update()
        finally:  # On Ctrl-C, the requests under way are paid for, so they are kept.
            pool.shutdown(cancel_futures=True)
            client.close()
        return found

    def _send(self, client: Any, text: str) -> dict[str, str]:
        import openai

        if self.failure:
            return {"status": "not asked", "fault": ""}
        try:
            response = client.chat.completions.with_raw_response.create(
                messages=[{"role": "user", "content": text}], **self._fields
            )
        except openai.APIError as error:
            return self._note_fault(error)
        self._faults = 0
        return {
            "body": self._without_key(response.text),
            "date": datetime.now(UTC).isoformat(timespec="seconds"),
        }

    def _note_fault(self, error: Any) -> dict[str, str]:
        status = getattr(error, "status_code", None)
        body = (
            error.body[0] if isinstance(error.body, list) and error.body else error.body
        )
        body = body.get("error", body) if isinstance(body, dict) else body
        said = (
            body.get("message", body)
            if isinstance(body, dict)
            else body or error.message
        )
        fault = self._without_key(f"{status or self._provider.base_url}: {said}")[:500]
        if self._withheld and status in (401, 403):
            fault += " PSYLM_API_KEY is sent only to a model that you name in --models."
        self._faults += 1
        if (
            status in FATAL_STATUSES
            or "insufficient_quota" in str(error.body)
            or self._faults >= FAULTS_IN_A_ROW
        ):
            self.failure = self.failure or (
                f"{self.name} was stopped, and its finished answers are kept. {fault}"
            )
            return {"status": "not asked", "fault": fault}
        return {"status": "failed", "fault": fault}

    def _without_key(self, text: str) -> str:
        # A placeholder of a few letters is no secret, and would match ordinary words.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text
