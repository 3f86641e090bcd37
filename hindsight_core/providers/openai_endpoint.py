"""Calls to an OpenAI-compatible server: retried by the client, bounded in time, and explained when they fail."""

import json
import os
import random
import re
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import partial
from http import HTTPStatus
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hindsight_core import forks
from hindsight_core.model.checks import check_count, check_number, check_text
from hindsight_core.model.errors import InvalidInputError, ModelError, needs_extra
from hindsight_core.providers.openai_address import read_address
from hindsight_core.providers.overflow import says_overflow
from hindsight_core.text.inert import visible
from hindsight_core.text.redaction import redact
from hindsight_core.text.sizes import clip, one_line

if TYPE_CHECKING:
    from httpx2 import Client, Request, Response

_OPENAI_URL = "https://api.openai.com/v1"
_TOO_LARGE = re.compile(r"too (?:long|large|many (?:tok|inp))|context (?:length|size|window)|batch size", re.IGNORECASE)
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 8
_LONGEST_PAUSE_SECONDS = 600
_MAX_ANSWER_BYTES = 256_000_000
_NO_RETRY = {"x-should-retry": "false"}


class RefusedError(ModelError):
    """The server will not take this request, but may take another."""

    def __init__(self, message: str, reason: str = "", *, is_too_large: bool = False) -> None:
        super().__init__(message)
        self.reason = reason
        """In the server's words."""
        self.is_too_large = is_too_large


class _PassingError(ModelError):
    """The same request may work later."""


@dataclass(slots=True)
class _Call:
    """What the attempts of one call share."""

    seconds: float
    deadline: float
    failure: ModelError
    answer: Mapping[str, Any] = field(default_factory=dict)
    retries: int = 0

    def retry_headers(self) -> dict[str, str]:
        """The client's own back-off knows no deadline, so it is told each wait."""
        wait = min(_FIRST_WAIT_SECONDS * 2**self.retries, _LONGEST_WAIT_SECONDS) * random.uniform(0.75, 1)
        self.retries += 1
        is_in_time = time.monotonic() + wait < self.deadline
        return {"retry-after-ms": str(wait * 1_000)} if is_in_time else _NO_RETRY


class Endpoint:
    def __init__(self, model: str, base_url: str | None, api_key: str | None, timeout: float, max_retries: int) -> None:
        self._model = model
        self._timeout = check_number("timeout", timeout, 0.01, 86_400)
        self._max_retries = check_count("max_retries", max_retries, 0, 100)
        usual_url = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or _OPENAI_URL
        address = read_address(usual_url if base_url is None else base_url, model)
        url, self.shown_url = address.base, address.shown
        # The environment's key is for the environment's server only.
        if api_key is None and (base_url is None or usual_url in (url, base_url)):
            api_key = os.environ.get("OPENAI_API_KEY", "").strip() or None
        if api_key is None and url == _OPENAI_URL:
            raise InvalidInputError(
                f"{model} needs an API key. Give api_key (LLM_API_KEY), or the base_url (LLM_API_BASE) of your server."
            )
        self._key = None if api_key is None else _checked_key(api_key)
        with needs_extra("openai", "An OpenAI-compatible model"):
            from openai import OpenAI
        key_headers = address.key_headers(self._key)
        try:
            # A redirect to another server drops `Authorization`, but would keep any other header.
            self._http = forks.PerProcess(partial(_http_client, follows_redirects=not key_headers))
            self._client = OpenAI(
                base_url=url,
                api_key=self._key or "none",
                default_headers=key_headers,
                default_query=address.query,
                http_client=self._http.get(),
            )
        except Exception as error:
            raise InvalidInputError(
                f"The openai client cannot start ({type(error).__name__}). Check base_url and any proxy variables."
            ) from None
        # The client is built on httpx or on httpx2, by its version.
        self._httpx = import_module(type(self._client.base_url).__module__.partition(".")[0])
        weakref.finalize(self, _close, self._http)
        self._failures = self._timeouts = 0
        self._pause = 0.0, ""
        """Until when the server is left alone, and why."""

    def call(self, path: str, body: Mapping[str, Any], timeout: float | None = None) -> Mapping[str, Any]:
        """The answer's JSON. The timeout covers every attempt and the waits between them."""
        from openai import APIError

        seconds = min(self._timeout, timeout or self._timeout)
        call = _Call(seconds, time.monotonic() + seconds, ModelError(self.failure("could not be called.")))
        # Despite its name, this transport only hands each request to a function.
        transport = self._httpx.MockTransport(partial(self._attempt, call))
        client = self._client.with_options(
            # A server that has just used up its retries gets one attempt, so that an outage slows no caller down.
            max_retries=0 if self._failures else self._max_retries,
            timeout=seconds,
            http_client=self._httpx.Client(transport=transport, cookies=self._http.get().cookies.jar),
        )
        try:
            client.post(path, body=body, cast_to=self._httpx.Response)
        except APIError:
            if not isinstance(call.failure, _PassingError):
                raise call.failure from None
            self._failures += 1
            raise ModelError(str(call.failure)) from None
        self._failures = self._timeouts = 0
        return call.answer

    def failure(self, what: str) -> str:
        return f"{self._model} at {self.shown_url} {what}"

    def _sit_out_pause(self, deadline: float) -> None:
        until, reason = self._pause
        if until >= deadline or (self._timeouts > 1 and until > time.monotonic()):
            raise ModelError(f"{reason} It is left alone for another {max(until - time.monotonic(), 1):.0f} s.")
        time.sleep(max(until - time.monotonic(), 0))

    def _attempt(self, call: _Call, request: "Request") -> Any:
        """Tells the client whether to retry. By status alone it would retry a spent quota, and accept a broken 200."""
        try:
            self._sit_out_pause(call.deadline)
            call.answer = self._parse(*self._exchange(call, request))
        except ModelError as error:
            call.failure = error
            headers = call.retry_headers() if isinstance(error, _PassingError) else _NO_RETRY
            return self._httpx.Response(HTTPStatus.SERVICE_UNAVAILABLE, headers=headers)
        return self._httpx.Response(HTTPStatus.OK)

    def _exchange(self, call: _Call, request: "Request") -> tuple["Response", bytearray]:
        request.extensions["timeout"] = self._httpx.Timeout(max(call.deadline - time.monotonic(), 0.01)).as_dict()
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
        if status == 413 or (status in (400, 422, 500) and (_TOO_LARGE.search(reason) or says_overflow(reason))):
            return RefusedError(message, reason, is_too_large=True)
        if status in (408, 409, 429) or status >= 500:
            if wait := _retry_after(response.headers):
                self._pause, self._timeouts = (time.monotonic() + wait, message), 0
            return _PassingError(message)
        return RefusedError(message, reason)

    def _quote(self, said: str) -> str:
        said = said.replace(self._key, "[REDACTED]") if self._key and len(self._key) > 3 else said
        return clip(one_line(visible(redact(said[:10_000]))), 300) or "(no reason given)"


def _http_client(*, follows_redirects: bool) -> "Client":
    from openai import DefaultHttpxClient

    return DefaultHttpxClient(follow_redirects=follows_redirects)


def _close(http: "forks.PerProcess[Client]") -> None:
    if client := http.if_made():
        client.close()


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
