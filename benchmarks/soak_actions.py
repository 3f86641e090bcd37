"""What the soak's workers do. Each memory's words say whose it is, which it is, and which operation last wrote it."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel

from hindsight_core import Hindsight, Memory, NotFoundError
from hindsight_langchain import HindsightMiddleware, HindsightStore

USERS = ["a-b", "a_b", "a-bc", "%"]
AGENTS = {"turn": "chat", "procedure": "coder", "item": "shelf"}
"""The other actions are the default agent's. Nothing is forgotten in "chat", so none of its traces may go."""
TARGETS = {
    "update": ("note", "statement", "pin", "item"),
    "expire": ("note",),
    "ask": ("note",),
    "forget": ("note", "statement", "pin", "item", "procedure"),
}
"""The actions that are about an earlier write, with the writes that each can be about."""


class Operation(NamedTuple):
    action: str
    user: str
    id: str
    target: "Operation | None" = None

    @property
    def write(self) -> "Operation":
        """The one that made the memory which this is about."""
        return self.target or self

    @property
    def text(self) -> str:
        opening = "I am allergic to" if self.write.action == "statement" else f"parcel {self.write.id}"
        return f"{opening} {mark(self.user)} {seal(self.write.id)} edition{self.id}"


def mark(user: str) -> str:
    """A word in all of a user's memories, and in nobody else's."""
    return f"owner{'wxyz'[USERS.index(user)]}"


def seal(id: str) -> str:
    """A word that only this memory has, so that none of the file's bytes may spell it once that is forgotten."""
    return f"seal{id}z"


def deployment(id: str) -> str:
    """In letters, since requests that differ only in a number share one procedure."""
    return "deploy " + id.translate(str.maketrans("0123456789", "bcdfghjklm"))


def shelf(user: str) -> tuple[str, ...]:
    return "items", user, AGENTS["item"]


def items_in(hindsight: Hindsight) -> HindsightStore:
    return HindsightStore(hindsight, users=("items", "{user_id}", "{agent_id}"))


def act(hindsight: Hindsight, operation: Operation) -> None:
    if operation.action == "recall":
        if leaks_to(hindsight, operation.user):
            raise AssertionError("another user's memory was recalled")
    elif operation.write.action != "item":
        memory = hindsight.scope(operation.user, AGENTS.get(operation.write.action, "default"))
        _ACTIONS[operation.action](memory, operation)
    elif operation.action == "forget":
        items_in(hindsight).delete(shelf(operation.user), operation.write.id)
    else:
        items_in(hindsight).put(shelf(operation.user), operation.write.id, {"text": operation.text})


def leaks_to(hindsight: Hindsight, user: str) -> bool:
    """Asks each of the user's agents, and their namespace, for everybody's memories."""
    query = " ".join([*map(mark, USERS), "parcel deploy"])
    shown = [
        hindsight.scope(user, agent).recall(query, tools=["ship", "bash"], threshold=0, profile=True).to_prompt()
        for agent in ("default", *AGENTS.values())
    ]
    return names_another(user, repr([shown, items_in(hindsight).search(("items", user), query=query)]))


def names_another(user: str, text: str) -> bool:
    return any(mark(other) in text for other in USERS if other != user)


def _note(memory: Memory, operation: Operation) -> None:
    later = datetime.now(UTC) + timedelta(days=1)
    memory.remember(operation.text, operation.id, metadata={"edition": operation.id}, expires_at=later)


def _run(memory: Memory, operation: Operation) -> None:
    messages = _messages(f"{mark(operation.user)} parcel {operation.id}", "ship", "{}", ["Error: no label", "ok"])
    task_type = f"ship{zlib.crc32(operation.id.encode()) % 9}"
    memory.record_run(messages, operation.id, task_type, "success", datetime.now(UTC) - timedelta(days=60))


def _procedure(memory: Memory, operation: Operation) -> None:
    command = f'{{"command": "./{seal(operation.id)}.sh {mark(operation.user)}"}}'
    memory.record_run(_messages(deployment(operation.id), "bash", command, ["ok"]), operation.id, status="success")


def _messages(request: str, tool: str, arguments: str, results: list[str]) -> list[dict[str, Any]]:
    call = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": tool, "arguments": arguments}}]}
    steps = [(call, {"role": "tool", "tool_call_id": "c", "content": result}) for result in results]
    return [{"role": "user", "content": request}, *(message for step in steps for message in step)]


def _turn(memory: Memory, operation: Operation) -> None:
    agent = create_agent(FakeListChatModel(responses=["Noted."]), middleware=[HindsightMiddleware(memory, strict=True)])
    request = f"{mark(operation.user)} parcel {operation.write.id}"
    agent.invoke({"messages": request}, {"configurable": {"thread_id": operation.id}})


def _update(memory: Memory, operation: Operation) -> None:
    metadata = {"edition": operation.id} if operation.write.action == "note" else None
    memory.update(_id_of(memory, operation.write), operation.text, metadata)


def _forget(memory: Memory, operation: Operation) -> None:
    with suppress(NotFoundError):
        memory.forget(_id_of(memory, operation.write))


def _id_of(memory: Memory, write: Operation) -> str:
    """A statement is reached through its profile entry."""
    entries = memory.profile() if write.action == "statement" else ()
    return next((entry.id for entry in entries if write.id in entry.sources), write.id)


_ACTIONS: dict[str, Callable[[Memory, Operation], object]] = {
    "note": _note,
    "statement": lambda memory, it: memory.remember(it.text, it.id, role="user"),
    "pin": lambda memory, it: memory.remember(it.text, it.id, pinned=True),
    "run": _run,
    "procedure": _procedure,
    "fact": lambda memory, it: memory.add_fact(f"crate {it.id}", "belongs to", mark(it.user), id=it.id),
    "message": lambda memory, it: memory.session("chat").append({"role": "user", "content": it.id}),
    "turn": _turn,
    "ask": _turn,
    "update": _update,
    "expire": lambda memory, it: memory.update(it.write.id, expires_at=datetime.now(UTC)),
    "forget": _forget,
    "consolidate": lambda memory, it: memory.consolidate(),
}
