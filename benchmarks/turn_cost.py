"""The time that memory adds to a whole turn, as a multiple of the plain framework's own time for that turn.

Everything is as a user gets it: the default embedder, the profile, traces, and a flushed write to a SQLite file. The
model is scripted and takes no time. Each way plays the same turns with memory and without it, one after the other.
The memories, the history and the requests are the model-written messages of `benchmarks/lives`.
"""

import argparse
import asyncio
import gc
import logging
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from itertools import count, cycle, islice
from pathlib import Path
from statistics import mean, median

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import ChatMessage, MockLLM
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.memory import Memory as LlamaIndexMemory

from benchmarks.records import read_records
from hindsight_core import Hindsight, Memory
from hindsight_langchain import HindsightMiddleware
from hindsight_llamaindex import HindsightMemory

Dicts = list[dict[str, str]]
Play = Callable[[Dicts], Callable[[], object]]
"""Given the conversation up to a request, makes ready the call that is timed."""

_MOST_TURNS = 22
"""Of one conversation: enough for it to be condensed a second time."""
_LOOP = asyncio.new_event_loop()


def answer_to(request: str) -> str:
    return f"Here is what I would do about “{' '.join(request.split()[-6:])}”: take it a step at a time."


class EngineModel(MockLLM):
    answer: str = ""

    def _generate_text(self, length: int) -> str:
        return self.answer


def langchain(memory: Memory | None, checkpointer: InMemorySaver | None = None):
    model = GenericFakeChatModel(messages=iter(()))
    middleware = [HindsightMiddleware(memory, strict=True)] if memory else []
    agent = create_agent(model, middleware=middleware, checkpointer=checkpointer)

    def invoke(messages, request: str, thread: str | None = None):
        model.messages = iter([AIMessage(answer_to(request))])
        return lambda: agent.invoke({"messages": messages}, {"configurable": {"thread_id": thread}} if thread else None)

    return invoke


def passing_dicts(memory: Memory | None) -> Play:
    invoke = langchain(memory)
    return lambda said: invoke(said, said[-1]["content"])


def passing_objects(memory: Memory | None) -> Play:
    invoke, kinds = langchain(memory), {"user": HumanMessage, "assistant": AIMessage}
    return lambda said: invoke(
        [kinds[each["role"]](each["content"], id=str(at)) for at, each in enumerate(said)], said[-1]["content"]
    )


def passing_to_new_threads(memory: Memory | None) -> Play:
    invoke = langchain(memory, InMemorySaver())
    return lambda said: invoke(said, said[-1]["content"], uuid.uuid4().hex)


def from_a_checkpoint(memory: Memory | None) -> Play:
    invoke, threads = langchain(memory, InMemorySaver()), set()

    def play(said: Dicts):
        thread = said[0]["content"]
        new = said[-1:] if thread in threads else said
        threads.add(thread)
        return invoke(new, said[-1]["content"], thread)

    return play


def llamaindex(memory: Memory | None, run: Callable, *, is_passed: bool) -> Play:
    """Without Hindsight, the engine or agent has LlamaIndex's own `Memory`, which keeps its chat in SQLite too."""
    chats = {}

    def play(said: Dicts):
        thread, request = said[0]["content"], said[-1]["content"]
        history = [ChatMessage(**each) for each in said[:-1]] if is_passed or thread not in chats else None
        if thread not in chats:
            chats[thread] = (
                HindsightMemory.from_defaults(memory, strict=True) if memory else LlamaIndexMemory.from_defaults()
            )
        return run(chats[thread], request, history)

    return play


def engine(chat, request: str, history: list[ChatMessage] | None):
    made = SimpleChatEngine.from_defaults(llm=EngineModel(max_tokens=1), memory=chat)
    made._llm.answer = answer_to(request)
    return lambda: made.chat(request, chat_history=history)


def agent(chat, request: str, history: list[ChatMessage] | None):
    answer = ChatMessage(answer_to(request), role="assistant")
    made = FunctionAgent(llm=MockFunctionCallingLLM(response_generator=lambda *_, **__: answer))

    async def run():
        return await made.run(request, chat_history=history, memory=chat)

    return lambda: _LOOP.run_until_complete(run())


WAYS: dict[str, Callable[[Memory | None], Play]] = {
    "dicts": passing_dicts,
    "objects": passing_objects,
    "new-threads": passing_to_new_threads,
    "checkpoint": from_a_checkpoint,
    "engine-passed": lambda memory: llamaindex(memory, engine, is_passed=True),
    "engine-held": lambda memory: llamaindex(memory, engine, is_passed=False),
    "agent-passed": lambda memory: llamaindex(memory, agent, is_passed=True),
    "agent-held": lambda memory: llamaindex(memory, agent, is_passed=False),
}


def user_messages() -> list[str]:
    return [record["text"] for record in read_records(Path(__file__).with_name("lives") / "tuning_messages.jsonl")]


def exchange(request: str) -> Dicts:
    return [{"role": "user", "content": request}, {"role": "assistant", "content": answer_to(request)}]


def conversations(texts: list[str], length: int) -> Iterator[tuple[Dicts, bool]]:
    """Each up to its latest request, and whether it is new. One grows a little, and then another begins."""
    # Numbered, so that no cache can know a text from an earlier turn.
    requests = (f"{text} ({number})" for number, text in zip(count(), cycle(texts)))
    while True:
        said = [message for request in islice(requests, length // 2) for message in exchange(request)]
        for turn in range(min(max(length // 10, 2), _MOST_TURNS)):
            said = said + exchange(next(requests))
            yield said[:-1], turn == 0


def measure(way: str, length: int, memories: int, turns: int) -> tuple[list[list[float]], list[list[float]]]:
    """Milliseconds without memory and with it: of turns that go on with a conversation, and of those that bring one."""
    texts, later, first = user_messages(), [], []
    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder, "memory.db")) as hindsight:
        memory = hindsight.scope("alice")
        memory.remember_many(
            {"text": text, "speaker": "user", "session_id": f"earlier-{number // 10}"}
            for number, text in zip(range(memories), cycle(texts))
        )
        plays = WAYS[way](None), WAYS[way](memory)
        for play in plays:
            play(exchange("Hello")[:1])()
        # Or else a collection of all that both frameworks have imported falls on whichever side happens to be running.
        gc.collect()
        gc.freeze()
        for said, is_new in islice(conversations(texts, length), turns):
            (first if is_new else later).append([milliseconds(play(said)) for play in plays])
    return later, first


def milliseconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return 1_000 * (time.perf_counter() - started)


def figures(pairs: list[list[float]], average: Callable = median) -> str:
    plain, whole = (average(each) for each in zip(*pairs, strict=True))
    return f"{whole - plain:7.1f} to {plain:6.1f} = {(whole - plain) / plain:5.2f}×"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[10, 500, 5_000])
    parser.add_argument("--memories", type=int, default=400)
    parser.add_argument("--turns", type=int, default=66)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    given = parser.parse_args()
    logging.getLogger("hindsight").setLevel(logging.ERROR)  # Some of the messages are not in English.
    print(f"Milliseconds added to the plain time, among {given.memories:,} memories")
    print(f"{'':22}{'median turn':>27}{'mean turn':>30}{'a conversation’s first':>30}")
    for length in given.messages:
        for way in given.ways:
            later, first = measure(way, length, given.memories, given.turns)
            print(f"{length:6,} {way:15}{figures(later)}   {figures(later, mean)}   {figures(first)}", flush=True)


if __name__ == "__main__":
    main()
