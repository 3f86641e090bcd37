"""Triggers, budgets, the pipeline, and watching it work."""

import logging

import pytest

from hindsight_core import InvalidInputError, WorkingOptions
from hindsight_core.working import BrowserOutputCondenser, is_context_overflow
from tests.support.chats import (
    assistant,
    calling,
    result,
    rough_tokens,
    rounds,
    summary_in,
    system,
    text_of,
    unanswered_at_end,
    user,
)

OPENING = [system(), user("Port the parser.")]
OVERFLOW = "This model's maximum context length is 8192 tokens."


@pytest.fixture
def start(memory):
    def session(messages, **options):
        opened = memory.session("chat", **options)
        opened.replace([*OPENING, *messages])
        return opened

    return session


def test_the_eighty_first_message_starts_a_condensation(start):
    session = start(rounds(39))
    assert len(session.view()) == 80
    session.append(user("And the lexer."))
    view = session.view()
    assert len(view) <= 40
    assert view[:2] == OPENING
    assert view[2]["content"] == summary_in(view)
    assert view[-5:] == session.messages()[-5:]
    [record] = session.condensations()
    assert record.reason == "max_events"
    assert sorted(record.forgotten + record.kept) == list(range(81))


def test_keep_first_and_the_latest_request_survive(start):
    session = start([*rounds(2), user("Now the lexer."), *rounds(60, 2)], keep_first=4)
    view = session.view()
    assert view[:4] == session.messages()[:4]
    assert view[5] == user("Now the lexer.")


def test_an_opening_too_large_to_keep_does_not_cost_the_recent_tail(start):
    ids = [f"c{n}" for n in range(30)]
    view = start([calling(*ids), *map(result, ids), *rounds(2)], keep_first=3, max_events=20).view()
    assert view[3:] == rounds(2)


def test_between_condensations_the_view_only_grows(start):
    session, before, cuts = start([], max_tokens=3_000), [], 0
    for n in range(80):
        session.extend(rounds(1, n, padding=20))
        view = session.view()
        cuts += view[: len(before)] != before
        before = view
    assert 0 < cuts == session.stats().condensations <= 10


@pytest.mark.parametrize(
    "beside",
    [{"system": "rule " * 1_200}, {"tools": [{"description": "text " * 1_200}]}, {"reserve_tokens": 1_500}],
    ids=["system", "tools", "reserve"],
)
def test_what_is_sent_beside_the_view_counts(start, beside):
    session = start(rounds(15, padding=20), max_tokens=2_000)
    assert len(session.view()) == 32
    assert rough_tokens(session.view(**beside)) <= 500


def test_long_arguments_count_and_stay_json(start):
    view = start([calling("a", path="a.py", text="line\n" * 5_000), result("a")], max_tokens=500).view()
    assert rough_tokens(view) <= 500
    assert unanswered_at_end(view) == []
    assert '"path": "a.py"' in view[2]["tool_calls"][0]["function"]["arguments"]


def test_a_tokeniser_of_ones_own_is_obeyed(start):
    view = start(rounds(30, padding=5), max_tokens=1_500, count_tokens=len).view()
    assert 4 * rough_tokens(view) <= 1_500


def test_pinned_messages_over_the_budget_give_a_clear_result(memory, caplog):
    session = memory.session("chat", max_tokens=100)
    session.extend([system("rule " * 400), user("Port the parser."), *rounds(10)])
    views = [session.view() for _ in range(3)]
    assert views[0] == views[2]
    assert views[0][:2] == session.messages()[:2]
    assert [record.fits for record in session.condensations()] == [False]
    assert not session.stats().fits
    assert "Raise max_tokens" in caplog.text


def test_a_tight_spell_does_not_wear_the_summary_away(start):
    session = start([user("Never touch vendor/lib.c."), assistant("ok"), user("Go on."), *rounds(50)], max_tokens=2_000)
    assert "Never touch" in summary_in(session.view())
    session.extend(rounds(1, 50))
    assert summary_in(session.view(reserve_tokens=1_920)) is None
    assert "Never touch" in summary_in(session.view())


def test_condensing_can_be_turned_off_and_still_be_asked_for(start):
    session = start(rounds(60, padding=20), enable_condenser=False)
    assert len(session.view()) == 122
    record = session.condense()
    assert record.reason == "request"
    assert record.tokens_after <= 0.55 * record.tokens_before
    assert summary_in(session.view())


def test_there_may_be_nothing_to_condense(memory, start):
    assert memory.session("new").view() == []
    assert start([]).condense() is None


def test_an_overflow_is_condensed_and_retried_once(start):
    session, sizes = start(rounds(30, padding=50)), []

    def model(messages):
        sizes.append(rough_tokens(messages))
        if len(sizes) != 2:
            raise RuntimeError(OVERFLOW)
        return "answer"

    assert session.call(model) == "answer"
    assert sizes[1] < sizes[0] / 2
    with pytest.raises(RuntimeError):
        session.call(model)
    assert len(sizes) == 4
    assert {record.reason for record in session.condensations()} == {"overflow"}


