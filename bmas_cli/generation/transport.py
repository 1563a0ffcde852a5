"""Getting one request answered: retries, and telling a bad record from a bad run.

The openai client's own retries are off. They cannot be interrupted, give up on a long Retry-After, and let the other
threads go on calling a server that has asked for a pause.
"""

import json
import random
import re
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import openai

from bmas_cli.console import note
from bmas_cli.errors import BmasError
from bmas_cli.generation.endpoint import Endpoint
from bmas_cli.generation.outcomes import Rejected

_LONGEST_PAUSE = 3600
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
# A complaint about the field itself. One about its value must not lead to the other name, which a server may ignore.
_UNKNOWN_FIELD = re.compile("unsupported|not (supported|permitted|allowed)|unknown|unrecogni|unexpected", re.IGNORECASE)
_NO_CREDIT = re.compile("insufficient.(quota|balance)|credit.balance|spend.limit|API usage limits", re.IGNORECASE)
_BAD_KEY = re.compile("api.?key", re.IGNORECASE)
# The client makes other headers from OPENAI_ variables. They can hold secrets, and are for OpenAI alone.
_HEADERS_FOR_ALL = ("accept", "content-type", "user-agent", "authorization")


def _retry_after(error: openai.APIStatusError) -> float:
    """The seconds that the server asked us to wait, or 0."""
    headers = error.response.headers
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    in_body = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", str(error.body))  # Gemini sends no header
    return float(in_body[1]) if in_body else 0


def _refuses_field(error: openai.APIStatusError, field: str) -> bool:
    return error.status_code in (400, 422) and field in str(error.body) and bool(_UNKNOWN_FIELD.search(str(error.body)))


class Transport:
    """Safe for threads. After one request fails for good, every other fails with the same error, unsent."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._key = endpoint.key()
        self._limit_field = endpoint.preset.limit_field
        self._resume_at = 0.0
        self._stopped = threading.Event()
        self._failure = "the run was stopped"
        # Given explicitly, or the client would take a key for OpenAI from the environment.
        token = self._key or "none"
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key=token,
            default_headers={"Authorization": f"Bearer {token}"},
            max_retries=0,
            timeout=openai.Timeout(endpoint.timeout, connect=min(endpoint.timeout, 10)),
        )
        headers = self._client.default_headers if endpoint.provider != "openai" else ()
        self._withheld = {name: openai.omit for name in headers if name.lower() not in _HEADERS_FOR_ALL}

    def stop(self, failure: str | None = None) -> BmasError:
        """Send nothing more, and give the error that says why."""
        if failure and not self._stopped.is_set():
            self._failure = failure
        self._stopped.set()
        return BmasError(self._failure)

    def _redact(self, value: Any) -> Any:
        """Some servers quote the key back. A placeholder such as "ollama" is no secret, and may be in a reply."""
        if isinstance(value, dict):
            return {self._redact(name): self._redact(part) for name, part in value.items()}
        if isinstance(value, list):
            return [self._redact(part) for part in value]
        secret = len(self._key) >= (16 if self._key.isalpha() else 6)
        return value.replace(self._key, "[key]") if secret and isinstance(value, str) else value

    def _excerpt(self, body: object) -> str:
        match body:
            case {"message": message} | [{"error": {"message": message}}, *_]:  # Gemini's errors come in a list
                body = message
        return str(self._redact(body))[:300]

    def _send(self, path: str, body: dict[str, Any], limit_field: str) -> dict[str, Any]:
        if path == "/chat/completions":
            body = {limit_field if name == "max_tokens" else name: value for name, value in body.items()}
        text = self._client.post(path, cast_to=str, body=body, options={"headers": self._withheld})
        with suppress(ValueError):
            if isinstance(response := json.loads(text), dict):
                return self._redact(response)
        raise self.stop(f"{self._endpoint.url} does not answer as an OpenAI-compatible server; check the base URL")

    def _raise_if_final(self, error: openai.APIStatusError) -> None:
        url, status, said = self._endpoint.url, error.status_code, self._excerpt(error.body)
        if status == 402 or _NO_CREDIT.search(str(error.body)):
            raise self.stop(f"the account at {url} is out of credit or over its limit; mend that, and run this again")
        if status == 401 or (status in (400, 403) and _BAD_KEY.search(said)):  # its message would quote part of the key
            raise self.stop(f"{url} refused the API key; check {self._endpoint.key_variable}")
        if status in (400, 413, 422):
            raise Rejected("refused by the server", said)
        if status < 500 and status not in (408, 409, 429):
            base = "the base URL" + ", which usually ends in /v1" * (status == 404 and "/v1" not in url)
            raise self.stop(f"{url} answered {status} ({said}); check the model's name, the key and {base}")

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """The server's answer, with no trace of the key."""
        failures, renamed = 0, False
        while True:
            while (pause := self._resume_at - time.monotonic()) > 0 and not self._stopped.wait(pause):
                pass
            if self._stopped.is_set():
                raise self.stop()
            limit_field, asked = self._limit_field, 0.0
            try:
                return self._send(path, body, limit_field)
            except openai.APIConnectionError as error:
                problem = "timed out" if isinstance(error, openai.APITimeoutError) else "could not be reached"
            except openai.APIStatusError as error:
                if not renamed and _refuses_field(error, limit_field):
                    self._limit_field, renamed = _LIMIT_FIELDS[limit_field == "max_tokens"], True
                    continue
                try:
                    self._raise_if_final(error)
                except (BmasError, Rejected) as final:
                    raise final from None  # a traceback must not show the server's own words
                problem, asked = f"answered {error.status_code} ({self._excerpt(error.body)})", _retry_after(error)
            failures += 1
            if failures > self._endpoint.retries or asked > _LONGEST_PAUSE:
                raise self.stop(f"{self._endpoint.url} {problem}; check the server, and run the same command to resume")
            if asked > 0:
                if asked > 10 and self._resume_at < time.monotonic():
                    note(f"waiting {asked:.0f} s, as the server asks")
                self._resume_at = max(self._resume_at, time.monotonic() + asked)
            else:
                self._stopped.wait(min(2.0 ** (failures - 2), 60) * random.uniform(0.75, 1.25))

    def close(self) -> None:
        self._client.close()
