"""The records of a trace."""

from dataclasses import dataclass, field
from datetime import datetime

from hindsight_core.model.display import Displayed
from hindsight_core.text.terms import short_hash

DOCUMENTS = "documents"


@dataclass(frozen=True, slots=True, kw_only=True)
class TracedMemory:
    """A memory that a turn's model could read, or that was cut for room."""

    id: str
    kind: str
    """The name of its block: "profile", "lessons", "facts", "episodes" or "documents"."""
    text: str
    """Its line, as it was sent. If it was cut, what it says now."""
    score: float | None
    """For this turn. None in the profile, and for a line that stood beside a hit or was only still in view."""
    turn_id: str
    """Of the trace that added it, which may be an earlier turn's."""
    sources: tuple[str, ...] = ()
    is_withdrawn: bool = False
    """Whether the line told the model that this no longer holds."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace(Displayed):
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
    answer: str | None = None
    """The assistant's, as it is stored now."""
    memories: list[TracedMemory] = field(default_factory=list, repr=False)
    """All that the model could read: those that earlier turns had put in view, and then those in `prompt`."""
    cut: list[TracedMemory] = field(default_factory=list, repr=False)
    """Those that were recalled, and had no room."""
    stored: list[TracedMemory] = field(default_factory=list, repr=False)
    """What the agent stored in this turn, and what the user's words gave the profile, as they read now."""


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


@dataclass(frozen=True)
class Outlook:
    """What a turn knew beside the text that it added. It holds none itself."""

    scores: dict[str, float] = field(default_factory=dict)
    cut: dict[str, str] = field(default_factory=dict)
    """The kinds of the memories that had no room, by id."""
    in_view: list[str] = field(default_factory=list)
    """The ids of the earlier traces whose blocks were in the request."""

    def __or__(self, later: "Outlook") -> "Outlook":
        in_view = list(dict.fromkeys([*self.in_view, *later.in_view]))
        return Outlook(later.scores | self.scores, self.cut | later.cut, in_view)


@dataclass(frozen=True, slots=True)
class StoredTrace:
    id: str
    session_id: str | None
    at: datetime
    query: str
    additions: list[Addition] = field(default_factory=list)
    outlook: Outlook = field(default_factory=Outlook)
