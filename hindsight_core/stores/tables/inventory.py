"""Read-only questions about all that a store holds, for exports and statistics."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Database, Row, marks, read_time

_PAGE = 200


class EpisodeCount(NamedTuple):
    scope: Scope
    kind: str
    status: str | None
    is_archived: bool
    episodes: int
    first_at: datetime
    last_at: datetime


class Inventory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def episode_counts(self) -> list[EpisodeCount]:
        rows = self._database.query(
            "SELECT user_id, agent_id, kind, status, CASE WHEN archived_into IS NULL THEN 0 ELSE 1 END, "
            "count(*), min(at), max(at) FROM episodes GROUP BY 1, 2, 3, 4, 5"
        )
        return [
            EpisodeCount(Scope(user, agent), kind, status, bool(archived), count, read_time(first), read_time(last))
            for user, agent, kind, status, archived, count, first, last in rows
        ]

    def rows_by_scope(self, table: str) -> dict[Scope, int]:
        rows = self._database.query(f"SELECT user_id, agent_id, count(*) FROM {table} GROUP BY 1, 2")
        return {Scope(user, agent): count for user, agent, count in rows}

    def episode_ids(self, scope: Scope) -> Iterator[list[str]]:
        """In pages, in an order in which they can be written again: parents first, and turns as they were said."""
        for condition, key in (
            ("position IS NULL AND parent_id IS NULL", "at, id"),
            ("position IS NOT NULL AND session_id IS NOT NULL", "session_id, position"),
            ("position IS NULL AND parent_id IS NOT NULL", "at, id"),
        ):
            for rows in self._pages(scope, "episodes", key, "id", condition):
                yield [row[-1] for row in rows]

    def extractions(self, scope: Scope) -> Iterator[Row]:
        for rows in self._pages(scope, "fact_extractions", "episode_id", "digest, due_at, problem"):
            yield from rows

    def _pages(self, scope: Scope, table: str, key: str, columns: str, condition: str = "1 = 1") -> Iterator[list[Row]]:
        """Each row has the key's columns, and then `columns`."""
        select = f"SELECT {key}, {columns} FROM {table} WHERE user_id = ? AND agent_id = ? AND {condition}"
        order, width = f"ORDER BY {key} LIMIT {_PAGE}", len(key.split(","))
        rows = self._database.query(f"{select} {order}", scope)
        while rows:
            yield rows
            after = [*scope, *rows[-1][:width]]
            rows = self._database.query(f"{select} AND ({key}) > ({marks(width)}) {order}", after)
