"""What the shared tables may expect of any back end's `Database`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from random import Random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hindsight_core.model.checks import MAX_NAME_CHARS
from hindsight_core.model.errors import StoreError
from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Json, read_json, read_time
from hindsight_core.stores.properties import PropertyTable
from hindsight_core.stores.store import open_store
from tests.support.runs import run

ALICE = Scope("alice", "support")
NOW = datetime(2026, 3, 1, 2, tzinfo=UTC)
INSERT = (
    "INSERT INTO episodes (user_id, agent_id, kind, id, text, at, metadata, likeness) "
    "VALUES ('alice', 'support', 'note', ?, ?, ?, ?, ?)"
)
texts = st.text(st.characters(exclude_categories=[]) | st.sampled_from("\x00\ud800\ufdd0\\u0'\"%?$1e+"))
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


@pytest.fixture
def database(store):
    return store.database


def row(id="1", text="", at=NOW, metadata=None, likeness=0):
    return [id, text, at, Json(metadata), likeness]


def ids(database, order="id"):
    return [id for (id,) in database.query(f"SELECT id FROM episodes ORDER BY {order}")]


@given(text=texts, metadata=json_values, number=st.integers(-(2**63), 2**63 - 1))
@example(text="a\x00b", metadata={"\x00": ["\\u0000", "\x00", "1e+300", 1e300, -1.5e22]}, number=0)
def test_values_come_back_unchanged(database, text, metadata, number):
    database.execute("DELETE FROM episodes")
    database.execute(INSERT, row(text=text, metadata=metadata, likeness=number))
    [found] = database.query("SELECT text, metadata, likeness FROM episodes WHERE text = ?", [text])
    assert (found[0], read_json(found[1]), found[2]) == (text, metadata, number)


def test_json_that_is_not_metadata_keeps_the_order_of_its_keys(database):
    PropertyTable(database).set("order", {"zebra": 1, "a": 2})
    assert list(PropertyTable(database).get("order")) == ["zebra", "a"]


def test_times_keep_their_instant_and_order_in_any_zone(location, monkeypatch):
    monkeypatch.setenv("PGTZ", "Pacific/Kiritimati")
    times = [
        datetime(2, 1, 1, tzinfo=UTC),
        NOW.astimezone(timezone(timedelta(hours=14))),
        (NOW + timedelta(microseconds=1)).astimezone(timezone(timedelta(hours=-12))),
        datetime(9998, 12, 31, tzinfo=UTC),
    ]
    with closing(open_store(location).database) as database:
        database.execute_many(INSERT, [row(str(-n), at=at) for n, at in enumerate(times)])
        found = [read_time(at) for (at,) in database.query("SELECT at FROM episodes ORDER BY at")]
    assert found == times
    assert {at.utcoffset() for at in found} == {timedelta(0)}


def test_keys_sort_as_bytes(database):
    names = ["b", "B", "a-b", "a_b", "ab", "é", "杭"]
    database.execute_many(INSERT, [row(name) for name in names])
    assert ids(database) == sorted(names)


def test_sums_and_averages_are_plain_numbers(database):
    database.execute_many(INSERT, [row("1", likeness=1), row("2", likeness=2)])
    [found] = database.query("SELECT sum(likeness), avg(likeness) FROM episodes")
    assert [(value, type(value)) for value in found] == [(3, int), (1.5, float)]


def test_writes_report_what_they_changed(database):
    database.execute_many(INSERT, [])
    database.execute_many(INSERT, (row(id) for id in "abc"))
    assert database.execute("UPDATE episodes SET likeness = 1 WHERE id > ?", ["a"]) == 2
    assert database.query("DELETE FROM episodes WHERE likeness = 0 RETURNING id") == [("a",)]
    assert ids(database) == ["b", "c"]


def test_a_failed_batch_or_nested_transaction_leaves_nothing(database):
    with pytest.raises(StoreError):
        database.execute_many(INSERT, [row("a"), row("b"), row("a")])
    with pytest.raises(KeyError), database.transaction(ALICE):
        with database.transaction(Scope("", "")):
            database.execute(INSERT, row("c"))
        assert ids(database) == ["c"]
        raise KeyError
    assert ids(database) == []


def test_other_threads_see_a_transaction_only_once_it_commits(database):
    with ThreadPoolExecutor(1) as other:
        with database.transaction(ALICE):
            database.execute(INSERT, row())
            assert other.submit(ids, database).result() == []
        assert other.submit(ids, database).result() == ["1"]


@pytest.mark.parametrize(("held", "wanted"), [(ALICE, ALICE), (ALICE, None), (None, ALICE), (None, None)])
def test_a_transaction_excludes_the_writers_that_it_names(database, location, held, wanted):
    entered = threading.Event()

    def enter(other):
        with other.transaction(wanted):
            entered.set()

    with closing(open_store(location).database) as other, ThreadPoolExecutor(1) as thread:
        with database.transaction(held):
            thread.submit(enter, other)
            assert not entered.wait(0.2)
        assert entered.wait(30)


def test_more_threads_than_connections_lose_no_update(database):
    counter = PropertyTable(database)

    def add_one(_):
        with database.transaction(ALICE):
            counter.set("count", (counter.get("count") or 0) + 1)

    with ThreadPoolExecutor(25) as threads:
        list(threads.map(add_one, range(100)))
    assert counter.get("count") == 100


def test_a_closed_database_says_so(database):
    database.close()
    database.close()
    with pytest.raises(StoreError, match="is closed"):
        ids(database)


def test_the_longest_names_fit_in_every_key(hindsight):
    random = Random(0)
    user, agent, id, session, subject, relation, other = (
        "".join(chr(random.randrange(0x20000, 0x2A000)) for _ in range(MAX_NAME_CHARS)) for _ in range(7)
    )
    memory = hindsight.scope(user, agent)
    memory.remember("A turn", id=id, session_id=session)
    memory.record_run(run("Ship it", (other, {}, "Error: no courier")), id=other, task_type=id)
    memory.session(session).append({"role": "user", "content": "Hello"})
    fact = memory.add_fact(subject, relation, other, id=subject, sources=[id])
    assert (memory.get(id).session_id, memory.facts(about=subject)[0].id) == (session, fact.id)


def test_only_an_unflushed_transaction_does_not_wait_for_the_disk(store, back_end):
    database, scope = store.database, Scope("alice", "support")
    setting, waiting = ("PRAGMA synchronous", 2) if back_end == "sqlite" else ("SHOW synchronous_commit", "on")

    def waits():
        return database.query(setting) == [(waiting,)]

    with database.unflushed(scope):
        assert not waits()
    with pytest.raises(KeyError), database.unflushed(scope):
        raise KeyError
    with database.transaction(scope), database.unflushed(scope):
        assert waits()
