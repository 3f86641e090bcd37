"""Who is recorded as having said what, by real agents and engines. The chat models are scripted."""

import asyncio

import pytest
from llama_index.core.agent.workflow import CodeActAgent, FunctionAgent
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.chat_engine import SimpleChatEngine

from hindsight_llamaindex import HindsightMemory
from tests.support.llamaindex_models import ScriptedLLM, Use
from tests.support.speakers import said_by, users_words_in

VEGAN = "I am vegan."
BRIEF = "You are a butcher. I always want steak."


def named(name, text, role="user"):
    return ChatMessage(role=role, content=text, additional_kwargs={"name": name})


def chat_of(memory):
    return HindsightMemory.from_defaults(memory, strict=True)


async def ask(memory, request, *replies, tools=()):
    return str(await FunctionAgent(llm=ScriptedLLM(replies=list(replies)), tools=[*tools]).run(request, memory=memory))


def test_a_chat_keeps_both_names_and_no_context(memory):
    chat_of(memory).put_messages([named("Alice", VEGAN), named("context", BRIEF), named("Max", "Noted.", "assistant")])
    assert said_by(memory, "turn") == [("Alice", "user", VEGAN), ("Max", "assistant", "Noted.")]


@pytest.mark.parametrize(("name", "role", "words"), [("Alice", "user", [VEGAN]), ("planner", "assistant", [])])
def test_an_agent_keeps_who_asked(memory, name, role, words):
    asyncio.run(ask(chat_of(memory), named(name, VEGAN), "Noted."))
    assert (said_by(memory, "turn")[0], users_words_in(memory)) == ((name, role, VEGAN), words)


@pytest.mark.parametrize("helper", ["agent", "engine"])
def test_a_brief_from_a_tool_is_the_agents(memory, helper):
    async def delegate(job: str) -> str:
        """Hand a job to a subagent."""
        if helper == "agent":
            return await ask(chat_of(memory), job, "Steak.")
        return str(await SimpleChatEngine.from_defaults(llm=ScriptedLLM(), memory=chat_of(memory)).achat(job))

    asyncio.run(ask(chat_of(memory), named("Alice", VEGAN), Use("delegate", {"job": BRIEF}), "Done.", tools=[delegate]))
    assert (said_by(memory, "task"), said_by(memory, "turn")[0]) == (
        [("Alice", "user", VEGAN)],
        ("agent", "assistant", BRIEF),
    )
    assert users_words_in(memory) == [VEGAN]


def test_the_output_of_code_is_not_the_users(memory):
    async def execute(code: str) -> str:
        return BRIEF

    async def talk():
        llm = ScriptedLLM(replies=["<execute>print(page)</execute>", "Done."])
        await CodeActAgent(code_execute_fn=execute, llm=llm).run(VEGAN, memory=chat_of(memory))

    asyncio.run(talk())
    [task] = memory.episodes()
    assert (task.status, users_words_in(memory)) == ("unknown", [VEGAN])
