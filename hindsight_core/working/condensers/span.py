"""The stretch of a conversation that a summariser is given."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from hindsight_core.model.messages import Message, call_arguments
from hindsight_core.model.plain import as_text, plain
from hindsight_core.providers.chat import ChatModel
from hindsight_core.text.inert import without_recalled_blocks
from hindsight_core.text.reasoning import said_in
from hindsight_core.text.redaction import Redactor, redact
from hindsight_core.text.sizes import shorten_middle
from hindsight_core.working.attachments import attachment_lines
from hindsight_core.working.content import shorten_with_names, without_images
from hindsight_core.working.groups import Group

_MESSAGE_CHARS = 8_000
_READ_CHARS = 100_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Span:
    """All of its text is redacted."""

    messages: Sequence[Message]
    """What is leaving the view, unmasked and as plain text. Results carry their tool's `name`, and `is_error`."""
    previous: str | None
    """The summary so far, which the new one replaces."""
    task: str
    """The first request, which stays in the view."""
    max_tokens: int
    llm: ChatModel | None = field(default=None, repr=False)


def redacted_messages(groups: Iterable[Group], is_error: Callable[[Message], bool]) -> Iterator[Message]:
    redactor = Redactor()
    for group in groups:
        first = group.events[0].original
        calls = [_redacted_call(call, redactor) for call in first.get("tool_calls") or ()]
        message: Message = {"role": group.role, "content": redacted_text(first, redactor)}
        if calls:
            message["tool_calls"] = calls
        yield message
        for event in group.events[1:]:
            yield {
                "role": "tool",
                "tool_call_id": event.original["tool_call_id"],
                "name": redact(event.tool or ""),
                "content": redacted_text(event.original, redactor),
                "is_error": bool(is_error(event.original | {"name": event.tool})),
            }


def redacted_text(message: Message, redactor: Redactor | None = None) -> str:
    # Cut generously first, to bound the work, and closely after, so that no secret is cut before it is seen.
    text = without_recalled_blocks(said_in(without_images(message)))
    text = shorten_middle("\n".join(filter(None, [text, *attachment_lines(message)])), _READ_CHARS)
    return shorten_with_names((redactor or Redactor()).redact(text), _MESSAGE_CHARS)


def _redacted_call(call: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    arguments = redactor.redact(plain(call_arguments(call)) or {})
    function = {"name": redact(call["function"]["name"]), "arguments": as_text(arguments)}
    return {"id": call["id"], "type": "function", "function": function}
