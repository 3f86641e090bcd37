"""Some providers put a call inside the content, and frameworks then list it in `tool_calls` too. It is one call."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any

from hindsight_core.model.messages import Message, call_arguments
from hindsight_core.model.plain import as_text, plain

# Anthropic's and Bedrock's; the Responses API's; LangChain's own.
_TYPES = ("tool_use", "function_call", "custom_tool_call", "tool_call", "tool_call_chunk", "invalid_tool_call")
_ARGUMENTS = ("input", "partial_json", "arguments", "args")


def inline_calls(message: Message) -> dict[int, int]:
    """For each part of the content that repeats a call, its position, and that of the call in `tool_calls`."""
    content, calls = message.get("content"), message.get("tool_calls")
    if not (calls and isinstance(content, list)):
        return {}
    unmatched = defaultdict[str, deque[int]](deque)
    for number, call in enumerate(calls):
        unmatched[call["id"]].append(number)
    return {
        position: numbers.popleft()
        for position, part in enumerate(content)
        if isinstance(part, Mapping)
        and part.get("type") in _TYPES
        and (numbers := unmatched[str(part.get(_id_key(part)) or "")])
    }


def with_calls(message: Message, calls: Sequence[Mapping[str, Any]]) -> Message:
    """Replaces each call with the one in its place in `calls`, inside the content too."""
    before, changed = message["tool_calls"], message | {"tool_calls": list(calls)}
    if inline := inline_calls(message):
        changed["content"] = [
            _following(part, before[inline[position]], calls[inline[position]]) if position in inline else part
            for position, part in enumerate(message["content"])
        ]
    return changed


def with_arguments(holder: Mapping[str, Any], call: Mapping[str, Any]) -> dict[str, Any]:
    """A provider's own record of a call, with `call`'s arguments wherever it held any, as text or as data."""
    changed, arguments = dict(holder), plain(call_arguments(call))
    if holder.get("type") == "custom_tool_call" and isinstance(arguments, dict) and len(arguments) == 1:
        [arguments] = arguments.values()  # Its input is free text, which the call wraps.
    for key in _ARGUMENTS:
        if holder.get(key):
            changed[key] = as_text(arguments) if isinstance(holder[key], str) else arguments
    for key in ("function", "extras"):
        if isinstance(holder.get(key), Mapping):
            changed[key] = with_arguments(holder[key], call)
    return changed


def _following(part: Mapping[str, Any], before: Mapping[str, Any], call: Mapping[str, Any]) -> Mapping[str, Any]:
    if call["function"] != before["function"]:
        part = with_arguments(part, call)
    return part if call["id"] == before["id"] else {**part, _id_key(part): call["id"]}


def _id_key(part: Mapping[str, Any]) -> str:
    return "call_id" if "call_id" in part else "id"
