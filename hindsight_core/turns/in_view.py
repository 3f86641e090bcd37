"""What the blocks already in a request tell the model, so that a turn adds only what is new, and what has changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from hindsight_core.kind import Replacement
from hindsight_core.recall.blocks import Block, fit
from hindsight_core.semantic.facts.block import LINK
from hindsight_core.text.sizes import clip
from hindsight_core.traces.records import Addition, Line, short_hash

DOCUMENTS = "documents"

_WITHDRAWN_CHARS = 200

Revisions = Mapping[str, Mapping[str, Sequence[Replacement]]]
"""By kind, the ids of the memories that no longer hold as they were shown, each with what stands in its place."""


class InView:
    def __init__(self, additions: Iterable[Addition] = ()) -> None:
        self._lines: list[Line] = []
        for addition in additions:
            self.read(addition.lines)

    def __contains__(self, line: object) -> bool:
        if not (isinstance(line, Line) and line.versions):
            return line in self._lines
        return all(any(_tells(old, line.kind, *pair) for old in self._lines) for pair in line.versions.items())

    def read(self, lines: Iterable[Line]) -> None:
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
        lines = []
        for old in reversed(self._lines):
            changed = {id: each for id, each in revisions.get(old.kind, {}).items() if id in old.versions}
            lines += [_withdrawal(old, id) for id in changed]
            for new in chain.from_iterable(changed.values()):
                if (key := (old.kind, new.id, short_hash(new.text))) not in known:
                    known.add(key)
                    lines.append(Line(old.kind, new.line, {new.id: key[2]}, list(new.sources)))
        worded = [f"- {'No longer so' if each.is_withdrawn else 'Now'}: {each.text[2:]}" for each in lines]
        block = Block("changes", "Changes to what was recalled earlier in this conversation", worded)
        kept = fit([block], max_tokens)[block.name]
        return Addition(block.render(kept), lines[: len(kept)])


def _tells(line: Line, kind: str, id: str, version: str) -> bool:
    return line.kind == kind and line.versions.get(id) == version


def _withdrawal(line: Line, id: str) -> Line:
    """Of a chain of facts, only the one link is taken back."""
    links = line.text.removeprefix("- ").split(LINK)
    text = f"- {links[list(line.versions).index(id)]}" if len(links) == len(line.versions) else line.text
    return replace(line, text=clip(text, _WITHDRAWN_CHARS), versions={id: line.versions[id]}, is_withdrawn=True)


def _is_ended_by(old: Line, new: Line) -> bool:
    return old.kind == new.kind and (old.kind == DOCUMENTS or old.versions.items() >= new.versions.items())
