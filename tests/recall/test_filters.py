"""Filters on metadata, paging, and the list of scopes."""

import operator
import shutil
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight_core import Hindsight, InvalidInputError
from hindsight_core.episodic import sieve
from hindsight_core.recall.where import matches, read_where
from tests.support.corrections import talk, texts
from tests.support.lessons import day

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
NOTES = {
    "a": {"project": "loom", "priority": 1, "tags": ["red", "blue"], "done": True, "due": NOON, "big": 2**60},
    "b": {"project": "loom", "priority": 10.5, "done": 1, "due": NOON.astimezone(timezone(timedelta(hours=-9)))},
    "c": {"project": "atlas", "priority": -3, "tags": ["blue"], "owner": None, "due": date(2026, 3, 5)},
    "d": {"project": "Loom", "priority": "1", "nested": {"project": "loom"}, "big": 2**60 + 1},
    "e": {},
}


def ids(records):
    return "".join(sorted(record.id for record in records))


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, "abcde"),
        ({"project": "loom"}, "ab"),
        ({"project": {"$in": ["atlas", "Loom"]}}, "cd"),
        ({"project": {"in": []}}, ""),
        ({"project": {"$ne": "loom"}}, "cde"),
        ({"project": {"$nin": ["loom", "atlas"]}, "priority": "1"}, "d"),
        ({"priority": 1.0}, "a"),
        ({"priority": {"$gt": 1}}, "b"),
        ({"priority": {"gte": -3, "lte": 1}}, "ac"),
        ({"project": "loom", "priority": {"$lt": 5}}, "a"),
        ({"project": {"$gte": "a", "$lt": "b"}}, "c"),
        ({"tags": "blue"}, "ac"),
        ({"done": True}, "a"),
        ({"owner": None}, "c"),
        ({"due": NOON}, "ab"),
        ({"due": {"$gt": NOON}}, "c"),
        ({"big": 2**60 + 1}, "d"),
        ({"nested.project": "loom"}, ""),
    ],
)
def test_recall_listing_and_forgetting_agree(memory, where, expected):
    memory.remember_many({"id": id, "text": f"The deadline of {id * 3}", "metadata": NOTES[id]} for id in NOTES)
    assert ids(memory.episodes(where=where)) == ids(memory.recall("deadline", where=where).episodes) == expected
    if where:
        assert memory.forget_where(where=where, dry_run=True) == memory.forget_where(where=where) == len(expected)
        assert ids(memory.episodes()) == "".join(id for id in NOTES if id not in expected)


NUMBERS = st.integers(-(2**70), 2**70) | st.floats(allow_nan=False, allow_infinity=False)


@given(st.tuples(NUMBERS, NUMBERS) | st.tuples(st.text("ab\x01é中", max_size=3), st.text("ab\x01é中", max_size=3)))
def test_a_range_compares_as_python_does(pair):
    stored, wanted = pair
    for name in "eq", "ne", "gt", "lt", "gte", "lte":
        compare = getattr(operator, name.replace("te", "e"))
        assert matches(read_where({"x": {name: wanted}}), {"x": stored}) == compare(stored, wanted)


@pytest.mark.parametrize("text", ["'; DROP TABLE labels; --", "$.a[0]", '"', "%", "?", "\x00\ud800", "", "x" * 9_000])
def test_keys_and_values_stay_text(memory, text):
    memory.remember("The deadline is near", id=f"it{text[:20]}", metadata={text: text})
    memory.remember("The deadline is far", metadata={text + "y": text, text: text + "y"})
    for found in memory.episodes(where={text: text}), memory.recall("deadline", where={text: text}).episodes:
        assert [each.text for each in found] == ["The deadline is near"]


@pytest.mark.parametrize(
    ("where", "named"),
    [
        ({"a": {"$regex": "x"}}, r"'\$regex'"),
        ({"a": {"gtee": 1}}, r"'gtee'.*'\$gte'"),
        ({"$or": [{"a": 1}]}, r"'\$or'"),
        ({"a": object()}, "not object"),
        ({"a": b"x"}, "not bytes"),
        ({"a": ["x"]}, r"a list.*\$in"),
        ({"a": {"$in": "xy"}}, "not str"),
        ({"a": {"$in": [["x"]]}}, "not list"),
        ({"a": {"$gt": True}}, "bool"),
        ({"a": {"$gt": 1, "$lt": "z"}}, "several types"),
        ({"a": float("nan")}, "NaN"),
        ({"a": {}}, "empty"),
        ({1: "a"}, "not int"),
        ("a=1", "not str"),
        ({"a": {"$in": range(6_000)}}, "limit"),
    ],
)
def test_a_bad_filter_is_named_and_changes_nothing(memory, where, named):
    memory.remember("Kept", metadata={"a": 1})
    for call in memory.forget_where, memory.episodes, lambda where: memory.recall("x", where=where):
        with pytest.raises(InvalidInputError, match=named):
            call(where=where)
    assert texts(memory) == ["Kept"]


