"""Has a forked child name the moments of its work on a store, or be killed at one of them."""

import os
import signal
import sqlite3
from itertools import count

from hindsight_core.stores.database import migrations
from tests.support.forking import Child, in_child

MIGRATED = "after the migrations"
COMMIT = "before a commit"


def moments_of(work, back_end):
    """Within and between the migrations, and before each commit: whatever is stored, a kill may leave just that."""

    def watched():
        moments = []
        _WATCHERS[back_end](moments.append)
        work()
        return moments

    return in_child(watched)


def kill_at(number, work, back_end):
    def doomed():
        numbers = count()
        _WATCHERS[back_end](lambda moment: next(numbers) == number and os.kill(os.getpid(), signal.SIGKILL))
        work()

    with Child(doomed) as child:
        assert child.exit_code() == -signal.SIGKILL


def _watch_sqlite(reach):
    scripts, connect = migrations("hindsight_core.stores.sqlite"), sqlite3.connect

    def before(statement):
        if statement == "COMMIT":
            reach(COMMIT)
        elif "PRAGMA user_version =" in statement:
            reach(MIGRATED)
        for number, script in enumerate((script.strip().removesuffix(";") for script in scripts), 1):
            if script.startswith(text := statement.strip().removesuffix(";")):
                reach(f"before migration {number}")
            elif script.endswith(text):
                reach(f"within migration {number}")

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(before)
        return connection

    sqlite3.connect = traced


def _watch_postgres(reach):
    from psycopg import Connection

    scripts = migrations("hindsight_core.stores.postgres")
    execute, commit = Connection.execute, Connection.commit

    def executing(connection, sql, *arguments, **options):
        if sql in scripts:
            reach(f"before migration {scripts.index(sql) + 1}")
            # A script is one message, which the server goes on with after its sender has died.
            connection.pgconn.send_query(sql.encode())
            while connection.pgconn.flush():
                pass
            reach(f"within migration {scripts.index(sql) + 1}")
            while result := connection.pgconn.get_result():
                assert not result.error_message, result.error_message
            return None
        if isinstance(sql, str) and sql.startswith("UPDATE hindsight_format"):
            reach(MIGRATED)
        return execute(connection, sql, *arguments, **options)

    def committing(connection):
        reach(COMMIT)
        commit(connection)

    Connection.execute, Connection.commit = executing, committing


_WATCHERS = {"sqlite": _watch_sqlite, "postgres": _watch_postgres}
