"""A SQLite file, shared safely by threads and processes."""

import logging
import sqlite3
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hindsight_core import forks
from hindsight_core.model.errors import StoreError
from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Json, Row, escape, unescape_rows
from hindsight_core.stores.properties import PropertyTable
from hindsight_core.stores.sqlite.pool import Pool
from hindsight_core.stores.sqlite.schema import prepare
from hindsight_core.stores.sqlite.scrubbing import Scrub
from hindsight_core.stores.sqlite.waiting import begin_writing

_log = logging.getLogger("hindsight")

# The property's value is new for each erasure, so that a scrub settles only those that it has seen.
_SCRUB_OWED = "rewrite_owed"
_STORED_AS_THEY_ARE = frozenset({type(None), int, float, bytes})
_OLDEST_SQLITE = (3, 35)  # For RETURNING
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

    json_array = "json_group_array"

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Hindsight needs 3.35 or later. Upgrade the "
                "system's SQLite, use a Python that brings its own (from uv or conda), or pass a postgresql:// URL."
            )
        self.path = path
        self._pool = Pool(path)
        self._current = threading.local()
        self._write_lock = forks.Lock()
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
        self.rest()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        with self.connection() as connection:
            rows = connection.execute(sql, _stored(parameters)).fetchall()
        return unescape_rows(rows)

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        with self.transaction(), self.connection() as connection:
            return connection.execute(sql, _stored(parameters)).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction(), self.connection() as connection:
            connection.executemany(sql, map(_stored, rows))

    def transaction(self, scope: Scope | None = None) -> AbstractContextManager[Any]:
        return self.connection() if self._joined() else self._transaction(is_flushed=True)

    def unflushed(self, scope: Scope) -> AbstractContextManager[Any]:
        return self.connection() if self._joined() else self._transaction(is_flushed=False)

    @contextmanager
    def _transaction(self, *, is_flushed: bool) -> Iterator[None]:
        # Threads queue here, which is fairer and quicker than SQLite's polling.
        with self._write_lock, self.connection() as connection:
            # Each says what it needs, so that a failure cannot leave the weaker setting to another.
            connection.execute(f"PRAGMA synchronous = {'FULL' if is_flushed else 'NORMAL'}")
            begin_writing(connection)
            self._current.connection = connection
            try:
                yield
                self._pool.refuse_inherited(connection)
                connection.commit()
            finally:
                self._current.connection = None
                if not self._pool.is_inherited(connection):
                    connection.rollback()

    def connection(self) -> AbstractContextManager[sqlite3.Connection]:
        """The thread's transaction if it has one, or else a connection from the pool."""
        return _Borrowed(self)

    @contextmanager
    def erasing(self, scope: Scope | None = None) -> Iterator[None]:
        with self.transaction(), self.connection() as connection:
            changes = connection.total_changes
            yield
            if connection.total_changes != changes:
                PropertyTable(self).set(_SCRUB_OWED, uuid.uuid4().hex)

    def scrub(self) -> None:
        if self._joined() or not PropertyTable(self).get(_SCRUB_OWED):
            return
        try:
            with ExitStack() as held:
                reader = held.enter_context(self.connection())
                writer = self._pool.take()
                held.callback(self._pool.give_back, writer, keep=False)
                scrub = Scrub(self._pool, self._write_lock, writer, reader)
                held.enter_context(scrub.turn())
                if owed := PropertyTable(self).get(_SCRUB_OWED):
                    scrub.run()
                    self.execute("DELETE FROM properties WHERE name = ? AND value = ?", [_SCRUB_OWED, Json(owed)])
        except (OSError, StoreError) as error:
            _log.warning(
                "Erased text may remain in the store's files (%s). Closing or catch_up() will try again.",
                error.__cause__ or error,
            )

    def rest(self) -> None:
        self._pool.rest()

    def close(self) -> None:
        self._pool.close()

    def _joined(self) -> sqlite3.Connection | None:
        return getattr(self._current, "connection", None)


class _Borrowed:
    """A class, since a generator would add half again to the time of a small query."""

    __slots__ = ("_database", "_taken")

    def __init__(self, database: SqliteDatabase) -> None:
        self._database = database
        self._taken: sqlite3.Connection | None = None

    def __enter__(self) -> sqlite3.Connection:
        pool = self._database._pool
        if pool.is_closed:
            raise StoreError("This Hindsight is closed. Open a new one, or use it inside its `with` block.")
        if joined := self._database._joined():
            pool.refuse_inherited(joined)
            return joined
        try:
            self._taken = pool.take()
        except sqlite3.Error as error:
            raise _store_error(pool.path, error) from error
        return self._taken

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._taken:
            self._database._pool.give_back(self._taken)
        if isinstance(error, sqlite3.Error):
            raise _store_error(self._database.path, error) from error


def _store_error(path: Path, error: sqlite3.Error) -> StoreError:
    code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    return StoreError(f"Cannot use {path}: {error}. {_CURES.get(code, '')}".strip())


def _stored(parameters: Sequence[Any]) -> list[Any]:
    return [
        value
        if (kind := type(value)) in _STORED_AS_THEY_ARE or (kind is str and value.isascii() and "\x00" not in value)
        else _converted(value)
        for value in parameters
    ]


def _converted(value: object) -> object:
    if isinstance(value, str):
        return escape(value)
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")  # Fixed width, so that times sort as text.
    return value.text() if isinstance(value, Json) else value
