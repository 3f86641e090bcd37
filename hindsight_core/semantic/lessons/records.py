"""What repeated tool errors teach, and the options for showing and sharing it."""

from dataclasses import dataclass
from datetime import datetime

from hindsight_core.model.checks import check_count, check_flag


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
    subject: str | None = None
    """For a general tool such as a shell: the program, table or site that it is about."""
    is_correction: bool = False
    """Whether the user taught it. `fix` is then their words, and `error` the request that was done wrongly."""


@dataclass(frozen=True, slots=True, kw_only=True)
class LessonOptions:
    """How lessons are shown and shared."""

    hide_isolated: bool = False
    """Leave failures that were seen on one occasion only out of recall, as lessons and as episodes."""
    share_across_users: bool = False
    """Let each agent recall the wording of errors that it met with its other users."""
    min_users: int = 3
    """How many users must have met the same wording before it is shared."""

    def __post_init__(self) -> None:
        check_flag("hide_isolated", self.hide_isolated)
        check_flag("share_across_users", self.share_across_users)
        check_count("min_users", self.min_users, 2, 100)
