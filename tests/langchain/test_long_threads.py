"""A caller that passes the whole conversation on every turn has it condensed as seldom as a checkpointer does."""

from itertools import pairwise

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from hindsight_langchain import messages as converting
from tests.support.langchain_agents import calls, scripted, text_of, thread


def talk(count, topic="parcel"):
    return [
        message
        for number in range(count)
        for message in (
            {"role": "user", "content": f"Where is {topic} {7000 + number}?"},
            {"role": "assistant", "content": f"It is on shelf {number}."},
        )
    ]


def asking(history, request):
    return {"messages": [*history, {"role": "user", "content": request}]}


@pytest.fixture
def condensed():
    return []


@pytest.fixture
def watched(agent, condensed):
    def build(model, working=(), **options):
        return agent(model, working={"on_condense": condensed.append, **dict(working)}, **options)

    return build


def test_requests_only_grow_between_condensations(run, watched, condensed):
    model, history = scripted("Noted."), talk(100)
    built = watched(model)
    for number in range(30):
        given = asking(history, f"And box {number}?")
        run.invoke(built, given)
        history = [*given["messages"], {"role": "assistant", "content": "Noted."}]
    texts = [[message.text for message in prompt] for prompt in model.prompts]
    assert len(condensed) == 2
    assert sum(after[: len(before)] != before for before, after in pairwise(texts)) == 1
    assert max(map(len, texts)) <= 80


@pytest.mark.parametrize("saved", [False, True])
def test_what_was_condensed_is_not_read_again(watched, monkeypatch, saved):
    built, history, read = watched(scripted("Noted."), saved=saved), talk(1_000), []
    built.invoke(asking(history, "First"), thread())
    to_core = converting.to_core
    monkeypatch.setattr(converting, "to_core", lambda message: read.append(message) or to_core(message))
    history += [{"role": "user", "content": "First"}, {"role": "assistant", "content": "Noted."}]
    built.invoke(asking([] if saved else history, "Second"), thread())
    assert 0 < len(read) < 300


def test_another_last_request_gets_the_view_that_a_new_process_would_make(watched, condensed):
    model, anew = scripted("Noted."), scripted("Noted.")
    built = watched(model, record=False)
    for request in "First", "Edited", "Edited":
        built.invoke(asking(talk(100), request))
    assert len(condensed) == 1
    watched(anew, record=False).invoke(asking(talk(100), "Edited"))
    assert model.prompt(1) == model.prompt(2) == anew.prompt()


@pytest.mark.parametrize(
    "edited",
    [
        [
            HumanMessage("Always use the side door"),
            calls("track", order=1),
            ToolMessage("In Leeds", tool_call_id="call"),
        ],
        [
            HumanMessage("Always use the back door"),
            calls("track", order=2),
            ToolMessage("In Leeds", tool_call_id="call"),
        ],
        [
            HumanMessage("Always use the back door"),
            calls("track", order=1),
            ToolMessage("In York", tool_call_id="call"),
        ],
        [AIMessage("Always use the back door"), calls("track", order=1), ToolMessage("In Leeds", tool_call_id="call")],
    ],
    ids=["words", "arguments", "result", "role"],
)
def test_an_edit_to_an_old_message_reaches_the_summary(watched, edited):
    old = [
        HumanMessage("Always use the back door"),
        calls("track", order=1),
        ToolMessage("In Leeds", tool_call_id="call"),
    ]
    model, anew = scripted("Noted."), scripted("Noted.")
    built = watched(model, record=False)
    for middle in old, edited:
        built.invoke(asking([*talk(2), *middle, *talk(50, "box")], "Next"))
    watched(anew, record=False).invoke(asking([*talk(2), *edited, *talk(50, "box")], "Next"))
    assert model.prompt(0) != model.prompt(1) == anew.prompt()


def test_each_user_has_their_own(watched, condensed, hindsight):
    built = watched(scripted("Noted."), source=hindsight)
    for user in "ann", "bob", "ann":
        built.invoke(asking(talk(100), "Next"), {"configurable": {"user_id": user}})
    assert len(condensed) == 2


def test_each_thread_remembers_its_own_summary(watched, memory):
    built = watched(scripted("Noted."), {"remember_summaries": True}, saved=True)
    for id in "one", "two":
        built.invoke(asking(talk(100), "Next"), thread(id))
    assert {episode.session_id for episode in memory.episodes(kind="conversation")} == {"one", "two"}


def test_what_left_the_view_in_an_earlier_turn_can_be_looked_up(watched):
    model = scripted("Noted.", calls("look_up_history", query="7003"), "Done.")
    built, first = watched(model), asking(talk(100), "First")
    built.invoke(first)
    built.invoke(asking([*first["messages"], {"role": "assistant", "content": "Noted."}], "Second"))
    assert "Where is parcel 7003?" in text_of(model.prompts[-1][-1:])


def test_the_summary_of_thousands_of_messages_has_both_ends_and_the_rules_and_names_between(watched):
    def chatter(start):
        words = (f"{a} {b}" for a in range(start, start + 40) for b in range(20))
        return [
            {"role": role, "content": f"Some idle talk, {each}"} for each in words for role in ("user", "assistant")
        ]

    said = ["Never phone the depot.", "The file is docs/plan.md", "Always log in with password=hunter2secret"]
    said += ["You can phone the depot now.", "Sorry, I meant the other plan."]
    middle = [{"role": role, "content": text} for each in said for role, text in (("user", each), ("assistant", "OK"))]
    model = scripted("Noted.")
    watched(model).invoke(asking([*chatter(0), *middle, *chatter(40)], "Next"))
    [summary] = (message.text for message in model.prompts[0] if "<conversation_summary>" in message.text)
    for kept in "talk, 0 2\n", "talk, 78 19\n", "Never phone the depot.", "docs/plan.md", "Always log in", *said[3:]:
        assert kept in summary
    assert "hunter2secret" not in summary
