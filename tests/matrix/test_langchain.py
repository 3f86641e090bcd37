"""What only LangChain's agents do: checkpoints, interrupts, forks, and a retry after an overflow."""

import pytest
from langchain_core.messages import messages_from_dict, messages_to_dict
from langgraph.types import Command, interrupt

from tests.matrix.threads import FACT, NOTE, PARCEL, REFUND, Thread, changes
from tests.support.stand_ins import Call
from tests.support.stand_ins.agents import THREAD, TOOLS

pytestmark = pytest.mark.sqlite_only


def confirm(order: int) -> str:
    """Ask a person."""
    return interrupt(f"Refund {order}?")


@pytest.mark.parametrize("mode", ["sync", "async-stream"])
def test_an_interrupted_turn_is_resumed_by_another_agent(start, stand_in, mode):
    thread = start("langchain", mode, tools=[*TOOLS, confirm])
    thread.track()
    stand_in.replies = [[Call("confirm", {"order": 1042}), Call("track", {"order": 1042})]]
    thread.ask(REFUND)
    other = start("langchain", mode, tools=[*TOOLS, confirm], saver=thread.agent.graph.checkpointer)
    resume = Thread(lambda answer: other.agent.run(Command(resume=answer)), stand_in)
    assert NOTE in resume.say("Yes", Call("refund", {"order": 1042, "delay": 2}), "It is refunded.")[0].text
    other.say("Thanks", "You are welcome.")
    thread.assert_only_grew()


def test_an_interrupted_turn_is_left_for_a_new_request(start, stand_in):
    thread = start("langchain", tools=[*TOOLS, confirm])
    stand_in.replies = [Call("confirm", {"order": 1042})]
    thread.ask(REFUND)
    assert FACT[2] in thread.track()[0].text
    thread.say("Thanks", "You are welcome.")
    thread.assert_only_grew()


def test_a_fork_from_an_earlier_turn(start, stand_in):
    thread = start("langchain")
    shared = thread.refund()[-1]
    fork = thread.agent.graph.get_state(THREAD).config
    trunk = thread.track()[-1]
    end_of_trunk = thread.agent.graph.get_state(THREAD).config
    [forked] = thread.say("Does a parcel go by train?", "It does.", config=fork)
    assert forked.appends_to(shared)
    assert forked.signatures == trunk.signatures[: len(forked.signatures)]
    assert len(forked.signatures) >= len(shared.signatures)
    assert FACT[2] in forked.text
    assert PARCEL not in forked.text.split("Does a parcel")[1]
    assert thread.say("Thanks", "You are welcome.")[0].appends_to(forked)
    assert thread.say("Thanks", "You are welcome.", config=end_of_trunk)[0].appends_to(trunk)


def test_a_fork_from_the_middle_of_a_turn(start, stand_in, memory):
    thread = start("langchain")
    first, _ = thread.refund()
    history = thread.agent.graph.get_state_history(THREAD)
    before_tools = next(state.config for state in history if state.next == ("tools",))
    memory.remember("A refund for an order takes ten days")
    [again] = Thread(lambda _: thread.agent.run(None, before_tools), stand_in).say(None, "Refunded again.")
    assert again.appends_to(first)
    assert again.signatures == stand_in.signatures[:1]
    assert thread.say("Thanks", "You are welcome.")[0].appends_to(again)


@pytest.mark.parametrize("keeps_ids", [True, False])
def test_a_client_that_sends_its_history_back(start, stand_in, keeps_ids):
    thread = start("langchain", saver=False)
    for turn, recalled in [(thread.refund, NOTE), (thread.track, FACT[2]), (thread.refund, NOTE)]:
        assert recalled in turn()[0].text
        thread.agent.messages = messages_from_dict(messages_to_dict(thread.agent.messages))
        for message in [] if keeps_ids else thread.agent.messages:
            message.id = None
    thread.assert_thinking_resumes()


@pytest.mark.parametrize("mode", ["sync", "async-stream"])
def test_an_overflow_is_retried(start, stand_in, mode):
    thread = start("langchain", mode)
    stand_in.max_chars = len(thread.refund()[-1].text) + 8_000
    loop = thread.say("Read the handbook", *(Call("read", {"page": page}) for page in range(8)), "It is read.")
    assert 0 < stand_in.overflows == len(changes(loop))
    assert FACT[2] in thread.track()[0].text
    thread.assert_thinking_resumes()
