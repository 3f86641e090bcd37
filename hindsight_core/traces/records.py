"""The records of a trace."""

from dataclasses import dataclass, field
from datetime import datetime

from hindsight_core.text.terms import short_hash


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace:
    """What memory added to the model's requests in one turn of an agent or a chat engine."""

    id: str
    """Also that of the turn's task, or of its first chat turn."""
    session_id: str | None
    at: datetime
    query: str
    """The user's request."""
    prompt: str
    """The blocks, exactly as they were sent. What an earlier turn had put in view is in that turn's trace."""
    ids: list[str]
    """Of the memories in `prompt`."""


@dataclass(frozen=True)
class Line:
    """One line of a block, and where it came from."""

    kind: str
    text: str
    versions: dict[str, str] = field(default_factory=dict)
    """Of the memories that it tells, by their ids."""
    sources: list[str] = field(default_factory=list, compare=False)
    """The ids of what those were derived from."""
    is_withdrawn: bool = False
    """Whether it says that a line shown earlier no longer holds."""


@dataclass(frozen=True, slots=True)
class Addition:
    """Blocks that were added to one message."""

    text: str
    lines: list[Line]

    @property
    def id(self) -> str:
        return short_hash(self.text)


@dataclass(frozen=True, slots=True)
class Sent:
    """How one request was made of a conversation's view. Positions are in that view."""

    trace_id: str
    places: list[tuple[int, str]]
    """The additions that were new in it, each by its id, after the position of its message."""
    since: int
    """The additions of requests whose answers stand before this position had been dropped."""
    seal: str | None = None
    """If the answer has signed thinking: a hash of the signatures, and of the messages as they were sent."""


@dataclass(frozen=True, slots=True)
class StoredTrace:
    id: str
    session_id: str | None
    at: datetime
    query: str
    additions: list[Addition] = field(default_factory=list)


def trace_of(stored: StoredTrace) -> Trace:
    lines = [line for addition in stored.additions for line in addition.lines]
    return Trace(
        id=stored.id,
        session_id=stored.session_id,
        at=stored.at,
        query=stored.query,
        prompt="\n\n".join(addition.text for addition in stored.additions),
        ids=list(dict.fromkeys(id for line in lines for id in _quoted_by(line))),
    )


def _quoted_by(line: Line) -> list[str]:
    """A sentence in the profile is known by the episode in which it was last said."""
    return [line.sources[0] if id.startswith("profile-") and line.sources else id for id in line.versions]
