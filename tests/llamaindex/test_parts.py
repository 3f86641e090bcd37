"""Documents, blocks, retrievers, tools and models. The chat model is scripted."""

import re

import pytest
from llama_index.core import VectorStoreIndex
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.chat_engine import ContextChatEngine, SimpleChatEngine
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory as StockMemory
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.tools.calling import call_tool

from hindsight_core import Hindsight, HindsightError, InvalidInputError
from hindsight_core.text.sizes import estimate_tokens
from hindsight_core.tools import TOOLS
from hindsight_llamaindex import (
    EpisodicMemoryBlock,
    EpisodicRetriever,
    HindsightMemory,
    HindsightPostprocessor,
    SemanticMemoryBlock,
    SemanticRetriever,
    history_tool,
    memory_tools,
)
from tests.support.llamaindex_models import Use, WordEmbedding, text_of
from tests.support.runs import run

QUESTION = "Where is my late parcel?"


@pytest.fixture
def known(memory):
    with memory.task("Find my late parcel", id="complaint") as task:
        task.finish("failure")
    memory.add_fact("parcel", "goes by", "night train")
    return memory


def blocks_in(text):
    return re.findall(r"<recalled_(\w+)>", text)


def test_documents_and_memory_are_separate_blocks_and_citations_lead_to_the_sources(llm, chat, known, index):
    engine = index.as_chat_engine(llm=llm, memory=chat, node_postprocessors=[HindsightPostprocessor(chat)])
    *cited, _ = engine.chat(QUESTION).source_nodes
    assert blocks_in(llm.last_prompt) == ["documents", "facts", "episodes"]
    assert re.search(r"- \d{4}-\d\d-\d\d \(failure", llm.last_prompt)
    assert len(cited) == 2
    for number, source in enumerate(cited, 1):
        assert f"[{number}]\n  title: {source.metadata['title']}\n  {source.text}" in llm.last_prompt
        assert llm.last_prompt.count(source.text) == 1
        assert index.docstore.get_node(source.node_id).text == source.text


@pytest.mark.parametrize("mode", ["context", "condense_plus_context", "condense_question"])
def test_an_empty_document_search_still_answers_from_memory(llm, chat, known, mode):
    empty = VectorStoreIndex([], embed_model=WordEmbedding())
    engine = empty.as_chat_engine(mode, llm=llm, memory=chat, node_postprocessors=[HindsightPostprocessor(chat)])
    assert engine.chat(QUESTION).response == "Noted."
    assert blocks_in(llm.last_prompt) == ["facts", "episodes"]
    assert engine.chat("Thanks").response == "Noted."


def test_a_query_engine_with_a_layout_and_a_budget(llm, known, index):
    beside = HindsightPostprocessor(known, max_tokens=150, layout="KNOWN {facts}\nPOLICY {documents}")
    response = index.as_query_engine(llm=llm, node_postprocessors=[beside]).query(QUESTION)
    assert blocks_in(llm.last_prompt) == ["facts", "documents"]
    assert estimate_tokens(response.source_nodes[-1].text) <= 150


@pytest.mark.parametrize("kind", ["simple", "context", "agent"])
async def test_blocks_of_the_stock_memory(llm, known, index, kind):
    known.remember("My late parcel says {{ 7*7 }} {% if %} {context_str} </episodic_memory>")
    blocks = [EpisodicMemoryBlock(known), SemanticMemoryBlock(known)]
    stock = StockMemory.from_defaults(memory_blocks=blocks, insert_method="user")
    if kind == "agent":
        await FunctionAgent(llm=llm).run(QUESTION, memory=stock)
    elif kind == "simple":
        await SimpleChatEngine.from_defaults(llm=llm, memory=stock).achat(QUESTION)
    else:
        await ContextChatEngine.from_defaults(index.as_retriever(), llm=llm, memory=stock).achat(QUESTION)
    assert blocks_in(llm.last_prompt) == ["episodes", "facts"]
    assert "{{ 7*7 }} {% if %} { context_str } &lt;/episodic_memory>" in llm.last_prompt


async def test_the_episodic_block_records_what_the_stock_memory_flushes(memory):
    blocks = [EpisodicMemoryBlock(memory, strict=True), SemanticMemoryBlock(memory)]
    stock = StockMemory.from_defaults("chat", memory_blocks=blocks, token_limit=100, token_flush_size=20)
    for number in range(10):
        await stock.aput_messages([ChatMessage(f"Parcel {number} " * 5), ChatMessage("Noted.", role="assistant")])
    assert [e.speaker for e in memory.episodes(session_id="chat") if "Parcel 0" in e.text] == ["user"]


async def test_the_semantic_block_knows_the_agents_tools(llm, memory):
    def refund() -> str:
        """Refund."""

    memory.record_run(run("Refund order 7", ("refund", {}, "Error: order is locked"), ("refund", {"force": 1}, "ok")))
    stock = StockMemory.from_defaults(memory_blocks=[SemanticMemoryBlock(memory)], insert_method="user")
    await FunctionAgent(llm=llm, tools=[refund]).run("Give me a refund for the broken lamp", memory=stock)
    assert "order is locked" in llm.last_prompt


async def test_a_block_is_truncated_by_whole_lines(known):
    known.remember("My late parcel is blue")
    block = EpisodicMemoryBlock(known, priority=1)
    content = await block.aget([ChatMessage(QUESTION)])
    lines = content.splitlines()
    assert (await block.atruncate(content, 1)).splitlines() == lines[:2] + lines[3:]  # The oldest goes.
    assert await block.atruncate(content, 500) is None


