"""What the LlamaIndex adapter costs for each turn, beside a direct recall and write.

Embedding is left out: vectors are looked up. Only the calls that an engine or agent makes on its memory are timed,
without the engine or a model. Each way has a store of its own, and they take turns, so that noise falls on all alike.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import ChatMessage, MockLLM
from llama_index.core.llms.mock import MockFunctionCallingLLM

from benchmarks.corpus import make_corpus
from hindsight_core import AsyncMemory, Hindsight
from hindsight_llamaindex import HindsightMemory

ANSWER = "It left the depot on Monday, and should be with you by Friday."
SPENT = [0.0]


def timed(method):
    def call(*args, **kwargs):
        start = time.perf_counter()
        try:
            return method(*args, **kwargs)
        finally:
            SPENT[0] += time.perf_counter() - start

    return call


def timed_async(method):
    async def call(*args, **kwargs):
        start = time.perf_counter()
        try:
            return await method(*args, **kwargs)
        finally:
            SPENT[0] += time.perf_counter() - start

    return call


class TimedForEngines(HindsightMemory):
    get = timed(HindsightMemory.get)
    put = timed(HindsightMemory.put)


class TimedForAgents(HindsightMemory):
    aget = timed_async(HindsightMemory.aget)
    aput = timed_async(HindsightMemory.aput)
    aput_messages = timed_async(HindsightMemory.aput_messages)


class Model(MockLLM):
    def _generate_text(self, length):
        return ANSWER


@timed
def direct_note(memory, question, session_id):
    memory.recall(question).to_prompt()
    memory.remember(question)


@timed
def direct_turns(memory, question, session_id):
    memory.recall(question).to_prompt()
    said = {"user": question, "assistant": ANSWER}
    memory.remember_many([{"text": text, "speaker": who, "session_id": session_id} for who, text in said.items()])


def through_engine(memory, question, session_id):
    chat = TimedForEngines.from_defaults(memory, session_id, strict=True)
    SimpleChatEngine.from_defaults(llm=Model(max_tokens=1), memory=chat).chat(question)


@timed_async
async def direct_task(memory, question, session_id):
    memory = AsyncMemory(memory)
    async with memory.task(question, session_id=session_id) as task:
        (await memory.recall(question)).to_prompt()
        await task.finish(answer=ANSWER)


async def through_agent(memory, question, session_id):
    llm = MockFunctionCallingLLM(response_generator=lambda *_, **__: ChatMessage(ANSWER, role="assistant"))
    await FunctionAgent(llm=llm).run(question, memory=TimedForAgents.from_defaults(memory, session_id, strict=True))


WAYS = {
    direct_note: ("direct: recall, write one note", None),
    direct_turns: ("direct: recall, write both messages", None),
    through_engine: ("adapter: chat engine", direct_turns),
    direct_task: ("direct: recall, write a task (async)", None),
    through_agent: ("adapter: agent", direct_task),
}


async def measure(size, turns, chat_length):
    corpus = make_corpus(size, turns)
    times = {way: [] for way in WAYS}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        memories = {}
        for way in WAYS:
            hindsight = Hindsight(Path(folder, f"{len(memories)}.db"), embedder=corpus.embedder())
            memories[way] = stack.enter_context(hindsight).scope()
            corpus.load(memories[way])
        for number, question in enumerate(corpus.queries):
            for way, memory in memories.items():
                SPENT[0] = 0
                if waiting := way(memory, question, f"chat-{number // chat_length}"):
                    await waiting
                times[way].append(SPENT[0] * 1_000)
    return {way: statistics.median(spent) for way, spent in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--chat-length", type=int, default=20, help="turns in each conversation")
    given = parser.parse_args()
    medians = asyncio.run(measure(given.memories, given.turns, given.chat_length))
    print(f"{given.memories:,} memories, {given.turns} turns in conversations of {given.chat_length}")
    print(f"{'':38}{'median ms':>10}{'× same write':>14}{'× one note':>12}")
    for way, (name, baseline) in WAYS.items():
        ratios = (
            f"{medians[way] / medians[baseline]:14.2f}{medians[way] / medians[direct_note]:12.2f}" if baseline else ""
        )
        print(f"{name:38}{medians[way]:10.2f}{ratios}")


if __name__ == "__main__":
    main()
