"""The export format: JSON Lines, each tagged with the section of the store that it belongs to.

    {"hindsight": "export", "version": 1}
    {"hindsight": "episode", "user_id": "alice", "agent_id": "support", "data": {...}}
    {"hindsight": "end", "records": 1}

What can be rebuilt is left out: vectors, keyword indexes and lessons' wording.
"""

from collections.abc import Iterable, Iterator

from hindsight_core.engine import Engine
from hindsight_core.model.scope import Scope
from hindsight_core.transfer.json_io import json_text

TAG = "hindsight"
VERSION = 1

FRAME_LINES = 2
"""The first line and the last, which hold no record."""


def export_lines(engine: Engine, scopes: Iterable[Scope]) -> Iterator[str]:
    yield json_text({TAG: "export", "version": VERSION}) + "\n"
    engine.episodes.save_recalled()
    records = 0
    sections = engine.sections()
    for scope in scopes:
        for name, section in sections.items():
            for data in section.export(scope):
                records += 1
                yield json_text({TAG: name, **scope._asdict(), "data": data}) + "\n"
    yield json_text({TAG: "end", "records": records}) + "\n"
