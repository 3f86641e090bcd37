"""What agents' runs leave in long-term memory. The model is scripted."""

import asyncio
import threading

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent, ToolCall
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory as StockMemory
from llama_index.core.tools import FunctionTool
from llama_index.core.workflow.errors import WorkflowRuntimeError, WorkflowTimeoutError

from hindsight_llamaindex import HindsightMemory
from tests.support.llamaindex_models import ScriptedLLM, Use, text_of

MAKERS = {
    "function": FunctionAgent,
    "react": ReActAgent,
    "workflow": lambda timeout=None, **given: AgentWorkflow([FunctionAgent(**given)], timeout=timeout),
}
RECOVERY = [Use("refund", {"order": 7}), Use("refund", {"order": 7, "delay": 2}), "Refunded."]


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def refund(order: int, delay: int = 0) -> str:
    """Refund an order."""
    if not delay:
        raise RuntimeError("429 Too Many Requests")
    return "done"


def look_up(order: int) -> str:
    """Look an order up."""
    return "Error: no such order"


async def wait_for_ever() -> str:
    """Never returns."""
    await asyncio.Event().wait()


def only_task(memory):
    # On a busy machine, a write from the event loop may still be under way.
    for thread in threading.enumerate():
        if thread.name == "hindsight-write":
            thread.join()
    [task] = memory.episodes(kind="task")
    return memory.get(task.id)


async def test_a_recovery_becomes_a_lesson_that_prevents_the_mistake(make, llm, chat, memory):
    llm.replies = list(RECOVERY)
    agent = make(llm=llm, tools=[refund])
    await agent.run("Refund order 7", memory=chat)
    task = only_task(memory)
    assert [(step.arguments, step.result, step.error) for step in task.steps] == [
        ({"order": 7}, None, "RuntimeError: 429 Too Many Requests"),
        ({"order": 7, "delay": 2}, "done", None),
    ]
    assert task.lesson == "refund worked with delay=2"

    llm.replies = [lambda prompt: RECOVERY["delay=2" in prompt], "Sent."]
    await agent.run("Give me a refund", memory=HindsightMemory.from_defaults(memory, strict=True))
    assert [step.error for step in memory.get(memory.episodes()[0].id).steps] == [None]
    [lesson] = memory.lessons()
    assert (lesson.shown, lesson.recurred) == (1, 0)


async def test_it_recalls_once_and_again_after_an_error(make, llm, chat, memory):
    memory.remember("429 Too Many Requests from refund means the gateway is busy")
    llm.replies = [Use("refund", {"order": 7}), "Later."]
    await make(llm=llm, tools=[refund]).run("Pay Ann back", memory=chat)
    assert [text_of(prompt).count("gateway is busy") for prompt in llm.prompts] == [0, 1]


async def test_calls_that_work_cause_no_new_recall(make, llm, chat, memory, queries):
    memory.remember("Refund order 7 by card")
    llm.replies = [RECOVERY[1], RECOVERY[1], "Refunded."]
    await make(llm=llm, tools=[refund]).run("Refund order 7", memory=chat)
    assert queries == ["Refund order 7"]
    assert [text_of(prompt).count("by card") for prompt in llm.prompts] == [1, 1, 1]


async def test_worded_errors_unknown_tools_and_bad_arguments_are_errors(make, llm, chat, memory):
    llm.replies = [Use("look_up", {"order": 1}), Use("teleport"), Use("refund", {"colour": "red"}), "Sorry."]
    await make(llm=llm, tools=[refund, look_up]).run("Find order 1", memory=chat)
    errors = [step.error for step in only_task(memory).steps]
    assert all(part in error for part, error in zip(["no such order", "not found", "colour"], errors, strict=True))


async def test_a_crash_of_the_model_is_a_failure_with_its_steps(make, llm, chat, memory):
    llm.replies = [RECOVERY[1], ConnectionError("the model is down")]
    with pytest.raises(ConnectionError):
        await make(llm=llm, tools=[refund]).run("Refund order 7", memory=chat)
    task = only_task(memory)
    assert (task.status, [step.name for step in task.steps]) == ("failure", ["refund", "ConnectionError"])


async def test_running_out_of_iterations_is_a_failure(make, llm, chat, memory):
    llm.replies = [RECOVERY[0]] * 5
    with pytest.raises(WorkflowRuntimeError):
        await make(llm=llm, tools=[refund]).run("Refund order 7", memory=chat, max_iterations=3)
    assert only_task(memory).status == "failure"


async def test_a_timeout_is_a_failure(llm, chat, memory):
    llm.replies = [Use("wait_for_ever")]
    with pytest.raises(WorkflowTimeoutError):
        await FunctionAgent(llm=llm, tools=[wait_for_ever], timeout=1.5).run("Wait", memory=chat)
    assert only_task(memory).status == "failure"


async def test_a_cancelled_run_is_abandoned(make, llm, chat, memory):
    llm.replies = [Use("wait_for_ever")]
    handler = make(llm=llm, tools=[wait_for_ever]).run("Wait", memory=chat)
    async for event in handler.stream_events():
        if isinstance(event, ToolCall):
            break
    assert only_task(memory).status == "running"
    await handler.cancel_run()
    assert only_task(memory).status == "abandoned"


