"""Real agents with a scripted model, which play a turn and return what the model first receives."""

import asyncio
import json
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, dynamic_prompt
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool

from benchmarks.entrants import Entrant
from benchmarks.peer_memory import CHAT_PARTS, PeerMemory, Said, open_peer
from benchmarks.records import Record
from hindsight_core import Hindsight, Memory
from hindsight_langchain import HindsightMiddleware
from hindsight_llamaindex import HindsightMemory
from tests.support import langchain_agents
from tests.support.llamaindex_models import ScriptedLLM, Use, text_of


class Player(Protocol):
    def load(self, turns: Sequence[Record]) -> None:
        """Stores a history, given as `remember`'s arguments."""

    def play(self, thread: str, said: str, reply: str, calls: Sequence[list] = (), record: bool = True) -> str: ...


class _LangChainAgent:
    def __init__(self, tools: Collection[str]) -> None:
        self._tools, self._threads = tools, InMemorySaver()

    def run(self, middleware: AgentMiddleware, thread: str, said: str, reply: str, calls: Sequence[list]) -> str:
        uses = [langchain_agents.calls(name, f"call-{n}", **arguments) for n, (name, arguments, _) in enumerate(calls)]
        model, results = langchain_agents.scripted(*uses, reply), iter([result for *_, result in calls])
        tools = [
            StructuredTool(name=name, description=name, args_schema={"properties": {}}, func=lambda **_: next(results))
            for name in self._tools
        ]
        agent = create_agent(model, tools, middleware=[middleware], checkpointer=self._threads)
        agent.invoke(langchain_agents.ask(said), langchain_agents.thread(thread))
        return model.prompt(0)


class LangChainPlayer:
    def __init__(self, memory: Memory, tools: Collection[str]) -> None:
        self._memory, self._agent = memory, _LangChainAgent(tools)

    def load(self, turns: Sequence[Record]) -> None:
        self._memory.remember_many(turns)

    def play(self, thread: str, said: str, reply: str, calls: Sequence[list] = (), record: bool = True) -> str:
        middleware = HindsightMiddleware(self._memory, record=record, strict=True)
        return self._agent.run(middleware, thread, said, reply, calls)


class LlamaIndexPlayer:
    def __init__(self, memory: Memory, tools: Collection[str]) -> None:
        self._memory, self._tools = memory, tools

    def load(self, turns: Sequence[Record]) -> None:
        self._memory.remember_many(turns)

    def play(self, thread: str, said: str, reply: str, calls: Sequence[list] = (), record: bool = True) -> str:
        llm = ScriptedLLM(replies=[*(Use(name, arguments) for name, arguments, _ in calls), reply])
        results = iter([result for *_, result in calls])
        tools = [FunctionTool.from_defaults(lambda **_: next(results), name, name) for name in self._tools]

        async def run() -> None:
            memory = HindsightMemory.from_defaults(memory=self._memory, session_id=thread, record=record)
            await FunctionAgent(llm=llm, tools=tools, streaming=False).run(said, memory=memory)

        asyncio.run(run())
        return text_of(llm.prompts[0])


class PeerPlayer:
    """A LangChain agent whose system prompt is a peer's hits."""

    def __init__(self, memory: PeerMemory, part: str, tools: Collection[str]) -> None:
        self._memory, self._part, self._agent = memory, CHAT_PARTS[part], _LangChainAgent(tools)

    def load(self, turns: Sequence[Record]) -> None:
        self._memory.store(self._part([Said(turn["speaker"], turn["text"], turn["at"]) for turn in turns]))

    def play(self, thread: str, said: str, reply: str, calls: Sequence[list] = (), record: bool = True) -> str:
        hits = self._memory.prompt(said)
        prompt = self._agent.run(dynamic_prompt(lambda _: hits), thread, said, reply, calls)
        if record:
            used = [("tool", f"{name} {json.dumps(given, ensure_ascii=False)} -> {got}") for name, given, got in calls]
            turns = [("user", said), *used, ("assistant", reply)]
            self._memory.store(self._part([Said(speaker, text, datetime.now(UTC)) for speaker, text in turns]))
        return prompt


FRAMEWORKS = {"langchain": LangChainPlayer, "llamaindex": LlamaIndexPlayer}


@contextmanager
def open_memory(embedder: Any) -> Iterator[Memory]:
    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder) / "memory.db", embedder=embedder) as hindsight:
        yield hindsight.scope("person", "agent")


@contextmanager
def open_player(
    entrant: Entrant, embedder: Any, tools: Collection[str] = (), framework: str = "langchain"
) -> Iterator[Player]:
    """With an empty memory."""
    if entrant.is_peer:
        with open_peer(entrant.name, embedder, entrant.max_tokens) as peer:
            yield PeerPlayer(peer, entrant.part, tools)
    else:
        with open_memory(embedder) as memory:
            yield FRAMEWORKS[framework](memory, tools)


def recalled_for(player: Player, thread: str, request: str, after: Sequence[Sequence[str]] = ()) -> str:
    """What memory adds to the prompt of a request that follows the exchanges `after`. Nothing is stored."""
    for said, reply in after:
        player.play(thread, said, reply, record=False)
    prompt = player.play(thread, request, "Done.", record=False)
    for own in (request, *(text for exchange in after for text in exchange)):
        prompt = "".join(prompt.rsplit(own, 1))
    return prompt.strip()
