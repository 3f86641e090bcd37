"""Where conversation logs are kept: what a store of them has to do, and the stores in SQL and in this process."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple, Protocol

from hindsight_core import forks
from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Row, batches, read_time
from hindsight_core.stores.table import Table

RecordKind = Literal["message", "condensation"]

_HEAD = "generation, messages, condensations, created_at, updated_at"
_INSERT_HEAD = f"INSERT INTO conversations (user_id, agent_id, id, {_HEAD}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_THE_HEAD = "user_id = ? AND agent_id = ? AND id = ?"
_ITS_RECORDS = "user_id = ? AND agent_id = ? AND conversation_id = ?"
_RUNS_AT_ONCE = 50


class Head(NamedTuple):
    """Where a log stands."""

    generation: str
    """Differs once the log has been erased, replaced or rewritten."""
    messages: int
    condensations: int
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, slots=True)
class SessionInfo:
    id: str
    messages: int
    created_at: datetime
    updated_at: datetime


class LogStore(Protocol):
    """Every write is atomic. Records are numbered from 0 within their kind. Every failure is a `StoreError`."""

    def head(self, scope: Scope, id: str) -> Head | None: ...

    def heads(self, scope: Scope) -> dict[str, Head]: ...

    def scopes(self) -> set[Scope]: ...

    def read(self, scope: Scope, id: str, kind: RecordKind, runs: Sequence[range]) -> dict[int, str]:
        """The records with those numbers, where there are any."""

    def append(self, scope: Scope, id: str, messages: Sequence[str]) -> None:
        """Add one message or more, starting the log if need be."""

    def add_condensation(self, scope: Scope, id: str, generation: str, condensation: str) -> bool:
        """Does nothing, and returns False, if the log is no longer of that generation."""

    def replace(self, scope: Scope, id: str, head: Head, messages: Sequence[str], condensations: Sequence[str]) -> None:
        """Put a log of one message or more in the place of any other."""

    def rewrite(self, scope: Scope, id: str, generation: str, records: Mapping[tuple[RecordKind, int], str]) -> bool:
        """Changes records in place, and starts a new generation. False if the log is no longer of that one."""

    def erase(self, scope: Scope, id: str) -> bool: ...

    def erase_user(self, user_id: str) -> None: ...


class ConversationTable(Table):
    """Implements `LogStore`."""

    def head(self, scope: Scope, id: str) -> Head | None:
        rows = self._database.query(f"SELECT {_HEAD} FROM conversations WHERE {_THE_HEAD}", (*scope, id))
        return _head(rows[0]) if rows else None

    def heads(self, scope: Scope) -> dict[str, Head]:
        rows = self._database.query(f"SELECT id, {_HEAD} FROM conversations WHERE user_id = ? AND agent_id = ?", scope)
        return {row[0]: _head(row[1:]) for row in rows}

    def scopes(self) -> set[Scope]:
        return {Scope(*row) for row in self._database.query("SELECT DISTINCT user_id, agent_id FROM conversations")}

    def read(self, scope: Scope, id: str, kind: RecordKind, runs: Sequence[range]) -> dict[int, str]:
        # Joined by OR instead, the ranges would be tested on every record of the conversation.
        select = (
            f"SELECT number, body FROM conversation_records WHERE {_ITS_RECORDS} "
            "AND kind = ? AND number >= ? AND number < ?"
        )
        records: dict[int, str] = {}
        for batch in batches(runs, _RUNS_AT_ONCE):
            parameters = [value for run in batch for value in (*scope, id, kind, run.start, run.stop)]
            records.update(self._database.query(" UNION ALL ".join([select] * len(batch)), parameters))
        return records

    def append(self, scope: Scope, id: str, messages: Sequence[str]) -> None:
        with self._database.transaction(scope):
            now = datetime.now(UTC)
            [(count,)] = self._database.query(
                f"{_INSERT_HEAD} ON CONFLICT (user_id, agent_id, id) DO UPDATE SET "
                "messages = conversations.messages + excluded.messages, updated_at = excluded.updated_at "
                "RETURNING messages",
                (*scope, id, *Head(uuid.uuid4().hex, len(messages), 0, now, now)),
            )
            self._insert(scope, id, "message", count - len(messages), messages)

    def add_condensation(self, scope: Scope, id: str, generation: str, condensation: str) -> bool:
        with self._database.transaction(scope):
            rows = self._database.query(
                f"UPDATE conversations SET condensations = condensations + 1 WHERE {_THE_HEAD} AND generation = ? "
                "RETURNING condensations",
                (*scope, id, generation),
            )
            if rows:
                self._insert(scope, id, "condensation", rows[0][0] - 1, [condensation])
        return bool(rows)

    def replace(self, scope: Scope, id: str, head: Head, messages: Sequence[str], condensations: Sequence[str]) -> None:
        with self._database.transaction(scope):
            self.erase(scope, id)
            self._database.execute(_INSERT_HEAD, (*scope, id, *head))
            self._insert(scope, id, "message", 0, messages)
            self._insert(scope, id, "condensation", 0, condensations)

    def rewrite(self, scope: Scope, id: str, generation: str, records: Mapping[tuple[RecordKind, int], str]) -> bool:
        with self._database.erasing(scope):
            renew = f"UPDATE conversations SET generation = ? WHERE {_THE_HEAD} AND generation = ?"
            if is_same := bool(self._database.execute(renew, (uuid.uuid4().hex, *scope, id, generation))):
                self._database.execute_many(
                    f"UPDATE conversation_records SET body = ? WHERE {_ITS_RECORDS} AND kind = ? AND number = ?",
                    [(body, *scope, id, *key) for key, body in records.items()],
                )
        return is_same

    def erase(self, scope: Scope, id: str) -> bool:
        with self._database.erasing(scope):
            self._database.execute(f"DELETE FROM conversation_records WHERE {_ITS_RECORDS}", (*scope, id))
            return bool(self._database.execute(f"DELETE FROM conversations WHERE {_THE_HEAD}", (*scope, id)))

    def erase_user(self, user_id: str) -> None:
        with self._database.transaction():
            self._delete_user(user_id, "conversation_records", "conversations")

    def _insert(self, scope: Scope, id: str, kind: RecordKind, first: int, bodies: Sequence[str]) -> None:
        self._database.execute_many(
            "INSERT INTO conversation_records (user_id, agent_id, conversation_id, kind, number, body) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            ((*scope, id, kind, number, body) for number, body in enumerate(bodies, first)),
        )


def _head(row: Row) -> Head:
    generation, messages, condensations, created_at, updated_at = row
    return Head(generation, messages, condensations, read_time(created_at), read_time(updated_at))


@dataclass(slots=True)
class _Log:
    generation: str
    records: dict[RecordKind, list[str]]
    created_at: datetime
    updated_at: datetime

    def head(self) -> Head:
        counts = len(self.records["message"]), len(self.records["condensation"])
        return Head(self.generation, *counts, self.created_at, self.updated_at)


class ProcessLogs:
    """Implements `LogStore`."""

    def __init__(self) -> None:
        self._logs: dict[tuple[Scope, str], _Log] = {}
        self._lock = forks.Lock()

    def head(self, scope: Scope, id: str) -> Head | None:
        with self._lock:
            log = self._logs.get((scope, id))
            return log.head() if log else None

    def heads(self, scope: Scope) -> dict[str, Head]:
        with self._lock:
            return {id: log.head() for (its_scope, id), log in self._logs.items() if its_scope == scope}

    def scopes(self) -> set[Scope]:
        with self._lock:
            return {scope for scope, _ in self._logs}

    def read(self, scope: Scope, id: str, kind: RecordKind, runs: Sequence[range]) -> dict[int, str]:
        with self._lock:
            log = self._logs.get((scope, id))
            records = log.records[kind] if log else []
            return {number: records[number] for run in runs for number in run if number < len(records)}

    def append(self, scope: Scope, id: str, messages: Sequence[str]) -> None:
        with self._lock:
            now = datetime.now(UTC)
            if (scope, id) not in self._logs:
                self._logs[scope, id] = _Log(uuid.uuid4().hex, {"message": [], "condensation": []}, now, now)
            log = self._logs[scope, id]
            log.records["message"] += messages
            log.updated_at = now

    def add_condensation(self, scope: Scope, id: str, generation: str, condensation: str) -> bool:
        with self._lock:
            log = self._logs.get((scope, id))
            if log is None or log.generation != generation:
                return False
            log.records["condensation"].append(condensation)
            return True

    def replace(self, scope: Scope, id: str, head: Head, messages: Sequence[str], condensations: Sequence[str]) -> None:
        records: dict[RecordKind, list[str]] = {"message": list(messages), "condensation": list(condensations)}
        with self._lock:
            self._logs[scope, id] = _Log(head.generation, records, head.created_at, head.updated_at)

    def rewrite(self, scope: Scope, id: str, generation: str, records: Mapping[tuple[RecordKind, int], str]) -> bool:
        with self._lock:
            log = self._logs.get((scope, id))
            if log is None or log.generation != generation:
                return False
            log.generation = uuid.uuid4().hex
            for (kind, number), body in records.items():
                log.records[kind][number] = body
            return True

    def erase(self, scope: Scope, id: str) -> bool:
        with self._lock:
            return self._logs.pop((scope, id), None) is not None

    def erase_user(self, user_id: str) -> None:
        with self._lock:
            self._logs = {key: log for key, log in self._logs.items() if key[0].user_id != user_id}