async def test_parallel_calls_are_all_recorded_and_come_back_in_the_history(llm, chat, memory):
    llm.replies = [[Use("refund", {"order": order, "delay": 1}) for order in range(3)], "Refunded."]
    agent = FunctionAgent(llm=llm, tools=[refund])
    await agent.run("Refund three orders", memory=chat)
    assert sorted(step.arguments["order"] for step in only_task(memory).steps) == [0, 1, 2]
    await agent.run("Thanks", memory=chat)
    _, calls, *results, _, _ = llm.prompts[-1]
    assert {block.tool_call_id for block in calls.blocks} == {r.additional_kwargs["tool_call_id"] for r in results}


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_a_handoff_stays_one_task(kind, llm, chat, memory):
    memory.remember("Refund order 7 by card")
    llm.replies = [Use("handoff", {"to_agent": "billing", "reason": "money"}), *RECOVERY]
    agents = [
        kind(name="desk", description="Greets", llm=llm),
        kind(name="billing", description="Refunds", llm=llm, tools=[refund]),
    ]
    await AgentWorkflow(agents, root_agent="desk").run("Refund order 7", memory=chat)
    assert [step.name for step in only_task(memory).steps] == ["agent", "refund", "refund"]
    assert [text_of(prompt).count("by card") for prompt in llm.prompts] == [1] * 4


async def test_a_tool_that_returns_directly_ends_the_task(make, llm, chat, memory):
    llm.replies = [RECOVERY[1]]
    await make(llm=llm, tools=[FunctionTool.from_defaults(refund, return_direct=True)]).run("Refund 7", memory=chat)
    task = only_task(memory)
    assert (task.status, len(task.steps)) == ("unknown", 1)
    assert task.text.endswith("answered: done")


async def test_the_caller_sets_the_type_and_judges(make, llm, memory):
    chat = HindsightMemory.from_defaults(
        memory, task_type=lambda request: request.split()[0].lower(), judge=lambda turn: "Refunded" in turn[-1].content
    )
    llm.replies = list(RECOVERY)
    await make(llm=llm, tools=[refund]).run("Refund order 7", memory=chat)
    task = only_task(memory)
    assert (task.task_type, task.status) == ("refund", "success")


async def test_a_run_given_only_a_history(make, llm, chat, memory):
    memory.remember("Refund order 7 by card")
    await make(llm=llm).run(chat_history=[ChatMessage("Refund order 7")], memory=chat)
    assert "by card" in llm.last_prompt
    assert {turn.text for turn in memory.episodes(kind="turn")} == {"Refund order 7", "Noted."}


async def test_an_agents_state_is_not_written_into_the_log(llm, chat, memory):
    memory.remember("Refund order 7 by card")
    await FunctionAgent(llm=llm, initial_state={"tier": "gold"}).run("Refund order 7", memory=chat)
    assert llm.last_prompt.index("</recalled_episodes>") < llm.last_prompt.index("gold")
    assert chat.get_all()[0].content == "Refund order 7"


async def test_agents_and_engines_inside_a_tool_keep_to_their_own_memory(llm, chat, memory, hindsight):
    helper = hindsight.scope("alice", "helper")

    async def delegate() -> str:
        """Ask others."""
        inner = FunctionAgent(llm=ScriptedLLM(replies=list(RECOVERY)), tools=[refund])
        await inner.run("Inner job", memory=HindsightMemory.from_defaults(helper))
        await FunctionAgent(llm=ScriptedLLM(replies=list(RECOVERY)), tools=[refund]).run("Job without Hindsight")
        await SimpleChatEngine.from_defaults(llm=ScriptedLLM(), memory=HindsightMemory.from_defaults(helper)).achat(
            "Hi"
        )
        return "done"

    llm.replies = [Use("delegate"), "Done."]
    await FunctionAgent(llm=llm, tools=[delegate]).run("Outer job", memory=chat)
    assert [step.name for step in only_task(memory).steps] == ["delegate"]
    assert [step.name for step in only_task(helper).steps] == ["refund", "refund"]
    assert len(helper.episodes(kind="turn")) == 2


async def test_a_tool_may_use_a_memory_when_its_agent_has_another_kind(llm, chat, memory):
    def note() -> str:
        """Write in a conversation."""
        chat.put_messages([ChatMessage("A note"), ChatMessage("Noted", role="assistant")])
        return "written"

    llm.replies = [Use("note")]
    await FunctionAgent(llm=llm, tools=[note]).run("Outer job", memory=StockMemory.from_defaults())
    assert "written" in llm.last_prompt
    assert [episode.kind for episode in memory.episodes()] == ["turn", "turn"]


async def test_one_agent_serves_many_users_at_once(hindsight):
    users = [f"user{number}" for number in range(6)]

    def reply(prompt):
        [user] = [user for user in users if user in prompt]
        return "Done." if "done" in prompt else Use("refund", {"order": users.index(user), "delay": 1})

    llm = ScriptedLLM(replies=[reply] * 12)
    agent = FunctionAgent(llm=llm, tools=[refund])
    for user in users:
        hindsight.scope(user).remember(f"Refund my order to {user}")
    chats = [HindsightMemory.from_defaults(hindsight, "same-id", user_id=user, strict=True) for user in users]
    await asyncio.gather(*(agent.run("Refund my order", memory=chat) for chat in chats))
    assert [[step.arguments["order"] for step in only_task(hindsight.scope(u)).steps] for u in users] == [
        [number] for number in range(6)
    ]


async def test_a_run_that_is_not_recorded_still_recalls_after_an_error(make, llm, memory):
    memory.remember("Too Many Requests (429) from refund: wait a moment")
    llm.replies = list(RECOVERY)
    chat = HindsightMemory.from_defaults(memory, record=False, strict=True)
    await make(llm=llm, tools=[refund]).run("Money back", memory=chat)
    assert ["wait a moment" in text_of(prompt) for prompt in llm.prompts] == [False, True, True]
    assert len(memory.episodes()) == 1
