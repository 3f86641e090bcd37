"""Thinking that a provider has signed together with the request before it, as Anthropic does.

Such a block is refused once anything before it differs. Gemini's thought signatures and OpenAI's reasoning items are
not bound so, and must stay with their calls: they are kept under other names, and are never touched.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from hindsight_core.model.messages import Message

UNBOUND = "thinking_is_unbound"
"""An adapter sets this key in a message whose provider names its signatures as Anthropic does, without binding them."""

# As Anthropic's and Bedrock's clients give them, and as LangChain's standard blocks do.
_TYPES = ("thinking", "redacted_thinking", "reasoning", "reasoning_content", "non_standard")
_SIGNATURES = ("signature", "redacted_content")
_DEEPEST = 4
_NO_ANSWER = "(No answer.)"


def signatures_in(message: Message) -> list[str]:
    content = message.get("content")
    if message["role"] != "assistant" or message.get(UNBOUND) or not isinstance(content, list):
        return []
    return [signature for part in content for signature in _of_part(part)]


def without_thinking(message: Message) -> Message:
    if not signatures_in(message):
        return message
    parts = [part for part in message["content"] if not _of_part(part)]
    return message | {"content": parts or ("" if message.get("tool_calls") else _NO_ANSWER)}


def _of_part(part: Any) -> list[str]:
    return list(_within(part, _DEEPEST)) if isinstance(part, Mapping) and part.get("type") in _TYPES else []


def _within(fields: Mapping[str, Any], depth: int) -> Iterator[str]:
    for key, value in fields.items():
        if value and (key in _SIGNATURES or (key == "data" and fields.get("type") == "redacted_thinking")):
            yield str(value)
        elif depth and isinstance(value, Mapping):
            yield from _within(value, depth - 1)
