"""Connections to SQLite files, none of which may be open across a fork.

SQLite notes in memory, for each file, which locks the process holds. A child inherits the notes but not the locks, so
even a connection that it opens itself would write unprotected. Hence all are closed before a fork and opened again on
demand, and a child that has inherited one all the same refuses the file.
"""

import atexit
import os
import sqlite3
import threading
from pathlib import Path
from weakref import WeakSet

from hindsight_core import forks
from hindsight_core.model.errors import StoreError
from hindsight_core.stores.sqlite.descriptors import FileId, file_id, open_files
from hindsight_core.stores.sqlite.waiting import BUSY_SECONDS

_IDLE_CONNECTIONS = 8
# A thread that gives way to a fork may hold a lock that the fork is indirectly waiting for.
_GIVE_WAY_SECONDS = 0.25

_SKIPPED_HOOKS = (
    "this process was forked without Python's fork hooks, after its parent had used the file. Open Hindsight in each "
    "worker after the fork (in uWSGI, set lazy-apps)"
)
_IN_USE = (
    "this process was forked in the middle of a call that was using the file. Fork outside Hindsight's calls and "
    "callbacks, or start processes with multiprocessing's 'spawn' method"
)
_FOREIGN = (
    "another connection to the file, not Hindsight's, was open when this process was forked. Close it before "
    "forking, or keep that data in a file of its own"
)


class Pool:
    """What is taken must be given back, by the same thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_closed = False
        self.idle: list[sqlite3.Connection] = []
        self.lent: set[sqlite3.Connection] = set()
        self._file: FileId | None = None
        with _this_process().lock:
            _pools.add(self)

    def take(self) -> sqlite3.Connection:
        process, thread = _this_process(), threading.get_ident()
        with process.lock:
            if process.forks_waiting and thread not in process.borrowers:
                process.changed.wait_for(lambda: not process.forks_waiting, _GIVE_WAY_SECONDS)
            is_new = not self.idle
            connection = self._connect(process) if is_new else self.idle.pop()
            self.lent.add(connection)
            process.borrowers[thread] = process.borrowers.get(thread, 0) + 1
        if is_new:
            try:
                connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
            except BaseException:
                self.give_back(connection, keep=False)
                raise
        return connection

    def give_back(self, connection: sqlite3.Connection, *, keep: bool = True) -> None:
        if self.is_inherited(connection):
            return
        process, thread = _this_process(), threading.get_ident()
        with process.lock:
            self.lent.remove(connection)
            if left := process.borrowers.pop(thread, 0) - 1:
                process.borrowers[thread] = left
            if process.forks_waiting:
                process.changed.notify_all()
            if keep and not (self.is_closed or connection.in_transaction or len(self.idle) >= _IDLE_CONNECTIONS):
                self.idle.append(connection)
            else:
                connection.close()

    def is_inherited(self, connection: sqlite3.Connection) -> bool:
        """Whether it was taken before a fork, by the parent. Even a rollback would then disturb the parent."""
        _this_process()
        return connection not in self.lent

    def refuse_inherited(self, connection: sqlite3.Connection) -> None:
        if self.is_inherited(connection):
            raise _refusal(self.path, _IN_USE)

    def descriptor(self) -> int | None:
        """Of the file itself, for as long as a connection is held. None if another file has taken its name."""
        process = _this_process()
        with process.lock:
            if self._file is None or file_id(self.path) != self._file:
                return None
            number = process.descriptors.get(self._file)
            if number is None or file_id(number) != self._file:
                number = process.descriptors[self._file] = os.open(self.path, os.O_RDWR)
            return number

    def rest(self) -> None:
        """Close the connections that are not in use."""
        process = _this_process()
        with process.lock:
            while self.idle:
                self.idle.pop().close()
            process.close_lone_descriptors()

    def close(self) -> None:
        self.is_closed = True
        self.rest()

    def _connect(self, process: "_Process") -> sqlite3.Connection:
        if why := process.reason_to_refuse(file_id(self.path)):
            raise _refusal(self.path, why)
        connection = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        self._file = self._file or file_id(self.path)
        return connection


class _Process:
    """What all of a process's pools share, since two of them may have one file."""

    def __init__(
        self, refused: dict[FileId | None, str], inherited: dict[int, FileId], descriptors: dict[FileId, int]
    ) -> None:
        self.pid = os.getpid()
        self.lock = threading.RLock()
        """Guards this and every pool. It is held from the closing of the connections until the fork is over."""
        self.changed = threading.Condition(self.lock)
        self.borrowers: dict[int, int] = {}
        self.forks_waiting = 0
        self.refused = refused
        self.descriptors = descriptors
        """Opened for scrubbing. A daemon may have closed them since, and used their numbers again."""
        self._inherited = inherited

    def close_lone_descriptors(self) -> None:
        """Closing any descriptor of a file drops all of the process's locks on it, so ours must be the last."""
        if self.descriptors:
            files = open_files()
            for file, number in list(self.descriptors.items()):
                if [other for other, its_file in files.items() if its_file == file] == [number]:
                    os.close(self.descriptors.pop(file))

    def reason_to_refuse(self, file: FileId | None) -> str | None:
        if file is None:
            return None
        if file in self.refused:
            return self.refused[file]
        for number in [number for number, its_file in self._inherited.items() if its_file == file]:
            if file_id(number) == file:
                return _FOREIGN
            del self._inherited[number]
        return None


_pools: WeakSet[Pool] = WeakSet()
_process = _Process({}, {}, {})
_adopting: dict[int, threading.Lock] = {}


def _this_process() -> _Process:
    if _process.pid != (pid := os.getpid()):
        with _adopting.setdefault(pid, threading.Lock()):
            if _process.pid != pid:
                _start_child(_SKIPPED_HOOKS)
    return _process


def _start_child(why: str) -> None:
    """`why` explains any connection that has come across."""
    global _process
    refused = dict(_process.refused)
    for pool in list(_pools):
        if crossed := [*pool.idle, *pool.lent]:
            forks.never_finalize(crossed)  # Closing one could copy a stale log over the file.
            refused[file_id(pool.path)] = why
            pool.idle, pool.lent = [], set()
    ours = _process.descriptors
    inherited = {number: file for number, file in open_files().items() if ours.get(file) != number}
    _process = _Process(refused, inherited, ours)


def _before_fork() -> None:
    process, thread = _this_process(), threading.get_ident()
    process.lock.acquire()
    process.forks_waiting += 1
    process.changed.wait_for(lambda: process.borrowers.keys() <= {thread}, BUSY_SECONDS)
    for pool in list(_pools):
        pool.rest()


def _after_fork_in_parent() -> None:
    _process.forks_waiting -= 1
    _process.changed.notify_all()
    _process.lock.release()


def _refusal(path: Path, why: str) -> StoreError:
    return StoreError(f"Cannot use {path} without risking its contents: {why}.")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=lambda: _start_child(_IN_USE)
    )
    atexit.register(_this_process)  # For a child that skipped the hooks and never used Hindsight.
