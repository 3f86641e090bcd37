"""Agents of both frameworks, on each provider's real client, against its stand-in."""

import pytest
from langchain_core.tools import tool
from llama_index.core.tools import FunctionTool

import hindsight_langchain
import hindsight_llamaindex
from hindsight_core import Hindsight, WorkingOptions
from tests.matrix.threads import FACT, NOTE, PARCEL, REFUND, changes
from tests.support.lessons import recover
from tests.support.stand_ins import Call
from tests.support.stand_ins.agents import AGENTS, TOOLS, track

pytestmark = pytest.mark.sqlite_only

frameworks = pytest.mark.parametrize("framework", AGENTS)
every_mode = pytest.mark.parametrize(
    ("framework", "mode"), [(framework, mode) for framework, agent in AGENTS.items() for mode in agent.modes]
)
one_of_each = pytest.mark.parametrize(
    ("framework", "mode"), [(framework, agent.modes[at]) for framework, agent in AGENTS.items() for at in (0, -1)]
)


@every_mode
def test_many_turns_with_errors_and_parallel_calls(start, stand_in, memory, framework, mode):
    def fail_as_another_worker_learns_why(_):
        recover(memory, change={"delay": 31}, request="Pay back 55")
        return Call("refund", {"order": 1042})

    thread = start(framework, mode)
    retry = Call("refund", {"order": 1042, "delay": 2})
    first, after_error, _ = thread.say(REFUND, fail_as_another_worker_learns_why, retry, "It is refunded.")
    assert NOTE in first.text
    assert "recalled_lessons" not in first.text
    assert "recalled_lessons" in after_error.text
    thread.say("Thanks", "You are welcome.")
    assert FACT[2] in thread.track()[0].text
    mixed = [Call("refund", {"order": 7}), Call("refund", {"order": 8, "delay": 2}), Call("lost", {"order": 9})]
    thread.say("Refund both", mixed, "One is refunded.")
    [last] = thread.say("Goodbye", "Goodbye.")
    thread.assert_only_grew()
    tracks = [Call("track", {"order": order}) for order in (7, 8, 9)]
    assert last.calls == [Call("refund", {"order": 1042}), retry, *tracks, *mixed]
    assert stand_in.streams == (len(stand_in.requests) if "stream" in mode else 0)


@one_of_each
def test_condensing_between_turns_and_inside_a_tool_loop(start, stand_in, framework, mode):
    thread = start(framework, mode, max_tokens=2_400)
    assert NOTE in thread.refund()[0].text
    loop = thread.say("Read the handbook", *(Call("read", {"page": page}) for page in range(9)), "It is read.")
    assert 0 < len(changes(loop)) < len(loop) / 2
    assert "conversation_summary" in loop[-1].text
    assert FACT[2] in thread.track()[0].text
    talk = [thread.say(f"Point {n}: " + "the van was late. " * 70, f"Sorry about {n}.")[0] for n in range(6)]
    assert changes(talk)
    assert NOTE in thread.refund()[-1].text
    thread.assert_thinking_resumes()
    assert len({tuple(request.tools) for request in stand_in.requests}) == 1


@frameworks
def test_a_limit_on_the_number_of_messages(start, stand_in, framework, location, embedder):
    with Hindsight(location, embedder=embedder, working=WorkingOptions(max_events=10)) as hindsight:
        thread = start(framework, memory=hindsight.scope("alice", "support"))
        for turn in range(3):
            thread.refund()
            thread.say(f"Thanks for {turn}", "You are welcome.")
            thread.track()
    assert changes(stand_in.requests)
    assert FACT[2] in stand_in.requests[-1].text
    thread.assert_thinking_resumes()


@one_of_each
def test_large_calls(start, stand_in, framework, mode):
    thread = start(framework, mode, max_tokens=8_000)
    fitting, huge = (Call("write", {"text": "word " * words}) for words in (4_000, 17_600))
    assert thread.say("Write it up", fitting, "Written.")[-1].calls == [fitting]
    request = thread.say("Now in full", huge, "Written.")[-1]
    assert 15_000 < len(request.calls[-1].arguments["text"]) < len(request.text) < 45_000
    assert NOTE in thread.refund()[-1].text


@frameworks
def test_a_shown_memory_is_erased(start, stand_in, memory, framework):
    thread = start(framework)
    assert NOTE in thread.refund()[-1].text
    memory.forget("note")
    later = [*thread.track(), *thread.say("Thanks", "You are welcome.")]
    assert not any(NOTE in request.text for request in later)
    assert FACT[2] in later[-1].text
    assert changes(later) == []
    thread.assert_thinking_resumes()


