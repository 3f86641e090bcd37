import json

import pytest
from langchain.agents import create_agent
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import Command

from hindsight_core import InvalidInputError, StoreError
from hindsight_langchain import EpisodicRetriever, SemanticRetriever, memory_tools
from tests.support.langchain_agents import TOOLS, ask, calls, scripted, thread


def results(output):
    return [message for message in output["messages"] if message.type == "tool"]


def test_an_agent_writes_recalls_and_forgets(run, agent, hindsight, memory):
    model = scripted(
        calls("memory_write", content="The kettle is purple"),
        calls("memory_recall", task_context="purple kettle", memory_types='["episodic"]'),
        lambda _: calls("memory_forget", id=memory.episodes(kind="note")[0].id),
        "Done.",
    )
    built = agent(model, tools=memory_tools(hindsight, agent_id="support"), source=hindsight, agent_id="support")
    answers = results(run.invoke(built, ask("Forget the colour of the kettle"), context={"user_id": "alice"}))
    assert [answer.status for answer in answers] == ["success"] * 3
    assert "The kettle is purple" in answers[1].text
    assert memory.episodes() == []


@pytest.mark.parametrize("name", ["user_id", "config", "callbacks", "self", "run_manager"])
def test_the_model_cannot_choose_the_scope(run, hindsight, name):
    hindsight.scope("bob").remember("The kettle is purple")
    wish = "bob" if name == "user_id" else {"configurable": {"user_id": "bob"}}
    model = scripted(calls("memory_recall", task_context="purple kettle", **{name: wish}), "Done.")
    output = run.invoke(create_agent(model, memory_tools(hindsight)), ask("Look"), context={"user_id": "ann"})
    assert "is purple" not in results(output)[0].text


def test_tools_keep_their_user_through_a_resume(run, agent, hindsight):
    model = scripted(calls("confirm", order=1), calls("memory_write", content="Order 1 is cancelled"), "Done.")
    built = agent(model, tools=[*TOOLS, *memory_tools(hindsight)], source=hindsight, saved=True)
    run.invoke(built, ask("Cancel 1"), thread(), context={"user_id": "ann"})
    run.invoke(built, Command(resume="yes"), thread())
    assert len(hindsight.scope("ann").episodes(kind="note")) == 1


def test_errors_go_to_the_model_but_a_missing_user_to_the_caller(run, hindsight, memory):
    call = {"type": "tool_call", "id": "a", "name": "memory_write", "args": {"content": "A note"}}
    [write] = memory_tools(memory, ["memory_write"])
    assert run.invoke(write, call | {"args": {}}).status == "error"
    with pytest.raises(InvalidInputError, match="no user_id"):
        run.invoke(memory_tools(hindsight)[0], call)
    hindsight.close()
    assert run.invoke(write, call).status == "error"
    with pytest.raises(StoreError):
        run.invoke(memory_tools(memory, strict=True)[0], call)


def test_schemas_are_flat_and_name_no_scope(memory):
    schemas = json.dumps([convert_to_openai_tool(tool) for tool in memory_tools(memory)])
    assert "task_context" in schemas
    assert not any(word in schemas for word in ("$ref", "anyOf", "user_id", "agent_id"))


def test_retrievers_serve_each_user_their_own(run, hindsight):
    ann = hindsight.scope("ann")
    ann.remember("The kettle is purple", id="note")
    ann.add_fact("kettle", "is made of", "copper")
    episodic, semantic = EpisodicRetriever(hindsight), SemanticRetriever(hindsight)
    [note] = run.invoke(episodic, "purple kettle", thread(user_id="ann"))
    [fact] = run.invoke(semantic, "kettle", thread(user_id="ann"))
    assert (note.id, note.page_content, note.metadata["kind"]) == ("note", "The kettle is purple", "note")
    assert (fact.page_content, fact.metadata["object"]) == ("kettle is made of copper", "copper")
    assert run.invoke(episodic, "purple kettle", thread(user_id="bob")) == []
    assert run.invoke(episodic, " ", thread(user_id="ann")) == []
    with pytest.raises(InvalidInputError, match="no user_id"):
        run.invoke(semantic, "kettle")


def test_a_retrievers_wrong_argument_names_what_was_expected(memory):
    with pytest.raises(InvalidInputError, match="k must be"):
        EpisodicRetriever(memory, k=0)
    with pytest.raises(InvalidInputError, match="unknown key 'top_k'"):
        EpisodicRetriever(memory, top_k=3)
    with pytest.raises(InvalidInputError, match="query must be a string"):
        EpisodicRetriever(memory).invoke({"input": "kettle"})


def test_the_semantic_retriever_finds_lessons(memory):
    with memory.task("Refund order 7") as task:
        task.step("refund", {"order": 7}, error="429 Too Many Requests")
        task.step("refund", {"order": 7, "delay": 2}, result="done")
    [lesson] = SemanticRetriever(memory).invoke("refund: 429 Too Many Requests")
    assert "delay=2" in lesson.page_content
    assert (lesson.metadata["kind"], lesson.metadata["tool"]) == ("lesson", "refund")
