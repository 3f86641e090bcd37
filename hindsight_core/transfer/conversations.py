"""Conversations in an export: one record each, from the store or from Redis."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hindsight_core.facade.engine import Engine
from hindsight_core.facade.memory import Memory
from hindsight_core.model.scope import Scope


class ConversationSection:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def scopes(self) -> Iterable[Scope]:
        return self._engine.working.scopes()

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]:
        memory = Memory(self._engine, scope)
        for id in sorted(session.id for session in memory.sessions()):
            if data := memory.session(id).export():
                yield data

    def restore(self, scope: Scope, records: Sequence[Mapping[str, Any]]) -> None:
        for record in records:
            Memory(self._engine, scope).session(record.get("id", "")).restore(record)
