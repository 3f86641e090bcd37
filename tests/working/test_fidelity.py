"""What a provider sent goes back unchanged, from either framework's messages and through every store of logs."""

import json
from functools import partial

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from llama_index.core.base.llms.types import ChatMessage, ImageBlock, TextBlock, ThinkingBlock, ToolCallBlock

from hindsight_core import Hindsight, WorkingOptions
from hindsight_langchain import HindsightChatMessageHistory
from hindsight_langchain.messages import identified, restored
from hindsight_llamaindex import HindsightMemory
from tests.support.chats import calling, result, user

SIGNATURE = bytes(range(256))
# Redaction would take these for secrets, and shortening for long text.
SECRET_LIKE = "sk-ant-api03-" + "Ab1" * 40
THOUGHT = f"password = {SECRET_LIKE} " + "hm " * 4_000


def call(id, tool="track", arguments=None):
    return ToolCallBlock(tool_call_id=id, tool_name=tool, tool_kwargs={"order": 7} if arguments is None else arguments)


def asking(*blocks, **kwargs):
    return ChatMessage(role="assistant", blocks=list(blocks), additional_kwargs=kwargs)


def answer(text="ok", **kwargs):
    return ChatMessage(text, role="tool", additional_kwargs=kwargs)


LLAMAINDEX = {
    "signature in bytes": [
        asking(
            ThinkingBlock(content=THOUGHT, additional_information={"thought_signature": SIGNATURE}),
            call("a"),
            thought_signatures=[None, SIGNATURE],
        ),
        answer(tool_call_id="a"),
    ],
    "named for their tool": [
        asking(call("track"), call("track", arguments={"order": 8})),
        answer("7", tool_call_id="track"),
        answer("8", tool_call_id="track"),
    ],
    "no ids": [asking(call(None), call(None, "refund"), call(None)), answer("1"), answer("2"), answer("3")],
    "empty ids": [asking(call(""), call("")), answer("1", tool_call_id=""), answer("2", tool_call_id="")],
    "calls between blocks": [
        asking(
            call("a"),
            ThinkingBlock(content="", additional_information={"signature": SECRET_LIKE}),
            call("b"),
            TextBlock(text="Both are asked."),
            ImageBlock(image=SIGNATURE, image_mimetype="image/png"),
            call("c"),
        ),
        *(answer(tool_call_id=id) for id in "abc"),
    ],
    "arguments as text": [
        asking(TextBlock(text=""), call("a", arguments='{"order":7,"note":"\\u00e9"}'), call("b", arguments="")),
        *(answer(tool_call_id=id) for id in "ab"),
    ],
}

LANGCHAIN = {
    "bytes": [
        AIMessage(
            [{"type": "reasoning_content", "reasoning_content": {"redacted_content": SIGNATURE}}],
            tool_calls=[{"id": "a", "name": "track", "args": {}}],
            additional_kwargs={"signatures": {"a": SIGNATURE}},
        ),
        ToolMessage("ok", tool_call_id="a", artifact=SIGNATURE),
    ],
    "signed and encrypted": [
        AIMessage(
            [
                {"type": "thinking", "thinking": THOUGHT, "signature": SECRET_LIKE},
                {"type": "tool_use", "id": "a", "name": "track", "input": {"order": 7}},
                {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SECRET_LIKE},
                {"type": "text", "text": "Asked."},
            ],
            tool_calls=[{"id": "a", "name": "track", "args": {"order": 7}}],
        ),
        ToolMessage("ok", tool_call_id="a"),
    ],
    "no ids": [
        AIMessage("", tool_calls=[{"id": None, "name": "track", "args": {"order": n}} for n in (7, 8)]),
        ToolMessage("7", tool_call_id=""),
        ToolMessage("8", tool_call_id=""),
    ],
    "arguments that are no object": [
        AIMessage("", invalid_tool_calls=[{"id": "a", "name": "track", "args": '["x"]', "error": "No object"}]),
        ToolMessage("Error", tool_call_id="a", status="error"),
    ],
}


@pytest.fixture(params=["sql", pytest.param("redis", marks=pytest.mark.service)])
def reopen(request, location, embedder):
    """Each call opens the store anew, so nothing can come from an object that the writer kept."""
    url = None
    if request.param == "redis":
        server = request.getfixturevalue("shared_redis")
        server.client.flushall()
        url = server.url
    return lambda: Hindsight(location, embedder=embedder, working=WorkingOptions(redis_url=url))


@pytest.mark.parametrize("case", LLAMAINDEX)
def test_llamaindex_messages_come_back_unchanged(reopen, case):
    messages = [ChatMessage("Track it"), *LLAMAINDEX[case], ChatMessage("Done", role="assistant")]
    with reopen() as hindsight:
        HindsightMemory.from_defaults(hindsight.scope("alice"), "chat", strict=True).put_messages(messages)
    with reopen() as hindsight:
        chat = HindsightMemory.from_defaults(hindsight.scope("alice"), "chat", strict=True)
        assert chat.get_all() == messages
        assert chat.get() == messages


