"""Gets erased text out of the files.

`secure_delete` zeroes a deleted row, but not its earlier images in the write-ahead log, nor the copies that page
splits leave in the gaps of other pages. Only rewriting the file removes those.
"""

import logging
import sqlite3
import time

_log = logging.getLogger("hindsight")

# Rewriting holds up other writers for about a second for each 50 MB.
LARGEST_REWRITTEN_AT_ONCE = 64 * 2**20
_READER_WAIT_MS = 10_000


def scrub(connection: sqlite3.Connection) -> None:
    """A large file's rewrite is noted as owed, for `finish_scrub`."""
    connection.execute("INSERT OR IGNORE INTO properties VALUES ('rewrite_owed', 'true')")
    [size] = connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    if size <= LARGEST_REWRITTEN_AT_ONCE:
        finish_scrub(connection)
    else:
        _empty_log(connection)


def finish_scrub(connection: sqlite3.Connection) -> None:
    if not connection.execute("SELECT 1 FROM properties WHERE name = 'rewrite_owed'").fetchall():
        return
    try:
        connection.execute("VACUUM")
        if _empty_log(connection):
            connection.execute("DELETE FROM properties WHERE name = 'rewrite_owed'")
            return
        problem = "another program is reading it"
    except sqlite3.OperationalError as error:
        problem = str(error)
    _log.warning("Erased text may remain in the store's files (%s). Closing or catch_up() will try again.", problem)


def _empty_log(connection: sqlite3.Connection) -> bool:
    [usual_wait] = connection.execute("PRAGMA busy_timeout").fetchone()
    connection.execute(f"PRAGMA busy_timeout = {_READER_WAIT_MS}")
    try:
        deadline = time.monotonic() + _READER_WAIT_MS / 1000
        # It gives up at once, whatever the timeout, while another process is at a checkpoint.
        while (
            is_busy := connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        ) and time.monotonic() < deadline:
            time.sleep(0.01)
        return not is_busy
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual_wait}")
