"""The profile's records, as they are stored and as they are shown."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from hindsight_core.semantic.profile.statements import Sort

EntryKind = Literal[Sort, "pinned"]


@dataclass(frozen=True, slots=True, kw_only=True)
class ProfileEntry:
    """Something that the user said of themselves, word for word; a pinned text; or a fact about the user."""

    id: str
    text: str
    at: datetime
    """When it was last said."""
    kind: EntryKind
    """"order", "health", "preference", "circumstance" or "pinned"."""
    speaker: str | None = None
    """Who said it, where the user's turns carry a name."""
    sources: tuple[str, ...] = ()
    """The ids of the latest episodes in which it was said."""
    updated_at: datetime | None = None
    """When `Memory.update` gave it this text."""
    facts: tuple[str, ...] = field(default=(), repr=False)
    """The ids of the facts that say no more than it does."""
    place: int = field(default=0, repr=False)
    """Where it stands in the order of time."""


class Saying(NamedTuple):
    """One time that an entry was said."""

    id: str
    source: str
    text: str
    kind: EntryKind
    confidence: float
    speaker: str | None
    session_id: str | None
    at: datetime
    vector: bytes | None = None


class Ending(NamedTuple):
    """A language model found that an episode ends an entry."""

    source: str
    id: str
    digest: int
    """Of the source's words. It counts only while those are unchanged."""
    at: datetime


class State(NamedTuple):
    """Of one layer. See the table `profiles`."""

    token: str
    revision: int
    unread: int
