"""The tables of lessons and of the evidence that they digest. What a read returns is bounded."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.stores.database import IN_SCOPE, Json, Row, in_lists, placeholders, read_json
from hindsight_core.stores.table import Table

_LESSON = "user_id, agent_id, id, tool, count, standing, terms, digest"
# Beyond this many tools, the rows are filtered once they are read.
_MOST_TOOLS = 300

_EVIDENCE = "episode_id, topic, at, kind, count, detail, inherited"
_END_OF_TIME = 2**60


class LessonRow(NamedTuple):
    scope: Scope
    id: str
    tool: str
    failures: int
    standing: int
    terms: bytes
    digest: dict[str, Any]


class LessonTable(Table):
    def put(self, row: LessonRow) -> None:
        self._database.execute(
            f"INSERT INTO lessons ({_LESSON}) VALUES ({placeholders(8)}) "
            "ON CONFLICT (user_id, agent_id, id) DO UPDATE SET "
            "count = excluded.count, standing = excluded.standing, terms = excluded.terms, digest = excluded.digest",
            [*row.scope, *row[1:6], Json(row.digest)],
        )

    def get(self, scope: Scope, id: str) -> LessonRow | None:
        rows = self._database.query(f"SELECT {_LESSON} FROM lessons WHERE {IN_SCOPE} AND id = ?", [*scope, id])
        return _lesson(rows[0]) if rows else None

    def delete(self, scope: Scope, id: str) -> None:
        self._database.execute(f"DELETE FROM lessons WHERE {IN_SCOPE} AND id = ?", [*scope, id])

    def delete_user(self, user_id: str) -> None:
        self._delete_user(user_id, "lessons")

    def leading(self, scopes: Sequence[Scope], tools: Sequence[str] | None, limit: int) -> list[LessonRow]:
        """The `limit` of best standing from each scope, and from a scope that has more, as many that came back."""
        only, listed = _only(tools)

        def best(scopes: Sequence[Scope], condition: str) -> list[Row]:
            select = f"SELECT {_LESSON} FROM lessons WHERE {IN_SCOPE}{only}{condition} ORDER BY standing DESC LIMIT ?"
            return self._database.query(
                " UNION ALL ".join(f"SELECT * FROM ({select}) AS layer" for _ in scopes),
                [value for scope in scopes for value in (*scope, *listed, limit)],
            )

        rows = best(scopes, "")
        if crowded := [Scope(*scope) for scope, count in Counter(row[:2] for row in rows).items() if count == limit]:
            rows = list({row[:3]: row for row in [*rows, *best(crowded, " AND count > 1")]}.values())
        return _of_tools(rows, tools)

    def common(self, agent_id: str, tools: Sequence[str] | None, users: int, limit: int) -> list[LessonRow]:
        """The rows of the agent's `limit` leading lessons that enough users have: twice `users` for each, at most.

        Users are counted before the limit applies, so that errors which few have cannot take the places.
        """
        only, listed = _only(tools)
        of_agent = "FROM lessons WHERE agent_id = ? AND user_id <> ?"
        rows = self._database.query(
            f"SELECT {_LESSON} FROM (SELECT user_id, agent_id, id, "
            f"row_number() OVER (PARTITION BY id ORDER BY standing DESC) AS place {of_agent} AND id IN "
            f"(SELECT id {of_agent}{only} GROUP BY id HAVING count(*) >= ? ORDER BY max(standing) DESC, id LIMIT ?)"
            ") AS counted JOIN lessons USING (user_id, agent_id, id) WHERE place <= ?",
            [agent_id, EVERY, agent_id, EVERY, *listed, users, limit, 2 * users],
        )
        return _of_tools(rows, tools)


def _only(tools: Sequence[str] | None) -> tuple[str, Sequence[str]]:
    listed = tools if tools and len(tools) <= _MOST_TOOLS else ()
    return f" AND tool IN ({placeholders(len(listed))})" if listed else "", listed


def _of_tools(rows: list[Row], tools: Sequence[str] | None) -> list[LessonRow]:
    wanted = None if tools is None else set(tools)
    return [_lesson(row) for row in rows if wanted is None or row[3] in wanted]


def _lesson(row: Row) -> LessonRow:
    user_id, agent_id, id, tool, failures, standing, terms, digest = row
    return LessonRow(Scope(user_id, agent_id), id, tool, failures, standing, bytes(terms), read_json(digest))


class Evidence(NamedTuple):
    episode_id: str
    topic: int
    at: int
    """Seconds since 1970."""
    kind: str
    times: int
    detail: Any
    inherited: bool = False
    """Held by a best practice, for tasks that were purged."""


class EvidenceTable(Table):
    def add(self, scope: Scope, rows: Sequence[Evidence]) -> None:
        if rows:
            self._database.execute_many(
                f"INSERT INTO evidence (user_id, agent_id, {_EVIDENCE}) VALUES ({placeholders(9)}) "
                "ON CONFLICT (user_id, agent_id, episode_id, topic, at) "
                "DO UPDATE SET count = evidence.count + excluded.count",
                [(*scope, *row[:5], Json(row.detail), int(row.inherited)) for row in rows],
            )

    def take(self, scope: Scope, episode_ids: Sequence[str], *, inherited: bool = False) -> list[Evidence]:
        """Delete the episodes' rows, and return them."""
        sql = f"DELETE FROM evidence WHERE {IN_SCOPE} AND inherited = ? AND episode_id IN (...) RETURNING {_EVIDENCE}"
        return list(map(_evidence, self._among(sql, [*scope, int(inherited)], episode_ids)))

    def delete(self, scope: Scope, rows: Sequence[Evidence]) -> None:
        if rows:
            sql = f"DELETE FROM evidence WHERE {IN_SCOPE} AND episode_id = ? AND topic = ? AND at = ?"
            self._database.execute_many(sql, [(*scope, *row[:3]) for row in rows])

    def take_topic(self, scope: Scope, topic: int, through: int) -> list[Evidence]:
        return self._take(scope, "topic = ? AND at <= ?", [topic, through])

    def take_inherited(self, scope: Scope, since: datetime | None, before: datetime | None) -> list[Evidence]:
        start = math.floor(since.timestamp()) if since else -_END_OF_TIME
        end = math.ceil(before.timestamp()) if before else _END_OF_TIME
        return self._take(scope, "inherited = 1 AND at >= ? AND at < ?", [start, end])

    def delete_user(self, user_id: str) -> None:
        self._delete_user(user_id, "evidence")

    def of_episodes(self, scope: Scope, episode_ids: Sequence[str]) -> list[Evidence]:
        return self._having(scope, "episode_id", episode_ids)

    def of_topics(self, scope: Scope, topics: Sequence[int]) -> list[Evidence]:
        return self._having(scope, "topic", topics)

    def inherited(self, scope: Scope) -> list[Evidence]:
        return self._select(scope, "inherited = 1", [])

    def latest(self, scope: Scope, topic: int, limit: int) -> list[Evidence]:
        return self._select(scope, "topic = ? ORDER BY at DESC, episode_id DESC LIMIT ?", [topic, limit])

    def first_at(self, scope: Scope, topic: int) -> int:
        sql = f"SELECT min(at) FROM evidence WHERE {IN_SCOPE} AND topic = ?"
        return int(self._database.query(sql, [*scope, topic])[0][0])

    def count_between(self, scope: Scope, topic: int, start: int, end: int, most: int) -> int:
        [(count,)] = self._database.query(
            f"SELECT count(*) FROM (SELECT 1 FROM evidence WHERE {IN_SCOPE} AND topic = ? AND at > ? AND at < ? "
            "LIMIT ?) AS listed",
            [*scope, topic, start, end, most],
        )
        return int(count)

    def spaced(self, scope: Scope, topics: Collection[int], gap: int, most: int) -> dict[int, list[int]]:
        """For each topic, its latest time, then the latest that is `gap` seconds before that one, and so on."""
        times: dict[int, list[int]] = {topic: [] for topic in topics}
        for _, batch in in_lists(list(times)):
            seeds = ", ".join(["(CAST(? AS BIGINT))"] * len(batch))
            for topic, at in self._database.query(
                f"WITH RECURSIVE seeds (topic) AS (VALUES {seeds}), walk (topic, at, number) AS ("
                f"SELECT topic, CAST({_END_OF_TIME} AS BIGINT), 0 FROM seeds UNION ALL "
                f"SELECT topic, (SELECT max(e.at) FROM evidence e WHERE {IN_SCOPE} AND e.topic = walk.topic "
                "AND e.at <= walk.at - ?), number + 1 FROM walk WHERE at IS NOT NULL AND number < ?) "
                "SELECT topic, at FROM walk WHERE at IS NOT NULL AND number > 0 ORDER BY number",
                [*batch, *scope, gap, most],
            ):
                times[topic].append(at)
        return times

    def _having(self, scope: Scope, column: str, values: Sequence[Any]) -> list[Evidence]:
        sql = f"SELECT {_EVIDENCE} FROM evidence WHERE {IN_SCOPE} AND {column} IN (...)"
        return list(map(_evidence, self._among(sql, scope, values)))

    def _take(self, scope: Scope, where: str, values: Sequence[Any]) -> list[Evidence]:
        sql = f"DELETE FROM evidence WHERE {IN_SCOPE} AND {where} RETURNING {_EVIDENCE}"
        return [_evidence(row) for row in self._database.query(sql, [*scope, *values])]

    def _select(self, scope: Scope, where: str, values: Sequence[Any]) -> list[Evidence]:
        sql = f"SELECT {_EVIDENCE} FROM evidence WHERE {IN_SCOPE} AND {where}"
        return [_evidence(row) for row in self._database.query(sql, [*scope, *values])]


def _evidence(row: Row) -> Evidence:
    episode_id, topic, at, kind, times, detail, inherited = row
    return Evidence(episode_id, topic, at, kind, times, read_json(detail), bool(inherited))
