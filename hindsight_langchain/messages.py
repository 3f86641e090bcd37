"""LangChain's messages to and from the core's, which are in OpenAI's chat format."""

import json
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)

from hindsight_core.episodic.authors import IS_BRIEF, SOURCE, agents_in, author_of
from hindsight_core.model.checks import MAX_NAME_CHARS, wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.messages import ROLES, Message, call_arguments
from hindsight_core.model.packing import packed, unpacked
from hindsight_core.model.plain import as_text, plain
from hindsight_core.text.reasoning import said_in
from hindsight_core.turns.policy import as_query
from hindsight_core.turns.thinking import UNBOUND
from hindsight_core.turns.turn import ToolCall
from hindsight_core.working.transcript import Transcript
from hindsight_langchain.origins import with_briefs_marked

_ROLES = ((HumanMessage, "user"), (AIMessage, "assistant"), (ToolMessage, "tool"), (SystemMessage, "system"))
_CHAT_ROLES = frozenset(ROLES) - {"tool"}
_EXTRA_FIELDS = ("id", "name", "additional_kwargs", "response_metadata", "usage_metadata", "artifact")
# What a stored call has no other place for travels under this key.
_EXTRA = "langchain"
# deepagents puts the same long notice before every forked subagent's brief, which would make them all look alike.
_FORK_NOTICE = re.compile(r"\A\[The messages above are a prior conversation [^\]]*\]\s*")


def to_core(message: BaseMessage) -> Message:
    """What a model reads of a message. Content parts, such as images and thinking, stay as they are."""
    role = _role(message)
    converted: Message = {"role": role, "content": message.content}
    if role == "tool" and isinstance(message, ToolMessage):
        converted |= {"tool_call_id": message.tool_call_id, "status": message.status}
    elif role == "assistant" and (calls := calls_of(message)):
        converted["tool_calls"] = [
            {
                "id": call["id"] or "",
                "type": "function",
                "function": {"name": tool_name(call), "arguments": _json(call)},
            }
            for call in calls
        ]
    return converted


def attributed(message: BaseMessage) -> Message:
    """With what tells who wrote it."""
    return to_core(message) | {"name": message.name, SOURCE: message.additional_kwargs.get(SOURCE)}


def to_stored(message: BaseMessage) -> Message:
    """The whole message as plain data, which `from_core` turns back."""
    extras = {name: value for name in _EXTRA_FIELDS if (value := getattr(message, name, None))}
    stored: Message = packed(to_core(message) | extras)
    for call, original in zip(stored.get("tool_calls", ()), calls_of(message), strict=True):
        if rest := _rest_of(original):
            call[_EXTRA] = packed(rest)
    return stored


def from_core(message: Message) -> BaseMessage:
    fields = {name: unpacked(message[name]) for name in _EXTRA_FIELDS if message.get(name)}
    content = unpacked(message.get("content") or "")
    if message["role"] == "tool":
        has_failed = message.get("status") == "error" or message.get("is_error")
        return ToolMessage(
            content, tool_call_id=message["tool_call_id"], status="error" if has_failed else "success", **fields
        )
    if message["role"] == "assistant":
        return AIMessage(content, **_call_fields(list(map(_call_from_core, message.get("tool_calls") or []))), **fields)
    return HumanMessage(content, **fields) if message["role"] == "user" else SystemMessage(content, **fields)


def identified(messages: Sequence[BaseMessage]) -> Transcript[BaseMessage]:
    """Each with an id. Messages that other middleware added for one request have none of their own."""
    return Transcript(messages, _identified, _mark)


def restored(shown: Sequence[Message], given: Transcript[BaseMessage]) -> list[BaseMessage]:
    """A view of `given`. A message that was not changed is its very original."""
    sources = {message["id"]: (message, original) for message, original in given.read()}
    messages = []
    for message in shown:
        source, original = sources.get(message.get("id"), (None, None))
        if original is None:
            messages.append(from_core(message))
        else:
            messages.append(original if message is source else _with_changes(original, message))
    return messages


def as_messages(name: str, value: Any) -> list[BaseMessage]:
    if not isinstance(value, list | tuple):
        raise wrong_type(name, "a list of messages", value)
    messages = []
    for position, item in enumerate(value):
        try:
            messages += convert_to_messages([item])
        except (ValueError, NotImplementedError, KeyError, TypeError):
            raise InvalidInputError(
                f"{name}[{position}] is not a message. Pass a BaseMessage, or a dict with 'role' and 'content'."
            ) from None
    return messages


def calls_of(message: BaseMessage) -> list[Mapping[str, Any]]:
    """With those whose arguments were not JSON, which are answered like any other."""
    if not isinstance(message, AIMessage):
        return []
    return [*message.tool_calls, *(call for call in message.invalid_tool_calls if call.get("id"))]


def tool_call(asking: BaseMessage | None, call: Mapping[str, Any]) -> ToolCall:
    """Ids are reused within a run, so a call is known by the message that made it too."""
    return ToolCall(tool_name(call), call["args"], (asking.id if asking else None, call["id"]))


