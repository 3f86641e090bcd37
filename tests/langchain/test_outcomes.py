"""However a real agent's run ends, its task says so. Only the chat model is scripted."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    ToolRetryMiddleware,
    after_agent,
    before_agent,
)
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel

from hindsight_core import InvalidInputError
from hindsight_langchain import HindsightMiddleware
from tests.support.langchain_agents import TOOLS, ask, calls, scripted, thread, together

either_side = pytest.mark.parametrize("side", ["before", "after"])


def steps(task):
    return [(step.name, step.error is not None) for step in task.steps]


def test_ending_is_not_succeeding(run, agent, tasks):
    model = scripted(calls("refund", order=7), calls("refund", order=7, delay=2), "Done.")
    run.invoke(agent(model), ask("Refund order 7"), thread("chat-1"))
    [task] = tasks()
    assert (task.status, task.request, task.session_id) == ("unknown", "Refund order 7", "chat-1")
    assert steps(task) == [("refund", True), ("refund", False)]
    assert "delay=2" in task.lesson


def test_steps_are_stored_as_they_happen(run, agent, tasks):
    seen = []
    model = scripted(calls("track", order=7), lambda _: seen.extend(tasks()) or "In Leeds.")
    run.invoke(agent(model), ask("Where is order 7?"))
    assert [(task.status, steps(task)) for task in seen] == [("running", [("track", False)])]


@pytest.mark.parametrize(
    ("said", "status"), [(True, "success"), (False, "failure"), ("partial", "partial"), (None, "unknown")]
)
def test_the_caller_judges(run, agent, tasks, said, status):
    model = scripted(calls("track", order=1), "Done.")
    run.invoke(agent(model, judge=lambda state: {"Done.": said}[state["messages"][-1].text]), ask("Go"))
    assert tasks()[0].status == status


def test_a_broken_judge_costs_only_the_verdict(run, agent, tasks, caplog):
    run.invoke(agent(scripted(calls("track", order=1), "Done."), judge=lambda state: "great", strict=False), ask("Go"))
    assert tasks()[0].status == "unknown"
    assert "What judge returns cannot be 'great'" in caplog.text


def test_task_type_by_label_function_or_call(run, agent, tasks):
    run.invoke(agent(scripted("Done."), judge=bool, task_type="refund"), ask("One"))
    run.invoke(agent(scripted("Done."), judge=bool, task_type=str.lower), ask("Two"))
    run.invoke(agent(scripted("Done."), judge=bool, task_type="refund"), ask("Three"), context={"task_type": "login"})
    assert [task.task_type for task in tasks()] == ["refund", "two", "login"]


def test_bad_arguments_unknown_tools_and_broken_json_are_failed_steps(run, agent, tasks):
    broken = calls("track", "a", order=1)
    broken.invalid_tool_calls = [{"name": "refund", "args": "{order", "id": "b", "error": "not JSON"}]
    run.invoke(agent(scripted(calls("track", order="seven"), calls("x" * 300), broken, "Sorry.")), ask("Track it"))
    [task] = tasks()
    assert steps(task) == [("track", True), ("x" * 200, True), ("track", False), ("refund", True)]


def test_a_tool_raises_and_the_next_turn_is_valid(run, agent, tasks):
    model = scripted(calls("crash"), "Hello again.")
    built = agent(model, saved=True)
    with pytest.raises(ConnectionError):
        run.invoke(built, ask("Check the warehouse"), thread())
    run.invoke(built, ask("Never mind"), thread())
    [failed] = tasks()
    assert (failed.status, steps(failed)) == ("failure", [("crash", True), ("ConnectionError", True)])
    assert [message.type for message in model.prompts[-1]] == ["human", "ai", "tool", "ai", "human"]


def test_the_model_raises(run, agent, tasks):
    with pytest.raises(TimeoutError):
        run.invoke(agent(scripted(calls("track", order=1), TimeoutError("no answer"))), ask("Track it"))
    [task] = tasks()
    assert (task.status, steps(task)) == ("failure", [("track", False), ("TimeoutError", True)])


@pytest.mark.parametrize("limit", [1, 6])
def test_the_recursion_limit_is_a_failure(run, agent, tasks, limit):
    with pytest.raises(GraphRecursionError):
        run.invoke(agent(scripted(calls("track", order=1))), ask("Track it"), {"recursion_limit": limit})
    [task] = tasks()
    assert (task.status, task.steps[-1].name) == ("failure", "GraphRecursionError")


@pytest.mark.parametrize("node", ["HindsightMiddleware.before_agent", "model", "tools"])
def test_a_closed_stream_abandons_the_task(run, agent, tasks, node):
    run.stream(agent(scripted(calls("track", order=1))), ask("Track it"), until=lambda chunk: node in chunk)
    assert [task.status for task in tasks()] == ["abandoned"]


def test_a_stream_closed_on_the_answer_is_finished(run, agent, tasks):
    built = agent(scripted("Done."), judge=lambda state: state["messages"][-1].text == "Done.")
    run.stream(built, ask("Go"), until=lambda chunk: "model" in chunk)
    assert [task.status for task in tasks()] == ["success"]


async def test_cancelling_abandons_the_task(agent, tasks):
    started = asyncio.Event()

    @tool
    async def wait() -> str:
        """Never returns."""
        started.set()
        return await asyncio.Future()

    running = asyncio.create_task(agent(scripted(calls("wait")), tools=[wait]).ainvoke(ask("Wait")))
    await started.wait()
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert [task.status for task in tasks()] == ["abandoned"]


async def test_a_crash_is_seen_under_astream_events(agent, tasks):
    with pytest.raises(ConnectionError):
        async for _ in agent(scripted(calls("crash"))).astream_events(ask("Check"), version="v2"):
            pass
    assert [task.status for task in tasks()] == ["failure"]


def test_each_run_of_a_batch_has_its_own_outcome(agent, tasks):
    model = scripted(lambda prompt: TimeoutError() if prompt[0].text.endswith("bad") else "Fine.")
    agent(model, judge=bool).with_config(tags=["nightly"]).batch([ask("good"), ask("bad")], return_exceptions=True)
    assert {task.request: task.status for task in tasks()} == {"good": "success", "bad": "failure"}


async def test_a_sync_agent_works_inside_a_running_loop(agent, tasks):
    with pytest.raises(ConnectionError):
        agent(scripted(calls("crash"))).invoke(ask("Check"))
    assert [task.status for task in tasks()] == ["failure"]


@pytest.mark.parametrize("leaves_early", [False, True])
def test_an_interrupt_is_no_failure_and_resume_needs_no_user_id(run, agent, hindsight, tasks, leaves_early):
    both = [calls("track", "a", order=7), calls("confirm", "b", order=7)]
    # Leaving the stream would cancel a parallel call, which then really does run twice.
    model = scripted(*(both if leaves_early else [together(*both)]), "Cancelled.")
    built = agent(model, source=hindsight, agent_id="support", saved=True)
    context = {"user_id": "alice", "task_type": "cancel"}
    run.stream(built, ask("Cancel 7"), thread(), context=context, until=lambda c: leaves_early and "__interrupt__" in c)
    assert [task.status for task in tasks()] == ["running"]
    with pytest.raises(InvalidInputError, match="started for another user"):
        run.invoke(built, Command(resume="yes"), thread(user_id="bob"))
    run.invoke(built, Command(resume="yes"), thread())
    [task] = tasks()
    assert (task.status, task.task_type) == ("unknown", "cancel")
    assert sorted(steps(task)) == [("confirm", False), ("track", False)]


INTERRUPTED = """
import sys
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from hindsight_core import Hindsight
from hindsight_langchain import HindsightMiddleware
from tests.support.embedders import WordEmbedder
from tests.support.langchain_agents import *

