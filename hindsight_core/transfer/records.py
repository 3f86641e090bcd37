"""What the file readers yield."""

from typing import Any, NamedTuple

MAX_RECORD_CHARS = 64_000_000
TOO_LONG = f"The record has over {MAX_RECORD_CHARS:,} characters, which is the limit. Split it."
FENCE = "```"
"""Comes along when text is copied out of a chat."""


class Record(NamedTuple):
    line: int
    """Where it starts, counted from 1."""
    value: Any
    position: int | None = None
    """Which record of its line it is, counted from 1, if the line has several."""

    def problem(self, reason: str) -> "Problem":
        return Problem(self.line, reason, self.position)


class Problem(NamedTuple):
    """A record that was left out."""

    line: int
    reason: str
    position: int | None = None
