"""Puts messages in an order that providers accept, as groups that stay or go whole."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from hindsight_core.model.messages import Message
from hindsight_core.working.inline_calls import with_calls

INTERRUPTED = "This call was interrupted, and no result was recorded. It may or may not have taken effect."
_SAYS_NOTHING = ("role", "id", "name")


@dataclass(slots=True, eq=False)
class Event:
    """One message of the log, in the view."""

    id: int
    """Its position in the log."""
    original: Message
    tool: str | None = None
    """For a result, the name of the tool that gave it."""
    message: Message = field(default_factory=dict)
    """As the model would see it."""
    tokens: int = 0
    mask: str | None = None
    """The note that stands in for its content."""
    max_chars: int | None = None


@dataclass(slots=True, eq=False)
class Group:
    """A message and, if it made calls, their results."""

    events: list[Event]
    unanswered: dict[str, deque[dict[str, Any]]]
    """Calls without a result, by the id that the result would quote."""
    is_running: bool = False
    interrupted_by: int | None = None
    """The blank message, left out of the view, that ended the wait for results."""
    id: int = field(init=False)
    role: str = field(init=False)

    def __post_init__(self) -> None:
        self.id, role = self.events[0].id, self.events[0].original["role"]
        self.role = "system" if role == "developer" else role

    def stand_ins(self) -> list[Message]:
        """The results of calls that will now never get their own."""
        if self.is_running or not self.unanswered:
            return []
        calls = (call for calls in self.unanswered.values() for call in calls)
        return [{"role": "tool", "tool_call_id": call["id"], "content": INTERRUPTED} for call in calls]


def group_messages(messages: Iterable[tuple[int, Message]]) -> list[Group]:
    """A result goes to the nearest call before it with its id, however late it came. Orphans are left out."""
    groups: list[Group] = []
    callers: dict[str, Group] = {}
    for id, message in messages:
        if message["role"] == "tool":
            quoted = message["tool_call_id"] or _next_without_id(groups)
            caller = callers.get(quoted)
            if caller and (waiting := caller.unanswered[quoted]):
                call = waiting.popleft()
                caller.events.append(Event(id, _answering(call, message), call["function"]["name"]))
            continue
        if groups and groups[-1].is_running:
            groups[-1].is_running = False
            if _is_blank(message) and any(groups[-1].unanswered.values()):
                groups[-1].interrupted_by = id
        if not _is_blank(message):
            groups.append(_start_group(id, message))
            for call_id in groups[-1].unanswered:
                callers[call_id] = groups[-1]
    if groups and not any(groups[-1].unanswered.values()):
        groups[-1].is_running = False
    return groups


def _start_group(id: int, message: Message) -> Group:
    if (given := message.get("tool_calls")) is None:
        return Group([Event(id, message)], {})
    if given == []:
        message = {key: value for key, value in message.items() if key != "tool_calls"}
    unanswered: dict[str, deque[dict[str, Any]]] = {}
    calls = []
    for number, call in enumerate(given):
        same_id = unanswered.setdefault(call["id"], deque())
        # Providers cannot pair the results of one message's calls that share an id.
        calls.append({**call, "id": f"{call['id']}_{id}_{number}"} if same_id and _has_id(call) else call)
        same_id.append(calls[-1])
    if given and calls != given:
        message = with_calls(message, calls)
    return Group([Event(id, message)], unanswered, is_running=bool(calls))


def _has_id(call: dict[str, Any]) -> bool:
    """Frameworks put the tool's name, or nothing, where a provider gave no id. Such a provider refuses any other."""
    return call["id"] not in ("", call["function"]["name"])


def _next_without_id(groups: list[Group]) -> str:
    """A result that quotes no id answers the first call that has none."""
    waiting = groups[-1].unanswered.items() if groups else ()
    return next((id for id, calls in waiting if calls and not _has_id(calls[0])), "")


def _answering(call: dict[str, Any], result: Message) -> Message:
    id = call["id"] if _has_id(call) else result["tool_call_id"]
    if result["tool_call_id"] == id and result.get("content") is not None:
        return result
    return result | {"tool_call_id": id, "content": result.get("content") or ""}


def _is_blank(message: Message) -> bool:
    """An aborted answer leaves such a message, and providers refuse it."""
    if message["role"] != "assistant" or message.get("content"):
        return False
    return not any(value for key, value in message.items() if key not in _SAYS_NOTHING)
