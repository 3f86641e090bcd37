"""Lessons, as digests of their evidence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.stores.database import Database, Json, Row, marks, read_json

_COLUMNS = "user_id, agent_id, id, tool, count, standing, terms, digest"
_IN_SCOPE = "user_id = ? AND agent_id = ?"
# Beyond this many tools, the rows are filtered once they are read.
_MOST_TOOLS = 300


class LessonRow(NamedTuple):
    scope: Scope
    id: str
    tool: str
    failures: int
    standing: int
    terms: bytes
    digest: dict[str, Any]


class LessonTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, row: LessonRow) -> None:
        self._database.execute(
            f"INSERT INTO lessons ({_COLUMNS}) VALUES ({marks(8)}) ON CONFLICT (user_id, agent_id, id) DO UPDATE SET "
            "count = excluded.count, standing = excluded.standing, terms = excluded.terms, digest = excluded.digest",
            [*row.scope, *row[1:6], Json(row.digest)],
        )

    def get(self, scope: Scope, id: str) -> LessonRow | None:
        rows = self._database.query(f"SELECT {_COLUMNS} FROM lessons WHERE {_IN_SCOPE} AND id = ?", [*scope, id])
        return _lesson(rows[0]) if rows else None

    def delete(self, scope: Scope, id: str) -> None:
        self._database.execute(f"DELETE FROM lessons WHERE {_IN_SCOPE} AND id = ?", [*scope, id])

    def delete_user(self, user_id: str) -> None:
        self._database.execute("DELETE FROM lessons WHERE user_id = ?", [user_id])

    def leading(self, scopes: Sequence[Scope], tools: Sequence[str] | None, limit: int) -> list[LessonRow]:
        """Up to `limit` from each scope, best standing first."""
        listed = tools if tools and len(tools) <= _MOST_TOOLS else ()
        only = f" AND tool IN ({marks(len(listed))})" if listed else ""
        select = f"SELECT {_COLUMNS} FROM lessons WHERE {_IN_SCOPE}{only} ORDER BY standing DESC LIMIT ?"
        rows = self._database.query(
            " UNION ALL ".join(f"SELECT * FROM ({select}) AS layer" for _ in scopes),
            [value for scope in scopes for value in (*scope, *listed, limit)],
        )
        return _of_tools(rows, tools)

    def common(self, agent_id: str, tools: Sequence[str] | None, users: int, among: int) -> list[LessonRow]:
        """Of the agent's leading `among` rows, those of lessons that enough users have: twice `users` rows at most."""
        rows = self._database.query(
            f"SELECT {_COLUMNS} FROM (SELECT user_id, agent_id, id, count(*) OVER (PARTITION BY id) AS users, "
            "row_number() OVER (PARTITION BY id ORDER BY standing DESC) AS place "
            "FROM (SELECT user_id, agent_id, id, standing FROM lessons WHERE agent_id = ? AND user_id <> ? "
            "ORDER BY standing DESC LIMIT ?) AS latest) AS counted JOIN lessons USING (user_id, agent_id, id) "
            "WHERE users >= ? AND place <= ?",
            [agent_id, EVERY, among, users, 2 * users],
        )
        return _of_tools(rows, tools)


def _of_tools(rows: list[Row], tools: Sequence[str] | None) -> list[LessonRow]:
    wanted = None if tools is None else set(tools)
    return [_lesson(row) for row in rows if wanted is None or row[3] in wanted]


def _lesson(row: Row) -> LessonRow:
    user_id, agent_id, id, tool, failures, standing, terms, digest = row
    return LessonRow(Scope(user_id, agent_id), id, tool, failures, standing, bytes(terms), read_json(digest))