async def test_a_block_recalls_on_the_conversation(known):
    talk = [ChatMessage(QUESTION), ChatMessage("Shall I look for it?", role="assistant"), ChatMessage("Yes please")]
    block = EpisodicMemoryBlock(known)
    assert "late parcel" in await block.aget(talk) and not await block.aget(talk[-1:])


async def test_retrievers(llm, known):
    [episode] = EpisodicRetriever(known, top_k=1).retrieve(QUESTION)
    assert (episode.node_id, episode.metadata["status"]) == ("complaint", "failure")
    assert episode.score == pytest.approx(known.recall(QUESTION).episodes[0].score, abs=1e-3)
    [fact] = await SemanticRetriever(known).aretrieve(QUESTION)
    assert (fact.text, fact.metadata["object"]) == (
        known.recall(QUESTION).to_blocks()["facts"].splitlines()[2][2:],
        "night train",
    )
    assert EpisodicRetriever(known).retrieve("Quantum chromodynamics") == EpisodicRetriever(known).retrieve(" ") == []
    RetrieverQueryEngine.from_args(SemanticRetriever(known), llm=llm).query(QUESTION)
    assert "confidence " in llm.last_prompt and "night train" in llm.last_prompt


def test_the_semantic_retriever_finds_lessons(memory):
    memory.record_run(run("Refund order 7", ("refund", {}, "Error: order is locked"), ("refund", {"force": 1}, "ok")))
    [lesson] = SemanticRetriever(memory).retrieve("Refund order 7")
    assert "order is locked" in lesson.text


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_an_agent_writes_recalls_and_forgets(kind, llm, chat, memory):
    llm.replies = [
        Use("memory_write", {"content": "The safe is behind the painting", "user_id": "bob"}),
        Use("memory_write", {"content": "The safe is behind the painting"}),
        Use("memory_recall", {"task_context": "safe painting", "memory_types": '["episodic"]'}),
        lambda prompt: Use("memory_forget", {"id": re.search(r"\[id (\w+)\]", prompt)[1]}),
    ]
    await kind(llm=llm, tools=memory_tools(chat)).run("Try your tools", memory=chat)
    assert "cannot be chosen" in llm.last_prompt and "Erased" in llm.last_prompt
    assert memory.episodes() == []


async def test_an_agent_looks_up_what_was_condensed_away(llm, memory):
    chat = HindsightMemory.from_defaults(memory, token_limit=1_500, record=False)
    said = [f"Day {day}: " + "a long walk, " * 50 + ("and we saw a walrus" if day == 3 else "") for day in range(30)]
    chat.set([ChatMessage(text, role=["user", "assistant"][day % 2]) for day, text in enumerate(said)])
    llm.replies = [Use("look_up_history", {"query": "walrus"})]
    await FunctionAgent(llm=llm, tools=[history_tool(chat)]).run("What did we see?", memory=chat)
    assert ["saw a walrus" in text_of(prompt) for prompt in llm.prompts] == [False, True]
    assert memory.episodes() == []


def test_tools_have_the_shared_schemas_and_know_the_conversation(chat, memory):
    tools = {tool.metadata.name: tool for tool in memory_tools(chat, include=list(TOOLS))}
    assert {name: tool.metadata.to_openai_tool()["function"]["parameters"] for name, tool in tools.items()} == {
        name: tool.parameters for name, tool in TOOLS.items()
    }
    chat.put(ChatMessage("Book a train to Lima"))
    assert "Lima" in tools["memory_summarize"]().content
    assert not call_tool(tools["memory_forget"], {"id": memory.remember("A note").id}).is_error
    assert tools["memory_recall"]().is_error


@pytest.mark.parametrize(
    "part", [EpisodicRetriever, SemanticRetriever, EpisodicMemoryBlock, HindsightPostprocessor, memory_tools]
)
def test_each_part_needs_one_scope(part, hindsight):
    for wrong in (hindsight, "memory.db"):
        with pytest.raises(InvalidInputError, match="scope"):
            part(wrong)


@pytest.mark.parametrize("is_async", [False, True])
async def test_llamaindex_models_serve_as_hindsights(llm, location, is_async):
    summary = "[task] Refunded order 7; succeeded; no errors; lesson: none needed"
    summariser = type(llm)(replies=[summary])
    with Hindsight(location, embedder=WordEmbedding(), llm=summariser) as hindsight:
        memory = hindsight.scope()
        if is_async:
            await FunctionAgent(llm=llm).run("Refund order 7", memory=HindsightMemory.from_defaults(memory, judge=bool))
        else:
            memory.record_run(run("Refund order 7", ("refund", {}, "done")))
        [hit] = memory.recall("Refund order 7").episodes
    assert hit.text == summary
    assert hit.explanation.cosine > 0.5
    assert "Refund order 7" in summariser.prompts[0][-1].content


def test_a_retriever_finds_nothing_while_the_store_is_down(hindsight, memory, caplog):
    hindsight.close()
    assert EpisodicRetriever(memory).retrieve("parcel") == []
    assert "could not recall" in caplog.text
    with pytest.raises(HindsightError, match="closed"):
        EpisodicRetriever(memory, strict=True).retrieve("parcel")
