"""Over random histories and budgets the view is valid and within budget, and the log is unchanged."""

import uuid

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.chats import assistant, calling, result, rough_tokens, system, unanswered_at_end, user

IDS = st.sampled_from("abcd")
TEXTS = st.builds(str.__mul__, st.sampled_from(["word ", "a/b/c.py ", 'x"\n']), st.sampled_from([0, 1, 9, 80, 3_000]))
TOOLS = st.sampled_from(["run", "browser"])
STRAY = st.one_of(
    st.builds(user, TEXTS),
    st.builds(assistant, TEXTS),
    st.builds(result, IDS, TEXTS),
    st.builds(lambda ids, text: calling(*ids, text=text), st.lists(IDS, min_size=1, max_size=3), TEXTS),
).map(lambda message: [message])
ANSWERED = st.builds(
    lambda ids, tool, text: [calling(*ids, tool=tool), *(result(id, text) for id in ids)],
    st.lists(IDS, min_size=1, max_size=4),
    TOOLS,
    TEXTS,
)
OPTIONS = st.fixed_dictionaries(
    {
        "max_tokens": st.integers(250, 6_000),
        "max_events": st.integers(9, 40),
        "keep_first": st.integers(0, 6),
        "max_browser_outputs": st.integers(0, 3),
        "condensers": st.none()
        | st.lists(
            st.sampled_from(["conversation_window", "browser_output", "tool_output", "extractive_summarizing"]),
            unique=True,
        ),
    }
)


@settings(max_examples=80, phases=[Phase.generate])
@given(st.lists(st.tuples(STRAY | ANSWERED, st.booleans()), min_size=8, max_size=40), OPTIONS)
def test_every_view_is_valid_and_within_budget(memory, steps, options):
    session = memory.session(uuid.uuid4().hex, persist=False, **options)
    history = [system(), user("The first request.")]
    session.extend(history)
    for messages, is_viewed in steps:
        session.extend(messages)
        history += messages
        if not is_viewed:
            continue
        view = session.view()
        if unanswered_at_end(view):
            # Running calls are never cut, so they alone may be over the budget.
            caller = next(message for message in reversed(history) if message["role"] != "tool")
            assert caller["tool_calls"][0] in next(m for m in reversed(view) if m["role"] != "tool")["tool_calls"]
        else:
            assert rough_tokens(view) <= options["max_tokens"]
        assert len(view) <= options["max_events"]
        assert view[:2] == history[:2]
        latest = next(message["content"] for message in reversed(history) if message["role"] == "user")
        assert any(m["role"] == "user" and m["content"].startswith(latest[:8]) for m in view)
        assert session.view() == view
    assert session.messages() == history
    forgotten = [id for record in session.condensations() for id in record.forgotten]
    assert len(forgotten) == len(set(forgotten))
