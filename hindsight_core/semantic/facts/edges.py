"""What the core and the stores of the graph say to each other. Times are microseconds since 1970."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, Protocol

from hindsight_core.model.scope import Scope

ALWAYS = -(2**62)
FOREVER = 2**62
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

Period = tuple[int, int]
Pair = tuple[str, str]
"""The keys of a subject and an object."""
Side = Literal["subject", "object", "topic"]


class Layer(NamedTuple):
    """A scope that has held facts."""

    scope: Scope
    token: str
    revision: int


class Edge(NamedTuple):
    """A fact as the graph holds it. The keys are its names, folded and with aliases resolved."""

    scope: Scope
    number: int
    id: str
    subject: str
    relation: str
    object: str
    subject_key: str
    relation_key: str
    object_key: str
    topic_key: str | None
    """The entity that the subject is a phrase about."""
    confidence: float
    stated_at: int
    periods: tuple[Period, ...]
    """In order, and never empty."""
    embedded_by: int = 0
    vector: bytes | None = None

    def period_at(self, time: int) -> Period | None:
        return next((period for period in self.periods if period[0] <= time < period[1]), None)


class Reach(NamedTuple):
    """Asks for the facts that have this key on this side."""

    side: Side
    key: str


class Expander(Protocol):
    def expand(self, layer: Layer, reaches: Sequence[Reach], time: int, limit: int) -> list[list[int]]:
        """For each reach, the numbers of the newest facts that began by `time` and had not ended for good."""


def micros(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def time_of(count: int) -> datetime | None:
    return None if count in (ALWAYS, FOREVER) else _EPOCH + count * _MICROSECOND
