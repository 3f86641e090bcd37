"""What repeated tool errors teach, and what consolidation reports."""

from dataclasses import dataclass, field
from datetime import datetime

from hindsight_core.model.episodes import Episode


@dataclass(frozen=True, slots=True, kw_only=True)
class Lesson:
    """One error of one tool, whatever values it came with. `text` is the line that a prompt gets."""

    id: str
    text: str
    tool: str
    error: str
    """As the tool worded it, with "…" for the values that varied."""
    fix: str | None
    """What made a retry work, such as "with delay=2"."""
    count: int
    """How many calls failed so."""
    occasions: int
    """On how many separate occasions, of which a burst is one. Counting stops at 20."""
    first_at: datetime
    last_at: datetime
    later_successes: int
    """On how many occasions the tool has worked since. Counting stops at 5."""
    shown: int
    """In how many finished tasks it was shown."""
    recurred: int
    """In how many of those the error happened all the same."""
    helpful: int
    harmful: int
    confidence: float
    is_shared: bool = False
    """Whether it was learnt from this agent's other users."""
    score: float = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Merge:
    """One best practice, and how many tasks a consolidation archived into it."""

    user_id: str
    agent_id: str
    practice: Episode
    archived: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Consolidation:
    """What `consolidate` did or, in a dry run, would do. `str()` says it in a sentence."""

    merges: list[Merge] = field(default_factory=list)
    purged: int = 0
    dry_run: bool = False
    problems: list[str] = field(default_factory=list)
    """Answers of the language model that could not be used. Those practices were derived without it."""

    @property
    def archived(self) -> int:
        return sum(merge.archived for merge in self.merges)

    def __str__(self) -> str:
        archive, purge = ("Would archive", "purge") if self.dry_run else ("Archived", "purged")
        practices = f"{len(self.merges):,} best practice{'s' * (len(self.merges) != 1)}"
        purged = f", and {purge} {self.purged:,}" if self.purged else ""
        summary = f"{archive} {self.archived:,} task{'s' * (self.archived != 1)} into {practices}{purged}."
        return "\n".join([summary, *self.problems])
