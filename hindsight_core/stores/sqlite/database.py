"""A SQLite file, shared safely by threads and processes."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hindsight_core.model.errors import StoreError
from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Json, Row, escape, unescape_row
from hindsight_core.stores.sqlite.schema import prepare
from hindsight_core.stores.sqlite.scrubbing import finish_scrub, scrub

_BUSY_SECONDS = 60
_STORED_AS_THEY_ARE = frozenset({type(None), int, float, bytes})
_IDLE_CONNECTIONS = 8
_CURES = {
    "SQLITE_NOTADB": "It is not a Hindsight database. Choose another path.",
    "SQLITE_CORRUPT": "The file is damaged. Restore it from a backup.",
    "SQLITE_FULL": "The disk is full. Free some space and try again; nothing stored earlier is lost.",
    "SQLITE_IOERR": "Check that the disk works and has free space.",
    "SQLITE_BUSY": "Another program is holding the file. Close it and try again.",
    "SQLITE_READONLY": "The file or its folder is read-only. Make both writable, or choose another path.",
    "SQLITE_CANTOPEN": "Check that the path names a file, in a folder that is writable and not read-only.",
}


class SqliteDatabase:
    """Implements `Database`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._closed = False
        self._start_pool()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(
                f"Cannot make the folder {path.parent}: {error.strerror}. Choose a writable path."
            ) from error
        try:
            with self.connection() as connection:
                prepare(connection, path)
        except StoreError:
            self.close()
            raise

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        with self.connection() as connection:
            return [unescape_row(row) for row in connection.execute(sql, _stored(parameters))]

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        with self.transaction(), self.connection() as connection:
            return connection.execute(sql, _stored(parameters)).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction(), self.connection() as connection:
            connection.executemany(sql, map(_stored, rows))

    @contextmanager
    def transaction(self, scope: Scope | None = None) -> Iterator[None]:
        with self.connection() as connection:
            if connection.in_transaction:
                yield
                return
            # Threads queue here, which is fairer and quicker than SQLite's polling.
            with self._write_lock:
                _begin_writing(connection)
                self._current.connection = connection
                try:
                    yield
                    connection.commit()
                finally:
                    self._current.connection = None
                    connection.rollback()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """The thread's transaction if it has one, or else a connection from the pool."""
        if self._closed:
            raise StoreError("This Hindsight is closed. Open a new one, or use it inside its `with` block.")
        if self._pid != os.getpid():
            self._inherited = self._idle  # Closing a parent's connections would release its locks.
            self._start_pool()
        joined = getattr(self._current, "connection", None)
        connection = None
        try:
            connection = joined or self._take()
            yield connection
        except sqlite3.Error as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            raise StoreError(f"Cannot use {self.path}: {error}. {_CURES.get(code, '')}".strip()) from error
        finally:
            if connection and not joined:
                self._give_back(connection)

    def scrub(self) -> None:
        with self.connection() as connection, self._write_lock:
            scrub(connection)

    def finish_scrub(self) -> None:
        with self.connection() as connection, self._write_lock:
            finish_scrub(connection)

    def close(self) -> None:
        self._closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _start_pool(self) -> None:
        self._pid = os.getpid()
        self._idle: list[sqlite3.Connection] = []
        self._current = threading.local()
        self._write_lock = threading.Lock()

    def _take(self) -> sqlite3.Connection:
        with suppress(IndexError):
            return self._idle.pop()
        connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _give_back(self, connection: sqlite3.Connection) -> None:
        if self._closed or connection.in_transaction or len(self._idle) >= _IDLE_CONNECTIONS:
            connection.close()
        else:
            self._idle.append(connection)


def _begin_writing(connection: sqlite3.Connection) -> None:
    """Polls for the lock every millisecond. SQLite backs off to 100 ms, which lets busy processes starve others."""
    deadline = time.monotonic() + _BUSY_SECONDS
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                connection.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.001)
    finally:
        connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")


def _stored(parameters: Sequence[Any]) -> list[Any]:
    return [value if type(value) in _STORED_AS_THEY_ARE else _converted(value) for value in parameters]


def _converted(value: object) -> object:
    if isinstance(value, str):
        return escape(value)
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")  # Fixed width, so that times sort as text.
    return value.text() if isinstance(value, Json) else value
