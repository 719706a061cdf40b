"""Send requests through the official openai client, and tell its faults apart."""

import re
from datetime import UTC, datetime
from typing import Any

from psylm.providers import Provider

# A bad key, balance, permission, model or parameter: asking again cannot help.
FATAL_STATUSES = (401, 402, 403, 404, 422)
FAULTS_IN_A_ROW = 20
RETRIES = 4  # By the client itself, which reads Retry-After.
RATE_LIMIT_WAITS = (2, 6, 18, 54)  # In seconds. Together they outlast a minute.
LISTED_TOKENS = 20
LISTED_IN_COMPLETIONS = 5

Entry = dict[str, str]


def _guide_retries(response: Any) -> None:
    if response.status_code != 429:
        return
    headers = response.headers
    if b"insufficient_quota" in response.read():
        headers["x-should-retry"] = "false"
    elif "retry-after" not in headers and "retry-after-ms" not in headers:
        tries = int(response.request.headers.get("x-stainless-retry-count", 0))
        headers["retry-after"] = str(RATE_LIMIT_WAITS[min(tries, RETRIES - 1)])


class Sender:
    """Once `failure` is set, nothing more is sent. `has_answered` says that the
    request's form is known to be good, so that a 400 is about its one prompt."""

    def __init__(self, name: str, provider: Provider, key: str, withheld: bool) -> None:
        self._name, self._provider = name, provider
        self._key, self._withheld = key, withheld
        self.failure, self.has_answered = "", False
        self._faults, self._gives_logprobs = 0, True

    def client(self) -> Any:
        import openai

        client = openai.OpenAI(
            base_url=self._provider.base_url,
            api_key=self._key or "none",
            max_retries=RETRIES,
            http_client=openai.DefaultHttpxClient(
                event_hooks={"response": [_guide_retries]}
            ),
        )
        if self._provider.key_variable != "OPENAI_API_KEY":
            client.organization = client.project = None  # From the environment.
        return client

    def send(self, client: Any, fields: dict[str, Any], logprobs: bool) -> Entry:
        """The response's `body` and `date`, or else a `status` and a `fault`."""
        import openai

        if self.failure:
            return {"status": "not asked", "fault": ""}
        is_chat = "messages" in fields
        wish: dict[str, Any] = {}
        if logprobs and self._gives_logprobs:
            wish = (
                {"logprobs": True, "top_logprobs": LISTED_TOKENS}
                if is_chat
                else {"logprobs": LISTED_IN_COMPLETIONS}
            )
        endpoint = client.chat.completions if is_chat else client.completions
        try:
            response = endpoint.with_raw_response.create(**fields, **wish)
        except openai.APIError as error:
            if wish and re.search("log_?prob", str(error), re.IGNORECASE):
                self._gives_logprobs = False
                return self.send(client, fields, False)
            return self._note_fault(error, fields)
        self._faults, self.has_answered = 0, True
        return {
            "body": self._without_key(response.text),
            "date": datetime.now(UTC).isoformat(timespec="seconds"),
        }

    def stop(self, fault: str) -> None:
        self.failure = self.failure or (
            f"{self._name} was stopped, and its finished answers are kept. {fault}"
        )

    def _note_fault(self, error: Any, fields: dict[str, Any]) -> Entry:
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
        if status == 400 and self.has_answered:
            return {"status": "rejected", "fault": fault}
        settings = {*fields, *fields.get("extra_body", ())} - {"messages", "prompt"}
        about_all = status == 400 and (
            getattr(error, "param", None) in settings
            or any(name in str(said) for name in {*settings, "API key"} - {"model"})
        )
        self._faults += 1
        if (
            status in FATAL_STATUSES
            or about_all
            or "insufficient_quota" in str(error.body)
            or self._faults >= FAULTS_IN_A_ROW
        ):
            if status == 500 and "messages" in fields and not self.has_answered:
                fault += " If it has no chat template, end its address in /completions."
            self.stop(fault)
            return {"status": "not asked", "fault": fault}
        return {"status": "rejected" if status == 400 else "failed", "fault": fault}

    def _without_key(self, text: str) -> str:
        # A placeholder of a few letters is no secret, and would match ordinary words.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text
