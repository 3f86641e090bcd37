"""Reads JSON Lines, or a JSON document of any size, one record at a time."""

import json
import re
from collections.abc import Callable, Iterator
from typing import TextIO

from hindsight_core.transfer.records import FENCE, MAX_RECORD_CHARS, Problem, Record, too_long
from hindsight_core.transfer.source import Source, lines_of

_CHUNK = 1 << 16
_PEEK_CHARS = 1 << 20
_BETWEEN = re.compile(r"[\s,\ufeff\x1a]*")
_REMARKS = ("#", "//", FENCE)
_DECODER = json.JSONDecoder(strict=False)
# An error this near the end of what has been read may be only a value that is cut in two.
_LONGEST_TOKEN = 16


def read_json(source: Source, on_progress: Callable[[int], object] | None = None) -> Iterator[Record | Problem]:
    """The records of a top-level array are yielded singly."""
    with source.open() as text:
        read = _read_lines if _has_a_record_a_line(text.read(_PEEK_CHARS)) else _read_document
    with source.open(on_progress) as text:
        yield from read(source, text)


def _has_a_record_a_line(head: str) -> bool:
    lines = (line for line in head.split("\n", 100) if line.strip() and not line.lstrip().startswith(_REMARKS))
    first, second = next(lines, ""), next(lines, "")
    if first.lstrip().startswith("["):
        return bool(second) and first.rstrip().endswith("]")
    if first.lstrip().startswith("{"):
        return not second or first.rstrip().endswith("}") or second.startswith("{")
    return True


def _read_lines(source: Source, text: TextIO) -> Iterator[Record | Problem]:
    for number, line in enumerate(lines_of(text), 1):
        if line is None:
            yield too_long(number)
        elif reason := source.undecodable(line):
            yield Problem(number, reason)
        elif not line.lstrip().startswith(_REMARKS):
            position = 0
            while (position := _skip_between(line, position)) < len(line):
                try:
                    value, position = _DECODER.raw_decode(line, position)
                except (ValueError, RecursionError) as error:
                    yield Problem(number, _syntax_fault(error, getattr(error, "pos", 0) + 1))
                    break
                yield Record(number, value)


def _read_document(source: Source, text: TextIO) -> Iterator[Record | Problem]:
    window = _Window(text)
    in_array = False
    while character := window.next_character():
        if character == ("]" if in_array else "["):
            in_array = not in_array
            window.take(window.position + 1)
            continue
        line = window.line
        try:
            value, end = _DECODER.raw_decode(window.text, window.position)
        except (ValueError, RecursionError) as error:
            at = getattr(error, "pos", window.position)
            if "Unterminated" in str(error) or at >= len(window.text) - _LONGEST_TOKEN:
                if len(window.text) - window.position > MAX_RECORD_CHARS:
                    yield _and_the_rest(too_long(line))
                    return
                if window.widen():
                    continue
            window.take(at)
            yield _and_the_rest(Problem(window.line, _syntax_fault(error)))
            return
        if end < len(window.text) or not window.widen():
            reason = source.undecodable(window.take(end))
            yield Problem(line, reason) if reason else Record(line, value)
    if in_array:
        yield Problem(window.line, "The file ends before its array does, so it may be cut short. Copy it again.")


class _Window:
    """The part of a text that is being read."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.text = ""
        self.position = 0
        self.line = 1

    def widen(self) -> bool:
        """Doubles what is ahead, so that a long record is parsed only a few times."""
        more = self._stream.read(max(_CHUNK, len(self.text) - self.position))
        if more:
            self.text, self.position = self.text[self.position :] + more, 0
        return bool(more)

    def take(self, end: int) -> str:
        taken, self.position = self.text[self.position : end], end
        self.line += taken.count("\n")
        return taken

    def next_character(self) -> str:
        """The first that is not a space, a comma or part of a remark; "" at the end."""
        in_remark = False
        while len(self.text) - self.position >= len(FENCE) or self.widen() or self.position < len(self.text):
            if in_remark or self.text.startswith(_REMARKS, self.position):
                end = self.text.find("\n", self.position)
                in_remark = end < 0
                self.take(len(self.text) if in_remark else end)
            elif not self.take(_skip_between(self.text, self.position)):
                break
        return self.text[self.position : self.position + 1]


def _skip_between(text: str, position: int) -> int:
    return match.end() if (match := _BETWEEN.match(text, position)) else position


def _syntax_fault(error: Exception, column: int | None = None) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "The JSON is nested too deeply, or has a number too long to read. Simplify it."
    what = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"This is not valid JSON ({what[0].lower()}{what[1:]}{f' at column {column}' if column else ''}). Mend it."


def _and_the_rest(problem: Problem) -> Problem:
    return problem._replace(reason=f"{problem.reason} Nothing after it was read.")
