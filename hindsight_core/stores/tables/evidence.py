"""What each task showed, by topic and time. Every read here is bounded, however many tasks there are."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Database, Json, Row, in_lists, marks, read_json

_COLUMNS = "episode_id, topic, at, kind, count, detail, inherited"
_IN_SCOPE = "user_id = ? AND agent_id = ?"
_END_OF_TIME = 2**60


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


class EvidenceTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, scope: Scope, rows: Sequence[Evidence]) -> None:
        if rows:
            self._database.execute_many(
                f"INSERT INTO evidence (user_id, agent_id, {_COLUMNS}) VALUES ({marks(9)}) "
                "ON CONFLICT (user_id, agent_id, episode_id, topic, at) "
                "DO UPDATE SET count = evidence.count + excluded.count",
                [(*scope, *row[:5], Json(row.detail), int(row.inherited)) for row in rows],
            )

    def take(self, scope: Scope, episode_ids: Sequence[str], *, inherited: bool = False) -> list[Evidence]:
        """Delete the episodes' rows, and return them."""
        return [
            row
            for listed, batch in in_lists(episode_ids)
            for row in self._take(scope, f"episode_id IN ({listed}) AND inherited = ?", [*batch, int(inherited)])
        ]

    def take_topic(self, scope: Scope, topic: int, through: int) -> list[Evidence]:
        return self._take(scope, "topic = ? AND at <= ?", [topic, through])

    def take_inherited(self, scope: Scope, since: datetime | None, before: datetime | None) -> list[Evidence]:
        start = math.floor(since.timestamp()) if since else -_END_OF_TIME
        end = math.ceil(before.timestamp()) if before else _END_OF_TIME
        return self._take(scope, "inherited = 1 AND at >= ? AND at < ?", [start, end])

    def delete_user(self, user_id: str) -> None:
        self._database.execute("DELETE FROM evidence WHERE user_id = ?", [user_id])

    def of_episodes(self, scope: Scope, episode_ids: Sequence[str]) -> list[Evidence]:
        return [
            row
            for listed, batch in in_lists(episode_ids)
            for row in self._select(scope, f"episode_id IN ({listed})", batch)
        ]

    def of_topics(self, scope: Scope, topics: Sequence[int]) -> list[Evidence]:
        return [row for listed, batch in in_lists(topics) for row in self._select(scope, f"topic IN ({listed})", batch)]

    def inherited(self, scope: Scope) -> list[Evidence]:
        return self._select(scope, "inherited = 1", [])

    def latest(self, scope: Scope, topic: int, limit: int) -> list[Evidence]:
        return self._select(scope, "topic = ? ORDER BY at DESC, episode_id DESC LIMIT ?", [topic, limit])

    def first_at(self, scope: Scope, topic: int) -> int:
        sql = f"SELECT min(at) FROM evidence WHERE {_IN_SCOPE} AND topic = ?"
        return int(self._database.query(sql, [*scope, topic])[0][0])

    def count_between(self, scope: Scope, topic: int, start: int, end: int, most: int) -> int:
        [(count,)] = self._database.query(
            f"SELECT count(*) FROM (SELECT 1 FROM evidence WHERE {_IN_SCOPE} AND topic = ? AND at > ? AND at < ? "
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
                f"SELECT topic, (SELECT max(e.at) FROM evidence e WHERE {_IN_SCOPE} AND e.topic = walk.topic "
                "AND e.at <= walk.at - ?), number + 1 FROM walk WHERE at IS NOT NULL AND number < ?) "
                "SELECT topic, at FROM walk WHERE at IS NOT NULL AND number > 0 ORDER BY number",
                [*batch, *scope, gap, most],
            ):
                times[topic].append(at)
        return times

    def _take(self, scope: Scope, where: str, values: Sequence[Any]) -> list[Evidence]:
        sql = f"DELETE FROM evidence WHERE {_IN_SCOPE} AND {where} RETURNING {_COLUMNS}"
        return [_evidence(row) for row in self._database.query(sql, [*scope, *values])]

    def _select(self, scope: Scope, where: str, values: Sequence[Any]) -> list[Evidence]:
        sql = f"SELECT {_COLUMNS} FROM evidence WHERE {_IN_SCOPE} AND {where}"
        return [_evidence(row) for row in self._database.query(sql, [*scope, *values])]


def _evidence(row: Row) -> Evidence:
    episode_id, topic, at, kind, times, detail, inherited = row
    return Evidence(episode_id, topic, at, kind, times, read_json(detail), bool(inherited))
