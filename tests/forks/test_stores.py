"""A store that is open when the process forks."""

import asyncio
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from hindsight_core import AsyncMemory, Hindsight, StoreError
from hindsight_core.stores.properties import PropertyTable
from tests.support.forking import Child, in_child

OPEN = """
import ctypes, os, signal, sys
from hindsight_core import Hindsight, StoreError
from hindsight_core.stores.properties import PropertyTable
from hindsight_core.stores.store import open_store
from tests.support.embedders import WordEmbedder
hindsight = Hindsight(sys.argv[1], embedder=WordEmbedder())
"""
FORK_WITHOUT_HOOKS = """
if sys.argv[2] == "used":
    hindsight.scope().remember("before", id="before")
if ctypes.PyDLL(None).fork():
    os.wait()
    hindsight.scope().remember("after", id="after")
else:
    try:
        hindsight.scope().remember("child", id="child")
    except StoreError as error:
        print(error)
"""
FORK_IN_A_TRANSACTION = """
database = open_store(sys.argv[1]).database
try:
    with database.transaction():
        PropertyTable(database).set("writer", "parent")
        if os.fork():
            os.wait()
except StoreError as error:
    print(error)
"""
DIE_WHILE_WRITING = """
database = open_store(sys.argv[1]).database
database.query("SELECT 1")
if os.fork():
    with database.transaction():
        print("writing", flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
sys.stdin.read()
"""


def start(script, *arguments):
    command = [sys.executable, "-c", OPEN + script, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], text=True, **pipes)


def stored_ids(location, embedder):
    if isinstance(location, Path):
        with closing(sqlite3.connect(location)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with Hindsight(location, embedder=embedder) as hindsight:
        return {episode.id for episode in hindsight.scope().episodes()}


@pytest.mark.parametrize("opens_its_own", [False, True])
def test_a_child_loses_nothing_when_its_parent_closes(hindsight, location, embedder, opens_its_own):
    def write():
        memory = (Hindsight(location, embedder=embedder) if opens_its_own else hindsight).scope()
        yield memory.remember("first", id="first").id
        yield [memory.remember(f"note {number}").id for number in range(50)]

    hindsight.scope().remember("parent", id="parent")
    with Child(write) as child:
        first = child.result()
        hindsight.close()
        later = child.result()
    assert stored_ids(location, embedder) == {"parent", first, *later}


def test_a_child_and_a_grandchild_can_await(hindsight):
    memory = AsyncMemory(hindsight.scope())

    def remember(id):
        return asyncio.run(memory.remember(id, id=id)).id

    remember("parent")
    assert in_child(lambda: [remember("child"), in_child(lambda: remember("grandchild"))]) == ["child", "grandchild"]
    assert len(hindsight.scope().episodes()) == 3


def test_forking_while_other_threads_write_and_recall(hindsight, location, embedder):
    memory, stop = hindsight.scope(), threading.Event()

    def once():
        note = memory.remember("a busy note")
        assert memory.recall("busy note").episodes
        return note.id

    def keep_busy():
        return [once() for _ in iter(stop.is_set, True)]

    with ThreadPoolExecutor(3) as threads:
        busy = [threads.submit(keep_busy) for _ in range(3)]
        try:
            written = [in_child(once) for _ in range(10)]
        finally:
            stop.set()
    assert stored_ids(location, embedder) == {*written, *(id for thread in busy for id in thread.result())}


def test_a_fork_inside_a_transaction_leaves_it_to_the_parent(location, store):
    with start(FORK_IN_A_TRANSACTION, location) as process:
        assert process.stdout.read().count("forked in the middle") == 1
    assert PropertyTable(store.database).get("writer") == "parent"


def test_a_child_does_not_keep_its_killed_parents_lock(location, hindsight):
    with start(DIE_WHILE_WRITING, location) as process:
        assert process.stdout.readline() == "writing\n"
        process.wait()
        assert hindsight.scope().remember("a note", id="note").id == "note"


@pytest.mark.parametrize("state", ["opened", "used"])
def test_a_fork_without_hooks_works_or_is_refused_before_writing(location, back_end, embedder, state):
    with start(FORK_WITHOUT_HOOKS, location, state) as process:
        said = process.stdout.read()
    is_refused = (back_end, state) == ("sqlite", "used")
    assert "lazy-apps" in said if is_refused else said == ""
    assert stored_ids(location, embedder) - {"before"} == ({"after"} if is_refused else {"child", "after"})


@pytest.mark.sqlite_only
def test_someone_elses_connection_across_the_fork_is_refused(hindsight, location, embedder):
    def write():
        for attempt in lambda: hindsight.scope().remember("a note"), lambda: Hindsight(location, embedder=embedder):
            with pytest.raises(StoreError, match=r"not Hindsight's.*Close it before forking"):
                attempt()

    with closing(sqlite3.connect(location)) as theirs:
        theirs.execute("SELECT * FROM episodes").fetchall()
        in_child(write)
    assert in_child(lambda: hindsight.scope().remember("a note", id="note").id) == "note"
