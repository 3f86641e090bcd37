"""Summaries in long-term memory, looking things up, listing and erasing."""

import pytest

from hindsight_core import NotFoundError
from tests.support.chats import assistant, calling, result, rounds, user

TRIP = [user("Plan my trip to Hangzhou."), assistant("I booked the Lakeside hotel."), user("Thanks.")]


def test_a_summary_is_recalled_in_a_later_conversation(memory):
    session = memory.session("trip")
    assert session.remember() is None
    session.extend(TRIP)
    session.remember()
    kept = session.remember()
    assert [(each.id, each.kind, each.session_id) for each in memory.episodes()] == [(kept.id, "conversation", "trip")]
    assert "Lakeside" in memory.recall("Which hotel was booked for my trip to Hangzhou?").to_prompt()
    assert session.view() == TRIP


def test_three_hundred_steps_do_not_drown_what_a_conversation_was_about(real_memory):
    session = real_memory.session("port")
    session.extend([user("Port the parser. Never touch vendor/."), *rounds(300)])
    session.remember()
    assert "Never touch vendor/" in real_memory.recall("How did porting the parser go?").to_prompt()
    assert real_memory.recall("What is a good wine for fish?").to_prompt() == ""


def test_summaries_can_be_kept_at_each_condensation(memory):
    for id, is_kept in (("plain", False), ("k" * 200, True)):
        session = memory.session(id, remember_summaries=is_kept)
        session.extend([*TRIP, *rounds(45)])
        session.view()
    [kept] = memory.episodes()
    assert kept.session_id == "k" * 200
    assert "Hangzhou" in kept.text


def test_what_was_condensed_away_can_be_looked_up(memory):
    session = memory.session("chat")
    report = f"{'padding ' * 1_000} the gate opens at dawn, 门票很贵 {'padding ' * 1_000}"
    session.extend([user("go"), *rounds(2), calling("a"), result("a", report), *rounds(45, 2), assistant("zebra")])
    assert "dawn" not in str(session.view())
    for query in ("when does the gate open?", "门票"):
        assert session.look_up(query).startswith("[#6.2, tool]")
        assert "opens at dawn" in session.look_up(query)
    assert "".join(session.look_up(f"#6.{page}").partition("\n")[2] for page in range(1, 6)) == report.strip()
    assert session.look_up("zebra").startswith("Nothing")
    assert memory.session("new").look_up("#3").startswith("Nothing")


def test_conversations_are_listed_latest_first(hindsight, memory):
    for id in ("a", "b", "a"):
        memory.session(id).append(user("hi"))
    memory.session("untouched").view()
    assert [(info.id, info.messages) for info in memory.sessions()] == [("a", 2), ("b", 1)]
    assert hindsight.scope("alice", "other").sessions() == []


def test_forgetting_a_conversation_erases_its_summary_too(memory):
    for id in ("trip", "other"):
        memory.session(id).extend(TRIP)
        memory.session(id).remember()
    memory.forget_session("trip")
    assert memory.session("trip").messages() == []
    assert [info.id for info in memory.sessions()] == [each.session_id for each in memory.episodes()] == ["other"]
    with pytest.raises(NotFoundError):
        memory.forget_session("trip")


def test_an_erasure_during_the_summary_leaves_nothing_behind(hindsight, memory):
    def erasing_model(messages):
        hindsight.forget_user("alice")
        return "USER_CONTEXT: a\nTASK_TRACKING: b\nCURRENT_STATE: c"

    session = memory.session("trip", llm=erasing_model, remember_summaries=True)
    session.extend([*TRIP, *rounds(45)])
    assert session.view() == session.condensations() == memory.episodes() == []
    session.extend(TRIP)
    assert session.remember() is None
    assert memory.episodes() == []
