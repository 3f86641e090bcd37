"""Conversations in an export: one record each, from the store or from Redis."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hindsight_core.facade.engine import Engine
from hindsight_core.facade.memory import Memory
from hindsight_core.model.scope import Scope
from hindsight_core.stores.tables.conversations import ConversationTable
from hindsight_core.working.log import Log


class ConversationSection:
    """The store's own table is always read, since the settings may already name the Redis that it is moving to."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._table = ConversationTable(engine.store.database)

    def scopes(self) -> Iterable[Scope]:
        return self._engine.working.scopes() | self._table.scopes()

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]:
        memory = Memory(self._engine, scope)
        for id in sorted({session.id for session in memory.sessions()} | self._table.heads(scope).keys()):
            if data := memory.session(id).export() or Log(self._table, scope, id).export():
                yield data

    def restore(self, scope: Scope, records: Sequence[Mapping[str, Any]]) -> None:
        for record in records:
            Memory(self._engine, scope).session(record.get("id", ""), persist=True).restore(record)
