"""What a task is made of. `@name@` in any of its texts stands for a value that differs between the attempts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, Any]

    @property
    def text(self) -> str:
        return " ".join(map(str, self.arguments.values()))


@dataclass(frozen=True)
class Step:
    call: Call
    recovery: Sequence[Call] = ()
    """What the agent does when the call fails."""


@dataclass(frozen=True)
class Turn:
    request: str
    plan: Sequence[Step]


@dataclass(frozen=True)
class Task:
    name: str
    first: str
    second: str
    plan: Sequence[Step]
    check: str
    """A shell command that tells whether the project is as it should be. The agent never sees it."""
    files: Mapping[str, str] = field(default_factory=dict)
    setup: str = ""
    database: str = ""
    values: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    errand: Sequence[Step] = ()
    """Something else that only the first request asks for."""
    follow_up: Turn | None = None
    """The user's next message in the first attempt. The second attempt gets no such help."""

    def attempt(self, number: int, api: str) -> "Task":
        return _filled(self, {"api": api} | {name: both[number] for name, both in self.values.items()})

    def own_calls(self) -> Iterator[Call]:
        for each in (*self.plan, *(self.follow_up.plan if self.follow_up else ())):
            yield from (each.call, *each.recovery)


def sql(query: str) -> Call:
    return Call("sql", {"query": query})


def http(method: str, path: str, **more: Any) -> Call:
    return Call("http", {"method": method, "url": f"@api@{path}", **more})


def step(*calls: Call | str) -> Step:
    """A call, then its recovery. A string is a shell command."""
    first, *recovery = (Call("bash", {"command": call}) if isinstance(call, str) else call for call in calls)
    return Step(first, recovery)


def _filled(part: Any, values: Mapping[str, str]) -> Any:
    if isinstance(part, str):
        return re.sub(r"@(\w+)@", lambda found: values[found[1]], part)
    if isinstance(part, Mapping):
        return {_filled(key, values): _filled(value, values) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return [_filled(each, values) for each in part]
    if is_dataclass(part):
        return replace(part, **{each.name: _filled(getattr(part, each.name), values) for each in fields(part)})
    return part
