"""The middleware condenses what a real agent's model is sent, and nothing else."""

import pytest
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.tools import tool
from langgraph.types import Command

from hindsight_core.working.options import WorkingOptions
from hindsight_langchain import memory_tools
from tests.support.langchain_agents import TOOLS, ask, calls, scripted, text_of, thread

GOAL = "Track every order, and never phone the depot"
SMALL = {"max_events": 12}


def rounds(count, start=0):
    return [calls("track", f"call-{order}", order=7000 + order) for order in range(start, start + count)]


def summariser(word):
    return scripted(f"USER_CONTEXT: {word}\nTASK_TRACKING: going on\nCURRENT_STATE: fine")


def assert_valid(prompt):
    waiting = []
    for message in prompt:
        if message.type == "tool":
            waiting.remove(message.tool_call_id)
        else:
            assert not waiting
            waiting = [call["id"] for call in getattr(message, "tool_calls", [])]
    assert not waiting


def test_a_long_run_keeps_its_goal_and_its_checkpoint(run, agent, tasks):
    model = scripted(*rounds(20), "Done.")
    built = agent(model, saved=True, working=SMALL)
    output = run.invoke(built, ask(GOAL), thread())
    for prompt in model.prompts:
        assert_valid(prompt)
        assert len(prompt) <= 12
        assert prompt[0].text == GOAL
    assert model.prompts[-1][-1].text == "Order 7019 is in Leeds"
    assert len(output["messages"]) == 42
    assert built.get_state(thread()).values["messages"] == output["messages"]
    assert len(tasks()[0].steps) == 20


def test_the_system_prompt_tools_and_blocks_count_toward_the_budget(run, agent, memory):
    @tool(description="Reads a page. " * 100)
    def read(page: int) -> str:
        return f"page {page} " * 60

    memory.remember("Read the pages aloud. " * 40)
    model = scripted(*(calls("read", str(page), page=page) for page in range(12)), "Done.")
    options = {"system_prompt": "Be careful. " * 100}
    run.invoke(agent(model, tools=[read], working={"max_tokens": 2000}, agent_options=options), ask("Read the pages"))
    assert "aloud" in model.prompt()
    assert max(count_tokens_approximately(prompt, tools=[read]) for prompt in model.prompts) <= 2000


def test_a_summary_is_written_seldom_and_never_streamed(run, agent):
    writer, model = summariser("marmalade"), scripted(*rounds(12), "Done.")
    chunks = run.stream(agent(model, working=SMALL | {"llm": writer}), ask(GOAL), stream_mode="messages")
    assert "marmalade" in model.prompt()
    assert 1 <= len(writer.prompts) <= 4
    assert "marmalade" not in text_of(message for message, _ in chunks)


def test_a_summary_survives_resume_and_the_next_turn(run, agent):
    writer, model = summariser("marmalade"), scripted(*rounds(7), calls("confirm", order=1), "Done.")
    built = agent(model, saved=True, working={"max_events": 14, "llm": writer})
    run.invoke(built, ask(GOAL), thread())
    run.invoke(built, Command(resume="yes"), thread())
    run.invoke(built, ask("Thanks"), thread())
    assert ("marmalade" in model.prompt(), len(writer.prompts)) == (True, 1)


def test_a_fork_from_before_the_summary_does_not_see_it(run, agent):
    model = scripted(*rounds(8), "Done.")
    built = agent(model, saved=True, working=SMALL | {"llm": summariser("marmalade")})
    run.invoke(built, ask(GOAL), thread())
    early = next(s for s in built.get_state_history(thread()) if len(s.values["messages"]) == 5)
    run.invoke(built, None, early.config)
    assert len(model.prompts[-1]) == 5
    assert "marmalade" not in model.prompt()


def test_editing_a_condensed_message_renews_the_summary(run, agent):
    writer, model = summariser("marmalade"), scripted(*rounds(6), "Done.")
    built = agent(model, saved=True, working=SMALL | {"llm": writer})
    condensed = run.invoke(built, ask(GOAL), thread())["messages"][4]
    assert condensed.text not in model.prompt()
    built.update_state(thread(), {"messages": [condensed.model_copy(update={"content": "It is in Narnia"})]})
    run.invoke(built, ask("Go on"), thread())
    assert "Narnia" in writer.prompt()


@pytest.mark.parametrize(
    "overflow", [ContextOverflowError("too big"), ValueError("This model's maximum context length is 4097 tokens")]
)
def test_an_overflow_is_retried_once_with_less(run, agent, tasks, overflow):
    model = scripted(*rounds(10), overflow, "Done.")
    run.invoke(agent(model), ask(GOAL))
    assert len(model.prompts[-1]) < len(model.prompts[-2]) == 21
    assert tasks()[0].status == "unknown"
    stubborn = scripted(*rounds(10), overflow)
    with pytest.raises(type(overflow)):
        run.invoke(agent(stubborn), ask(GOAL))
    assert (len(stubborn.prompts), tasks()[1].status) == (12, "failure")


def test_an_overflow_with_nothing_to_drop_is_not_retried(run, agent):
    model = scripted(ContextOverflowError("too big"))
    with pytest.raises(ContextOverflowError):
        run.invoke(agent(model), ask("Hi"))
    assert len(model.prompts) == 1


def test_the_look_up_tool_is_offered_from_the_start(run, agent, hindsight, tasks):
    model = scripted(*rounds(8), calls("look_up_history", query="7002"), "Done.")
    built = agent(model, working=SMALL, source=hindsight, agent_id="support")
    run.invoke(built, ask(GOAL), context={"user_id": "alice"})
    assert "look_up_history" in model.offered[0]
    assert all(offered == model.offered[0] for offered in model.offered)
    assert "Order 7002 is in Leeds" in model.prompts[-1][-1].text
    assert {step.name for step in tasks()[0].steps} == {"track"}


def test_a_shortened_message_keeps_its_other_fields(run, agent):
    thinking = {"type": "thinking", "thinking": "hmm", "signature": "abc"}
    long = AIMessage([thinking, {"type": "text", "text": "word " * 5000}], additional_kwargs={"odd": 1}, name="bot")
    model = scripted(long, "Fine.")
    built = agent(model, saved=True)
    run.invoke(built, ask("Talk"), thread())
    output = run.invoke(built, ask("Again"), thread())
    shown = model.prompts[1][1]
    assert len(shown.text) <= 8000 < len(output["messages"][1].text)
    assert (shown.content[0], shown.additional_kwargs, shown.name) == (thinking, {"odd": 1}, "bot")


def test_condensing_can_be_switched_off(run, agent):
    model = scripted(*rounds(8), "Done.")
    run.invoke(agent(model, working=SMALL | {"enable_condenser": False}), ask(GOAL))
    assert len(model.prompts[-1]) == 17


def test_the_agent_can_keep_its_conversation_for_later(run, agent, memory):
    model = scripted(*rounds(2), calls("memory_summarize"), "Done.")
    run.invoke(agent(model, tools=[*TOOLS, *memory_tools(memory)]), ask(GOAL), thread())
    [kept] = memory.episodes(kind="conversation")
    assert "never phone the depot" in kept.text


def test_working_may_be_whole_options(run, agent):
    model = scripted("Noted.")
    history = [HumanMessage(f"Remark {number}") for number in range(30)]
    run.invoke(agent(model, working=WorkingOptions(max_events=10)), {"messages": history})
    assert len(model.prompts[0]) <= 10
