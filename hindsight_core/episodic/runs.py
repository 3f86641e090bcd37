"""Reads a finished run, in OpenAI's chat format, as a request, steps and turns."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hindsight_core.episodic.authors import Author, request_in, spoken
from hindsight_core.episodic.records import Step
from hindsight_core.episodic.validation import step_of, storable
from hindsight_core.model.messages import Message, call_arguments, content_text
from hindsight_core.model.plain import as_text
from hindsight_core.text.reasoning import said_in
from hindsight_core.text.redaction import Redactor

ErrorTest = Callable[[Message], bool]
"""Given a tool message, with the tool's `name` filled in, says whether it reports an error."""

_WORDED = re.compile(
    r"\W{0,4}(?:(?:tool |api |http |fatal )?error\b(?: code)?\s*(?:[:：!\]-]|\d{3}\b|$|"
    r"(?:in|while|when|during|executing|invoking|calling|occurred)\b)"
    r"|[\w.]{0,80}(?-i:Error|Exception)(?::|\()|exception:|fatal:|failed(?::| to\b)|failure:"
    r"|traceback \(most recent|an (?:unexpected )?error (?:has )?occurred|(?:http[/\d. ]*)[45]\d\d\b"
    r"|[45]\d\d (?:bad |unauth|forbidden|not found|conflict|too many|unprocess|internal|service unav|gateway)"
    r"|permission denied|(?:错误|出错了?|异常|\w{0,6}失败)\s*[:：，,])",
    re.IGNORECASE,
)
_LARGEST_JSON_ERROR = 20_000


@dataclass(frozen=True, slots=True)
class Run:
    steps: tuple[Step, ...]
    turns: tuple[tuple[Author, str], ...]
    asker: Author
    request: str
    answer: str | None
    """The most that the assistant said at once since its last call. Its last words are often a farewell."""


def is_tool_error(message: Message) -> bool:
    """The default test: a flag on the message, a JSON body that reports an error, or an opening such as "Error:"."""
    if message.get("is_error") or message.get("isError") or message.get("status") == "error":
        return True
    text = content_text(message.get("content")).strip()
    return _json_error(text) is not None or bool(_WORDED.match(text))


def read_run(messages: Sequence[Message], at: datetime, is_error: ErrorTest, redactor: Redactor) -> Run:
    calls: list[dict[str, Any]] = []
    results: dict[int, Message] = {}
    waiting: dict[str, deque[int]] = {}
    authors = {id(message): author for author, message in spoken(messages)}
    has_person = any(author.role == "user" for author in authors.values())
    turns: list[tuple[Author, str]] = []
    requests: list[tuple[Author, str]] = []
    answers: list[str] = []
    for message in messages:
        if message["role"] == "tool" and waiting.get(message["tool_call_id"]):
            results[waiting[message["tool_call_id"]].popleft()] = message
        elif author := authors.get(id(message)):
            # Agents of one graph report to each other under the user's role.
            is_answer = message["role"] == "assistant" or (has_person and author.role != "user")
            if text := storable(said_in(message), redactor).strip():
                turns.append((author, text))
                requests += [] if is_answer else turns[-1:]
            if message.get("tool_calls"):
                answers.clear()
            elif text and is_answer:
                answers.append(text)
            # Ids are reused within a run, so a result belongs to the nearest call before it.
            made = defaultdict[str, deque[int]](deque)
            for call in message.get("tool_calls") or []:
                made[call["id"]].append(len(calls))
                calls.append(call)
            waiting |= made
    steps = tuple(
        result_step(redactor, call["function"]["name"], call_arguments(call), results.get(number), at, is_error)
        for number, call in enumerate(calls)
    )
    said = tuple((author, redactor.without_echoes(text)) for author, text in turns)
    asker, request = request_in([(author, redactor.without_echoes(text)) for author, text in requests])
    return Run(steps, said, asker, request, redactor.without_echoes(max(answers, key=len, default=None)))


def result_step(
    redactor: Redactor, tool: str, arguments: Any, result: Message | None, at: datetime, is_error: ErrorTest
) -> Step:
    if result is None:
        return step_of(redactor, tool, at, arguments)
    if error := error_in(tool, result, is_error):
        return step_of(redactor, tool, at, arguments, error=error)
    return step_of(redactor, tool, at, arguments, result=content_text(result.get("content")))


def error_in(tool: str, result: Message, is_error: ErrorTest) -> str | None:
    if not is_error(result | {"name": tool}):
        return None
    text = content_text(result.get("content"))
    return _json_error(text.strip()) or text or "failed"


def _json_error(text: str) -> str | None:
    if text.startswith("{") and len(text) <= _LARGEST_JSON_ERROR:
        with suppress(ValueError, RecursionError):
            body = json.loads(text)
            error = body.get("error")
            if error or body.get("status") == "error" or body.get("success", body.get("ok")) is False:
                detail = error.get("message", error) if isinstance(error, dict) else error
                return as_text(detail if detail and detail is not True else body.get("message") or text)
    return None
