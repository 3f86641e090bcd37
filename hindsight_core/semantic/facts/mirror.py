"""Keeps Neo4j up with the store, and expands there whenever it has the very revision that recall is reading."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import closing

from hindsight_core import forks
from hindsight_core.model.errors import StoreError
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.facts.edges import Expander, Layer, Reach
from hindsight_core.semantic.facts.neo4j import Neo4jFacts
from hindsight_core.semantic.facts.records import FactOptions
from hindsight_core.semantic.facts.table import FactTable
from hindsight_core.stores.database import Database
from hindsight_core.stores.neo4j_connection import Connection, RefusedError
from hindsight_core.stores.table import Table

_log = logging.getLogger("hindsight")

_BATCH = 1_000
_RETRY_SECONDS = 3
_ERASURE_SECONDS = 10
_POLL_SECONDS = 0.25


def neo4j_problem(options: FactOptions) -> str | None:
    """Why Neo4j cannot be used just now. None if it can."""
    server = _connect(options)
    with closing(server.connection):
        try:
            server.ping()
        except StoreError as error:
            return str(error)
    return None


def _connect(options: FactOptions) -> Neo4jFacts:
    return Neo4jFacts(
        Connection(
            options.neo4j_url, options.neo4j_user, options.neo4j_password, options.neo4j_database, options.neo4j_driver
        )
    )


class Mirror:
    """Implements `Expander`. It calls `ask_for_sync` when `sync` should soon be run, off the request's path."""

    def __init__(
        self, database: Database, options: FactOptions, fallback: Expander, ask_for_sync: Callable[[], object]
    ) -> None:
        self._facts, self._scopes = FactTable(database), MirrorTable(database)
        self._neo4j = _connect(options)
        self._fallback, self._ask_for_sync = fallback, ask_for_sync
        self.is_down = False
        self._is_prepared = False
        self._lagging: dict[str, Layer] = {}
        self._retry: threading.Timer | None = None
        self._syncing = forks.Lock()
        forks.renew_in_child(self, Mirror._forget_outage)

    def wait_for_server(self, seconds: float) -> None:
        """Raises only if the server refuses the settings."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self._neo4j.ping(max(deadline - time.monotonic(), 1))
            except RefusedError:
                self.close()
                raise
            except StoreError as error:
                if time.monotonic() + _POLL_SECONDS >= deadline:
                    return self._note_failure(error)
                time.sleep(_POLL_SECONDS)

    def expand(self, layer: Layer, reaches: Sequence[Reach], time: int, limit: int) -> list[list[int]]:
        if self._is_prepared:
            try:
                if found := self._neo4j.expand(layer, reaches, time, limit):
                    return found
                self._lagging[layer.token] = layer
                self._ask_for_sync()
            except StoreError as error:
                self._note_failure(error)
        return self._fallback.expand(layer, reaches, time, limit)

    def pass_on_erasure(self) -> None:
        """Before the caller goes on, unless Neo4j is down or far behind."""
        if self._syncing.acquire(timeout=_ERASURE_SECONDS):
            try:
                self._sync(check_all=False)
            finally:
                self._syncing.release()
        else:
            self._ask_for_sync()

    def sync(self, *, check_all: bool = False) -> None:
        """`check_all` asks Neo4j about every scope, in case it has lost what it was given."""
        with self._syncing:
            self._sync(check_all)

    def close(self) -> None:
        if self._retry:
            self._retry.cancel()
        self._neo4j.connection.close()

    def _sync(self, check_all: bool) -> None:
        try:
            if not self._is_prepared:
                self._neo4j.ping()
                self._neo4j.prepare()
                self._is_prepared = True
            self._erase()
            self._replay([self._lagging.pop(token) for token in list(self._lagging)])
            after = ""
            while layers := self._scopes.page(after, _BATCH, only_behind=not check_all):
                self._replay(layers)
                after = layers[-1].token
            if self.is_down:
                self.is_down = False
                self._ask_for_sync()  # Writes in the meantime did not ask.
        except StoreError as error:
            self._note_failure(error)

    def _erase(self) -> None:
        for token in self._scopes.erased():
            self._neo4j.erase(token)
            self._scopes.drop(token)

    def _replay(self, layers: Sequence[Layer]) -> None:
        cursors = self._neo4j.cursors([layer.token for layer in layers]) if layers else {}
        for layer in layers:
            cursor = cursors[layer.token]
            if not 0 <= cursor <= layer.revision and self._scopes.start_afresh(layer, cursor):
                # Neo4j has a history that the store lacks: the store was put back from a backup.
                self._erase()
                self._replay(self._facts.layers([layer.scope]))
                continue
            while 0 <= cursor < layer.revision and (changes := self._facts.changed(layer.scope, cursor, _BATCH)):
                edges = [change if isinstance(change, int) else change.edge for _, change in changes]
                cursor = self._neo4j.apply(layer, cursor, changes[-1][0], edges)
            self._scopes.mark(layer, cursor)

    def _forget_outage(self) -> None:
        """The timer that would try again stays with the parent, so the child's next write asks instead."""
        self.is_down, self._retry = False, None

    def _note_failure(self, error: StoreError) -> None:
        if not self.is_down:
            _log.warning("%s Recall goes on without Neo4j, which will catch up when it is back.", error)
        self.is_down, self._is_prepared = True, False
        if self._retry:
            self._retry.cancel()
        self._retry = threading.Timer(_RETRY_SECONDS, self._ask_for_sync)
        self._retry.daemon = True
        self._retry.start()


class MirrorTable(Table):
    def erased(self) -> list[str]:
        """The tokens of the scopes that are gone from the store."""
        return [token for (token,) in self._database.query("SELECT token FROM fact_scopes WHERE user_id IS NULL")]

    def drop(self, token: str) -> None:
        self._database.execute("DELETE FROM fact_scopes WHERE token = ?", [token])

    def page(self, after: str, limit: int, *, only_behind: bool) -> list[Layer]:
        rows = self._database.query(
            "SELECT user_id, agent_id, token, revision FROM fact_scopes WHERE token > ? AND user_id IS NOT NULL "
            f"{'AND mirrored < revision' if only_behind else ''} ORDER BY token LIMIT ?",
            [after, limit],
        )
        return [Layer(Scope(*row[:2]), *row[2:]) for row in rows]

    def mark(self, layer: Layer, mirrored: int) -> None:
        self._database.execute(
            "UPDATE fact_scopes SET mirrored = ? WHERE token = ? AND mirrored <> ?", [mirrored, layer.token, mirrored]
        )

    def start_afresh(self, layer: Layer, cursor: int) -> bool:
        """Gives the scope a new token, if the store still has it and has no such revision of it."""
        with self._database.transaction(layer.scope):
            rows = self._database.query(
                "UPDATE fact_scopes SET user_id = NULL, agent_id = NULL "
                "WHERE token = ? AND user_id IS NOT NULL AND ? NOT BETWEEN 0 AND revision RETURNING revision",
                [layer.token, cursor],
            )
            for (revision,) in rows:
                self._database.execute(
                    "INSERT INTO fact_scopes (token, user_id, agent_id, revision, mirrored) VALUES (?, ?, ?, ?, 0)",
                    [uuid.uuid4().hex, *layer.scope, revision],
                )
        return bool(rows)
