"""A schema in a Postgres database, shared safely by threads, processes and machines."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
from psycopg import pq

from hindsight_core import forks
from hindsight_core.model.errors import StoreError
from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Row, unescape_row
from hindsight_core.stores.postgres.address import Address
from hindsight_core.stores.postgres.planning import ANALYSE_DOUBLED_TABLES, ROWS_BETWEEN_LOOKS
from hindsight_core.stores.postgres.pool import Connection, Pool
from hindsight_core.stores.postgres.schema import prepare
from hindsight_core.stores.postgres.values import numbered, stored
from hindsight_core.text.terms import hash_label

_CURES = {
    "25006": "This is a read-only server or session. Connect to the primary.",
    "40P01": "Nothing was changed. Try again.",
    "42501": "Let the role create a schema in this database, or make it the owner of the schema {schema}.",
    "42P01": "If the schema {schema} was dropped, open Hindsight again.",
    "42P07": "The schema {schema} holds another program's tables. Choose another by adding ?schema=NAME to the URL.",
    "53100": "The server's disk is full. Free some space and try again; nothing stored earlier is lost.",
    "54000": "Nothing was changed. Shorten the ids and names, which together must fit in an index's entry.",
    "55P03": "Another session is holding a lock. Look for it in pg_stat_activity, and try again.",
}


class PostgresDatabase:
    """Implements `Database`. Writers exclude each other with advisory locks: the store's, then their scope's."""

    json_array = "json_agg"

    def __init__(self, address: Address) -> None:
        self._address = address
        self._closed = False
        self._rows_written = 0
        self._store_key = hash_label(address.schema)
        self._any_writer = f"pg_advisory_xact_lock_shared({self._store_key})"
        self._pools = forks.PerProcess(partial(Pool, address))
        connection = self._pool.take_first()
        try:
            prepare(connection, address)
        except BaseException as error:
            connection.close()
            if isinstance(error, psycopg.Error):
                raise self._explained(error) from error
            raise
        self._pool.give_back(connection)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        statement, values = numbered(sql), stored(parameters)
        if self._joined() or "RETURNING" in sql:
            with self._writing() as connection:
                rows = connection.execute(statement, values, binary=True).fetchall()
        else:
            try:
                cursor = self._pool.take_with(statement, values)
            except psycopg.Error as error:
                raise self._explained(error) from error
            try:
                rows = cursor.fetchall()
            finally:
                self._pool.give_back(cursor.connection)
        return [unescape_row(row) for row in rows]

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        with self._writing() as connection:
            return connection.execute(numbered(sql), stored(parameters)).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        batch = [stored(row) for row in rows]
        self._rows_written += len(batch)
        with self._writing() as connection:
            if len(batch) == 1:  # Most are, and a pipeline costs more than it saves on one.
                connection.execute(numbered(sql), batch[0])
            elif batch:
                connection.cursor().executemany(numbered(sql), batch)

    @contextmanager
    def transaction(self, scope: Scope | None = None) -> Iterator[None]:
        if scope is None:
            locks = [f"pg_advisory_xact_lock({self._store_key})"]
        else:
            locks = [self._any_writer, f"pg_advisory_xact_lock({hash_label(ascii((self._store_key, *scope)))})"]
        with self._holding(locks):
            yield

    @contextmanager
    def unflushed(self, scope: Scope) -> Iterator[None]:
        is_outermost = not self._joined()
        with self.transaction(scope):
            if is_outermost:
                self.query("SELECT set_config('synchronous_commit', 'off', true)")
            yield

    def erasing(self, scope: Scope | None = None) -> AbstractContextManager[None]:
        return self.transaction(scope)

    def scrub(self) -> None:
        """Nothing to do: the server's vacuuming and the retention of its log decide when deleted rows are gone."""

    def rest(self) -> None:
        """A child makes its own connections, however it was forked."""

    def close(self) -> None:
        self._closed = True
        self._pool.close()

    @property
    def _pool(self) -> Pool:
        return self._pools.get()

    def _joined(self) -> Connection | None:
        """The connection of the thread's transaction."""
        if self._closed:
            raise StoreError("This Hindsight is closed. Open a new one, or use it inside its `with` block.")
        return getattr(self._pool.current, "connection", None)

    def _writing(self) -> AbstractContextManager[Connection]:
        return self._holding([self._any_writer])

    @contextmanager
    def _holding(self, locks: list[str]) -> Iterator[Connection]:
        """The thread's transaction, begun if need be, once it holds the locks."""
        pool = self._pool
        current = pool.current
        try:
            if connection := self._joined():
                if missing := [lock for lock in locks if lock not in current.locks]:
                    connection.execute(f"SELECT {', '.join(missing)}", prepare=False)
                    current.locks.update(missing)
                yield connection
                return
            connection = pool.take_with(f"BEGIN; SELECT {', '.join(locks)}".encode()).connection
            current.connection, current.locks = connection, {self._any_writer, *locks}
            try:
                yield connection
                if pool is not self._pool:
                    raise StoreError(
                        "This process was forked in the middle of a write, which only its parent can finish. "
                        "Fork outside Hindsight's calls and callbacks."
                    )
                self._commit(connection)
                self._refresh_statistics(connection)
            finally:
                current.connection = None
                if pool is self._pool:
                    try:
                        with suppress(psycopg.Error):  # The first error is the one to report.
                            connection.rollback()
                    finally:
                        pool.give_back(connection)
        except psycopg.Error as error:
            raise self._explained(error) from error

    def _commit(self, connection: Connection) -> None:
        # Postgres would answer COMMIT with a silent rollback.
        if connection.pgconn.transaction_status != pq.TransactionStatus.INTRANS:
            raise StoreError(f"A statement failed on Postgres at {self._address.name}, so nothing was changed.")
        try:
            connection.commit()
        except psycopg.Error as error:
            if not connection.broken:
                raise
            raise StoreError(
                f"The connection to Postgres at {self._address.name} was lost while committing, so the write may or "
                "may not have been saved. Repeat it with the same id, and it counts once."
            ) from error

    def _refresh_statistics(self, connection: Connection) -> None:
        if self._rows_written >= ROWS_BETWEEN_LOOKS:
            self._rows_written = 0
            with suppress(psycopg.Error):  # The write is committed, and must not seem to have failed.
                connection.execute(ANALYSE_DOUBLED_TABLES)

    def _explained(self, error: psycopg.Error) -> StoreError:
        # The primary message alone, since the detail quotes stored rows.
        cause = (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")
        cure = _CURES.get(error.sqlstate or "", "").format(schema=self._address.schema)
        if isinstance(error, psycopg.OperationalError) and not cure:
            cure = "Nothing was changed. Try again once the server is well; Hindsight reconnects by itself."
        return StoreError(f"Cannot use Postgres at {self._address.name}: {cause}. {cure}".strip())
