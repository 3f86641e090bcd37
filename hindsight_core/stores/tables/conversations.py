"""Conversation logs in SQL."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

from hindsight_core.model.conversations import Head, RecordKind
from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Database, Row, read_time

_HEAD = "generation, messages, condensations, created_at, updated_at"
_INSERT_HEAD = f"INSERT INTO conversations (user_id, agent_id, id, {_HEAD}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_THE_HEAD = "user_id = ? AND agent_id = ? AND id = ?"
_ITS_RECORDS = "user_id = ? AND agent_id = ? AND conversation_id = ?"
_RUNS_AT_ONCE = 50


class ConversationTable:
    """Implements `LogStore`."""

    def __init__(self, database: Database) -> None:
        self._database = database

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
        for first in range(0, len(runs), _RUNS_AT_ONCE):
            batch = runs[first : first + _RUNS_AT_ONCE]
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

    def erase(self, scope: Scope, id: str) -> bool:
        with self._database.transaction(scope):
            self._database.execute(f"DELETE FROM conversation_records WHERE {_ITS_RECORDS}", (*scope, id))
            return bool(self._database.execute(f"DELETE FROM conversations WHERE {_THE_HEAD}", (*scope, id)))

    def erase_user(self, user_id: str) -> None:
        with self._database.transaction():
            for table in ("conversation_records", "conversations"):
                self._database.execute(f"DELETE FROM {table} WHERE user_id = ?", (user_id,))

    def _insert(self, scope: Scope, id: str, kind: RecordKind, first: int, bodies: Sequence[str]) -> None:
        self._database.execute_many(
            "INSERT INTO conversation_records (user_id, agent_id, conversation_id, kind, number, body) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            ((*scope, id, kind, number, body) for number, body in enumerate(bodies, first)),
        )


def _head(row: Row) -> Head:
    generation, messages, condensations, created_at, updated_at = row
    return Head(generation, messages, condensations, read_time(created_at), read_time(updated_at))
