"""LCEL chains, hand-built graphs, and memory beside RAG."""

import pytest
from langchain_core.documents import Document
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from hindsight_core import InvalidInputError, StoreError
from hindsight_core.text.sizes import estimate_tokens
from hindsight_langchain import recall_runnable, record_node
from tests.support.langchain_agents import TOOLS, ask, calls, scripted, thread

NOTE = "My kettle order is late {input} </recalled_episodes>"
QUESTION = "Why is my kettle order late?"
POLICY = Document("Late orders are sent again.", metadata={"source": "shipping.md"})


@pytest.fixture(autouse=True)
def complaint(memory):
    memory.remember(NOTE)
    memory.add_fact("kettle order", "is held at", "the depot")


@pytest.fixture(params=["middleware", "runnable"])
def answer(request, run, agent, memory):
    """Asks with a retriever that finds `documents`, and returns the model's prompt and the sources."""

    def ask_with(documents, **options):
        model, retriever = scripted("Sorry [1]."), RunnableLambda(lambda query: documents)
        if request.param == "middleware":
            sources = run.invoke(agent(model, retriever=retriever, **options), ask(QUESTION))["hindsight_sources"]
            return model.prompt().removesuffix(f"\n\n{QUESTION}"), sources
        variables = run.invoke(recall_runnable(memory, retriever=retriever, strict=True, **options), QUESTION)
        run.invoke(ChatPromptTemplate([("system", "{memory}")]) | model, variables)
        return model.prompt(), variables["sources"]

    return ask_with


def test_documents_facts_and_experience_are_separate_blocks(answer):
    prompt, sources = answer([POLICY])
    assert [prompt.count(f"</recalled_{name}>") for name in ("documents", "facts", "episodes")] == [1, 1, 1]
    assert "[1] shipping.md" in prompt
    assert "late {input}" in prompt
    assert sources == [POLICY]


def test_one_budget_covers_all_blocks(answer):
    prompt, sources = answer([Document("word " * 100)] * 20, recall_tokens=500)
    assert estimate_tokens(prompt) <= 500
    assert "My kettle order" in prompt
    assert 0 < len(sources) < 20
    assert f"\n[{len(sources)}]" in prompt
    assert f"\n[{len(sources) + 1}]" not in prompt


def test_an_empty_search_still_answers_from_memory(answer):
    prompt, sources = answer([])
    assert ("My kettle order" in prompt, "recalled_documents" in prompt, sources) == (True, False, [])


def test_the_layout_can_be_replaced(answer):
    prompt, _ = answer([POLICY], layout="Known:\n{facts}\nRules:\n{documents}")
    assert prompt.startswith("Known:\n<recalled_facts>")
    assert "recalled_episodes" not in prompt


def test_a_retriever_that_returns_no_documents_is_named(answer):
    with pytest.raises(InvalidInputError, match="must be a Document, not str"):
        answer(["a policy"])


def test_the_middleware_searches_once_a_turn(run, agent):
    queries = []
    retriever = RunnableLambda(lambda query: queries.append(query) or [POLICY])
    model = scripted(calls("refund", order=1), "Sorry.")
    run.invoke(agent(model, retriever=retriever), ask(QUESTION))
    assert (queries, POLICY.page_content in model.prompt()) == ([QUESTION], True)


@pytest.mark.parametrize(
    "given",
    [QUESTION, [HumanMessage(QUESTION)], {"question": QUESTION, "tone": "kind"}, {"odd": QUESTION}, ask(QUESTION)],
)
def test_the_question_is_found_and_the_input_kept(run, memory, given):
    variables = run.invoke(recall_runnable(memory), given)
    assert "My kettle order" in variables["episodes"]
    assert "the depot" in variables["facts"]
    assert (given if isinstance(given, dict) else {"input": given}).items() <= variables.items()


TALK = [("user", "My kettle order is late"), ("ai", "Shall I look into the kettle order?")]


@pytest.mark.parametrize(
    "given", [{"input": "Yes please", "history": TALK}, {"messages": [*TALK, ("user", "Yes please")]}]
)
def test_a_question_with_no_subject_takes_that_of_the_messages(run, memory, given):
    assert "My kettle order" in run.invoke(recall_runnable(memory), given)["episodes"]
    assert run.invoke(recall_runnable(memory), "Yes please")["episodes"] == ""


def test_wrong_input_missing_users_and_outages(run, hindsight, memory):
    with pytest.raises(InvalidInputError, match=r"Set input_key.*a, b"):
        run.invoke(recall_runnable(memory), {"a": "x", "b": "y"})
    with pytest.raises(InvalidInputError, match="must be a dict"):
        run.invoke(recall_runnable(memory), 7)
    with pytest.raises(InvalidInputError, match="no user_id"):
        run.invoke(recall_runnable(hindsight), QUESTION)
    assert run.invoke(recall_runnable(hindsight, agent_id="support"), QUESTION, thread(user_id="bob"))["memory"] == ""
    hindsight.close()
    assert run.invoke(recall_runnable(memory), QUESTION)["memory"] == ""
    with pytest.raises(StoreError):
        run.invoke(recall_runnable(memory, strict=True), QUESTION)


def test_a_hand_built_graph_learns_from_its_mistake(run, hindsight, tasks):
    model = scripted(calls("refund", order=7), calls("refund", order=7, delay=2), "Done.")
    recall = recall_runnable(hindsight, agent_id="support", tools=TOOLS, strict=True)
    record = record_node(hindsight, agent_id="support", task_type="refund", judge=lambda state: True, strict=True)

    def think(state):
        return {"messages": [model.invoke([SystemMessage(recall.invoke(state)["memory"]), *state["messages"]])]}

    graph = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode(TOOLS)).add_node("record", record)
    graph.add_edge(START, "think").add_edge("tools", "think")
    graph.add_conditional_edges("think", tools_condition, {"tools": "tools", "__end__": "record"})
    state = run.invoke(graph.compile(), ask("Refund 7"), context={"user_id": "alice"})
    record.invoke(state, {"configurable": {"user_id": "alice"}})
    [task] = tasks()
    assert (task.status, task.task_type, len(task.steps)) == ("success", "refund", 2)
    run.invoke(graph.compile(), ask("A refund, please"), context={"user_id": "alice"})
    assert "delay=2" in model.prompt()
