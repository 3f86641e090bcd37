"""Reading and checking messages in OpenAI's chat format."""

import json
from collections.abc import Mapping
from typing import Any

from hindsight_core.model.checks import MAX_RUN_MESSAGES, check_choice, check_list, wrong_type
from hindsight_core.model.errors import InvalidInputError

Message = dict[str, Any]
ROLES = ("system", "developer", "user", "assistant", "tool")
FILE_PARTS = ("file", "input_file", "document", "text-plain")
"""The types of content part that hold an attached file."""


def check_message(name: str, message: object) -> Message:
    """Check the fields that Hindsight reads; others pass through. `name` says where the message stands."""
    if not isinstance(message, Mapping):
        raise wrong_type(name, "a dict with 'role' and 'content'", message)
    if "role" not in message:
        raise InvalidInputError(f"{name} has no 'role'. Use one of: {', '.join(ROLES)}.")
    role = check_choice(f"{name}'s role", message["role"], ROLES)
    content = message.get("content")
    if isinstance(content, list):
        for part in content:
            if not isinstance(part, str | Mapping):
                raise wrong_type(f"Each part of {name}'s content", "a string or a dict", part)
    elif not (isinstance(content, str) or (content is None and role in ("assistant", "tool"))):
        raise wrong_type(f"{name}'s content", "a string or a list of parts", content)
    if role == "tool" and not isinstance(message.get("tool_call_id"), str):
        raise InvalidInputError(f"{name} is a tool result without a 'tool_call_id'. Add the id of its call.")
    calls = message.get("tool_calls")
    if calls is not None and not isinstance(calls, list):
        raise wrong_type(f"{name}'s tool_calls", "a list", calls)
    if calls and role != "assistant":
        raise InvalidInputError(f"{name} has tool_calls and the role {role!r}. Only 'assistant' makes calls.")
    for number, call in enumerate(calls or []):
        function = call.get("function") if isinstance(call, Mapping) else None
        if not (isinstance(function, Mapping) and isinstance(function.get("name"), str) and function["name"]):
            raise InvalidInputError(
                f"{name}'s tool_calls[{number}] names no function. "
                "Write it as {'id': ..., 'function': {'name': ..., 'arguments': ...}}."
            )
        if not isinstance(call.get("id"), str):
            raise InvalidInputError(f"{name}'s tool_calls[{number}] has no 'id'. Add the id that its result quotes.")
    return dict(message)


def check_messages(name: str, messages: object) -> list[Message]:
    items = check_list(name, messages, "message dicts")
    if len(items) > MAX_RUN_MESSAGES:
        raise InvalidInputError(f"{name} has {len(items):,} messages; the limit is {MAX_RUN_MESSAGES:,}. Split it.")
    return [check_message(f"{name}[{position}]", message) for position, message in enumerate(items)]


def content_text(content: Any) -> str:
    """The words of a message's content, without its images or thinking."""
    if not isinstance(content, list):
        return content or ""
    texts = (part if isinstance(part, str) else part.get("text") for part in content)
    return "\n".join(text for text in texts if isinstance(text, str))


def call_arguments(call: Mapping[str, Any]) -> Any:
    """A tool call's arguments, parsed. Models do write broken JSON, which comes back as it was written."""
    arguments = call["function"].get("arguments")
    if not isinstance(arguments, str):
        return arguments
    try:
        return json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return arguments
