"""The records of the episodic tier."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from hindsight_core.model.displayed import Displayed

Outcome = Literal["success", "failure", "partial", "unknown"]
Status = Literal["success", "failure", "partial", "unknown", "running", "abandoned"]
Kind = Literal["task", "note", "turn", "conversation", "practice"]
WriteStrategy = Literal["task_level", "turn_level"]

OUTCOMES = ("success", "failure", "partial", "unknown")
STATUSES = (*OUTCOMES, "running", "abandoned")
KINDS = ("task", "note", "turn", "conversation", "practice")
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


@dataclass(frozen=True, slots=True, kw_only=True)
class Episode(Displayed):
    """A task, note, chat turn, conversation summary or best practice. For a task, `text` is its summary."""

    id: str
    kind: Kind
    text: str
    at: datetime
    ended_at: datetime | None = None
    task_type: str | None = None
    status: Status | None = None
    request: str | None = None
    lesson: str | None = None
    speaker: str | None = None
    session_id: str | None = None
    parent_id: str | None = None
    """The episode that this one was cut from, and is replaced and forgotten with."""
    metadata: dict[str, Any] = field(default_factory=dict)
    steps: tuple[Step, ...] = field(default=(), repr=False)
    """Loaded by `Memory.get`; lists and recall leave it empty."""
    recalled_at: datetime | None = None
    archived_into: str | None = None
    """The best practice that took this task's place in recall."""