def test_other_errors_are_not_retried(start):
    session = start(rounds(30))
    with pytest.raises(ZeroDivisionError):
        session.call(lambda messages: 1 / 0)
    assert session.condensations() == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (OVERFLOW, True),
        ("{'code': 'context_length_exceeded'}", True),
        ("prompt is too long: 210000 tokens > 200000 maximum", True),
        ("The input token count (1200000) exceeds the maximum number of tokens allowed", True),
        ("ValidationException: Input is too long for requested model.", True),
        ("the request exceeds the available context size", True),
        ("Your input exceeds the context window of this model.", True),
        ("Rate limit reached: 30000 tokens per min", False),
        ("context deadline exceeded", False),
        ("max_tokens is too large", False),
    ],
)
def test_overflow_is_recognised_through_wrappers(text, expected):
    wrapper = RuntimeError("The call failed.")
    wrapper.__cause__ = ValueError(text)
    assert is_context_overflow(wrapper) is expected


def test_condensations_can_be_watched(start, caplog):
    seen = []
    session = start(rounds(50, padding=20), on_condense=seen.append)
    with caplog.at_level(logging.INFO, "hindsight"):
        view = session.view()
    assert seen == session.condensations()
    assert f"{seen[0].tokens_before} tokens down to {seen[0].tokens_after}" in caplog.text
    stats = session.stats()
    assert (stats.messages, stats.condensations, stats.view_messages) == (102, 1, len(view))
    assert stats.view_tokens == seen[0].tokens_after < seen[0].tokens_before


def test_a_failing_watcher_costs_no_step(start, caplog):
    assert summary_in(start(rounds(50), on_condense=lambda record: 1 / 0).view())
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(
    ("tool", "options", "shown"),
    [
        ("browser_navigate", {}, 5),
        ("fetch_url", {"max_browser_outputs": 2}, 2),
        ("peek", {}, 8),
        ("peek", {"condensers": [BrowserOutputCondenser(1, tools=["peek"])]}, 1),
    ],
)
def test_only_the_last_page_dumps_are_shown(start, tool, options, shown):
    view = start(rounds(8, tool=tool, padding=30), **options).view()
    assert ["filler" in m["content"] for m in view if m["role"] == "tool"] == [False] * (8 - shown) + [True] * shown


def test_bulky_old_results_are_masked_before_anything_is_forgotten(start):
    session = start(rounds(18, padding=200), max_tokens=10_000)
    view = session.view()
    assert len(view) == 38
    assert view[3]["content"].startswith("output of step 0.")
    assert view[3]["content"].endswith("message #3.]")
    assert view[-10:] == session.messages()[-10:]


def test_a_users_condenser_cannot_break_the_view(start):
    class ForgetAll:
        def condense(self, draft):
            for event in draft.events:
                if event.message["role"] != "assistant":
                    draft.mask(event.id, "masked")
                    draft.forget(event.id)

    session = start(rounds(3), condensers=[ForgetAll(), "extractive_summarizing"])
    session.condense()
    view = session.view()
    assert view[:2] + view[3:] == [*OPENING, *rounds(1, 2)]
    assert "output of step 1" in summary_in(view)


def test_without_a_summariser_there_is_no_summary(start):
    view = start(rounds(50), condensers=["conversation_window_condenser"]).view()
    assert len(view) <= 40
    assert "step 0" not in text_of(view)
    assert summary_in(view) is None


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"condensers": ["conversation_windw_condenser"]}, "Did you mean 'ConversationWindowCondenser'"),
        ({"condensers": ["LLMSumarizingCondenser"]}, "Did you mean 'LLMSummarizingCondenser'"),
        ({"condensers": "BrowserOutputCondenser"}, "must be a list"),
        ({"condensers": [BrowserOutputCondenser]}, "Pass an instance"),
        ({"condensers": [3]}, r"condensers\[0\]"),
        ({"condensers": ["llm_summarizing", "extractive_summarizing"]}, "Keep one"),
        ({"max_token": 5}, "Did you mean 'max_tokens'"),
        ({"max_tokens": 0}, "max_tokens must be"),
        ({"max_events": "80"}, "whole number"),
        ({"vision": "no"}, "True or False"),
        ({"filters": [None]}, r"filters\[0\]"),
        ({"preserve_sections": "TESTS"}, "must be a list"),
        ({"prompt_file": "missing.txt"}, "missing.txt"),
        ({"llm": "gpt"}, "chat model"),
        ({"ttl": 5}, "same for all sessions"),
    ],
)
def test_bad_options_are_refused(memory, options, says):
    with pytest.raises(InvalidInputError, match=says):
        memory.session("chat", **options)


def test_redis_options_are_checked_and_kept_out_of_the_repr():
    assert "hunter2" not in repr(WorkingOptions(redis_url="redis://:hunter2@localhost"))
    with pytest.raises(InvalidInputError, match="Redis only"):
        WorkingOptions(ttl=5)
    with pytest.raises(InvalidInputError, match="must start with redis://"):
        WorkingOptions(redis_url="localhost:6379")
