"""What the file readers yield."""

from typing import Any, NamedTuple

MAX_RECORD_CHARS = 64_000_000
FENCE = "```"
"""Comes along when text is copied out of a chat."""


class Record(NamedTuple):
    line: int
    """Where it starts, counted from 1."""
    value: Any


class Problem(NamedTuple):
    """A record that was left out."""

    line: int
    reason: str


def too_long(line: int) -> Problem:
    return Problem(line, f"The record has over {MAX_RECORD_CHARS:,} characters, which is the limit. Split it.")
