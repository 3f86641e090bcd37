"""Turns without tools are kept word for word, by every part that records."""

from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from hindsight_langchain import HindsightChatMessageHistory, memory_tools, record_node
from tests.support.langchain_agents import ask, calls, scripted, thread

SAID = "We are off on a long trip by train. " * 10 + "Ines uses a wheelchair."
ANSWER = "That sounds like a fine plan for the summer. " * 3 + "Hotel Azul has a lift."


@pytest.fixture(params=["middleware", "node", "history"])
def talk(request, agent, memory):
    def talk(said, answer):
        if request.param == "middleware":
            agent(scripted(answer)).invoke(ask(said), thread())
        elif request.param == "node":
            record_node(memory, strict=True).invoke({"messages": [HumanMessage(said), AIMessage(answer)]}, thread())
        else:
            HindsightChatMessageHistory(memory, "chat").add_messages([HumanMessage(said), AIMessage(answer)])

    return talk


def test_the_end_of_a_long_message_reaches_a_later_conversation(talk, agent, memory):
    talk(SAID, ANSWER)
    stored = {(turn.kind, turn.speaker, turn.text, turn.session_id) for turn in memory.episodes()}
    assert stored == {("turn", "user", SAID, "chat"), ("turn", "assistant", ANSWER, "chat")}
    model = scripted("Yes.")
    agent(model).invoke(ask("On the long trip by train, who uses a wheelchair?"), thread("later"))
    assert "Ines uses a wheelchair" in model.prompt()


def test_an_allergy_does_not_expire(talk, memory):
    for said in ("I am allergic to peanuts", *(f"Tell me joke {number}" for number in range(12))):
        talk(said, "Certainly.")
    assert memory.consolidate(now=datetime.now(UTC) + timedelta(days=800)).merges == []
    assert "allergic to peanuts" in memory.recall("allergic to peanuts").to_prompt()


def test_a_request_to_forget_is_not_remembered(agent, memory):
    memory.remember("I live in Lima", id="home")
    model = scripted(calls("memory_forget", id="home"), "I forgot that you live in Lima.")
    messages = agent(model, tools=memory_tools(memory)).invoke(ask("Forget that I live in Lima"))["messages"]
    record_node(memory, strict=True).invoke({"messages": messages})
    assert memory.episodes() == []


def test_a_user_erased_while_the_model_answers_stays_erased(run, agent, hindsight, memory):
    def erase(_):
        hindsight.forget_user(memory.user_id)
        return "Noted."

    run.invoke(agent(scripted(erase)), ask("I live in Lima"))
    assert memory.episodes() == []
