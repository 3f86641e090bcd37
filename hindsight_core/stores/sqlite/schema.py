"""Recognises a Hindsight file and brings it up to date."""

import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from hindsight_core.model.errors import StoreError
from hindsight_core.stores.database import migrations, refuse_newer

_APPLICATION_ID = 0x48494E44  # "HIND"
_WAL_ATTEMPTS = 200


def prepare(connection: sqlite3.Connection, path: Path) -> None:
    """Changes nothing in a file that is foreign or newer."""
    scripts = migrations("hindsight_core.stores.sqlite")
    version = _version(connection, path, len(scripts))
    _switch_to_wal(connection)
    if version == len(scripts):
        return
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        # Read again under the lock: another process may have got there first.
        for script in scripts[_version(connection, path, len(scripts)) :]:
            for statement in _statements(script):
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {len(scripts)}")


def _version(connection: sqlite3.Connection, path: Path, known: int) -> int:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    # SQLite takes a file of one byte for an empty database.
    if application != _APPLICATION_ID and (application or version or tables or path.stat().st_size == 1):
        raise StoreError(f"{path} is another program's file, not a Hindsight database. Choose another path.")
    refuse_newer(str(path), version, known)
    return int(version)


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """Two processes switching at once get SQLITE_BUSY at once, whatever the timeout."""
    for attempts_left in reversed(range(_WAL_ATTEMPTS)):
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if not attempts_left or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            time.sleep(0.025)


def _statements(script: str) -> Iterator[str]:
    # `executescript` would commit, and a migration must happen whole or not at all.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
