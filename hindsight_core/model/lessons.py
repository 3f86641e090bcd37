"""What repeated tool errors teach."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Lesson:
    id: str
    text: str
    score: float = 0
