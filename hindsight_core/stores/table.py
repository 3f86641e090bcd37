"""What the kinds' tables have in common."""

from collections.abc import Iterator, Sequence
from typing import Any

from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import IN_SCOPE, Database, Row, in_lists, placeholders

_PAGE_ROWS = 200


def count_by_scope(database: Database, table: str) -> dict[Scope, int]:
    rows = database.query(f"SELECT user_id, agent_id, count(*) FROM {table} GROUP BY 1, 2")
    return {Scope(user, agent): count for user, agent, count in rows}


def holders_of(database: Database, id: str, tables: Sequence[str]) -> list[Scope]:
    """It reads each table's whole index, so it is for explaining an id that was not found."""
    sql = " UNION ".join(f"SELECT user_id, agent_id FROM {table} WHERE id = ?" for table in tables)
    return sorted(Scope(*row) for row in database.query(sql, [id] * len(tables)))


def pages(
    database: Database, scope: Scope, table: str, key: str, columns: str, condition: str = "1 = 1"
) -> Iterator[list[Row]]:
    """A scope's rows in the order of `key`. Each has the key's columns, and then `columns`."""
    select = f"SELECT {key}, {columns} FROM {table} WHERE {IN_SCOPE} AND {condition}"
    order, width = f"ORDER BY {key} LIMIT {_PAGE_ROWS}", len(key.split(","))
    rows = database.query(f"{select} {order}", scope)
    while rows:
        yield rows
        after = [*scope, *rows[-1][:width]]
        rows = database.query(f"{select} AND ({key}) > ({placeholders(width)}) {order}", after)


class Table:
    """The base of a kind's tables, whose SQL is written once for every back end."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _among(self, sql: str, parameters: Sequence[Any], values: Sequence[Any]) -> list[Row]:
        """The rows of a statement that ends its parameters with `IN (...)`, run for any number of values."""
        return [
            row
            for listed, batch in in_lists(values)
            for row in self._database.query(sql.replace("(...)", f"({listed})"), [*parameters, *batch])
        ]

    def _delete_among(self, table: str, column: str, scope: Scope, values: Sequence[Any]) -> None:
        for listed, batch in in_lists(values):
            self._database.execute(f"DELETE FROM {table} WHERE {IN_SCOPE} AND {column} IN ({listed})", [*scope, *batch])

    def _delete_user(self, user_id: str, *tables: str) -> None:
        for table in tables:
            self._database.execute(f"DELETE FROM {table} WHERE user_id = ?", [user_id])
