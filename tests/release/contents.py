"""All that a store holds, read without Hindsight, since opening it would migrate it."""

import sqlite3
from contextlib import closing


def contents(location):
    """Each table's rows as dicts, and under "layout" how everything is defined."""
    return _of_schema(location) if str(location).startswith("postgresql:") else _of_file(location)


def _of_file(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        queries = {name: f"SELECT * FROM {name}" for name in tables} | {
            "layout": "SELECT name, sql FROM sqlite_master",
            "hindsight_format": "SELECT user_version AS version FROM pragma_user_version",
            "integrity": "PRAGMA integrity_check",
        }
        return {name: list(map(dict, connection.execute(sql))) for name, sql in queries.items()}


_LAYOUT = """
SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default, collation_name) AS definition
FROM information_schema.columns WHERE table_schema = current_schema
UNION ALL SELECT replace(indexdef, current_schema, '') FROM pg_indexes WHERE schemaname = current_schema
UNION ALL SELECT concat(oid::regprocedure, prosrc) FROM pg_proc WHERE pronamespace = current_schema::regnamespace
"""


def _of_schema(url):
    import psycopg
    from psycopg.rows import dict_row

    from hindsight_core.stores.postgres.address import read_url

    address = read_url(url)
    with psycopg.connect(address.conninfo, autocommit=True, row_factory=dict_row) as connection:
        connection.execute(f"SET search_path TO {address.schema}, public")
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema").fetchall()
        queries = {row["tablename"]: f"SELECT * FROM {row['tablename']}" for row in tables} | {"layout": _LAYOUT}
        return {name: connection.execute(sql).fetchall() for name, sql in queries.items()}