def exchanges(messages: Sequence[BaseMessage]) -> Iterator[tuple[ToolCall, ToolMessage]]:
    """Each result, after the nearest call before it with its id."""
    asked: dict[str, ToolCall] = {}
    for message in messages:
        asked |= {call["id"]: tool_call(message, call) for call in calls_of(message)}
        if isinstance(message, ToolMessage) and message.tool_call_id in asked:
            yield asked.pop(message.tool_call_id), message


def tool_name(call: Mapping[str, Any]) -> str:
    """Models do make names up, of any length."""
    return (call.get("name") or "")[:MAX_NAME_CHARS].strip() or "unnamed"


def last_request(messages: Sequence[BaseMessage]) -> int | None:
    """Where the agent was last asked something. A summary or a document counts only if there is nothing else."""
    context = None
    for at in reversed(range(len(messages))):
        if _role(messages[at]) == "user":
            if not author_of(attributed(messages[at])).is_context:
                return at
            context = at if context is None else context
    return context


def latest_turn(messages: Sequence[BaseMessage], *, is_nested: bool | None = None) -> list[Message]:
    """From the latest request on, or from the person's words that led to it."""
    said = with_briefs_marked(list(map(attributed, messages)), is_nested=is_nested)
    start = at = last_request(messages) or 0
    agents, is_within_run = agents_in(said), False
    while at >= 0 and (said[at]["role"] == "user" or is_within_run):
        if said[at]["role"] == "user":
            if author_of(said[at], agents).role == "user":
                return said[at:]
            is_within_run = said[at].get(IS_BRIEF, False)
        at -= 1
    return said[start:]


def request_text(messages: Sequence[BaseMessage]) -> str:
    at = last_request(messages)
    return "" if at is None else as_query(_FORK_NOTICE.sub("", said_in(to_core(messages[at]))))


def _identified(message: BaseMessage, position: int) -> Message:
    converted = to_core(message)
    converted["id"] = message.id or f"#{position}"
    if message.response_metadata and str(message.response_metadata.get("model_provider")).startswith("google"):
        converted[UNBOUND] = True
    return converted


def _mark(message: BaseMessage) -> Hashable:
    """Without its id: a caller that passes dicts gets new ones on every turn."""
    fields = message.__dict__  # Asking a pydantic model for a field that it lacks is slow.
    content, calls = fields["content"], fields.get("tool_calls") or fields.get("invalid_tool_calls")
    role = fields.get("tool_call_id") or fields.get("role") or fields["type"]
    return role, content if isinstance(content, str) else repr(content), repr(calls) if calls else None


def _role(message: BaseMessage) -> str:
    return _role_of(type(message)) or (role if (role := getattr(message, "role", "")) in _CHAT_ROLES else "user")


@cache
def _role_of(kind: type[BaseMessage]) -> str | None:
    """None if each message of the kind names its own. `isinstance` is slow to say no to a pydantic model."""
    if issubclass(kind, ChatMessage):
        return None
    return next((role for known, role in _ROLES if issubclass(kind, known)), "user")


def _json(call: Mapping[str, Any]) -> str:
    arguments = call.get("args")
    return json.dumps(plain(arguments), ensure_ascii=False) if isinstance(arguments, Mapping) else arguments or "null"


def _rest_of(call: Mapping[str, Any]) -> dict[str, Any]:
    """What `to_core` leaves out of a call, such as a signature, or that it had no id."""
    rest = {key: value for key, value in call.items() if value and key not in ("id", "name", "args", "type")}
    return rest | {"id": None} if call["id"] is None else rest


def _call_from_core(call: Mapping[str, Any]) -> dict[str, Any]:
    arguments = call_arguments(call)
    made = {"id": call["id"], "name": call["function"]["name"], "args": arguments, "type": "tool_call"}
    if not isinstance(arguments, dict):
        made |= {"args": as_text(call["function"].get("arguments")), "error": None, "type": "invalid_tool_call"}
    return made | dict(unpacked(call.get(_EXTRA, {})))


def _call_fields(calls: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        "tool_calls": [call for call in calls if isinstance(call["args"], Mapping)],
        "invalid_tool_calls": [call for call in calls if not isinstance(call["args"], Mapping)],
    }


def _with_changes(original: BaseMessage, changed: Message) -> BaseMessage:
    """A copy of `original` with the content, arguments and call ids of `changed`."""
    update: dict[str, Any] = {"content": changed.get("content") or ""}
    if isinstance(original, ToolMessage) and "tool_call_id" in changed:
        update["tool_call_id"] = changed["tool_call_id"]
    before, after = to_core(original).get("tool_calls") or [], changed.get("tool_calls") or []
    if after != before:
        if len(after) == len(before):
            after = [call | {_EXTRA: _rest_of(own)} for call, own in zip(after, calls_of(original), strict=True)]
        update |= _call_fields(list(map(_call_from_core, after)))
    return original.model_copy(update=update)