@pytest.mark.parametrize("case", LANGCHAIN)
def test_langchain_messages_come_back_unchanged(reopen, case):
    messages = [HumanMessage("Track it"), *LANGCHAIN[case], AIMessage("Done")]
    with reopen() as hindsight:
        HindsightChatMessageHistory(hindsight.scope("alice"), "chat", strict=True).add_messages(messages)
    with reopen() as hindsight:
        history = HindsightChatMessageHistory(hindsight.scope("alice"), "chat", strict=True)
        assert history.all_messages() == messages
        assert history.messages == messages


def test_a_signature_that_the_first_release_stored_as_a_repr_is_read_as_bytes(memory):
    stored = calling("a") | {"llamaindex": {"additional_kwargs": {"thought_signatures": [str(SIGNATURE), None]}}}
    memory.session("chat").extend([user("go"), stored, result("a")])
    shown = HindsightMemory.from_defaults(memory, "chat").get_all()[1]
    assert shown.additional_kwargs == {"thought_signatures": [SIGNATURE, None]}


def test_a_signature_is_not_counted_as_text(memory):
    def tokens(signature):
        thinking = ThinkingBlock(content="Hm", additional_information={"signature": signature})
        HindsightMemory.from_defaults(memory, "chat").set([ChatMessage("go"), asking(thinking, TextBlock(text="ok"))])
        return memory.session("chat").stats().view_tokens

    assert tokens("s" * 20_000) == tokens("s")


as_json = partial(json.dumps, ensure_ascii=False)
INLINE = {
    "anthropic": lambda id, args: {"type": "tool_use", "id": id, "name": "write", "input": args},
    "anthropic, streamed": lambda id, args: (
        {"type": "tool_use", "id": id, "name": "write", "input": {}, "partial_json": as_json(args)}
    ),
    "responses": lambda id, args: (
        {"type": "function_call", "id": "fc_1", "call_id": id, "name": "write", "arguments": as_json(args)}
    ),
    "responses, free text": lambda id, args: (
        {"type": "custom_tool_call", "id": "ctc_1", "call_id": id, "name": "write", "input": args["text"]}
    ),
    "standard blocks": lambda id, args: (
        {"type": "tool_call", "id": id, "name": "write", "args": args, "extras": {"arguments": as_json(args)}}
    ),
}


def writing(inline, text, ids="a"):
    calls = [{"id": id, "name": "write", "args": {"text": text}} for id in ids]
    asked = AIMessage([inline(id, {"text": text}) for id in ids] if inline else "", tool_calls=calls)
    return [HumanMessage("Write it"), asked, *(ToolMessage("written", tool_call_id=id) for id in ids)]


def fitted(memory, messages):
    given = identified(messages)
    view = memory.context_window(max_tokens=8_000).fit(given)
    return restored(view.messages, given), view


@pytest.mark.parametrize("form", INLINE)
def test_a_call_inside_the_content_is_counted_once(memory, form):
    messages = writing(INLINE[form], "word " * 4_000)
    shown, view = fitted(memory, messages)
    assert shown == messages
    assert 4_000 < view.tokens == fitted(memory, writing(None, "word " * 4_000))[1].tokens


@pytest.mark.parametrize("form", INLINE)
def test_a_call_inside_the_content_is_shortened_like_any_other(memory, form):
    text = f"START {'word ' * 17_600} END"
    messages = writing(INLINE[form], text)
    (_, asked, _), view = fitted(memory, messages)
    [short] = asked.tool_calls
    assert view.fits
    assert 20_000 < len(short["args"]["text"]) < 40_000
    assert asked.tool_calls == fitted(memory, writing(None, text))[0][1].tool_calls
    assert asked.content == [INLINE[form]("a", short["args"])]
    assert messages == writing(INLINE[form], text)


@pytest.mark.parametrize("form", ["anthropic", "responses"])
def test_a_repeated_id_is_renamed_in_the_call_its_copy_and_its_result(memory, form):
    (_, asked, *results), _ = fitted(memory, writing(INLINE[form], "x", ids="aa"))
    ids = [each["id"] for each in asked.tool_calls]
    assert len(set(ids)) == 2
    assert [part.get("call_id", part["id"]) for part in asked.content] == ids
    assert [each.tool_call_id for each in results] == ids


@pytest.mark.parametrize("has_block", [True, False])
def test_a_call_that_llamaindex_keeps_in_additional_kwargs_is_shortened_there(memory, has_block):
    arguments = json.dumps({"text": "word " * 17_600})
    record = {"id": "a", "type": "function", "function": {"name": "write", "arguments": arguments}}
    asked = asking(*[call("a", "write", arguments)][:has_block], tool_calls=[record])
    chat = HindsightMemory.from_defaults(memory, token_limit=8_000, record=False)
    chat.set([ChatMessage("Write it"), asked, answer(tool_call_id="a")])
    shown = chat.get()[1]
    short = shown.additional_kwargs["tool_calls"][0]["function"]["arguments"]
    assert 20_000 < len(json.loads(short)["text"]) < 40_000
    assert shown.blocks == [call("a", "write", short)][:has_block]
