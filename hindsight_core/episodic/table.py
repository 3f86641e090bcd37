"""Episodes and their steps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from operator import itemgetter
from typing import Any, NamedTuple

from hindsight_core.episodic.labels import LabelTable, episodes_meeting
from hindsight_core.episodic.records import Episode, Key, SetEntry, Step, by_scope
from hindsight_core.episodic.results import MOST_RESULTS, RESULT_CHARS, Result
from hindsight_core.episodic.speakers import is_by_model
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.plain import as_text
from hindsight_core.model.scope import Scope
from hindsight_core.recall.where import Where
from hindsight_core.stores.database import (
    IN_SCOPE,
    Database,
    Json,
    Row,
    batches,
    in_lists,
    placeholders,
    read_json,
    read_optional_time,
    read_time,
)
from hindsight_core.stores.table import Table, pages

_MOST_LIKES = 100
_COLUMNS = (
    "id, kind, text, at, ended_at, task_type, status, request, lesson, speaker, session_id, parent_id, metadata, "
    "recalled_at, archived_into, answer, role, pinned, expires_at, entries, updated_at"
)


class Filed(NamedTuple):
    """An episode with the bookkeeping that is stored beside it."""

    episode: Episode
    position: int | None
    likeness: int
    owner: str | None = None


class Worded(NamedTuple):
    kind: str
    text: str
    is_updated: bool


class EpisodeCount(NamedTuple):
    scope: Scope
    kind: str
    status: str | None
    is_archived: bool
    episodes: int
    first_at: datetime
    last_at: datetime


class EpisodeTable(Table):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.labels = LabelTable(database)

    def insert(self, scope: Scope, items: Sequence[Filed]) -> None:
        self._database.execute_many(
            f"INSERT INTO episodes (user_id, agent_id, {_COLUMNS}, position, likeness, owner) "
            f"VALUES ({placeholders(26)})",
            [(*scope, *_row(item.episode), item.position, item.likeness, item.owner) for item in items],
        )
        self._insert_steps(scope, [(e.id, n, step) for e, *_ in items for n, step in enumerate(e.steps)])
        self.labels.add(scope, {e.id: e.metadata for e, *_ in items})

    def relabel(self, scope: Scope, episode: Episode) -> None:
        """Stores its metadata and expiry, from which nothing is derived."""
        self._database.execute(
            f"UPDATE episodes SET metadata = ?, expires_at = ? WHERE {IN_SCOPE} AND id = ?",
            [Json(episode.metadata), episode.expires_at, *scope, episode.id],
        )
        self.labels.delete(scope, [episode.id])
        self.labels.add(scope, {episode.id: episode.metadata})

    def reword(self, scope: Scope, items: Sequence[Filed]) -> None:
        if items:
            self._database.execute_many(
                f"UPDATE episodes SET text = ?, lesson = ?, likeness = ? WHERE {IN_SCOPE} AND id = ?",
                [(e.text, e.lesson, likeness, *scope, e.id) for e, _, likeness, _ in items],
            )

    def append_step(self, scope: Scope, id: str, step: Step) -> None:
        [(number,)] = self._database.query(
            f"SELECT coalesce(max(number) + 1, 0) FROM steps WHERE {IN_SCOPE} AND episode_id = ?", [*scope, id]
        )
        self._insert_steps(scope, [(id, number, step)])

    def delete(self, scope: Scope, ids: Sequence[str]) -> None:
        self._delete_among("episodes", "id", scope, ids)
        self._delete_among("steps", "episode_id", scope, ids)
        self.labels.delete(scope, ids)

    def delete_user(self, user_id: str) -> None:
        self._delete_user(user_id, "steps", "episodes")
        self.labels.delete_user(user_id)

    def get(self, scope: Scope, ids: Sequence[str], *, with_steps: bool = False) -> dict[str, Episode]:
        found = {row[0]: _episode(row) for row in self._select(_COLUMNS, scope, "id", ids)}
        if with_steps:
            for id, steps in self._steps(scope, list(found)).items():
                found[id] = replace(found[id], steps=tuple(steps))
        return found

    def texts(self, scope: Scope, ids: Sequence[str]) -> dict[str, Worded]:
        rows = self._select("id, kind, text, updated_at", scope, "id", ids)
        return {id: Worded(kind, text, updated_at is not None) for id, kind, text, updated_at in rows}

    def metadata(self, scope: Scope, ids: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Of those that have any."""
        return {id: read_json(json) for id, json in self._select("id, metadata", scope, "id", ids) if json != "{}"}

    def words(self, scope: Scope) -> Iterator[tuple[str, str]]:
        """Every episode's id, and all that was said in it."""
        for rows in pages(self._database, scope, "episodes", "id", "text, request, answer"):
            yield from ((id, "\n".join(filter(None, texts))) for id, *texts in rows)

    def with_steps_holding(self, scope: Scope, words: Sequence[str]) -> set[str]:
        """The ids of the tasks whose steps have any of the words, which are of ASCII letters and digits alone."""
        test = "CAST(arguments AS text) LIKE ? OR CAST(result AS text) LIKE ? OR error LIKE ?"
        return {
            id
            for some in batches(words, _MOST_LIKES)
            for (id,) in self._database.query(
                f"SELECT DISTINCT episode_id FROM steps WHERE {IN_SCOPE} AND ({' OR '.join([test] * len(some))})",
                [*scope, *(f"%{word}%" for word in some for _ in range(3))],
            )
        }

    def request_of(self, scope: Scope, episode: Episode) -> Episode | None:
        """For a model's turn, the turn before it."""
        if not (episode.kind == "turn" and episode.session_id and is_by_model(episode)):
            return None
        before = self.around(scope, [(episode, 1, 0)])[episode.id][:-1]
        return next((each for each, _ in before if not is_by_model(each)), None)

    def set_entries(self, scope: Scope) -> list[SetEntry]:
        rows = self._database.query(f"SELECT entries FROM episodes WHERE {IN_SCOPE} AND entries IS NOT NULL", scope)
        return [SetEntry(*entry) for (entries,) in rows for entry in read_json(entries)]

    def expired(self, layers: Sequence[Scope], now: datetime) -> dict[Key, datetime]:
        """With when each did, the latest first."""
        select = f"SELECT user_id, agent_id, id, expires_at FROM episodes WHERE {IN_SCOPE} AND expires_at <= ?"
        rows = self._database.query(
            f"{' UNION ALL '.join([select] * len(layers))}", [value for layer in layers for value in (*layer, now)]
        )
        return {(Scope(*row[:2]), row[2]): read_time(row[3]) for row in sorted(rows, key=itemgetter(3), reverse=True)}

    def scopes_with_expired(self, before: datetime) -> list[Scope]:
        sql = "SELECT DISTINCT user_id, agent_id FROM episodes WHERE expires_at <= ?"
        return [Scope(*row) for row in self._database.query(sql, [before])]

    def filed(self, scope: Scope, ids: Sequence[str]) -> list[Filed]:
        """In the order of `ids`, with their steps."""
        rows = {row[0]: row for row in self._select(f"{_COLUMNS}, position, likeness, owner", scope, "id", ids)}
        steps = self._steps(scope, list(rows))
        return [
            Filed(replace(_episode(rows[id]), steps=tuple(steps.get(id, ()))), *rows[id][-3:])
            for id in ids
            if id in rows
        ]

    def load(self, keys: Sequence[Key]) -> dict[Key, Episode]:
        """From any layers, without steps."""
        return {(scope, id): e for scope, ids in by_scope(keys).items() for id, e in self.get(scope, ids).items()}

    def around(
        self, scope: Scope, reaches: Sequence[tuple[Episode, int, int]]
    ) -> dict[str, list[tuple[Episode, int | None]]]:
        """For each turn or task, itself and so many before and after it in its session, in order, with positions."""
        found: dict[str, list[Row]] = {}
        for episode, before, after in reaches:
            # A task's own turns tell the same as the task.
            kinds = "kind = 'turn'" if episode.parent_id else "kind IN ('turn', 'task') AND parent_id IS NULL"
            select = (
                f"SELECT {_COLUMNS}, position FROM episodes WHERE {IN_SCOPE} AND session_id = ? AND {kinds} "
                "AND coalesce(status, '') <> 'running' AND (at, position)"
            )
            own = f"(?, (SELECT coalesce(position, -1) FROM episodes WHERE {IN_SCOPE} AND id = ?))"
            found[episode.id] = self._database.query(
                f"SELECT * FROM ({select} < {own} ORDER BY at DESC, position DESC LIMIT {before}) AS earlier "
                f"UNION ALL SELECT {_COLUMNS}, position FROM episodes WHERE {IN_SCOPE} AND id = ? "
                f"UNION ALL SELECT * FROM ({select} > {own} ORDER BY at, position LIMIT {after}) AS later",
                [*(side := [*scope, episode.session_id, episode.at, *scope, episode.id]), *scope, episode.id, *side],
            )
        rows = {row[0]: row for each in found.values() for row in each}
        read = {id: (_episode(row), row[-1]) for id, row in rows.items()}
        return {
            id: sorted((read[row[0]] for row in each), key=lambda pair: (pair[0].at, pair[1] or 0))
            for id, each in found.items()
        }

    def results(self, tasks: Sequence[Key]) -> dict[Key, list[Result]]:
        """As `results_of` gives them, without reading the rest of a large one."""
        sql = (
            f"SELECT name, substr(CAST(result AS text), 1, {2 * RESULT_CHARS}) FROM steps "
            f"WHERE {IN_SCOPE} AND episode_id = ? AND kind = 'call' AND error IS NULL "
            f"ORDER BY number DESC LIMIT {MOST_RESULTS}"
        )
        return {
            (scope, id): [
                Result(name, _opening_of(json)[:RESULT_CHARS])
                for name, json in self._database.query(sql, [*scope, id])
                if json != "null"
            ]
            for scope, id in tasks
        }

    def positions(self, scope: Scope, ids: Sequence[str]) -> dict[str, tuple[str | None, int | None]]:
        """The session and position of each of the ids that exists."""
        return {row[0]: (row[1], row[2]) for row in self._select("id, session_id, position", scope, "id", ids)}

    def next_position(self, scope: Scope, session_id: str) -> int:
        [(position,)] = self._database.query(
            f"SELECT coalesce(max(position) + 1, 0) FROM episodes WHERE {IN_SCOPE} AND session_id = ?",
            [*scope, session_id],
        )
        return int(position)

    def children(self, scope: Scope, ids: Sequence[str]) -> list[str]:
        return [id for (id,) in self._select("id", scope, "parent_id", ids)]

    def newest(self, scope: Scope, matching: MemoryFilter, limit: int, offset: int = 0) -> list[Episode]:
        where, values = where_of(matching)
        rows = self._database.query(
            f"SELECT {_COLUMNS} FROM episodes WHERE {where} ORDER BY at DESC, id DESC LIMIT ? OFFSET ?",
            [*scope, *values, limit, offset],
        )
        return [_episode(row) for row in rows]

    def newest_apart_from(
        self, scope: Scope, session_id: str | None, matching: MemoryFilter, limit: int
    ) -> list[Episode]:
        where, values = where_of(matching)
        rows = self._database.query(
            f"SELECT {_COLUMNS} FROM episodes WHERE {where} "
            "AND (session_id IS NULL OR session_id <> ?) ORDER BY at DESC, coalesce(position, 0) DESC, id DESC LIMIT ?",
            [*scope, *values, session_id or "", limit],
        )
        return [_episode(row) for row in rows]

    def ids(self, scope: Scope, matching: MemoryFilter) -> list[str]:
        where, values = where_of(matching)
        return [id for (id,) in self._database.query(f"SELECT id FROM episodes WHERE {where}", [*scope, *values])]

    def ids_among(self, scope: Scope, matching: MemoryFilter, ids: Sequence[str]) -> list[str]:
        where, values = where_of(matching)
        sql = f"SELECT id FROM episodes WHERE {where} AND id IN (...)"
        return [id for (id,) in self._among(sql, [*scope, *values], ids)]

    def ids_in_order(self, scope: Scope, kinds: Sequence[str]) -> list[str]:
        sql = f"SELECT id FROM episodes WHERE {IN_SCOPE} AND kind IN ({placeholders(len(kinds))}) ORDER BY at, id"
        return [id for (id,) in self._database.query(sql, [*scope, *kinds])]

    def scopes(self) -> list[Scope]:
        return sorted(Scope(*row) for row in self._database.query("SELECT DISTINCT user_id, agent_id FROM episodes"))

    def counts(self) -> list[EpisodeCount]:
        rows = self._database.query(
            "SELECT user_id, agent_id, kind, status, CASE WHEN archived_into IS NULL THEN 0 ELSE 1 END, "
            "count(*), min(at), max(at) FROM episodes GROUP BY 1, 2, 3, 4, 5"
        )
        return [
            EpisodeCount(Scope(user, agent), kind, status, bool(archived), count, read_time(first), read_time(last))
            for user, agent, kind, status, archived, count, first, last in rows
        ]

    def count_alike(self, scope: Scope, likenesses: Sequence[int], where: Where = ()) -> dict[int, int]:
        """How many tasks in recall have each likeness."""
        test, values = where_of(MemoryFilter(where=where))
        sql = (
            f"SELECT likeness, count(*) FROM episodes WHERE {test} AND likeness IN (...) "
            "AND kind = 'task' AND archived_into IS NULL GROUP BY likeness"
        )
        return dict(self._among(sql, [*scope, *values], likenesses))

    def running(self, scope: Scope) -> list[tuple[str, str | None, datetime]]:
        """Each running task's id, owner and last sign of life."""
        rows = self._database.query(
            "SELECT id, owner, coalesce((SELECT max(s.at) FROM steps s WHERE s.user_id = e.user_id "
            "AND s.agent_id = e.agent_id AND s.episode_id = e.id), at) "
            f"FROM episodes e WHERE {IN_SCOPE} AND status = 'running'",
            scope,
        )
        return [(id, owner, read_time(at)) for id, owner, at in rows]

    def status(self, scope: Scope, id: str) -> str | None:
        rows = self._select("status", scope, "id", [id])
        return rows[0][0] if rows else None

    def set_owner(self, scope: Scope, id: str, owner: str | None) -> None:
        self._database.execute(f"UPDATE episodes SET owner = ? WHERE {IN_SCOPE} AND id = ?", [owner, *scope, id])

    def mark_recalled(self, scope: Scope, ids: Sequence[str], at: datetime) -> None:
        for listed, batch in in_lists(ids):
            self._database.execute(
                f"UPDATE episodes SET recalled_at = ? WHERE {IN_SCOPE} AND id IN ({listed})", [at, *scope, *batch]
            )

    def _select(self, columns: str, scope: Scope, key: str, values: Sequence[str]) -> list[Row]:
        return self._among(f"SELECT {columns} FROM episodes WHERE {IN_SCOPE} AND {key} IN (...)", scope, values)

    def _insert_steps(self, scope: Scope, steps: Sequence[tuple[str, int, Step]]) -> None:
        if steps:
            self._database.execute_many(
                "INSERT INTO steps (user_id, agent_id, episode_id, number, kind, name, at, arguments, result, error) "
                f"VALUES ({placeholders(10)})",
                [
                    (*scope, id, n, s.kind, s.name, s.at, Json(s.arguments), Json(s.result), s.error)
                    for id, n, s in steps
                ],
            )

    def _steps(self, scope: Scope, ids: Sequence[str]) -> dict[str, list[Step]]:
        sql = (
            "SELECT episode_id, kind, name, at, arguments, result, error FROM steps "
            f"WHERE {IN_SCOPE} AND episode_id IN (...) ORDER BY episode_id, number"
        )
        steps = defaultdict(list)
        for id, kind, name, at, arguments, result, error in self._among(sql, scope, ids):
            arguments, result = read_json(arguments), read_json(result)
            steps[id].append(
                Step(kind=kind, name=name, at=read_time(at), arguments=arguments, result=result, error=error)
            )
        return steps


