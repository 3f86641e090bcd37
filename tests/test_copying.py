"""A copy of anything that holds a store shares the store, and a pickle of it says what to do."""

import copy
import pickle

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel

import hindsight_langchain as langchain
import hindsight_llamaindex as llamaindex
from hindsight_core import AsyncHindsight, AsyncMemory, FactOptions, HindsightError, WorkingOptions
from hindsight_core.providers import OpenAIChat, OpenAIEmbedder

SECRET = "plain-looking-words"
HOLDERS = {
    "Memory": lambda memory: memory,
    "Task": lambda memory: memory.task("Refund"),
    "Session": lambda memory: memory.session("chat"),
    "ContextWindow": lambda memory: memory.context_window(),
    "AsyncMemory": AsyncMemory,
    "AsyncSession": lambda memory: AsyncMemory(memory).session("chat"),
    "AsyncContextWindow": lambda memory: AsyncMemory(memory).context_window(),
    "middleware": langchain.HindsightMiddleware,
    "LangChain episodes": langchain.EpisodicRetriever,
    "LangChain facts": langchain.SemanticRetriever,
    "LangChain tools": langchain.memory_tools,
    "recall_runnable": langchain.recall_runnable,
    "record_node": langchain.record_node,
    "history": lambda memory: langchain.HindsightChatMessageHistory(memory, "chat"),
    "classic memory": lambda memory: langchain.HindsightMemory(memory, "chat"),
    "LlamaIndex episodes": llamaindex.EpisodicRetriever,
    "LlamaIndex facts": llamaindex.SemanticRetriever,
    "LlamaIndex tools": llamaindex.memory_tools,
    "history_tool": lambda memory: llamaindex.history_tool(llamaindex.HindsightMemory.from_defaults(memory)),
    "episodic block": llamaindex.EpisodicMemoryBlock,
    "semantic block": llamaindex.SemanticMemoryBlock,
    "postprocessor": llamaindex.HindsightPostprocessor,
    "chat model": lambda _: OpenAIChat(base_url="http://127.0.0.1/v1", api_key=SECRET),
    "embedder": lambda _: OpenAIEmbedder(base_url="http://127.0.0.1/v1", api_key=SECRET),
    "Redis login": lambda _: WorkingOptions(redis_url=f"redis://:{SECRET}@127.0.0.1"),
    "Redis query": lambda _: WorkingOptions(redis_url=f"redis://127.0.0.1?password={SECRET}"),
    "Neo4j login": lambda _: FactOptions(neo4j_url=f"bolt://neo4j:{SECRET}@127.0.0.1"),
    "Neo4j password": lambda _: FactOptions(neo4j_url="bolt://127.0.0.1", neo4j_password=SECRET),
}


def check_copies(holder):
    assert type(copy.copy(holder)) is type(copy.deepcopy(holder)) is type(holder)
    for protocol in (0, pickle.HIGHEST_PROTOCOL):
        with pytest.raises(HindsightError, match="Make it in the process that uses it"):
            pickle.dumps(holder, protocol)


@pytest.mark.parametrize("name", HOLDERS)
def test_each_holder_is_copied_and_not_pickled(memory, name):
    check_copies(HOLDERS[name](memory))


async def test_so_are_the_store_and_an_async_task(hindsight):
    for holder in (hindsight, AsyncHindsight(hindsight), await AsyncHindsight(hindsight).scope().task("Refund")):
        check_copies(holder)


async def test_deep_copies_share_the_store(memory):
    retrievers = copy.deepcopy([langchain.EpisodicRetriever(memory), llamaindex.EpisodicRetriever(memory)])
    await copy.deepcopy(AsyncMemory(memory)).remember("The boiler was serviced", id="boiler")
    copy.deepcopy(memory.session("chat")).append({"role": "user", "content": "Hello"})
    assert [found.id for found in retrievers[0].invoke("boiler")] == ["boiler"]
    assert [found.node_id for found in await retrievers[1].aretrieve("boiler")] == ["boiler"]
    assert len(memory.session("chat").messages()) == 1


def test_a_deep_copy_of_the_middleware_records_turns(memory):
    middleware = copy.deepcopy([langchain.HindsightMiddleware(memory)])
    agent = create_agent(GenericFakeChatModel(messages=iter(["Noted: Hangzhou."])), middleware=middleware)
    agent.invoke({"messages": [{"role": "user", "content": "I moved to Hangzhou"}]})
    assert "I moved to Hangzhou" in [episode.text for episode in memory.episodes()]


def test_a_refused_pickle_leaves_the_postprocessor_working(memory):
    memory.remember("The boiler was serviced")
    postprocessor = llamaindex.HindsightPostprocessor(memory)
    check_copies(postprocessor)
    for each in (postprocessor, copy.deepcopy(postprocessor)):
        assert "serviced" in each.postprocess_nodes([], query_str="boiler")[-1].text


def test_options_without_a_secret_and_records_are_pickled(memory):
    memory.remember("The boiler was serviced")
    memory.add_fact("boiler", "is in", "cellar")
    plain = WorkingOptions(redis_url="redis://127.0.0.1"), FactOptions(max_hops=2)
    for value in (*plain, memory.recall("boiler"), memory.episodes(), memory.facts()):
        assert pickle.loads(pickle.dumps(value)) == value
