"""Remembers which episodes recall returned, so that consolidation spares them, without a write on each recall."""

import threading
from collections import defaultdict
from datetime import UTC, datetime

from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Database
from hindsight_core.stores.tables.episodes import EpisodeTable


class RecallMarks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: defaultdict[Scope, set[str]] = defaultdict(set)
        self._lock = threading.Lock()

    def note(self, scope: Scope, id: str) -> None:
        with self._lock:
            self._unsaved[scope].add(id)

    def save(self) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, defaultdict(set)
        for scope, ids in unsaved.items():
            with self._database.transaction(scope):
                EpisodeTable(self._database).mark_recalled(scope, sorted(ids), datetime.now(UTC))
