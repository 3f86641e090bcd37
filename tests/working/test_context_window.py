"""Condensing messages that a framework holds."""

import copy
import json

import pytest

from hindsight_core import InvalidInputError
from tests.support.chats import rounds, summary_in, user


def with_ids(messages):
    return [message | {"id": f"m{n}"} for n, message in enumerate(messages)]


@pytest.fixture
def window(memory):
    return memory.context_window(max_events=20)


def test_it_gives_the_views_that_a_session_gives(memory):
    window, session = memory.context_window(max_tokens=1_500), memory.session("chat", max_tokens=1_500)
    history, records = with_ids([user("go"), *rounds(60, padding=30)]), []
    session.append(history[0])
    for end in range(3, len(history) + 1, 2):
        session.extend(history[end - 2 : end])
        fitted = window.fit(history[:end], records, system="Be brief.")
        records = json.loads(json.dumps(fitted.records))
        assert fitted.messages == session.view(system="Be brief.")
    assert len(records) == 3 < session.stats().condensations


def test_unchanged_messages_are_the_same_objects_and_none_is_altered(window):
    history = with_ids([user("go"), *rounds(20)])
    before = copy.deepcopy(history)
    fitted = window.fit(history)
    assert history == before
    assert fitted.messages[-1] is history[-1]
    assert [message["content"] for message in fitted.messages if "id" not in message] == [summary_in(fitted.messages)]
    assert window.fit(history, fitted.records).condensation is None


def test_an_edit_or_a_fork_never_shows_a_stale_summary(window):
    history = with_ids([user("go"), *rounds(40)])
    first = window.fit(history[:41])
    records = window.fit(history, first.records).records
    assert window.fit(history[:41], records).messages == first.messages
    assert window.fit(history[:9], records).messages == history[:9]
    history[8] = history[8] | {"content": "edited"}
    summary = summary_in(window.fit(history, records).messages)
    assert "edited" in summary
    assert "output of step 3." not in summary


def test_it_can_be_forced_searched_and_remembered(memory):
    window, history = memory.context_window(), with_ids([user("go"), *rounds(20, padding=30)])
    fitted = window.fit(history, force="overflow")
    assert fitted.tokens == fitted.condensation.tokens_after < 0.51 * fitted.condensation.tokens_before
    assert "output of step 4." in window.look_up("output of step 4", history, fitted.records)
    assert window.remember("thread", history, fitted.records).session_id == "thread"
    assert memory.sessions() == []


def test_bad_input_is_refused(window):
    history = with_ids([user("go"), *rounds(20)])
    records = window.fit(history).records
    for given in ([], records):
        with pytest.raises(InvalidInputError, match=r"messages\[1\] has no 'role'"):
            window.fit([history[0], {"content": "x"}, *history[2:]], given)
    with pytest.raises(InvalidInputError, match="records"):
        window.fit(history, ["nonsense"])
