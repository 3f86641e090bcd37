"""The knobs of lessons."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class LessonOptions:
    """How lessons are shown and shared."""
