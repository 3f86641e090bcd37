"""Conversation logs that last as long as the process."""

import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from hindsight_core.model.conversations import Head, RecordKind
from hindsight_core.model.scope import Scope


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
        self._lock = threading.Lock()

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

    def erase(self, scope: Scope, id: str) -> bool:
        with self._lock:
            return self._logs.pop((scope, id), None) is not None

    def erase_user(self, user_id: str) -> None:
        with self._lock:
            self._logs = {key: log for key, log in self._logs.items() if key[0].user_id != user_id}
