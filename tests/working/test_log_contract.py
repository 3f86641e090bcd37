"""What every store of conversations must do."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hindsight_core import Hindsight, InvalidInputError, WorkingOptions
from hindsight_core.engine import Engine
from hindsight_core.memory import Memory
from hindsight_core.model.scope import Scope
from tests.support.chats import assistant, calling, rounds, summary_in, user

SERVERS = [pytest.param(name, marks=pytest.mark.service) for name in ("redis", "cluster")]


@pytest.fixture(params=["process", "sql", *SERVERS])
def options(request):
    if request.param in ("process", "sql"):
        return WorkingOptions(persist=request.param == "sql")
    server = request.getfixturevalue(f"shared_{request.param}")
    server.client.flushall()
    return WorkingOptions(redis_url=server.url)


@pytest.fixture
def hindsight(location, embedder, options):
    with Hindsight(location, embedder=embedder, working=options) as opened:
        yield opened


@pytest.fixture
def engine(location, embedder, options):
    with closing(Engine(location, embedder=embedder, working=options)) as opened:
        yield opened


@pytest.fixture
def condensed(memory):
    session = memory.session("chat")
    session.extend([user("go"), *rounds(45)])
    assert summary_in(session.view())
    return session


def test_messages_come_back_exactly_and_as_copies(memory):
    odd = {"z": [1, 2.5, None, True, 10**30], "role": "user", "content": "杭州 \x00 \ud800 \ufdd00041 \\u0000 %s ? '"}
    session = memory.session("chat")
    session.append(odd)
    session.messages()[0]["z"].clear()
    session.view()[0]["z"].clear()
    assert json.dumps(session.messages()) == json.dumps(session.view()) == json.dumps([odd])


def test_a_log_and_its_view_survive_a_restart_unless_in_process(hindsight, condensed, location, embedder, options):
    before = (condensed.export(), condensed.view()) if options.persist else (None, [])
    hindsight.close()
    with Hindsight(location, embedder=embedder, working=options) as reopened:
        session = reopened.scope("alice", "support").session("chat")
        assert (session.export(), session.view()) == before


def test_scopes_and_ids_do_not_leak(engine):
    def scope(user_id, agent_id):
        return Memory(engine, Scope(user_id, agent_id))

    names = ["a-b", "a_b", "a-bc", "%", "*", "{a}", "a:b", "A-B", "杭州\x00"]
    places = [place for name in names for place in ((name, "x", "x"), ("x", name, "x"), ("x", "x", name))]
    for user_id, agent_id, id in places:
        scope(user_id, agent_id).session(id).append(user(repr((user_id, agent_id, id))))
    for user_id, agent_id, id in places:
        assert scope(user_id, agent_id).session(id).messages() == [user(repr((user_id, agent_id, id)))]
    assert sorted(info.id for info in scope("x", "x").sessions()) == sorted(names)
    assert engine.conversations.scopes() == {place[:2] for place in places}


def looped():
    message = user("hi")
    message["self"] = message
    return message


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("hello", "must be a dict"),
        ({"content": "hi"}, "no 'role'"),
        ({"role": "robot", "content": "hi"}, "cannot be 'robot'"),
        ({"role": "tool", "content": "hi"}, "tool_call_id"),
        (calling("a") | {"tool_calls": [{"id": "a"}]}, "names no function"),
        (user("hi") | {"raw": b"bytes"}, "holds a bytes"),
        (user("hi") | {"map": {1: 2}}, "key that is not a string"),
        (looped(), "contains itself"),
    ],
    ids=range(8),
)
def test_a_malformed_message_is_refused_with_its_position(memory, message, cause):
    session = memory.session("chat")
    session.extend([user("one"), assistant("two")])
    with pytest.raises(InvalidInputError, match=f"position 2 .*{cause}"):
        session.append(message)
    with pytest.raises(InvalidInputError, match=rf"position 3 .*messages\[1\].*{cause}"):
        session.extend([user("three"), message])
    with pytest.raises(InvalidInputError, match=rf"messages\[1\].*{cause}"):
        session.replace([user("three"), message])
    assert session.messages() == [user("one"), assistant("two")]


def test_threads_append_atomically_while_others_condense(memory):
    def work(worker):
        session = memory.session("chat", max_events=12)
        for step in range(15):
            session.extend([user(f"{worker} {step}"), assistant(f"{worker} {step}")])
            assert len(session.view()) <= 12

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    texts = [message["content"] for message in memory.session("chat").messages()]
    assert texts[::2] == texts[1::2]
    for worker in range(4):
        assert [text for text in texts[::2] if text[0] == str(worker)] == [f"{worker} {step}" for step in range(15)]


def test_export_and_restore_lose_nothing(hindsight, condensed):
    exported = json.loads(json.dumps(condensed.export()))
    copy = hindsight.scope("bob").session("chat")
    for _ in range(2):
        copy.restore(exported)
    assert (copy.export(), copy.view(), copy.condensations()) == (exported, condensed.view(), condensed.condensations())
    copy.append(user("more"))
    assert copy.view() == [*condensed.view(), user("more")]


@pytest.mark.parametrize("damage", [{"through": 10**9}, {"kept": [[0, 10**12]]}, {"masked": []}, {"at": 3}], ids=str)
def test_a_damaged_export_changes_nothing(condensed, damage):
    exported = condensed.export()
    with pytest.raises(InvalidInputError, match=r"condensations\[0\]"):
        condensed.restore(exported | {"condensations": [exported["condensations"][0] | damage]})
    assert condensed.export() == exported


def test_replacing_and_clearing_drop_the_summary(memory, condensed):
    condensed.replace([user("afresh")])
    assert (condensed.view(), condensed.condensations()) == ([user("afresh")], [])
    condensed.clear()
    assert condensed.messages() == memory.sessions() == []


def test_a_summary_of_a_log_that_was_replaced_meanwhile_is_not_stored(memory):
    class Replacing:
        def summarize(self, span):
            session.replace([user("afresh")])
            return "stale"

    session = memory.session("chat", condensers=[Replacing()])
    session.extend([user("go"), *rounds(45)])
    assert (session.view(), session.condensations()) == ([user("afresh")], [])


def test_erasing_a_user_or_a_conversation_spares_the_others(hindsight):
    places = [("alice", "a", "1"), ("alice", "b", "2"), ("bob", "a", "1"), ("bob", "a", "2")]
    sessions = [hindsight.scope(user_id, agent_id).session(id) for user_id, agent_id, id in places]
    for session in sessions:
        session.extend([user("go"), *rounds(45)])
        session.view()
    hindsight.forget_user("alice")
    hindsight.scope("bob", "a").forget_session("1")
    for session in sessions:
        session.append(user("again"))
    counts = [(session.stats().messages, session.stats().condensations) for session in sessions]
    assert counts == [(1, 0), (1, 0), (1, 0), (92, 1)]


def test_a_forgotten_memory_is_cut_from_the_log_and_its_summaries(memory):
    session = memory.session("chat", max_events=6)
    said = memory.remember("My locker code is 4471", speaker="user", session_id="chat")
    session.extend([user("My locker code is 4471"), assistant("Noted: 4471. Anything else?")])
    for number in range(6):
        session.extend([user(f"Question {number}"), assistant(f"Answer {number}")])
        session.view()
    before = session.export()
    assert "4471" in json.dumps(before["condensations"])
    assert memory.forget(said.id, dry_run=True).conversations == ["chat"]
    assert session.export() == before

    assert memory.forget(said.id).conversations == ["chat"]
    after = session.export()
    assert "4471" not in json.dumps([after["messages"], [c["summary"] for c in after["condensations"]], session.view()])
    assert after["messages"][:2] == [user("[forgotten]"), assistant("Anything else?")]
    assert after["messages"][2:] == before["messages"][2:]
