"""How many of a thread's requests only append to the one before, as signed thinking and prompt caches need.

Real agents and a provider's real client talk to a stand-in with scripted answers, which enforces the provider's rules.
"""

import argparse
import random
import tempfile
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from hindsight_core import Hindsight
from tests.support.stand_ins import STAND_INS, Call
from tests.support.stand_ins.agents import AGENTS

THINGS = ["kettle", "bicycle", "sofa", "camera", "tent", "printer", "piano", "lamp", "drone", "blender"]
TOWNS = ["Leeds", "Porto", "Graz", "Lyon", "Turku"]
SETTLED = "That is settled"
ASKS = [
    ("Where is my {thing}?", "track"),
    ("Refund the {thing}, please", "refund"),
    ("Is my {thing} still under warranty?", None),
]


def fill(memory, chance):
    for thing in THINGS:
        memory.remember(f"My {thing} has a warranty of {chance.randint(1, 5)} years")
        memory.remember(f"Refunds for the {thing} are paid as store credit")
        memory.add_fact(thing, "is shipped from", chance.choice(TOWNS))


def replies_for(tool, order):
    calls = {
        "track": [Call("track", {"order": order})],
        "refund": [Call("refund", {"order": order}), Call("refund", {"order": order, "delay": 2})],
    }
    return [*calls.get(tool, []), f"{SETTLED}, under number {order}."]


def play(provider, framework, turns, seed, max_tokens):
    """The accepted requests, how many were refused, and in how many turns something was recalled."""
    chance = random.Random(seed)
    asked = [(thing, *ask) for thing in THINGS for ask in ASKS]
    chance.shuffle(asked)
    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder) / "memory.db") as hindsight:
        memory, recalling = hindsight.scope("alice"), 0
        fill(memory, chance)
        with (
            STAND_INS[provider]() as server,
            closing(AGENTS[framework](server.name, server.url, memory, max_tokens=max_tokens)) as agent,
        ):
            for turn in range(turns):
                thing, question, tool = asked[turn % len(asked)]
                server.replies, first = replies_for(tool, 1000 + turn), len(server.requests)
                agent.say(question.format(thing=thing))
                since_last_answer = server.requests[first].text.rpartition(SETTLED)[2]
                recalling += "<recalled_" in since_last_answer
        return server.requests, len(server.refusals), recalling


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--provider", choices=STAND_INS, default="anthropic")
    parser.add_argument("--turns", type=int, default=30)
    parser.add_argument("--threads", type=int, default=3, help="each with its own order of requests")
    parser.add_argument("--budgets", type=int, nargs="+", default=[0, 8_000, 3_000], help="tokens; 0 is the default")
    given = parser.parse_args()
    print(f"{'agent':<12}{'max_tokens':>11}{'turns recalling':>17}{'requests':>10}{'refused':>9}{'only append':>13}")
    for framework in AGENTS:
        for budget in given.budgets:
            played = [
                play(given.provider, framework, given.turns, seed, budget or None) for seed in range(given.threads)
            ]
            threads, refused, recalling = zip(*played, strict=True)
            appended = [after.appends_to(before) for requests in threads for before, after in pairwise(requests)]
            print(
                f"{framework:<12}{budget or 'none':>11}{sum(recalling) / given.threads / given.turns:>17.2f}"
                f"{sum(map(len, threads)):>10}{sum(refused):>9}{sum(appended) / len(appended):>13.3f}"
            )


if __name__ == "__main__":
    main()