def where_of(matching: MemoryFilter) -> tuple[str, list[Any]]:
    """The condition, and the values that follow the scope's in it."""
    tests = {
        "kind = ?": matching.kind,
        "task_type = ?": matching.task_type,
        "status = ?": matching.status,
        "session_id = ?": matching.session_id,
        "at >= ?": matching.since,
        "at < ?": None if matching.past_id else matching.before,
        "(expires_at IS NULL OR expires_at > ?)": matching.unexpired_at,
    }
    given: list[tuple[str, list[Any]]] = [(test, [value]) for test, value in tests.items() if value is not None]
    if matching.past_id:
        given.append(("(at, id) < (?, ?)", [matching.before, matching.past_id]))
    if matching.archived is not None:
        given.append((f"archived_into IS {'NOT ' * matching.archived}NULL", []))
    given += map(episodes_meeting, matching.where)
    return " AND ".join([IN_SCOPE, *(test for test, _ in given)]), [value for _, values in given for value in values]


def _opening_of(json: str) -> str:
    """The text of a JSON value whose end may be cut off, even within an escape."""
    for whole in json, *(json[: len(json) - cut] + '"' for cut in range(len("\\u0000"))):
        with suppress(ValueError, RecursionError):
            return as_text(read_json(whole))
    return json


