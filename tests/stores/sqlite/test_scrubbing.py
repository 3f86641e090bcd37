import random
import re
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from hindsight_core import Hindsight, NotFoundError
from hindsight_core.model.scope import Scope
from hindsight_core.stores.sqlite import scrubbing
from hindsight_core.stores.sqlite.database import SqliteDatabase
from hindsight_core.stores.sqlite.pages import Gaps
from tests.support.forking import in_child

WRITE = """
import random, select, sys
from pathlib import Path
from hindsight_core.stores.sqlite.database import SqliteDatabase
database, chance, written = SqliteDatabase(Path(sys.argv[1])), random.Random(sys.argv[2]), 0
while not select.select([sys.stdin], [], [], 0)[0]:
    database.execute("INSERT INTO rows VALUES (?, 'other', ?, 2)", [chance.random(), "x" * chance.randrange(300)])
    written += 1
    if written % 50 == 0:
        with database.erasing():
            database.execute("INSERT INTO rows VALUES (-1, 'passing', '', 2)")
            database.execute("DELETE FROM rows WHERE key = -1")
        database.scrub()
    if written == 1:
        print(flush=True)
print(written)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def database(path):
    with closing(SqliteDatabase(path)) as opened:
        yield opened


def churn(database, seed=0):
    """Rows of 40 owners, of all sizes and under random keys, so that pages split, merge and overflow."""
    chance = random.Random(seed)
    with database.transaction():
        database.execute(
            "CREATE TABLE rows (key REAL PRIMARY KEY, owner TEXT, body TEXT, mark DEFAULT 2) WITHOUT ROWID"
        )
        database.execute("CREATE TABLE copies (key REAL, owner TEXT, body TEXT, mark DEFAULT 2)")
        database.execute("CREATE INDEX copies_by_key ON copies (key, owner)")
        for _ in range(4_000):
            owner, key = f"<owner{chance.randrange(40)}>", chance.random()
            for table in "rows", "copies":
                body = owner * chance.choice([1, 3, 10, 30, 30, 600 * (chance.random() < 0.1)])
                database.execute(f"INSERT INTO {table} VALUES (?, ?, ?, 2)", [key, owner, body])
                if chance.random() < 0.05:
                    database.execute(f"DELETE FROM {table} WHERE key BETWEEN ? AND ?", [key, key + 0.003])


def erase(database, *numbers):
    owners = {f"<owner{number}>" for number in numbers}
    with database.erasing():
        for table in "rows", "copies":
            database.execute_many(f"DELETE FROM {table} WHERE owner = ?", [(owner,) for owner in sorted(owners)])
    return owners


def owners_in_files(path):
    """Read by another process, since closing the file here would drop this one's locks."""
    content = subprocess.run(["cat", *path.parent.glob(f"{path.name}*")], capture_output=True).stdout
    return {owner.decode() for owner in re.findall(rb"<owner\d+>", content)}


def rows_of(database):
    assert database.query("PRAGMA integrity_check") == [("ok",)]
    return database.query("SELECT * FROM rows WHERE owner <> 'other' UNION ALL SELECT * FROM copies")


def test_deleting_alone_leaves_copies_behind(database, path):
    churn(database)
    erased = erase(database, *range(10))
    database.query("PRAGMA wal_checkpoint(TRUNCATE)")
    assert owners_in_files(path) & erased


@pytest.mark.parametrize(
    ("seed", "setting"),
    [(1, "page_size = 4096"), (2, "page_size = 512"), (3, "page_size = 65536"), (4, "auto_vacuum = FULL")],
)
def test_a_scrub_takes_all_that_was_erased_and_nothing_else(path, seed, setting):
    with closing(sqlite3.connect(path)) as maker:
        maker.executescript(f"PRAGMA {setting}; PRAGMA journal_mode = WAL")
    with closing(SqliteDatabase(path)) as database:
        churn(database, seed)
        for first in 0, 5, 10:
            erased = erase(database, *range(first, first + 5))
            before = rows_of(database)
            database.query("PRAGMA wal_checkpoint(TRUNCATE)")
            database.scrub()
            assert not owners_in_files(path) & erased
            assert rows_of(database) == before


