"""Real agents of both frameworks on real clients, behind one way to take a turn. Close each after use."""

import asyncio

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.agent.workflow import FunctionAgent

from hindsight_langchain import HindsightMiddleware
from hindsight_llamaindex import HindsightMemory
from tests.support.stand_ins.clients import langchain_model, llamaindex_llm

SYSTEM = "You work in support."
THREAD = {"configurable": {"thread_id": "chat"}}


def refund(order: int, delay: int = 0) -> str:
    """Refund an order."""
    return f"Refunded {order}" if delay else "Error: 429 Too Many Requests"


def track(order: int) -> str:
    """Say where an order is."""
    return f"Order {order} is in Leeds"


def read(page: int) -> str:
    """Read a page of the handbook."""
    return f"Page {page}. " + "Parcels are weighed and labelled. " * 40


def write(text: str) -> str:
    """Write a report."""
    return f"Wrote {len(text)} characters"


TOOLS = (refund, track, read, write)


class Agent:
    def __init__(self, mode):
        self.mode = mode
        # One loop for all turns, since async clients keep to the one that they first ran on.
        self.loop = asyncio.Runner()

    def close(self):
        self.loop.close()


class LangChainAgent(Agent):
    modes = ("sync", "async", "stream", "async-stream")

    def __init__(self, name, url, memory, mode="sync", *, tools=TOOLS, max_tokens=None, saver=None, **options):
        """With `saver=False` there is no checkpointer, and the history is sent back with each request."""
        super().__init__(mode)
        self.messages = []
        middleware = HindsightMiddleware(memory, working={"max_tokens": max_tokens}, strict=True, **options)
        self.graph = create_agent(
            langchain_model(name, url),
            tools,
            system_prompt=SYSTEM,
            middleware=[middleware],
            checkpointer=InMemorySaver() if saver is None else saver or None,
        )

    def say(self, text, config=THREAD):
        if self.graph.checkpointer:
            return self.run({"messages": [HumanMessage(text)]}, config)
        return self.run({"messages": [*self.messages, HumanMessage(text)]}, None)

    def run(self, given, config=THREAD):
        async def read_all():
            return [chunk async for chunk in self.graph.astream(given, config, stream_mode=modes)]

        modes = ["messages", "values"]
        if self.mode == "sync":
            state = self.graph.invoke(given, config)
        elif self.mode == "async":
            state = self.loop.run(self.graph.ainvoke(given, config))
        else:
            is_sync = self.mode == "stream"
            chunks = self.graph.stream(given, config, stream_mode=modes) if is_sync else self.loop.run(read_all())
            state = [data for kind, data in chunks if kind == "values"][-1]
        self.messages = state["messages"]
        return self.messages[-1].text


class LlamaIndexAgent(Agent):
    modes = ("async", "async-stream")

    def __init__(self, name, url, memory, mode="async", *, tools=TOOLS, max_tokens=None, **options):
        super().__init__(mode)
        self.chat = HindsightMemory.from_defaults(memory, "chat", token_limit=max_tokens, strict=True, **options)
        llm = llamaindex_llm(name, url)
        self.agent = FunctionAgent(llm=llm, tools=list(tools), system_prompt=SYSTEM, streaming="stream" in mode)

    def say(self, text, **given):
        async def run():
            return await self.agent.run(text, memory=self.chat, max_iterations=100, **given)

        return self.loop.run(run()).response.content


AGENTS = {"langchain": LangChainAgent, "llamaindex": LlamaIndexAgent}
