"""The export format: JSON Lines, each tagged with the section of the store that it belongs to.

    {"hindsight": "export", "version": 1}
    {"hindsight": "episode", "user_id": "alice", "agent_id": "support", "data": {...}}
    {"hindsight": "end", "records": 1}

What can be rebuilt is left out: vectors, keyword indexes and lessons' wording.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from hindsight_core.facade.engine import Engine
from hindsight_core.model.scope import Scope
from hindsight_core.transfer.conversations import ConversationSection
from hindsight_core.transfer.episodes import EpisodeSection
from hindsight_core.transfer.extractions import ExtractionSection
from hindsight_core.transfer.graph import GraphSection

TAG = "hindsight"
VERSION = 1


class Section(Protocol):
    def scopes(self) -> Iterable[Scope]: ...

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]: ...

    def restore(self, scope: Scope, records: Sequence[Mapping[str, Any]]) -> object:
        """Checks the records. Restoring one twice changes nothing."""


def sections_of(engine: Engine) -> dict[str, Section]:
    """In the order of restoring. An episode is queued for extraction unless it is known, and the rest cite episodes."""
    return {
        "extraction": ExtractionSection(engine),
        "episode": EpisodeSection(engine.journal, engine.store.database),
        "graph": GraphSection(engine),
        "experience": engine.lessons,
        "conversation": ConversationSection(engine),
    }


def scopes_of(engine: Engine, user_id: str | None = None, agent_id: str | None = None) -> list[Scope]:
    """Those that hold anything. None matches any id, and the shared layers."""
    scopes = {scope for section in sections_of(engine).values() for scope in section.scopes()}
    return sorted(s for s in scopes if user_id in (None, s.user_id) and agent_id in (None, s.agent_id))