def test_pages_that_others_write_or_cache_during_a_scrub_are_clean_too(database, path, monkeypatch):
    churn(database)
    erased, zero_all = erase(database, *range(10)), Gaps.zero_all
    with closing(sqlite3.connect(path, isolation_level=None)) as other:

        def touch_every_page():
            other.execute("PRAGMA cache_size = 100000")
            for table in "rows", "copies":
                other.execute(f"UPDATE {table} SET mark = mark + 1")

        def with_a_writer(gaps):
            touch_every_page()
            other.execute("PRAGMA wal_checkpoint")
            zero_all(gaps)

        def write_from_the_cache(scrub):
            touch_every_page()
            empty_log(scrub)

        empty_log = scrubbing.Scrub._empty_log
        monkeypatch.setattr(Gaps, "zero_all", with_a_writer)
        monkeypatch.setattr(scrubbing.Scrub, "_empty_log", write_from_the_cache)
        database.scrub()
        assert not owners_in_files(path) & erased
    assert {mark for *_, mark in rows_of(database)} == {4}


def test_scrubbing_beside_processes_that_write_and_scrub(database, path, caplog):
    churn(database)
    expected, stop = rows_of(database), threading.Event()

    def read():
        while not stop.wait(0.002):
            database.query("SELECT count(*) FROM rows")

    with ExitStack() as running:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[3]}
        commands = [[sys.executable, "-c", WRITE, path, name] for name in "ab"]
        writers = [running.enter_context(subprocess.Popen(command, bufsize=0, **pipes)) for command in commands]
        reading = running.enter_context(ThreadPoolExecutor(1)).submit(read)
        running.callback(stop.set)
        for writer in writers:
            writer.stdout.readline()
        for number in range(15):
            erased = erase(database, number)
            database.scrub()
            assert not owners_in_files(path) & erased
            expected = [row for row in expected if row[1] not in erased]
        written = sum(int(writer.communicate(b"")[0]) for writer in writers)
    assert reading.result() is None and caplog.text == ""
    assert rows_of(database) == expected
    assert database.query("SELECT count(*) FROM rows WHERE owner = 'other'") == [(written,)]


def test_a_long_reader_puts_the_scrub_off_and_it_stays_owed(database, path, monkeypatch, caplog):
    monkeypatch.setattr(scrubbing, "_READER_SECONDS", 0.05)
    churn(database)
    with closing(sqlite3.connect(path)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM rows")
        erased = erase(database, 1)
        database.scrub()
        assert "another program is reading it" in caplog.text and owners_in_files(path) & erased
    database.close()
    Hindsight(path).close()
    assert not owners_in_files(path) & erased


def test_erasing_nothing_scrubs_nothing(path, embedder, monkeypatch):
    scrubs = []
    monkeypatch.setattr(scrubbing.Scrub, "run", lambda scrub: scrubs.append(scrub))
    with Hindsight(path, embedder=embedder) as hindsight:
        memory = hindsight.scope("alice")
        note = memory.remember("a note")
        memory.add_fact("I", "likes", "tea")
        hindsight._engine.erasures.watch(Scope("alice", "default"))  # As any turn does.
        hindsight.forget_user("nobody")
        hindsight.scope("nobody").forget_where(everything=True)
        memory.forget_where(kind="task")
        memory.session("unused").clear()
        with pytest.raises(NotFoundError):
            memory.forget("unknown")
        hindsight.catch_up()
        assert scrubs == []
        memory.forget(note.id)
    assert len(scrubs) == 1


def test_only_a_mostly_free_file_is_rewritten(database, path):
    churn(database)
    [(pages,)] = database.query("PRAGMA page_count")
    erase(database, *range(5))
    database.scrub()
    assert database.query("PRAGMA page_count")[0][0] >= pages
    erase(database, *range(38))
    database.scrub()
    assert path.stat().st_size < pages * 4096 / 2


def test_a_scrub_costs_no_connection_its_locks(database, path):
    """Without its lock on the file, a connection's log is deleted by the next process to close."""
    churn(database)
    with closing(sqlite3.connect(path)) as theirs:
        theirs.execute("SELECT count(*) FROM rows").fetchall()
        erase(database, 1)
        database.scrub()
        database.close()
        visit = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('SELECT * FROM rows'); c.close()"
        subprocess.run([sys.executable, "-c", visit, path], check=True)
        assert Path(f"{path}-wal").exists()


def test_a_child_and_a_grandchild_can_scrub_after_their_parent(database, path):
    def scrub(number):
        erased = erase(database, number)
        database.scrub()
        return owners_in_files(path) & erased

    churn(database)
    assert not scrub(1)
    assert not in_child(lambda: scrub(2) | in_child(lambda: scrub(3)))
    assert rows_of(database)
