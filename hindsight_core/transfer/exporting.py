"""The export format: JSON Lines, each tagged with the section of the store that it belongs to.

    {"hindsight": "export", "version": 1}
    {"hindsight": "episode", "user_id": "alice", "agent_id": "support", "data": {...}}
    {"hindsight": "end", "records": 1}

What can be rebuilt is left out: vectors, keyword indexes and lessons' wording.
"""

from collections.abc import Iterable, Iterator

from hindsight_core.engine import Engine
from hindsight_core.kind import Section
from hindsight_core.model.scope import Scope
from hindsight_core.traces.export import TraceSection
from hindsight_core.transfer.json_io import json_text

TAG = "hindsight"
VERSION = 1
# An episode is queued for extraction unless it is known, facts cite episodes, and experience adds to facts.
_FIRST_SECTIONS = ("extraction", "episode", "graph")

FRAME_LINES = 2
"""The first line and the last, which hold no record."""


def sections_of(engine: Engine) -> dict[str, Section]:
    """In the order of restoring."""
    sections = {tag: section for kind in engine.kinds for tag, section in kind.sections.items()}
    last: dict[str, Section] = {"conversation": engine.conversations, "trace": TraceSection(engine.traces)}
    return {tag: sections[tag] for tag in _FIRST_SECTIONS} | sections | last


def scopes_of(engine: Engine, user_id: str | None = None, agent_id: str | None = None) -> list[Scope]:
    """Those that hold anything. None matches any id, and the shared layers."""
    scopes = {scope for section in sections_of(engine).values() for scope in section.scopes()}
    return sorted(s for s in scopes if user_id in (None, s.user_id) and agent_id in (None, s.agent_id))


def export_lines(engine: Engine, scopes: Iterable[Scope]) -> Iterator[str]:
    yield json_text({TAG: "export", "version": VERSION}) + "\n"
    engine.episodes.save_recalled()
    records = 0
    sections = sections_of(engine)
    for scope in scopes:
        for name, section in sections.items():
            for data in section.export(scope):
                records += 1
                yield json_text({TAG: name, **scope._asdict(), "data": data}) + "\n"
    yield json_text({TAG: "end", "records": records}) + "\n"
