"""The knobs of lessons."""

from dataclasses import dataclass

from hindsight_core.model.checks import check_count, check_flag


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
