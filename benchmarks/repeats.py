"""Replays recorded runs in order. Where one repeats an earlier run's tool error, did its prompt warn of that error?

Each line of DATA holds `messages` in OpenAI's chat format. A failed call is one whose result starts with "Error:".
Two errors are the same if they differ only in words that hold a digit. Recall is given what the user had said so far.
"""

import argparse
import json
import re
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from hindsight_core import Hindsight

_BETWEEN_RUNS = timedelta(hours=6)


class Mistake(NamedTuple):
    tool: str
    words: frozenset[str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--max-tokens", type=int, default=300)
    arguments = parser.parse_args()
    runs = [json.loads(line)["messages"] for line in arguments.data.read_text("utf-8").splitlines()]
    tools = {call["function"]["name"] for run in runs for message in run for call in message.get("tool_calls") or []}
    earlier: set[Mistake] = set()
    warned: list[bool] = []
    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder) / "memory.db") as hindsight:
        memory, now = hindsight.scope(), datetime(2026, 1, 1, tzinfo=UTC)
        for run in runs:
            firsts: dict[Mistake, str] = {}
            for mistake, said in mistakes_in(run):
                firsts.setdefault(mistake, said)
            for mistake in earlier.intersection(firsts):
                found = memory.recall(firsts[mistake], tools=sorted(tools), max_tokens=arguments.max_tokens, now=now)
                lines = found.to_prompt().splitlines()
                warned.append(any(mistake.tool in line and mistake.words <= words_of(line) for line in lines))
            earlier.update(firsts)
            memory.record_run(run, at=now)
            now += _BETWEEN_RUNS
    print(f"{len(runs)} runs; warned of {sum(warned)} of {len(warned)} repeated errors")


def mistakes_in(run: list[dict[str, Any]]) -> Iterator[tuple[Mistake, str]]:
    said, called = [], {}
    for message in run:
        called |= {call["id"]: call["function"]["name"] for call in message.get("tool_calls") or []}
        if message["role"] == "user":
            said.append(message["content"])
        elif message["role"] == "tool" and message["content"].startswith("Error:"):
            error = message["content"].removeprefix("Error:")
            yield Mistake(called[message["tool_call_id"]], words_of(error)), "\n".join(said)


def words_of(text: str) -> frozenset[str]:
    return frozenset(word for word in re.findall(r"\w+", text.casefold()) if not re.search(r"\d", word))


if __name__ == "__main__":
    main()