with Hindsight(sys.argv[1], embedder=WordEmbedder()) as hindsight, SqliteSaver.from_conn_string(sys.argv[2]) as saver:
    model = scripted(calls("track", order=7), calls("confirm", order=7))
    middleware = HindsightMiddleware(hindsight, agent_id="support", strict=True)
    agent = create_agent(model, TOOLS, middleware=[middleware], checkpointer=saver)
    assert "__interrupt__" in agent.invoke(ask("Cancel order 7"), thread(user_id="alice"))
"""


def test_resume_in_another_process(hindsight, memory, location, tmp_path, tasks):
    memory.remember("Cancel an order only before noon")
    checkpoints = str(tmp_path / "checkpoints.db")
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", INTERRUPTED, str(location), checkpoints], check=True, cwd=root)
    assert [task.status for task in tasks()] == ["running"]
    model = scripted("Cancelled.")
    with SqliteSaver.from_conn_string(checkpoints) as saver:
        middleware = HindsightMiddleware(hindsight, agent_id="support", strict=True)
        create_agent(model, TOOLS, middleware=[middleware], checkpointer=saver).invoke(Command(resume="yes"), thread())
    [task] = tasks()
    assert (task.status, steps(task)) == ("unknown", [("track", False), ("confirm", False)])
    assert "before noon" in model.prompt()
    assert b"before noon" not in Path(checkpoints).read_bytes()


def test_a_new_request_abandons_an_interrupted_one(run, agent, tasks):
    built = agent(scripted(calls("confirm", order=7), "Hello."), saved=True, judge=bool)
    run.invoke(built, ask("Cancel 7"), thread())
    run.invoke(built, ask("Something else"), thread())
    assert [task.status for task in tasks()] == ["abandoned", "success"]


def test_a_static_interrupt_pauses(run, agent, tasks):
    model = scripted(calls("track", order=7), "In Leeds.")
    built = agent(model, saved=True, agent_options={"interrupt_before": ["tools"]})
    run.invoke(built, ask("Track 7"), thread())
    assert [task.status for task in tasks()] == ["running"]
    run.invoke(built, None, thread())
    assert [(task.status, steps(task)) for task in tasks()] == [("unknown", [("track", False)])]


@either_side
def test_a_rejected_call_is_a_failed_step(run, agent, tasks, side):
    both = together(calls("track", "a", order=1), calls("track", "b", order=2))
    built = agent(scripted(both, "I may not."), saved=True, **{side: [HumanInTheLoopMiddleware({"track": True})]})
    run.invoke(built, ask("Track both"), thread())
    decisions = [{"type": "approve"}, {"type": "reject", "message": "Not theirs"}]
    run.invoke(built, Command(resume={"decisions": decisions}), thread())
    [task] = tasks()
    errors = {step.arguments["order"]: step.error for step in task.steps}
    assert (task.status, len(task.steps), errors[1]) == ("unknown", 2, None)
    assert "Not theirs" in errors[2]


def test_a_call_that_ran_once_and_is_then_rejected(run, agent, tasks):
    model = scripted(calls("track", order=1), calls("track", order=1), "I may not.")
    built = agent(model, saved=True, before=[HumanInTheLoopMiddleware({"track": True})])
    run.invoke(built, ask("Track it"), thread())
    for decision in ("approve", "reject"):
        run.invoke(built, Command(resume={"decisions": [{"type": decision}]}), thread())
    assert [steps(task) for task in tasks()] == [[("track", False), ("track", True)]]


def test_an_edited_call_is_recorded_as_it_ran(run, agent, tasks):
    model = scripted(calls("track", order=1), "In Leeds.")
    built = agent(model, saved=True, before=[HumanInTheLoopMiddleware({"track": True})])
    run.invoke(built, ask("Track it"), thread())
    edit = {"type": "edit", "edited_action": {"name": "track", "args": {"order": 2}}}
    run.invoke(built, Command(resume={"decisions": [edit]}), thread())
    assert [step.arguments for step in tasks()[0].steps] == [{"order": 2}]


@either_side
@pytest.mark.parametrize("on_failure", ["continue", lambda error: "Please try later."], ids=["default", "reworded"])
def test_model_retries_that_give_up_are_a_failure(run, agent, tasks, side, on_failure):
    retry = ModelRetryMiddleware(max_retries=1, initial_delay=0, on_failure=on_failure)
    run.invoke(agent(scripted(TimeoutError("no answer")), judge=lambda state: True, **{side: [retry]}), ask("Go"))
    [task] = tasks()
    assert (task.status, steps(task)) == ("failure", [("TimeoutError", True)])


@either_side
@pytest.mark.parametrize("rescue", ["retry", "fallback"])
def test_a_model_error_that_is_overcome_is_no_failure(run, agent, tasks, side, rescue):
    other = ModelRetryMiddleware(initial_delay=0) if rescue == "retry" else ModelFallbackMiddleware(scripted("Done."))
    run.invoke(agent(scripted(TimeoutError(), "Done."), judge=lambda state: True, **{side: [other]}), ask("Go"))
    assert [(task.status, task.steps) for task in tasks()] == [("success", ())]


@pytest.mark.parametrize(("side", "tries"), [("before", 2), ("after", 1)])
def test_a_tool_error_that_other_middleware_catches_is_no_crash(run, agent, tasks, side, tries):
    retry = ToolRetryMiddleware(max_retries=1, initial_delay=0)
    run.invoke(agent(scripted(calls("crash"), "It is offline."), **{side: [retry]}), ask("Check"))
    assert [(task.status, steps(task)) for task in tasks()] == [("unknown", [("crash", True)] * tries)]


def test_a_limit_on_model_calls_abandons(run, agent, tasks):
    limit = ModelCallLimitMiddleware(run_limit=2)
    run.invoke(agent(scripted(calls("track", order=1)), before=[limit], judge=lambda state: True), ask("Go"))
    assert [task.status for task in tasks()] == ["abandoned"]


def test_a_subagent_has_a_task_of_its_own(run, agent, hindsight, tasks):
    many = {"source": hindsight, "agent_id": "support"}
    helper = agent(scripted(calls("track", order=7), calls("crash")), **many)

    @tool
    def delegate(job: str) -> str:
        """Hand a job to a subagent."""
        try:
            return helper.invoke(ask(job))["messages"][-1].text
        except ConnectionError:
            return "The helper gave up."

    parent = agent(scripted(calls("delegate", job="Find order 7"), "Sorry."), tools=[delegate], saved=True, **many)
    run.invoke(parent, ask("Sort out my order"), thread(), context={"user_id": "alice"})
    outer, inner = tasks()
    assert (outer.status, steps(outer), outer.metadata) == ("unknown", [("delegate", False)], {})
    assert (inner.status, inner.request, inner.session_id) == ("failure", "Find order 7", "chat")
    assert inner.metadata["checkpoint_ns"].startswith("tools:")


def test_an_interrupt_in_a_subagent_pauses_both(run, agent, hindsight, tasks):
    many = {"source": hindsight, "agent_id": "support"}
    helper = agent(scripted(calls("confirm", order=7), "Cancelled."), **many)

    @tool
    def delegate() -> str:
        """Hand the job to a subagent."""
        return helper.invoke(ask("Cancel 7"))["messages"][-1].text

    parent = agent(scripted(calls("delegate"), "Done."), tools=[delegate], saved=True, **many)
    run.invoke(parent, ask("Sort it out"), thread(user_id="alice"))
    assert [task.status for task in tasks()] == ["running", "running"]
    run.invoke(parent, Command(resume="yes"), thread())
    assert [(t.status, steps(t)) for t in tasks()] == [("unknown", [(name, False)]) for name in ("delegate", "confirm")]


def test_a_handoff_ends_the_task(run, agent, tasks):
    @tool
    def transfer(runtime: ToolRuntime) -> Command:
        """Hand over to billing."""
        answer = ToolMessage("transferred", tool_call_id=runtime.tool_call_id)
        return Command(goto="billing", graph=Command.PARENT, update={"messages": [answer]})

    graph = StateGraph(MessagesState).add_node("front", agent(scripted(calls("transfer")), tools=[transfer]))
    graph.add_node("billing", lambda state: None).add_edge(START, "front")
    run.invoke(graph.compile(), ask("My bill is wrong"))
    assert [(task.status, steps(task)) for task in tasks()] == [("unknown", [("transfer", False)])]


def test_a_retry_from_the_checkpoint_is_another_task(run, agent, tasks):
    built = agent(scripted(calls("track", order=7), TimeoutError(), "In Leeds."), saved=True)
    with pytest.raises(TimeoutError):
        run.invoke(built, ask("Track 7"), thread())
    run.invoke(built, None, thread())
    failed, retried = tasks()
    assert (failed.status, retried.status, steps(retried)) == ("failure", "unknown", [("track", False)])


def test_a_turn_holds_only_its_own_steps(run, agent, tasks):
    built = agent(scripted(calls("track", order=1), "Leeds.", calls("refund", order=1, delay=1), "Done."), saved=True)
    history = run.invoke(built, ask("Track 1"), thread())["messages"]
    run.invoke(built, ask("Refund it"), thread())
    run.invoke(agent(scripted("Bye."), judge=bool), {"messages": [*history, HumanMessage("Thanks")]})
    assert [steps(task) for task in tasks()] == [[("track", False)], [("refund", False)], []]


def test_direct_and_structured_answers(run, agent, tasks):
    class Verdict(BaseModel):
        city: str

    @tool(return_direct=True)
    def direct() -> str:
        """Answers by itself."""
        return "In York"

    run.invoke(agent(scripted(calls("direct")), tools=[direct], judge=lambda state: True), ask("Where?"))
    options = {"response_format": ToolStrategy(Verdict)}
    run.invoke(agent(scripted(calls("Verdict", city="Leeds")), agent_options=options), ask("Which city?"))
    first, second = tasks()
    assert (first.status, steps(first)) == ("success", [("direct", False)])
    assert (second.status, second.steps) == ("unknown", ())
    assert "Leeds" in second.text


def test_an_agent_sent_back_to_work_is_still_one_task(run, agent, tasks):
    @after_agent(can_jump_to=["model"])
    def review(state, runtime):
        if state["messages"][-1].text == "No idea.":
            return {"messages": [HumanMessage("Try harder")], "jump_to": "model"}
        return None

    model = scripted(calls("track", order=1), "No idea.", calls("track", order=2), "In Leeds.")
    run.invoke(agent(model, before=[review]), ask("Track it"))
    [task] = tasks()
    assert (task.request, len(task.steps)) == ("Track it", 2)
    assert "In Leeds" in task.text


def test_a_request_that_a_guardrail_turns_away_is_not_recorded(run, agent, tasks):
    @before_agent(can_jump_to=["end"])
    def guardrail(state, runtime):
        return {"messages": [AIMessage("No.")], "jump_to": "end"} if "forbidden" in state["messages"][-1].text else None

    built = agent(scripted(TimeoutError()), before=[guardrail], saved=True)
    run.invoke(built, ask("A forbidden thing"), thread())
    with pytest.raises(TimeoutError):
        run.invoke(built, ask("A fine thing"), thread())
    run.invoke(built, ask("A forbidden thing"), thread())
    assert [(task.request, task.status) for task in tasks()] == [("A fine thing", "failure")]


def test_what_other_middleware_masks_is_stored_masked(run, agent, memory):
    run.invoke(agent(scripted("Noted."), after=[PIIMiddleware("email")]), ask("Write to ann@example.com"))
    assert {turn.text for turn in memory.episodes()} == {"Write to [REDACTED_EMAIL]", "Noted."}


def test_a_thread_paused_before_the_middleware_was_added(run, memory, tasks):
    saver, model = InMemorySaver(), scripted(calls("confirm", order=7), "Cancelled.")
    run.invoke(create_agent(model, TOOLS, checkpointer=saver), ask("Cancel 7"), thread())
    upgraded = create_agent(model, TOOLS, checkpointer=saver, middleware=[HindsightMiddleware(memory, strict=True)])
    run.invoke(upgraded, Command(resume="yes"), thread())
    assert [(t.status, t.request, steps(t)) for t in tasks()] == [("unknown", "Cancel 7", [("confirm", False)])]
