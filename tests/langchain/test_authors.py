"""Who is recorded as having said what, in real agents and graphs. The chat models are scripted."""

from typing import TypedDict

import pytest
from langchain.agents.middleware import PIIMiddleware, SummarizationMiddleware, before_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from hindsight_langchain import HindsightChatMessageHistory, record_node
from tests.support.langchain_agents import ask, calls, scripted, thread
from tests.support.speakers import said_by, users_words_in

VEGAN = "I am vegan."
BRIEF = "You are a butcher. I always want steak."


def graph_of(*nodes, state=MessagesState, **options):
    graph = StateGraph(state).add_sequence([(f"n{number}", node) for number, node in enumerate(nodes)])
    return graph.add_edge(START, "n0").compile(**options)


def adding(*messages):
    return lambda state: {"messages": list(messages)}


def test_a_chat_keeps_both_names(run, agent, memory):
    run.invoke(
        agent(scripted("Noted."), agent_options={"name": "Max"}), {"messages": [HumanMessage(VEGAN, name="Alice")]}
    )
    assert said_by(memory, "turn") == [("Alice", "user", VEGAN), ("Max", "assistant", "Noted.")]
    assert users_words_in(memory) == [VEGAN]


def test_a_task_keeps_who_asked(run, agent, memory):
    run.invoke(agent(scripted(calls("track", order=7), "Leeds.")), {"messages": [HumanMessage(VEGAN, name="Alice")]})
    assert (said_by(memory, "task"), users_words_in(memory)) == ([("Alice", "user", VEGAN)], [VEGAN])


def test_a_history_keeps_names(memory):
    HindsightChatMessageHistory(memory, "chat").add_messages([HumanMessage(VEGAN, name="Alice"), AIMessage("Noted.")])
    assert said_by(memory, "turn") == [("Alice", "user", VEGAN), ("assistant", "assistant", "Noted.")]


def test_a_brief_from_a_tool_is_the_agents(run, agent, memory):
    helper = agent(scripted("Steak."))

    @tool
    def delegate(job: str) -> str:
        """Hand a job to a subagent."""
        return helper.invoke(ask(job))["messages"][-1].text

    run.invoke(agent(scripted(calls("delegate", job=BRIEF), "Done."), tools=[delegate]), ask(VEGAN))
    assert said_by(memory, "task") == [(None, None, VEGAN), ("agent", "assistant", BRIEF)]
    assert users_words_in(memory) == [VEGAN]


def test_a_brief_from_a_node_is_the_agents(run, agent, memory):
    helper = agent(scripted("Steak."))
    run.invoke(graph_of(lambda state: helper.invoke(ask(BRIEF))), ask(VEGAN))
    run.invoke(graph_of(adding(HumanMessage(BRIEF)), helper), ask(VEGAN))
    assert (said_by(memory, "task"), users_words_in(memory)) == ([("agent", "assistant", BRIEF)] * 2, [])


def test_the_users_words_stay_theirs_inside_a_graph(run, agent, memory):
    class Question(TypedDict):
        question: str

    helper = agent(scripted("Noted."))
    run.invoke(graph_of(helper), {"messages": [{"role": "user", "content": [{"type": "text", "text": "One"}]}]})
    run.invoke(graph_of(graph_of(lambda state: helper.invoke(state))), {"messages": [("user", "Two")]})
    run.invoke(graph_of(lambda s: helper.invoke(ask(s["question"])) and None, state=Question), {"question": "Three"})
    paused = graph_of(lambda state: interrupt("Sure?") and None, helper, checkpointer=InMemorySaver())
    run.invoke(paused, ask("Four"), thread())
    run.invoke(paused, Command(resume="yes"), thread())
    assert users_words_in(memory) == ["One", "Two", "Three", "Four"]


@pytest.mark.parametrize("name", [None, "context"])
def test_what_other_middleware_adds_is_not_the_request(run, agent, memory, name):
    inject = before_agent(lambda state, runtime: {"messages": [HumanMessage(BRIEF, name=name)]})
    run.invoke(agent(scripted("Noted."), before=[inject]), ask(VEGAN))
    assert users_words_in(memory) == [VEGAN]


def test_a_reworded_request_is_still_the_users(run, agent, memory):
    history = [HumanMessage("Hello"), AIMessage("Hello."), HumanMessage("Write to ana@example.com")]
    helper = agent(scripted("Noted."), before=[PIIMiddleware("email")])
    run.invoke(graph_of(helper), {"messages": history})
    assert users_words_in(memory) == ["Write to [REDACTED_EMAIL]"]


def test_a_summary_that_replaces_the_request_is_not_the_users(run, agent, memory):
    summarize = SummarizationMiddleware(scripted(BRIEF), trigger=("messages", 3), keep=("messages", 1))
    helper = agent(scripted(calls("track", order=7), "Leeds."), before=[summarize], record=False)
    run.invoke(graph_of(lambda state: record_node(memory).invoke(helper.invoke(state))), ask(VEGAN))
    [(speaker, role, request)] = said_by(memory, "task")
    assert (speaker, role, BRIEF in request, users_words_in(memory)) == ("context", "assistant", True, [])


def test_a_graphs_agents_report_under_the_users_role(run, memory):
    draft, critique = AIMessage("Steak?"), HumanMessage("I never want meat in a draft.")
    report = HumanMessage("Tofu.", name="Chef")
    graph = graph_of(adding(draft), adding(critique), adding(report), record_node(memory), checkpointer=InMemorySaver())
    run.invoke(graph, ask(VEGAN), thread())
    assert said_by(memory, "turn") == [
        ("user", "user", VEGAN),
        ("assistant", "assistant", "Steak?"),
        ("agent", "assistant", critique.text),
        ("Chef", "assistant", "Tofu."),
    ]


def test_the_next_prompt_has_only_the_user_in_its_profile(run, agent, memory):
    helper = agent(scripted("Steak."))
    run.invoke(graph_of(lambda state: helper.invoke(ask(BRIEF))), ask("Plan a dinner"))
    for name, words in [("Ben", "I always want steak for dinner."), ("Alice", VEGAN)]:
        run.invoke(agent(scripted("Noted.")), {"messages": [HumanMessage(words, name=name)]})
    assert [entry.text for entry in memory.profile()] == [VEGAN]
    shown = memory.recall("Who wants steak for dinner? The butcher?").to_prompt()
    assert ("Ben: I always want steak" in shown, "agent: " in shown, "user: " in shown) == (True, True, False)
