"""Calls to an OpenAI-compatible server: retried by the client, bounded in time, and explained when they fail."""

import json
import os
import re
import time
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from hindsight_core import forks
from hindsight_core.model.checks import check_count, check_number, check_text
from hindsight_core.model.errors import InvalidInputError, ModelError, needs_extra
from hindsight_core.text.inert import visible
from hindsight_core.text.redaction import redact
from hindsight_core.text.sizes import clip, one_line

if TYPE_CHECKING:
    from httpx2 import Client, Request, Response
    from openai import RetryEvent

_OPENAI_URL = "https://api.openai.com/v1"
_ROUTE = re.compile(r"(?:/+(?:chat/completions|embeddings))?/*\Z")
_TOO_LARGE = re.compile(r"too (?:long|large|many (?:tok|inp))|context (?:length|size|window)|batch size", re.IGNORECASE)
_LONGEST_PAUSE_SECONDS = 600
_MAX_ANSWER_BYTES = 256_000_000


class RefusedError(ModelError):
    """The server will not take this request, but may take another."""

    def __init__(self, message: str, *, is_too_large: bool = False) -> None:
        super().__init__(message)
        self.is_too_large = is_too_large


class _PassingError(ModelError):
    """The same request may work later."""


@dataclass(slots=True)
class _Call:
    """What the attempts of one call share."""

    seconds: float
    deadline: float
    answer: Mapping[str, Any] = field(default_factory=dict)
    failure: str = ""

    def give_up_if_late(self, retry: "RetryEvent") -> None:
        if time.monotonic() + retry.planned_delay >= self.deadline:
            raise CancelledError  # The client ignores any other error from this callback


