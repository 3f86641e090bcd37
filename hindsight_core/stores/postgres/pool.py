"""Connections, opened on demand.

psycopg_pool connects on background threads with a growing back-off. Its callers wait out a timeout instead of
hearing why the server is away, go on waiting after it is back, and lose the threads in a fork.
"""

import os
import threading
import time
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg import pq

from hindsight_core import forks
from hindsight_core.model.errors import StoreError
from hindsight_core.stores.database import Row
from hindsight_core.stores.postgres.address import Address
from hindsight_core.stores.postgres.planning import SESSION_SETTINGS
from hindsight_core.stores.postgres.values import ADAPTERS

Connection = psycopg.Connection[Row]

_CONNECTIONS = 10
_BUSY_SECONDS = 60
_RETRY_SECONDS = 0.2
_ATTEMPTS_BETWEEN_FORKS = 5
_SETTINGS = SESSION_SETTINGS | {
    "lock_timeout": f"{_BUSY_SECONDS}s",
    "TimeZone": "UTC",
    # A writer must see what was committed while it waited for its lock.
    "default_transaction_isolation": "read committed",
}


class Pool:
    """For one process. What is taken must be given back."""

    def __init__(self, address: Address) -> None:
        self.current = threading.local()
        """For each thread to note the transaction that it is in."""
        self._address = address
        self._idle: list[Connection] = []
        self._places = threading.BoundedSemaphore(_CONNECTIONS)
        self._closed = False
        self._opened: WeakSet[Connection] = WeakSet()
        forks.renew_in_child(self, Pool._let_go_of_sockets)

    def take_first(self) -> Connection:
        """Waits for the server. One that is up and refuses, as for a wrong password, is not waited for."""
        deadline = time.monotonic() + self._address.wait
        is_up = False
        while True:
            try:
                return self._take()
            except StoreError:
                if is_up or time.monotonic() >= deadline:
                    raise
            is_up = pq.PGconn.ping(self._address.conninfo.encode()) in (pq.Ping.OK, pq.Ping.NO_ATTEMPT)
            time.sleep(0 if is_up else _RETRY_SECONDS)

    def take_with(self, sql: bytes, parameters: list[Any] | None = None) -> psycopg.Cursor[Row]:
        """Takes a connection and runs what is safe to run twice: that an idle one has died shows only on use."""
        may_retry = True
        while True:
            connection = self._take()
            try:
                return connection.execute(sql, parameters, binary=parameters is not None)
            except BaseException as error:
                may_retry = may_retry and connection.broken and isinstance(error, psycopg.Error)
                self.give_back(connection)
                if not may_retry:
                    raise
                may_retry = False

    def give_back(self, connection: Connection) -> None:
        if connection.broken:
            self._close_idle()  # Whatever ended it has most likely ended them too.
        if self._closed or connection.pgconn.transaction_status != pq.TransactionStatus.IDLE:
            connection.close()
        else:
            self._idle.append(connection)
        self._places.release()

    def close(self) -> None:
        self._closed = True
        self._close_idle()

    def _take(self) -> Connection:
        if not self._places.acquire(timeout=_BUSY_SECONDS):
            raise StoreError(
                f"All {_CONNECTIONS} connections to Postgres at {self._address.name} stayed busy for {_BUSY_SECONDS} "
                "seconds. Look for a stuck transaction in pg_stat_activity."
            )
        with suppress(IndexError):
            return self._idle.pop()
        try:
            return self._connect_unshared()
        except BaseException:
            self._places.release()
            raise

    def _connect_unshared(self) -> Connection:
        """A child forked while it is being made has a copy of its socket, and does not know to let go of it."""
        attempts_left = _ATTEMPTS_BETWEEN_FORKS
        while True:
            children = forks.children_forked()
            connection = self._connect()
            self._opened.add(connection)
            attempts_left -= 1
            if children == forks.children_forked() or not attempts_left:
                return connection
            connection.close()

    def _let_go_of_sockets(self) -> None:
        """A child's copy would keep a killed parent's session alive, with its locks. Closing would end a live one's."""
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            for connection in self._opened:
                with suppress(psycopg.Error):  # It is closed already.
                    os.dup2(nothing.fileno(), connection.fileno(), inheritable=False)
        self._opened.clear()

    def _connect(self) -> Connection:
        connection = None
        try:
            connection = psycopg.connect(
                self._address.conninfo, autocommit=True, context=ADAPTERS, cursor_factory=psycopg.RawCursor
            )
            configure(connection, self._address.schema)
        except psycopg.Error as error:
            if connection:
                connection.close()
            cause = str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .")
            # Not chained: psycopg's error holds the password.
            raise StoreError(
                f"Cannot connect to Postgres at {self._address.name}: {cause}. "
                "Check that the server is running, and the URL's host, port, database, user and password."
            ) from None
        return connection

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


def configure(connection: Connection, schema: str) -> None:
    """Make names resolve to Hindsight's schema and then pgvector's, wherever that was installed."""
    connection.execute(
        "SELECT set_config('search_path', concat_ws(', ', quote_ident($1), "
        "(SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector')), false), "
        "(SELECT count(set_config(name, value, false)) FROM unnest($2::text[], $3::text[]) AS wanted (name, value))",
        [schema, list(_SETTINGS), list(_SETTINGS.values())],
    )
