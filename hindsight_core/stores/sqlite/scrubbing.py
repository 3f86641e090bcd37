"""Gets erased text out of the files, holding up other writers only for moments.

`secure_delete` zeroes a deleted row, but not its earlier images in the write-ahead log, nor the copies that page
splits left in the gaps of other pages. Nothing records which pages those are, so every gap is zeroed, in the file
itself. That is safe because only checkpoints write the file, and none can copy what is newer than an open read.
"""

import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hindsight_core import forks
from hindsight_core.stores.sqlite.pages import MOST_PAGES, Gaps, has_reserved_bytes, logged_pages
from hindsight_core.stores.sqlite.pool import Pool
from hindsight_core.stores.sqlite.waiting import BUSY_SECONDS, begin_writing, busy_timeout

if sys.platform != "win32":
    import fcntl

_READER_SECONDS = 10
_FIRST_HOLD_SECONDS = 0.02
_LONGEST_HOLD_SECONDS = 1


class Scrub:
    """One scrub, on two connections of its own. The writer's cache goes stale, so close that one afterwards."""

    def __init__(
        self, pool: Pool, write_lock: forks.Lock, writer: sqlite3.Connection, reader: sqlite3.Connection
    ) -> None:
        self._pool = pool
        self._write_lock = write_lock
        self._writer = writer
        self._reader = reader
        self._page_size: int = self._pragma("page_size")
        self._log: int | None = None
        self._logged: set[int] = set()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """One scrub at a time, across processes: each one's open read would stall the other."""
        if sys.platform == "win32" or self._pragma("journal_mode") != "wal":
            yield
            return
        # SQLite sets no locks of its own on the log, and keeps it for as long as a connection is open.
        with Path(f"{self._pool.path.resolve()}-wal").open("rb") as log:
            self._log = number = log.fileno()
            if not _within(BUSY_SECONDS, lambda: _try_lock(number)):
                raise TimeoutError("another erasure is still at work on it")
            try:
                yield
            finally:
                fcntl.flock(number, fcntl.LOCK_UN)

    def run(self) -> None:
        """Within `turn`. Raises `OSError` or `sqlite3.OperationalError` if text may remain."""
        if (descriptor := self._descriptor()) is None:
            with self._write_lock:
                self._writer.execute("VACUUM")
        else:
            self._zero_gaps(Gaps(descriptor, self._page_size))
        self._empty_log()

    def _descriptor(self) -> int | None:
        """None if the file is to be rewritten instead. One that is mostly free gives its space back that way."""
        pages = self._pragma("page_count")
        is_usual = self._log is not None and pages < MOST_PAGES and not self._pragma("auto_vacuum")
        if not (is_usual and hasattr(os, "preadv")) or self._pragma("freelist_count") > pages / 2:
            return None
        descriptor = self._pool.descriptor()
        return None if descriptor is None or has_reserved_bytes(descriptor) else descriptor

    def _zero_gaps(self, gaps: Gaps) -> None:
        with self._all_in_file():
            self._begin_read()
        self._logged.clear()
        gaps.zero_all()

        # What was written meanwhile may have been made from pages that were not yet clean.
        with self._holding_writers():
            self._end_read()
            self._begin_read()  # A later read, up to which the log can be copied while writers go on.
        with self._all_in_file():
            gaps.zero(self._logged)
            # Any commit makes the other connections drop their cached pages, which they would write back.
            self._writer.execute(f"PRAGMA user_version = {self._pragma('user_version')}")
            self._writer.commit()
        gaps.flush()

    @contextmanager
    def _all_in_file(self) -> Iterator[None]:
        """Holds writers at a moment when all of the log has been copied to the file, so that nothing writes that."""
        for seconds in _holds():
            _checkpoint(self._writer, "PASSIVE")
            with self._holding_writers():
                self._end_read()
                if _within(seconds, lambda: _checkpoint(self._reader, "PASSIVE")):
                    yield
                    return
                self._begin_read()

    def _empty_log(self) -> None:
        for seconds in _holds():
            _checkpoint(self._reader, "PASSIVE")
            with self._write_lock, busy_timeout(self._reader, seconds):
                if _checkpoint(self._reader, "TRUNCATE"):
                    return

    @contextmanager
    def _holding_writers(self) -> Iterator[None]:
        with self._write_lock:
            begin_writing(self._writer)
            try:
                yield
            finally:
                self._writer.rollback()

    def _begin_read(self) -> None:
        self._reader.execute("BEGIN")
        self._reader.execute("SELECT count(*) FROM sqlite_master").fetchall()

    def _end_read(self) -> None:
        """While writers are held. The read has kept the log from starting over, so it names every page written."""
        if self._reader.in_transaction and self._log is not None:
            self._logged |= logged_pages(self._log, self._page_size)
            self._reader.rollback()

    def _pragma(self, name: str) -> Any:
        return self._writer.execute(f"PRAGMA {name}").fetchall()[0][0]


def _checkpoint(connection: sqlite3.Connection, mode: str) -> bool:
    """Whether the whole log is now in the file."""
    [(is_busy, frames, copied)] = connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()
    return not is_busy and frames == copied


def _holds() -> Iterator[float]:
    """How long each attempt may hold writers while it waits for readers. They get as long again between attempts."""
    deadline, seconds = time.monotonic() + _READER_SECONDS, _FIRST_HOLD_SECONDS
    while True:
        yield seconds
        if time.monotonic() > deadline:
            raise TimeoutError("another program is reading it")
        time.sleep(seconds)
        seconds = min(seconds * 1.5, _LONGEST_HOLD_SECONDS)


def _within(seconds: float, attempt: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not attempt():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return True


def _try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
