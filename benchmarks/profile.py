"""What the profile adds to a recall and to a write: the same work with it and without it, taken in turns.

The default embedder is used, and its time is included in writes. With --postgres it starts a server of its own.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import product
from pathlib import Path
from statistics import mean, median

from hindsight_core import Hindsight, LocalEmbedder, Memory
from tests.support.postgres_server import PostgresServer

TASTES = ["I really like", "I can't stand", "I prefer", "I always avoid", "I no longer enjoy", "I'm a big fan of"]
QUALITIES = "cheap old Italian quiet Japanese modern long handmade crowded local spicy Nordic tiny famous".split()  # noqa: SIM905
THINGS = "hotels films novels bakeries trains museums jackets podcasts beaches soups cameras gardens operas".split()  # noqa: SIM905
ASKS = ["Can you recommend some", "What should I know about", "Find me three", "Write a short review of", "Compare two"]
REPLY = "Here are some {} that people speak well of. The first is the best known, and the second is better value."


class CachedQueries(LocalEmbedder):
    """So that a recall's time is the store's."""

    def __init__(self) -> None:
        super().__init__()
        self.embed_query = cache(self.embed_query)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    chance = random.Random(0)
    statements = [f"{taste} {quality} {thing}." for taste, quality, thing in product(TASTES, QUALITIES, THINGS)]
    requests = [f"{ask} {quality} {thing}?" for ask, quality, thing in product(ASKS, QUALITIES, THINGS)]
    chance.shuffle(statements)
    chance.shuffle(requests)
    requests = requests[: arguments.rounds]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(PostgresServer()) if arguments.postgres else None
        on, off = (
            stack.enter_context(
                Hindsight(
                    server.new_store() if server else folder / f"{is_on}.db", embedder=CachedQueries(), profile=is_on
                )
            )
            for is_on in (True, False)
        )
        recalls(on.scope("reader"), statements[: arguments.entries], requests)
        for name, messages in mixes(statements, requests).items():
            writes(name, on.scope(name), off.scope(name), messages)


def recalls(memory: Memory, statements: Sequence[str], requests: Sequence[str]) -> None:
    memory.remember_many([{"text": text} for text in statements])
    for request in requests:
        memory.recall(request)
    started = time.perf_counter()
    entries = len(memory.profile())
    print(f"{entries:,} entries, listed in {1000 * (time.perf_counter() - started):.1f} ms")
    for name in "each request new to the profile", "each asked before":
        with_it, without = in_turns(
            requests,
            lambda request: memory.recall(request, profile=True).to_prompt(),
            lambda request: memory.recall(request).to_prompt(),
        )
        print(f"Recall, {name}: {median(without):.2f} ms, and {median(with_it):.2f} ms with the profile")


def mixes(statements: Sequence[str], requests: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    def chat() -> Iterator[tuple[str, str]]:
        for number, (statement, request) in enumerate(zip(statements, requests, strict=False)):
            yield "user", f"{statement} {request}" if number % 4 == 0 else request
            yield "assistant", REPLY.format(request.rpartition(" ")[2].rstrip("?"))

    return {
        "a chat, with a statement in one request of four": list(chat()),
        "requests alone": [("user", request) for request in requests],
        "statements alone": [("user", statement) for statement in statements[: len(requests)]],
        "a statement inside every request": [("user", f"{s} {r}") for s, r in zip(statements, requests, strict=False)],
    }


def writes(name: str, on: Memory, off: Memory, messages: Sequence[tuple[str, str]]) -> None:
    with_it, without = in_turns(
        messages,
        lambda message: on.remember(message[1], speaker=message[0], session_id="chat"),
        lambda message: off.remember(message[1], speaker=message[0], session_id="chat"),
    )
    print(f"Write, {name}: mean {mean(without):.2f} ms, and {mean(with_it) / mean(without) - 1:+.0%} with the profile")


def in_turns(items: Sequence, *ways: Callable) -> list[list[float]]:
    """Milliseconds for each item, each way. Which way goes first alternates."""
    times: list[list[float]] = [[] for _ in ways]
    for number, item in enumerate(items):
        for way in range(len(ways))[:: 1 if number % 2 else -1]:
            started = time.perf_counter()
            ways[way](item)
            times[way].append(1000 * (time.perf_counter() - started))
    return times


if __name__ == "__main__":
    main()