def test_an_empty_filter_does_not_erase_everything(memory):
    with pytest.raises(InvalidInputError, match="everything=True"):
        memory.forget_where(where={})


@pytest.mark.parametrize("most_listed", [3_000, 2])
@pytest.mark.parametrize("where", [{"project": "loom"}, {"project": {"$ne": "atlas"}}])
def test_a_filter_never_shortens_the_result(memory, monkeypatch, where, most_listed):
    monkeypatch.setattr(sieve, "_MOST_LISTED", most_listed)
    loom = [f"Someone wrote of the release deadline in memo {number}" for number in range(6)]
    memory.remember_many({"text": text, "metadata": {"project": "loom"}} for text in loom)
    memory.remember_many({"text": f"release deadline {n}", "metadata": {"project": "atlas"}} for n in range(500))
    found = memory.recall("release deadline", where=where).episodes
    assert len(found) == 5 and {hit.text for hit in found} < set(loom)


def test_nothing_labelled_otherwise_reaches_the_prompt(hindsight, memory):
    loom, atlas = {"metadata": {"project": "loom"}}, {"metadata": {"project": "atlas"}}
    memory.remember("I am allergic to peanuts")
    memory.remember("When is the deadline?", speaker="user", session_id="chat", **loom)
    memory.remember("The atlas deadline is in May", speaker="assistant", session_id="chat", **atlas)
    said, _ = talk(memory, "I prefer atlas reports as tables", "Fine.", **atlas)
    memory.add_fact("deadline", "is set by", "atlas", sources=[said.id])
    hindsight.shared_by_everyone().remember("The atlas deadline moved", **atlas)
    hindsight.shared_by_everyone().remember("The loom deadline moved", **loom)
    for query in "Who sets the deadline?", "What did we talk about last time?":
        assert "atlas" in memory.recall(query, profile=True).to_prompt()
        prompt = memory.recall(query, profile=True, where={"project": "loom"}).to_prompt()
        assert "atlas" not in prompt and "peanuts" in prompt
    assert "loom deadline moved" in memory.recall("deadline moved", where={"project": "loom"}).to_prompt()


def test_forgetting_by_metadata_takes_the_echoes(memory):
    memory.remember("The loom deadline is 3 March", metadata={"project": "loom"})
    talk(memory, "When is it due?", "The loom deadline is 3 March.")
    assert memory.forget_where(where={"project": "loom"}) == 1
    assert texts(memory) == ["When is it due?"]


def test_metadata_of_a_released_store_can_be_filtered(tmp_path):
    with Hindsight(shutil.copy(Path(__file__).parents[1] / "fixtures" / "format-4.db", tmp_path)) as hindsight:
        assert ids(hindsight.scope("alice", "support").episodes(where={"ticket": {"$gte": 7}})) == "ship"


def test_notes_with_one_time_are_all_reached_by_paging(memory):
    notes = memory.remember_many({"text": f"Note {number}", "at": day(0)} for number in range(130))
    by_offset = [note for offset in (0, 50, 100) for note in memory.episodes(limit=50, offset=offset)]
    by_last = memory.episodes(limit=50)
    while page := memory.episodes(limit=50, before=by_last[-1]):
        by_last += page
        memory.remember("Written meanwhile")
    assert by_offset == by_last == sorted(notes, key=lambda note: note.id, reverse=True)


def test_facts_are_paged(memory):
    memory.add_facts(("Ana", "knows", f"person {number}") for number in range(7))
    assert [fact for offset in (0, 3, 6) for fact in memory.facts(limit=3, offset=offset)] == memory.facts()
    with pytest.raises(InvalidInputError, match="offset"):
        memory.episodes(offset=-1)


def test_scopes_are_listed_whatever_they_hold(hindsight):
    hindsight.scope("bob").add_fact("a", "is", "b")
    hindsight.scope("alice", "sales").session("chat").append({"role": "user", "content": "Hi"})
    hindsight.shared_by_agents("alice").remember("Shared")
    assert [(scope.user_id, scope.agent_id) for scope in hindsight.scopes()] == [("alice", "sales"), ("bob", "default")]
    assert ("alice", "") in hindsight.scopes(shared=True)
