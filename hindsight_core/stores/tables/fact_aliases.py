"""Other names for entities."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Database, in_lists
from hindsight_core.stores.tables.facts import IN_SCOPE


class Entity(NamedTuple):
    key: str
    name: str


class AliasTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def having_any(self, scopes: Sequence[Scope]) -> list[Scope]:
        has = f"(SELECT 1 FROM fact_aliases WHERE {IN_SCOPE} LIMIT 1)"
        [found] = self._database.query(f"SELECT {', '.join([has] * len(scopes))}", [id for s in scopes for id in s])
        return list(compress(scopes, found))

    def resolve(self, scope: Scope, keys: Sequence[str]) -> dict[str, Entity]:
        """The entity of each of the keys that is an alias."""
        return {
            alias_key: Entity(key, name)
            for listed, batch in in_lists(keys)
            for alias_key, key, name in self._database.query(
                f"SELECT alias_key, entity_key, entity FROM fact_aliases WHERE {IN_SCOPE} AND alias_key IN ({listed})",
                [*scope, *batch],
            )
        }

    def all(self, scope: Scope) -> dict[str, str]:
        return dict(sorted(self._database.query(f"SELECT alias, entity FROM fact_aliases WHERE {IN_SCOPE}", scope)))

    def put(self, scope: Scope, alias: Entity, entity: Entity) -> None:
        """Aliases of the alias move to the entity too, so that one look-up is always enough."""
        self.delete(scope, alias.key)
        self._database.execute(
            f"UPDATE fact_aliases SET entity_key = ?, entity = ? WHERE {IN_SCOPE} AND entity_key = ?",
            [*entity, *scope, alias.key],
        )
        self._database.execute(
            "INSERT INTO fact_aliases (user_id, agent_id, alias_key, alias, entity_key, entity) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            [*scope, *alias, *entity],
        )

    def delete(self, scope: Scope, key: str) -> None:
        self._database.execute(f"DELETE FROM fact_aliases WHERE {IN_SCOPE} AND alias_key = ?", [*scope, key])
