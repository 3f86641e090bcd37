"""Expiry for one memory, and retention for the whole store. The chat models are scripted."""

from datetime import UTC, datetime, timedelta

import pytest

from hindsight_core import Hindsight, InvalidInputError, RetentionOptions
from hindsight_core.stores.properties import PropertyTable
from hindsight_core.threads import Background
from tests.support.corrections import all_stored, talk, texts
from tests.turns.frameworks import LangChain


def days(count):
    return datetime.now(UTC) + timedelta(days=count)


def test_an_expired_memory_leaves_every_part_of_the_prompt(memory):
    note = memory.remember("I am staying in room 412", pinned=True, expires_at=days(1))
    memory.add_fact("I", "is staying in", "room 412", sources=[note.id])
    talk(memory, "Which room am I staying in?", "You are staying in room 412.")
    assert "412" in memory.recall("Which room am I staying in?", profile=True).to_prompt()
    assert "412" not in memory.recall("Which room am I staying in?", profile=True, now=days(2)).to_prompt()
    memory.update(note.id, expires_at=days(-1))
    assert memory.profile() == memory.facts() == memory.episodes(kind="note") == []
    assert memory.episodes(kind="note", expired=True) == [memory.get(note.id)]
    memory.update(note.id, expires_at=None)
    assert [entry.text for entry in memory.profile() if entry.kind == "pinned"] == [note.text]


def test_expired_memories_take_no_places(memory):
    memory.remember_many({"text": f"The deadline is near {n}", "expires_at": days(-1)} for n in range(300))
    kept = memory.remember_many(
        {"text": f"Someone said the deadline is near, in memo {n}", "at": days(-9)} for n in range(5)
    )
    assert {hit.id for hit in memory.recall("The deadline is near").episodes} == {note.id for note in kept}


def test_a_thread_is_told_when_what_it_was_shown_expires(memory):
    memory.remember("The lift is out of order", id="lift")
    agent = LangChain(memory, [], [])
    agent.say("Is the lift out of order?", "Yes.")
    memory.update("lift", expires_at=days(-1))
    [prompt] = agent.say("Thanks", "Any time.")
    assert "No longer so" in prompt[-1][1]


def test_pruning_erases_what_is_past_its_time_for_every_user(location, embedder, engine):
    with Hindsight(location, embedder=embedder, retention=RetentionOptions(max_age_days=90)) as hindsight:
        for memory in hindsight.scope("alice"), hindsight.scope("bob", "sales"):
            memory.remember("My zither is in locker 4471", expires_at=days(-8), at=days(-9))
            talk(memory, "Where is it?", "Your zither is in locker 4471.", at=days(-8.5))
            memory.remember("Just expired", expires_at=days(-1))
            memory.remember("The quokka is old", at=days(-91))
            memory.add_fact("quokka", "is", "old", at=days(-91))
            LangChain(memory, [], []).say("Hello there, how are things?", "Fine.")
        planned = hindsight.prune(dry_run=True)
        assert (planned.expired, planned.old, planned.traces) == (2, 4, 0)
        assert "quokka" in all_stored(engine, location)
        hindsight.prune()
        assert not any(word in all_stored(engine, location) for word in ("quokka", "zither"))
        assert "Just expired" in [episode.text for episode in memory.episodes(expired=True)]
        assert (hindsight.prune(now=days(31)).traces, memory.traces()) == (2, [])
        assert "Fine." in texts(memory)


def test_writing_prunes_once_a_day_and_only_a_turn_prunes_traces(location, embedder, engine):
    def write(do):
        with Hindsight(location, embedder=embedder, retention=RetentionOptions(trace_days=0)) as hindsight:
            do(memory := hindsight.scope())
            hindsight.catch_up()
            return len(memory.episodes(kind="note", expired=True)), len(memory.traces())

    def note(memory):
        memory.remember("Gone soon", expires_at=days(-8))

    def turn(memory):
        LangChain(memory, [], []).say("Hello there", "Hello.")

    assert [write(note), write(turn)] == [(1, 0), (1, 1)]
    PropertyTable(engine.store.database).set("migrated", days(-2).isoformat())
    assert [write(note), write(note), write(turn)] == [(0, 1), (1, 1), (0, 0)]


@pytest.mark.parametrize("given", [{"max_age_days": -1}, {"trace_days": "long"}, {"expired_days": None}])
def test_bad_options_are_named(given):
    with pytest.raises(InvalidInputError, match=next(iter(given))):
        RetentionOptions(**given)


def test_what_is_said_again_after_an_expiry_stays(hindsight, memory):
    memory.remember("I am vegetarian", at=days(-30), expires_at=days(-20))
    talk(memory, "Remember that I am vegetarian.", "You are vegetarian, noted.")
    assert hindsight.prune().expired == 1
    assert texts(memory) == ["Remember that I am vegetarian.", "You are vegetarian, noted."]


def test_an_echo_stays_hidden_however_many_expire_later(memory):
    memory.remember("I am staying in room 412", at=days(-5), expires_at=days(-3))
    talk(memory, "Which room am I staying in?", "You are staying in room 412.", at=days(-4))
    memory.remember_many({"text": f"Parking ticket {n}", "expires_at": days(-1)} for n in range(300))
    assert "412" not in memory.recall("Which room am I staying in?").to_prompt()


def test_a_write_starts_no_thread_while_nothing_is_due(memory, monkeypatch):
    monkeypatch.setattr(Background, "ask", lambda *_, **__: pytest.fail("A fork would inherit its locks."))
    memory.remember("A note")
