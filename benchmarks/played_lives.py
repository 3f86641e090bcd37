"""Plays people's lives through a real agent, and checks the words that reach its model. The model is scripted.

Each line of LIVES is {"language", "events"}. An event is a turn: {"say", "reply", "calls": [[tool, arguments, result]],
"thread"}; or a request in a new thread, which is not recorded: {"ask", "needs": [text], "replaced": [[old, new]],
"never": [text], "after": [[said, reply]]}. Those in benchmarks/lives/ are model-written.
"""

import argparse
import asyncio
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool

from hindsight_core import Hindsight, Memory
from hindsight_core.text.sizes import estimate_tokens
from hindsight_langchain import HindsightMiddleware
from hindsight_llamaindex import HindsightMemory
from tests.support import langchain_agents
from tests.support.llamaindex_models import ScriptedLLM, Use, text_of

Event = dict[str, Any]


class LangChainPlayer:
    def __init__(self, memory: Memory) -> None:
        self._memory, self._threads = memory, InMemorySaver()

    def play(self, thread: str, said: str, reply: str, calls: Sequence[list] = (), record: bool = True) -> str:
        """Returns what the model first receives."""
        uses = [langchain_agents.calls(name, f"call-{n}", **arguments) for n, (name, arguments, _) in enumerate(calls)]
        model, results = langchain_agents.scripted(*uses, reply), iter([result for *_, result in calls])
        tools = [
            StructuredTool(name=name, description=name, args_schema={"properties": {}}, func=lambda **_: next(results))
            for name in {name for name, *_ in calls}
        ]
        middleware = [HindsightMiddleware(self._memory, record=record, strict=True)]
        agent = create_agent(model, tools, middleware=middleware, checkpointer=self._threads)
        agent.invoke(langchain_agents.ask(said), langchain_agents.thread(thread))
        return model.prompt(0)


class LlamaIndexPlayer:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def play(self, thread: str, said: str, reply: str, calls: Sequence[list] = (), record: bool = True) -> str:
        llm = ScriptedLLM(replies=[*(Use(name, arguments) for name, arguments, _ in calls), reply])
        results = iter([result for *_, result in calls])
        tools = [FunctionTool.from_defaults(lambda **_: next(results), name, name) for name in {c[0] for c in calls}]

        async def run() -> None:
            memory = HindsightMemory.from_defaults(memory=self._memory, session_id=thread, record=record)
            await FunctionAgent(llm=llm, tools=tools, streaming=False).run(said, memory=memory)

        asyncio.run(run())
        return text_of(llm.prompts[0])


PLAYERS = {"langchain": LangChainPlayer, "llamaindex": LlamaIndexPlayer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lives", type=Path)
    parser.add_argument("--framework", choices=PLAYERS, default="langchain")
    parser.add_argument("--show", action="store_true", help="print each miss with its prompt")
    arguments = parser.parse_args()
    verdicts: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
    tokens = []
    for life in map(json.loads, arguments.lives.read_text("utf-8").splitlines()):
        for request, prompt in prompts_of(life["events"], PLAYERS[arguments.framework]):
            tokens.append(estimate_tokens(prompt))
            checks = list(checked(request, prompt.casefold()))
            for name, _, holds in checks:
                verdicts["all", name].append(holds)
                verdicts[life["language"], name].append(holds)
            if arguments.show and (missed := [f"{name}: {text}" for name, text, holds in checks if not holds]):
                print("MISSED", *missed, prompt, sep="\n", end="\n\n")
    for (language, name), held in sorted(verdicts.items()):
        print(f"{language}, {name}: {mean(held):.3f} of {len(held)}")
    print(f"Tokens in a prompt: mean {mean(tokens):.0f}, most {max(tokens)}")


def prompts_of(events: Sequence[Event], player_type: type) -> Iterator[tuple[Event, str]]:
    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder) / "memory.db") as hindsight:
        player = player_type(hindsight.scope("person"))
        for number, event in enumerate(events):
            thread = event.get("thread") or f"conversation-{number}"
            if "say" in event:
                player.play(thread, event["say"], event["reply"], event.get("calls", ()))
            else:
                for said, reply in event.get("after", ()):
                    player.play(thread, said, reply, record=False)
                yield event, player.play(thread, event["ask"], "Done.", record=False)


def checked(request: Event, prompt: str) -> Iterator[tuple[str, str, bool]]:
    for text in request.get("needs", ()):
        yield "needed", text, text.casefold() in prompt
    for old, *later in request.get("replaced", ()):
        yield "not stale", old, old.casefold() not in prompt or any(new.casefold() in prompt for new in later)
    for text in request.get("never", ()):
        yield "not misleading", text, text.casefold() not in prompt


if __name__ == "__main__":
    main()
