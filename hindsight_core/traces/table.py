"""The tables of traces, and erasure from them."""

import re
import sys
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from hindsight_core.episodic.table import where_of
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.stores.database import IN_SCOPE, Database, Json, Row, read_json, read_time
from hindsight_core.stores.properties import PropertyTable
from hindsight_core.stores.table import Table, count_by_scope, pages
from hindsight_core.text.terms import hash_label
from hindsight_core.traces.records import Addition, Line, Outlook, Sent, StoredTrace

_TRACE = "id, session_id, at, query, additions, outlook"
_LAST_ERASURE = "last erasure"
# A turn that is run again from a checkpoint records its task under "id~2".
_ATTEMPT = re.compile(r"~\d+(?=(?:\+\d+)?$)")


class TraceTable(Table):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.transaction = database.transaction
        self.unflushed = database.unflushed
        self._properties = PropertyTable(database)

    def add(self, scope: Scope, trace: StoredTrace, tied_to: Collection[str] = ()) -> None:
        """A trace that is there already, as that of a resumed turn is, gains the additions that it lacks."""
        with self.transaction(scope):
            for stored in self.get(scope, [trace.id]):
                new = [addition for addition in trace.additions if addition not in stored.additions]
                trace = replace(stored, additions=stored.additions + new, outlook=stored.outlook | trace.outlook)
            fields = Json(list(map(_fields, trace.additions))), Json(vars(trace.outlook))
            self._database.execute(
                f"INSERT INTO traces (user_id, agent_id, {_TRACE}) VALUES (?, ?, ?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (user_id, agent_id, id) "
                "DO UPDATE SET additions = excluded.additions, outlook = excluded.outlook",
                [*scope, trace.id, trace.session_id, trace.at, trace.query, *fields],
            )
            lines = [line for addition in trace.additions for line in addition.lines]
            # The query is the turn's own words, which are kept as its task, or as two chat turns.
            quoted = {trace.id, f"{trace.id}+1", *(id for line in lines for id in (*line.versions, *line.sources))}
            self._add_quotes([(*scope, trace.id, id) for id in sorted({*quoted, *tied_to})])

    def tie(self, scope: Scope, memory_ids: Sequence[str], heirs: Collection[str]) -> None:
        """Has the traces that quote these memories erased with the heirs too."""
        self._add_quotes([(*reader, id, heir) for reader, id in self.quoting(scope, memory_ids) for heir in heirs])

    def quoting(self, scope: Scope, memory_ids: Sequence[str]) -> list[tuple[Scope, str]]:
        """In every scope that reads this one."""
        readers = {column: id for column, id in scope._asdict().items() if id != EVERY}
        where = " AND ".join([*(f"{column} = ?" for column in readers), "memory_id IN (...)"])
        ids = sorted({*memory_ids, *(_ATTEMPT.sub("", id) for id in memory_ids)})
        sql = f"SELECT user_id, agent_id, trace_id FROM trace_quotes WHERE {where}"
        return sorted({(Scope(*row[:2]), row[2]) for row in self._among(sql, list(readers.values()), ids)})

    def quotes_of(self, scope: Scope, trace_ids: Sequence[str]) -> list[tuple[str, str]]:
        """Pairs of a trace's id and a memory's."""
        sql = f"SELECT trace_id, memory_id FROM trace_quotes WHERE {IN_SCOPE} AND trace_id IN (...)"
        return sorted((trace_id, memory_id) for trace_id, memory_id in self._among(sql, scope, trace_ids))

    def add_requests(self, scope: Scope, trace_id: str, requests: Mapping[str, Sent]) -> None:
        """By their answers. Nothing is added to a trace that has been erased."""
        with self.transaction(scope):
            if self._database.query(f"SELECT 1 FROM traces WHERE {IN_SCOPE} AND id = ?", [*scope, trace_id]):
                self._database.execute_many(
                    "INSERT INTO trace_requests (user_id, agent_id, answer, trace_id, detail) VALUES (?, ?, ?, ?, ?) "
                    "ON CONFLICT (user_id, agent_id, answer) "
                    "DO UPDATE SET trace_id = excluded.trace_id, detail = excluded.detail",
                    [(*scope, key, trace_id, Json([s.places, s.since, s.seal])) for key, s in requests.items()],
                )

    def get(self, scope: Scope, ids: Sequence[str]) -> list[StoredTrace]:
        return list(
            map(_trace, self._among(f"SELECT {_TRACE} FROM traces WHERE {IN_SCOPE} AND id IN (...)", scope, ids))
        )

    def latest(self, scope: Scope, matching: MemoryFilter, limit: int, offset: int = 0) -> list[StoredTrace]:
        where, values = where_of(matching)
        sql = f"SELECT {_TRACE} FROM traces WHERE {where} ORDER BY at DESC, id DESC LIMIT ? OFFSET ?"
        return list(map(_trace, self._database.query(sql, [*scope, *values, limit, offset])))

    def around(self, scope: Scope, memory_id: str, session_id: str | None) -> list[StoredTrace]:
        """The latest first, those that quote a memory or had in view one that does."""
        quoting = self.get(scope, [id for reader, id in self.quoting(scope, [memory_id]) if reader == scope])
        ids, since = {trace.id for trace in quoting}, min((trace.at for trace in quoting), default=None)
        later = self.latest(scope, MemoryFilter(session_id=session_id, since=since), sys.maxsize) if since else []
        return [trace for trace in later if not ids.isdisjoint([trace.id, *trace.outlook.in_view])]

    def scan(self, scope: Scope) -> Iterator[list[StoredTrace]]:
        for rows in pages(self._database, scope, "traces", "id", _TRACE):
            yield [_trace(row[1:]) for row in rows]

    def scopes(self) -> list[Scope]:
        return list(count_by_scope(self._database, "traces"))

    def requests(self, scope: Scope, answers: Sequence[str]) -> dict[str, Sent]:
        return self._requests(scope, "answer", answers)

    def requests_of(self, scope: Scope, trace_ids: Sequence[str]) -> dict[str, Sent]:
        return self._requests(scope, "trace_id", trace_ids)

    # Erasure. Each runs within the transaction that erases the memories.

    def last_erasure(self, scope: Scope) -> object:
        """Differs after an erasure in the scope or a shared layer. A turn under way then looks at what it holds."""
        sql = "SELECT name, value FROM properties WHERE name IN (?, ?) ORDER BY name"
        return self._database.query(sql, [_LAST_ERASURE, _erasure_name(scope)])

    def note_erasure(self, scope: Scope) -> None:
        self._properties.set(_erasure_name(scope), uuid.uuid4().hex)

    def erase_quoting(self, scope: Scope, memory_ids: Sequence[str]) -> bool:
        """Of every scope that reads this one. False if there was none."""
        return self._erase([(*reader, id) for reader, id in self.quoting(scope, memory_ids)])

    def erase_where(self, scope: Scope, matching: MemoryFilter) -> bool:
        """For a filter that `reaches_conversations`."""
        where, values = where_of(matching)
        sql = f"SELECT user_id, agent_id, id FROM traces WHERE {where}"
        return self._erase(self._database.query(sql, [*scope, *values]))

    def erase_before(self, before: datetime, *, dry_run: bool) -> int:
        """In every scope, each in a transaction of its own. Returns how many."""
        rows = self._database.query(
            "SELECT user_id, agent_id, count(*) FROM traces WHERE at < ? GROUP BY 1, 2", [before]
        )
        for scope in () if dry_run else (Scope(*row[:2]) for row in rows):
            with self._database.erasing(scope):
                self.erase_where(scope, MemoryFilter(before=before))
        return sum(row[2] for row in rows)

    def erase_user(self, user_id: str) -> None:
        self._database.execute("DELETE FROM properties WHERE name LIKE ?", [f"{_LAST_ERASURE} {hash_label(user_id)} %"])
        if self._database.query("SELECT 1 FROM traces WHERE user_id = ? LIMIT 1", [user_id]):
            self._delete_user(user_id, "traces", "trace_requests", "trace_quotes")
            self.note_erasure(Scope(user_id, EVERY))

    def _erase(self, rows: Sequence[Row]) -> bool:
        by_scope: dict[Scope, list[str]] = {}
        for user_id, agent_id, id in set(rows):
            by_scope.setdefault(Scope(user_id, agent_id), []).append(id)
        for scope, ids in by_scope.items():
            for table, column in ("traces", "id"), ("trace_requests", "trace_id"), ("trace_quotes", "trace_id"):
                self._delete_among(table, column, scope, ids)
            self.note_erasure(scope)
        return bool(rows)

    def _add_quotes(self, rows: Sequence[Row]) -> None:
        self._database.execute_many(
            "INSERT INTO trace_quotes (user_id, agent_id, trace_id, memory_id) VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            rows,
        )

    def _requests(self, scope: Scope, column: str, values: Sequence[str]) -> dict[str, Sent]:
        sql = f"SELECT answer, trace_id, detail FROM trace_requests WHERE {IN_SCOPE} AND {column} IN (...)"
        found = {}
        for answer, trace_id, detail in self._among(sql, scope, values):
            places, since, seal = read_json(detail)
            found[answer] = Sent(trace_id, [(position, id) for position, id in places], since, seal)
        return found


def _erasure_name(scope: Scope) -> str:
    """One scope's erasures must not make other users' turns begin again, or lose their traces."""
    if EVERY in scope:
        return _LAST_ERASURE
    return f"{_LAST_ERASURE} {hash_label(scope.user_id)} {hash_label(scope.agent_id)}"


def _fields(addition: Addition) -> dict[str, object]:
    return {"text": addition.text, "lines": [vars(line) for line in addition.lines]}


def _trace(row: Row) -> StoredTrace:
    id, session_id, at, query, additions, outlook = row
    added = [Addition(each["text"], [Line(**line) for line in each["lines"]]) for each in read_json(additions)]
    return StoredTrace(id, session_id, read_time(at), query, added, Outlook(**read_json(outlook) or {}))
