"""Reads a finished run, in OpenAI's chat format, as a request, steps and turns."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hindsight_core.episodic.authors import Author, request_in, spoken
from hindsight_core.episodic.calls.failures import error_text
from hindsight_core.episodic.records import Step
from hindsight_core.episodic.validation import step_of, storable
from hindsight_core.model.messages import Message, call_arguments, content_text
from hindsight_core.text.reasoning import said_in
from hindsight_core.text.redaction import Redactor

ErrorTest = Callable[[Message], bool]
"""Given a tool message, with the call's `name` and `arguments` filled in, says whether it reports an error."""


@dataclass(frozen=True, slots=True)
class Run:
    steps: tuple[Step, ...]
    turns: tuple[tuple[Author, str], ...]
    asker: Author
    request: str
    answer: str | None
    """The most that the assistant said at once since its last call. Its last words are often a farewell."""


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
    if error := error_in(tool, arguments, result, is_error):
        return step_of(redactor, tool, at, arguments, error=error)
    return step_of(redactor, tool, at, arguments, result=content_text(result.get("content")))


def error_in(tool: str, arguments: Any, result: Message, is_error: ErrorTest) -> str | None:
    if not is_error(result | {"name": tool, "arguments": arguments}):
        return None
    return error_text(tool, arguments, content_text(result.get("content")))