@frameworks
def test_a_shown_memory_is_erased_inside_a_tool_loop(start, stand_in, memory, framework):
    def erase(_):
        memory.forget("note")
        return Call("track", {"order": 2})

    thread = start(framework)
    requests = thread.say(REFUND, Call("track", {"order": 1}), erase, Call("track", {"order": 3}), "Done.")
    requests += thread.say("Thanks", "You are welcome.")
    assert [NOTE in request.text for request in requests] == [True, True, False, False, False]
    thread.assert_thinking_resumes()


@frameworks
def test_the_agent_uses_the_memory_tools(start, memory, framework):
    package = hindsight_langchain if framework == "langchain" else hindsight_llamaindex
    thread = start(framework, tools=[*TOOLS, *package.memory_tools(memory)])
    assert NOTE in thread.refund()[0].text
    found = thread.say("What do you know?", Call("memory_recall", {"task_context": "parcel"}), "Trains.")
    assert FACT[2] in found[-1].text
    thread.assert_only_grew()
    erased = thread.say("Forget that", Call("memory_forget", {"id": "note"}), "Forgotten.")
    assert NOTE not in erased[-1].text + thread.track()[-1].text
    thread.assert_thinking_resumes()


@frameworks
def test_a_tool_whose_result_is_the_answer(start, stand_in, framework):
    make = tool if framework == "langchain" else FunctionTool.from_defaults
    thread = start(framework, tools=[TOOLS[0], make(track, return_direct=True)])
    stand_in.replies = [Call("track", {"order": 7})]
    assert thread.ask(PARCEL) == track(7)
    request = thread.refund()[-1]
    assert FACT[2] in request.text
    assert NOTE in request.text
    thread.assert_only_grew()


@frameworks
def test_nothing_is_recorded(start, stand_in, memory, framework):
    thread = start(framework, record=False)
    failing, retry = Call("refund", {"order": 1042}), Call("refund", {"order": 1042, "delay": 2})
    memory.remember("Too Many Requests (429): wait a moment")
    requests = thread.say(REFUND, failing, retry, "It is refunded.")
    assert NOTE in requests[0].text
    assert "wait a moment" in requests[-1].text
    assert FACT[2] in thread.track()[0].text
    thread.say("Thanks", "You are welcome.")
    thread.assert_thinking_resumes()
    assert {episode.kind for episode in memory.episodes()} == {"note"}


@frameworks
def test_an_agent_with_no_tools(start, stand_in, framework):
    thread = start(framework, tools=(), max_tokens=1_500)
    assert NOTE in thread.say(REFUND, "I cannot.")[0].text
    assert FACT[2] in thread.say(PARCEL, "On a train.")[0].text
    thread.assert_only_grew()
    for n in range(6):
        thread.say(f"Point {n}: " + "the van was late. " * 70, f"Sorry about {n}.")
    assert "conversation_summary" in stand_in.requests[-1].text
    assert not any(request.tools for request in stand_in.requests)


@pytest.mark.parametrize("stand_in", ["anthropic"], indirect=True)
@frameworks
def test_a_turn_that_got_no_answer_is_erased(start, stand_in, memory, framework):
    """With it goes the reason to put an answer after its request, which later thinking was signed with."""
    thread = start(framework)
    stand_in.max_chars = 1
    with pytest.raises(Exception, match=stand_in.too_long):
        thread.ask("Hello")
    stand_in.max_chars = None
    [failed] = memory.episodes(kind="task")
    thread.track()
    memory.forget(failed.id)
    thread.say("Thanks", "You are welcome.")


@frameworks
def test_a_turn_after_one_that_got_no_answer(start, stand_in, framework):
    def go_down(_):
        stand_in.max_chars = 1
        return Call("track", {"order": 7})

    thread = start(framework)
    thread.refund()
    for replies in ([], [go_down]):
        stand_in.replies, stand_in.max_chars = replies, None if replies else 1
        with pytest.raises(Exception, match=stand_in.too_long[:18]):
            thread.ask(PARCEL)
    stand_in.max_chars = None
    assert FACT[2] in thread.track()[0].text
    thread.say("Thanks", "You are welcome.")


@frameworks
def test_a_turn_that_got_no_answer_is_condensed(start, stand_in, framework):
    thread = start(framework, max_tokens=2_400)
    stand_in.max_chars = 1
    with pytest.raises(Exception, match=stand_in.too_long[:18]):
        thread.ask(REFUND)
    stand_in.max_chars = None
    thread.track()
    for n in range(8):
        thread.say(f"Point {n}: " + "the van was late. " * 70, f"Sorry about {n}.")
    assert "conversation_summary" in stand_in.requests[-1].text