class Endpoint:
    def __init__(self, model: str, base_url: str | None, api_key: str | None, timeout: float, max_retries: int) -> None:
        self._model = model
        self._timeout = check_number("timeout", timeout, 0.01, 86_400)
        self._max_retries = check_count("max_retries", max_retries, 0, 100)
        usual_url = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or _OPENAI_URL
        url = _checked_url(usual_url if base_url is None else base_url)
        self.shown_url = re.sub(r"//.*@", "//", url)
        # The environment's key is for the environment's server only.
        if api_key is None and (base_url is None or url == usual_url):
            api_key = os.environ.get("OPENAI_API_KEY", "").strip() or None
        if api_key is None and url == _OPENAI_URL:
            raise InvalidInputError(
                f"{model} needs an API key. Give api_key (LLM_API_KEY), or the base_url (LLM_API_BASE) of your server."
            )
        self._key = None if api_key is None else _checked_key(api_key)
        with needs_extra("openai", "An OpenAI-compatible model"):
            from openai import OpenAI
        try:
            self._http = forks.PerProcess(_http_client)
            self._client = OpenAI(base_url=url, api_key=self._key or "none", http_client=self._http.get())
        except Exception as error:
            raise InvalidInputError(
                f"The openai client cannot start ({type(error).__name__}). Check base_url and any proxy variables."
            ) from None
        weakref.finalize(self, _close, self._http)
        self._failures = self._timeouts = 0
        self._pause = 0.0, ""
        """Until when the server is left alone, and why."""

    def call(self, path: str, body: Mapping[str, Any], timeout: float | None = None) -> Mapping[str, Any]:
        """The answer's JSON. The timeout covers every attempt and the waits between them."""
        import httpx2
        from openai import APIError

        seconds = min(self._timeout, timeout or self._timeout)
        call = _Call(seconds, time.monotonic() + seconds)
        # Despite its name, this transport only hands each request to a function.
        transport = httpx2.MockTransport(partial(self._attempt, call))
        client = self._client.with_options(
            # A server that has just used up its retries gets one attempt, so that an outage slows no caller down.
            max_retries=0 if self._failures else self._max_retries,
            on_retry=call.give_up_if_late,
            timeout=seconds,
            http_client=httpx2.Client(transport=transport, cookies=self._http.get().cookies.jar),
        )
        try:
            client.post(path, body=body, cast_to=httpx2.Response)
        except (APIError, CancelledError):
            self._failures += 1
            raise ModelError(call.failure) from None
        self._failures = self._timeouts = 0
        return call.answer

    def failure(self, what: str) -> str:
        return f"{self._model} at {self.shown_url} {what}"

    def _sit_out_pause(self, deadline: float) -> None:
        until, reason = self._pause
        if until >= deadline or (self._timeouts > 1 and until > time.monotonic()):
            raise ModelError(f"{reason} It is left alone for another {max(until - time.monotonic(), 1):.0f} s.")
        time.sleep(max(until - time.monotonic(), 0))

    def _attempt(self, call: _Call, request: "Request") -> "Response":
        """Tells the client whether to retry. By status alone it would retry a spent quota, and accept a broken 200."""
        from httpx2 import Response

        self._sit_out_pause(call.deadline)
        try:
            call.answer = self._parse(*self._exchange(call, request))
        except _PassingError as error:
            call.failure = str(error)
            return Response(HTTPStatus.SERVICE_UNAVAILABLE)
        return Response(HTTPStatus.OK)

    def _exchange(self, call: _Call, request: "Request") -> tuple["Response", bytearray]:
        from httpx2 import Timeout

        request.extensions["timeout"] = Timeout(max(call.deadline - time.monotonic(), 0.01)).as_dict()
        body = bytearray()
        try:
            with closing(self._http.get().send(request, stream=True)) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    # The client's timeout is for each read, which a trickle of bytes never exceeds.
                    if time.monotonic() > call.deadline or len(body) > _MAX_ANSWER_BYTES:
                        raise TimeoutError
        except Exception as error:
            if "Timeout" in type(error).__name__:
                raise self._timeout_error(call.seconds) from None
            cause = self._quote(str(error.__cause__ or error))
            raise _PassingError(
                self.failure(f"cannot be reached ({cause}). Check the base URL, and that the server runs.")
            ) from None
        return response, body

    def _parse(self, response: "Response", body: bytearray) -> Mapping[str, Any]:
        try:
            answer = json.loads(body)
        except (ValueError, RecursionError):
            answer = body.decode(errors="replace")
        if not response.is_success:
            raise self._status_error(response, answer)
        if not isinstance(answer, dict):
            raise _PassingError(self.failure("did not answer in JSON. Check the base URL, which usually ends in /v1."))
        if answer.get("error"):
            # Gateways report an upstream failure under status 200.
            raise _PassingError(self.failure(f"reported an error: {self._quote(_reason(answer))}"))
        return answer

    def _timeout_error(self, seconds: float) -> ModelError:
        message = self.failure(f"gave no whole answer in {seconds:g} s. Check the server, or raise the timeout.")
        self._timeouts += 1
        if self._timeouts > 1:
            self._pause = time.monotonic() + min(seconds, 30), message
        return ModelError(message)

    def _status_error(self, response: "Response", answer: object) -> ModelError:
        status = response.status_code
        if status == 401:
            # The server's words are left out: they often hold a part of the key.
            problem = "refused the API key" if self._key else "needs an API key"
            cure = "Check api_key (LLM_API_KEY, or this model's own _API_KEY), and that it is for this URL."
            return ModelError(self.failure(f"{problem} (401). {cure}"))
        reason = self._quote(_reason(answer))
        message = self.failure(f"answered {status}: {reason.rstrip('.')}.")
        if status == 403:
            return ModelError(f"{message} Check that the key may use this model.")
        if status in (404, 405, 501):
            return ModelError(f"{message} Check the model's name, and the base URL, which usually ends in /v1.")
        match answer:
            case {"error": {"code": "insufficient_quota"}} | {"code": "insufficient_quota"}:
                return ModelError(f"{message} Check the account's credit.")
        if status == 413 or (status in (400, 422, 500) and _TOO_LARGE.search(reason)):
            return RefusedError(message, is_too_large=True)
        if status in (408, 409, 429) or status >= 500:
            if wait := _retry_after(response.headers):
                self._pause, self._timeouts = (time.monotonic() + wait, message), 0
            return _PassingError(message)
        return RefusedError(message)

    def _quote(self, said: str) -> str:
        said = said.replace(self._key, "[REDACTED]") if self._key and len(self._key) > 3 else said
        return clip(one_line(visible(redact(said[:10_000]))), 300) or "(no reason given)"


def _http_client() -> "Client":
    from openai import DefaultHttpxClient

    return DefaultHttpxClient()


def _close(http: "forks.PerProcess[Client]") -> None:
    if client := http.if_made():
        client.close()


def _checked_url(url: object) -> str:
    text = check_text("base_url", url, 2_000).strip()
    with suppress(ValueError):
        parts = urlsplit(text)
        is_plain = not re.search(r"[\s?#]", text) and text.isprintable() and "@" not in parts.path
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc}{_ROUTE.sub('', parts.path, count=1)}"
    raise InvalidInputError("base_url must be an http(s) URL without a query, such as http://localhost:8000/v1.")


def _checked_key(key: object) -> str:
    text = check_text("api_key", key, 20_000).strip()
    if not (text.isascii() and text.isprintable()):
        raise InvalidInputError("api_key holds a line break or a character that is not ASCII. Copy it again.")
    return text


def _reason(body: object) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        body = inner
    return str(body or "")


def _retry_after(headers: Mapping[str, str]) -> float:
    """Seconds, or 0 where the server gives no usable advice."""
    readers: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1_000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    ]
    for read in readers:
        with suppress(KeyError, ValueError, OverflowError):
            if (seconds := read()) > 0:
                return min(seconds, _LONGEST_PAUSE_SECONDS)
    return 0
