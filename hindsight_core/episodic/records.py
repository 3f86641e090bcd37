"""The records of the episodic tier, as they are stored and as they are recalled."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from hindsight_core.model.display import Displayed
from hindsight_core.model.scope import Scope
from hindsight_core.recall.options import Weights

Outcome = Literal["success", "failure", "partial", "unknown"]
Status = Literal["success", "failure", "partial", "unknown", "running", "abandoned"]
EpisodeKind = Literal["task", "note", "turn", "conversation", "practice"]
Role = Literal["user", "assistant"]
WriteStrategy = Literal["task_level", "turn_level"]
Purpose = Literal["match", "last conversation", "outcome", "background", "reply"]
Key = tuple[Scope, str]

OUTCOMES = ("success", "failure", "partial", "unknown")
STATUSES = (*OUTCOMES, "running", "abandoned")
KINDS = ("task", "note", "turn", "conversation", "practice")
WROTE = "hindsight_wrote"
"""The key, in a turn's metadata, of the ids of the memories that the agent's tools stored during it."""
ROLES = ("user", "assistant")
WRITE_STRATEGIES = ("task_level", "turn_level")


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """One link of a task's chain. `name` is the tool, the state that changed, or the exception's class."""

    kind: Literal["call", "state", "exception"] = "call"
    name: str
    at: datetime
    arguments: Any = None
    result: Any = None
    error: str | None = None


class SetEntry(NamedTuple):
    """A sentence that `Memory.update` made a profile entry, whatever its wording."""

    id: str
    kind: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Episode(Displayed):
    """A task, note, chat turn, conversation summary or best practice. For a task, `text` is its summary."""

    id: str
    kind: EpisodeKind
    text: str
    at: datetime
    ended_at: datetime | None = None
    task_type: str | None = None
    status: Status | None = None
    request: str | None = None
    answer: str | None = field(default=None, repr=False)
    """What the assistant replied to a task's request."""
    lesson: str | None = None
    speaker: str | None = None
    role: Role | None = None
    """Whether a person or a model wrote the text or request, where the speaker's name does not tell."""
    pinned: bool = False
    """Whether it is always in the profile."""
    session_id: str | None = None
    parent_id: str | None = None
    """The episode that this one was cut from, and is replaced and forgotten with."""
    metadata: dict[str, Any] = field(default_factory=dict)
    steps: tuple[Step, ...] = field(default=(), repr=False)
    """Loaded by `Memory.get`; lists and recall leave it empty."""
    recalled_at: datetime | None = None
    archived_into: str | None = None
    """The best practice that took this task's place in recall."""
    expires_at: datetime | None = None
    """From then on it is not recalled or listed."""
    updated_at: datetime | None = None
    """When `Memory.update` last changed its text or, for a task, when an echo was cut from it."""
    _entries: tuple[SetEntry, ...] = field(default=(), repr=False)


def version_of(episode: Episode) -> str:
    """It differs once what a prompt may have told of the episode does. A task's text leaves out most of its answer."""
    return f"{episode.text} {episode.updated_at}" if episode.kind == "task" and episode.updated_at else episode.text


def with_speaker(episode: Episode) -> str:
    return f"{episode.speaker}: {episode.text}" if episode.speaker else episode.text


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation:
    """score = (weights · [relevance, recency, type_match]) × confidence. `str()` shows the sum."""

    relevance: float
    recency: float
    type_match: float
    confidence: float
    weights: Weights
    cosine: float | None
    """None where the embedder was down, or cannot read the text."""
    signals: dict[str, float]
    """What the relevance is made of."""

    @property
    def score(self) -> float:
        w = self.weights
        return (
            w.relevance * self.relevance + w.recency * self.recency + w.task_type * self.type_match
        ) * self.confidence

    def __str__(self) -> str:
        w = self.weights
        signals = ", ".join(f"{name} {value:.2f}" for name, value in self.signals.items() if abs(value) >= 0.005)
        return (
            f"{self.score:.3f} = ({w.relevance:g} × relevance {self.relevance:.2f} + {w.recency:g} × recency "
            f"{self.recency:.2f} + {w.task_type:g} × type match {self.type_match:g}) × confidence "
            f"{self.confidence:.2f}; relevance from {signals}"
        )


class Part(NamedTuple):
    """An episode as a prompt shows it, for its own sake or beside another."""

    episode: Episode
    text: str
    fuller: str
    """For a prompt with room to spare."""
    purpose: Purpose
    place: tuple[datetime, str, int]
    """Sorts parts as they were said."""


class Procedure(NamedTuple):
    """The steps that worked for a request, as a prompt words them."""

    words: str
    is_essential: bool
    """False for typed tools, whose names say much already."""
    sources: tuple[str, ...]
    """The tasks that it tells of."""


@dataclass(frozen=True, slots=True, kw_only=True)
class EpisodeHit:
    id: str
    text: str
    score: float
    count: int = 1
    """How many near-identical episodes this one stands for."""
    occasions: int | None = None
    """For a failure: on how many separate occasions it was seen."""
    later_successes: int = 0
    lesson_id: str | None = field(default=None, repr=False)
    """The lesson about the error that it ended on."""
    is_corrected: bool = False
    """Whether the user said that this task was done wrongly."""
    procedure: Procedure | None = field(default=None, repr=False)
    explanation: Explanation = field(repr=False)
    episode: Episode = field(repr=False)
    scope: Scope = field(repr=False)
    """Where it is stored: the asking scope, or a shared layer, in which an id is ""."""
    likeness: int = field(repr=False)
    """Equal for near-identical episodes."""
    parts: tuple[Part, ...] = field(default=(), repr=False)
    """Its own, and then those of the talk that belongs to it."""

    @property
    def excerpt(self) -> str:
        """The part of it that bears on the query. A task's has its answer, and what a tool returned if that tells."""
        return self.parts[0].fuller if self.parts else self.text

    @property
    def at(self) -> datetime:
        return self.episode.at

    @property
    def kind(self) -> EpisodeKind:
        return self.episode.kind

    @property
    def status(self) -> Status | None:
        return self.episode.status

    @property
    def task_type(self) -> str | None:
        return self.episode.task_type


def key_of(hit: EpisodeHit) -> Key:
    return hit.scope, hit.id


def by_scope(keys: Iterable[Key]) -> dict[Scope, list[str]]:
    ids: dict[Scope, list[str]] = {}
    for scope, id in dict.fromkeys(keys):
        ids.setdefault(scope, []).append(id)
    return ids


def written_in(episode: Episode) -> list[str]:
    """The ids of what an agent stored during this turn."""
    ids = episode.metadata.get(WROTE)
    return list(map(str, ids)) if isinstance(ids, list) else []
