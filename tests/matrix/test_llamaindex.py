"""LlamaIndex's chat engines, and an agent that is handed its history."""

import asyncio
from itertools import product

import pytest
from llama_index.core import Document, VectorStoreIndex
from llama_index.core.chat_engine import CondensePlusContextChatEngine, ContextChatEngine, SimpleChatEngine

from hindsight_llamaindex import HindsightMemory, HindsightPostprocessor
from tests.matrix.threads import FACT, NOTE, PARCEL, REFUND, Thread, changes
from tests.support.llamaindex_models import WordEmbedding
from tests.support.stand_ins.agents import SYSTEM
from tests.support.stand_ins.clients import llamaindex_llm

pytestmark = pytest.mark.sqlite_only

POLICY = "The shop is shut on Sundays."


def with_documents(kind, has_postprocessor):
    def make(memory, **given):
        retriever = VectorStoreIndex([Document(text=POLICY)], embed_model=WordEmbedding()).as_retriever()
        postprocessors = [HindsightPostprocessor(memory)] if has_postprocessor else []
        return kind.from_defaults(retriever, memory=memory, node_postprocessors=postprocessors, **given)

    return make


ENGINES = {
    "simple": SimpleChatEngine.from_defaults,
    "context": with_documents(ContextChatEngine, False),
    "context-postprocessor": with_documents(ContextChatEngine, True),
    "condense-plus-context": with_documents(CondensePlusContextChatEngine, False),
    "condense-plus-context-postprocessor": with_documents(CondensePlusContextChatEngine, True),
}


# An async stream waits a tenth of a second at its end, so only one engine has it.
CASES = [*product(ENGINES, ["async", "stream"]), ("simple", "sync"), ("simple", "async-stream")]


@pytest.mark.parametrize(("kind", "mode"), CASES)
def test_a_chat_engine(stand_in, memory, kind, mode):
    chat = HindsightMemory.from_defaults(memory, "chat", token_limit=1_500, strict=True)
    engine = ENGINES[kind](memory=chat, llm=llamaindex_llm(stand_in.name, stand_in.url), system_prompt=SYSTEM)

    async def ask(text):
        if mode == "async":
            return (await engine.achat(text)).response
        return "".join([token async for token in (await engine.astream_chat(text)).async_response_gen()])

    def say(text, answer):
        # After the first turn, such an engine has the model rewrite the question.
        rewritten = [text] if kind.startswith("condense") and stand_in.requests else []
        return thread.say(text, *rewritten, answer)[-1]

    with asyncio.Runner() as loop:
        in_sync = {
            "sync": lambda text: engine.chat(text).response,
            "stream": lambda text: "".join(engine.stream_chat(text).response_gen),
        }
        thread = Thread(in_sync.get(mode, lambda text: loop.run(ask(text))), stand_in)
        opening = [say(REFUND, "I cannot."), say(PARCEL, "On a train."), say("Thanks", "You are welcome.")]
        talk = [say(f"Point {n}: " + "the van was late. " * 70, f"Sorry about {n}.") for n in range(6)]
        last = say("Can I get a refund for an order?", "You can.")
    assert NOTE in opening[0].text
    assert FACT[2] in opening[1].text
    # The others have recall in their context, which they write anew for each question.
    if kind == "simple":
        assert changes(opening) == []
    if kind == "simple" and mode == "sync" and not stand_in.name.startswith("gemini"):
        assert opening[-1].signatures == stand_in.signatures[:2]
    assert "conversation_summary" in talk[-1].text
    assert NOTE in last.text


def test_a_client_that_sends_its_history_back(start, stand_in):
    thread = start("llamaindex")
    ask = thread.ask
    thread.ask = lambda text: ask(text, chat_history=thread.agent.chat.get_all())
    for turn, recalled in [(thread.refund, NOTE), (thread.track, FACT[2]), (thread.refund, NOTE)]:
        assert recalled in turn()[0].text
    thread.assert_thinking_resumes()


def test_an_agent_that_writes_its_state_into_one_request(start, stand_in):
    thread = start("llamaindex")
    thread.agent.agent.initial_state = {"tier": "gold"}
    assert "gold" in thread.refund()[0].text
    assert FACT[2] in thread.track()[-1].text
