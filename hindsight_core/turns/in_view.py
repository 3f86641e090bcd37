"""What the blocks already in a request tell the model, so that a turn adds only what is new, and what has changed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from hindsight_core.kind import Replacement
from hindsight_core.recall.blocks import Block, fit
from hindsight_core.semantic.facts.block import LINK
from hindsight_core.text.sizes import clip
from hindsight_core.text.terms import short_hash
from hindsight_core.text.utterances import words_of
from hindsight_core.traces.records import DOCUMENTS, Addition, Line

_HEADING = "Changes to what was recalled earlier in this conversation"
_WITHDRAWN_CHARS = 200
_LEAST_TOKENS = 150
_DATE_LABEL_OR_COUNT = re.compile(r"\A- \S+ (?:\([^)]*\))?|\(\d+ like this\)\Z")

Revisions = Mapping[str, Mapping[str, Sequence[Replacement]]]
"""By kind, the ids of the memories that no longer hold as they were shown, each with what stands in its place."""


class InView:
    def __init__(self, additions: Iterable[Addition] = ()) -> None:
        self._lines: list[Line] = []
        for addition in additions:
            self._read(addition.lines)
        self._by_id: dict[str, list[Line]] = {}
        for line in self._lines:
            for id in line.versions:
                self._by_id.setdefault(id, []).append(line)

    def __contains__(self, line: object) -> bool:
        if not (isinstance(line, Line) and line.versions):
            return line in self._lines
        return all(any(_covers(old, line, id) for old in self._by_id.get(id, ())) for id in line.versions)

    def _read(self, lines: Iterable[Line]) -> None:
        for line in lines:
            # Citations are numbered anew in each block of documents, so only the latest one counts.
            if line.is_withdrawn or line.kind == DOCUMENTS:
                self._lines = [old for old in self._lines if not _is_ended_by(old, line)]
            if not line.is_withdrawn:
                self._lines.append(line)

    def versions(self) -> dict[str, dict[str, str]]:
        """By kind and id."""
        versions: dict[str, dict[str, str]] = {}
        for line in self._lines:
            versions.setdefault(line.kind, {}).update(line.versions)
        return versions

    def changes(self, revisions: Revisions, recalled: Sequence[Line], max_tokens: int) -> Addition:
        """A block that takes back each stale line. It says what holds now, unless that is in view or `recalled`."""
        known = {(line.kind, *pair) for line in (*self._lines, *recalled) for pair in line.versions.items()}
        lines: list[Line] = []
        worded: list[str] = []
        ends = [0]
        for old in reversed(self._lines):
            for id, replacements in revisions.get(old.kind, {}).items():
                is_restated = old.kind == "profile" and any(
                    _words(new.line) == _words(old.text) for new in replacements
                )
                if id not in old.versions or is_restated:
                    continue
                lines.append(_withdrawal(old, id))
                # Most of a note that was written again may still be true.
                label = "Replaced by a newer version" if id in (new.id for new in replacements) else "No longer so"
                worded.append(f"- {label}: {lines[-1].text[2:]}")
                for new in replacements:
                    if (key := (old.kind, new.id, short_hash(new.text))) not in known:
                        known.add(key)
                        lines.append(Line(old.kind, new.line, {new.id: key[2]}, list(new.sources)))
                        worded.append(f"- Now: {new.line[2:]}")
                ends.append(len(lines))
        # One change always fits, and none is told by halves. The rest wait for the next turn.
        budget = max(max_tokens, _LEAST_TOKENS)
        block = Block("changes", _HEADING, worded, line_tokens=budget // 3)
        kept = fit([block], budget)[block.name]
        count = max(end for end in ends if end <= len(kept))
        shown = [replace(line, text=f"- {text.partition(': ')[2]}") for line, text in zip(lines, kept, strict=False)]
        return Addition(block.render(kept[:count]), shown[:count])


def _covers(old: Line, new: Line, id: str) -> bool:
    if old.kind != new.kind or old.versions.get(id) != new.versions[id]:
        return False
    if old.kind == "episodes":  # Another request may bring up another part of the same one.
        return _told(new) <= _told(old)
    return not (old.text.endswith("…") and len(old.text) < len(new.text))


def _told(line: Line) -> set[str]:
    return set(_words(line.text))


def _words(line: str) -> list[str]:
    return words_of(_DATE_LABEL_OR_COUNT.sub("", line))


def _withdrawal(line: Line, id: str) -> Line:
    """Of a chain of facts, only the one link is taken back."""
    links = line.text.removeprefix("- ").split(LINK)
    text = f"- {links[list(line.versions).index(id)]}" if len(links) == len(line.versions) else line.text
    return replace(line, text=clip(text, _WITHDRAWN_CHARS), versions={id: line.versions[id]}, is_withdrawn=True)


def _is_ended_by(old: Line, new: Line) -> bool:
    return old.kind == new.kind and (old.kind == DOCUMENTS or old.versions.items() >= new.versions.items())
