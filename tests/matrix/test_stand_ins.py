"""The stand-ins can refuse: each rule is broken in turn, in a request that a real client made and that was accepted."""

import copy

import httpx
import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from tests.matrix.threads import Thread
from tests.support.langchain_agents import ask
from tests.support.stand_ins import STAND_INS
from tests.support.stand_ins.agents import SYSTEM, THREAD, TOOLS
from tests.support.stand_ins.clients import langchain_model


def converse(stand_in):
    """With no memory: a request, a call, a result, an answer, a request, three calls and their results."""
    model = langchain_model(stand_in.name, stand_in.url)
    agent = create_agent(model, TOOLS, system_prompt=SYSTEM, checkpointer=InMemorySaver())
    thread = Thread(lambda text: agent.invoke(ask(text), THREAD)["messages"][-1].text, stand_in)
    thread.refund()
    thread.track()
    return thread


def test_an_agent_with_no_memory_is_accepted(stand_in):
    converse(stand_in).assert_only_grew()


def drop(*path):
    return lambda body: reach(body, path[:-1]).pop(path[-1])


def put(*path, value):
    return lambda body: reach(body, path[:-1]).__setitem__(path[-1], value)


def insert(*path, value):
    return lambda body: reach(body, path[:-1]).insert(path[-1], value)


def reach(value, path):
    for key in path:
        value = value[key]
    return value


USER = {"role": "user", "content": "More"}
TEXT = {"type": "text", "text": "More"}
BOUND = "bound to a different conversation"

# What is done to the last request, and the refusal's words. None if that is allowed.
EDITS = {
    "anthropic": {
        "an earlier message changes": (put("messages", 0, "content", value="Other"), BOUND),
        "an earlier call changes": (put("messages", 1, "content", 1, "input", value={}), BOUND),
        "the system prompt changes": (put("system", value="Other"), BOUND),
        "a tool is gone": (drop("tools", 0), BOUND),
        "thinking changes": (put("messages", 1, "content", 0, "thinking", value="Other"), "Invalid signature"),
        "a signature changes": (put("messages", 1, "content", 0, "signature", value="Other"), "Invalid signature"),
        "a gap in the thinking": (drop("messages", 3, "content", 0), "left out"),
        "the first thinking is gone": (drop("messages", 1, "content", 0), None),
        "the last thinking is gone": (drop("messages", 5, "content", 0), None),
        "a cache mark is added": (put("messages", 1, "content", 1, "cache_control", value={"type": "ephemeral"}), None),
        "a result is gone": (drop("messages", 6, "content", 0), "must have one tool_result"),
        "a call is gone": (drop("messages", 5, "content", 1), "must have a tool_use"),
        "text before the results": (insert("messages", 6, "content", 0, value=TEXT), "must come first"),
        "an empty message": (put("messages", 4, "content", value=[]), "non-empty content"),
        "an empty text": (put("messages", 4, "content", value=" "), "Text blocks"),
        "it ends with the assistant": (drop("messages", 6), "must end with a user"),
    },
    "openai-chat": {
        "a result is gone": (drop("messages", -1), "must be followed by a tool message"),
        "a call is gone": (drop("messages", 2), "must answer a preceding tool call"),
        "a user between call and result": (insert("messages", 3, value=USER), "must be followed by a tool message"),
        "an empty list of calls": (put("messages", 4, "tool_calls", value=[]), "empty array"),
        "no content": (put("messages", 4, "content", value=None), "must not be null"),
        "two users in a row": (insert("messages", 1, value=USER), None),
    },
    "alternating": {
        "two users in a row": (insert("messages", 1, value=USER), "must alternate"),
        "a user after a result": (drop("messages", 4), "must alternate"),
        "a later system message": (insert("messages", 5, value={"role": "system", "content": "x"}), "must alternate"),
        "the assistant opens": (drop("messages", 1), "must alternate"),
        "a result is gone": (drop("messages", -1), "must be followed by a tool message"),
    },
    "openai-responses": {
        "a result is gone": (drop("input", -1), "No tool output"),
        "a call is gone": (drop("input", -4), "No tool call"),
        "an answer is gone from its reasoning": (drop("input", 6), "required following item"),
        "reasoning is gone from its call": (drop("input", 2), "required reasoning"),
        "encrypted reasoning changes": (put("input", 2, "encrypted_content", value="Other"), "could not be verified"),
        "reasoning has another id": (put("input", 2, "id", value="rs_other"), "not found"),
    },
    "gemini": {
        "this turn's signature is gone": (drop("contents", 5, "parts", 1, "thoughtSignature"), "missing a thought"),
        "an earlier signature is gone": (drop("contents", 1, "parts", 1, "thoughtSignature"), None),
        "a signature changes": (put("contents", 1, "parts", 1, "thoughtSignature", value="AAAA"), "Corrupted"),
        "a result is gone": (drop("contents", 6, "parts", 0), "number of function responses"),
        "a call opens the thread": (drop("contents", 0), "must come after a user turn"),
        "a call follows an answer": (drop("contents", 4), "must come after a user turn"),
        "it ends with the model": (drop("contents", 6), "must end with a user"),
        "an empty turn": (put("contents", 3, "parts", value=[]), "must not be empty"),
    },
    "gemini-without-ids": {
        "a call is given an id": (put("contents", 5, "parts", 2, "functionCall", "id", value="track_5_1"), "Unknown"),
    },
}


@pytest.mark.parametrize(("name", "case"), [(name, case) for name in EDITS for case in EDITS[name]])
def test_a_rule(name, case, monkeypatch):
    edit, words = EDITS[name][case]
    with STAND_INS[name]() as stand_in:
        sent, serve = [], stand_in.serve
        monkeypatch.setattr(stand_in, "serve", lambda *given: sent.append(copy.deepcopy(given)) or serve(*given))
        converse(stand_in)
        path, body = sent[-1]
        edit(body)
        response = httpx.post(stand_in.url + path, json=body)
    assert response.status_code == (400 if words else 200), response.text
    assert [words in refusal for refusal in stand_in.refusals] == [True] * bool(words), response.text