def _row(e: Episode) -> Row:
    entries = [entry for entry in e._entries if entry.text in e.text]  # One that was cut from the text goes with it.
    return (
        *(e.id, e.kind, e.text, e.at, e.ended_at, e.task_type, e.status, e.request, e.lesson, e.speaker),
        *(e.session_id, e.parent_id, Json(e.metadata), e.recalled_at, e.archived_into),
        *(e.answer, e.role, int(e.pinned), e.expires_at, Json(entries) if entries else None, e.updated_at),
    )


def _episode(row: Row) -> Episode:
    return Episode(
        id=row[0],
        kind=row[1],
        text=row[2],
        at=read_time(row[3]),
        ended_at=read_optional_time(row[4]),
        task_type=row[5],
        status=row[6],
        request=row[7],
        lesson=row[8],
        speaker=row[9],
        session_id=row[10],
        parent_id=row[11],
        metadata=read_json(row[12]),
        recalled_at=read_optional_time(row[13]),
        archived_into=row[14],
        answer=row[15],
        role=row[16],
        pinned=bool(row[17]),
        expires_at=read_optional_time(row[18]),
        _entries=tuple(SetEntry(*entry) for entry in read_json(row[19])) if row[19] else (),
        updated_at=read_optional_time(row[20]),
    )
