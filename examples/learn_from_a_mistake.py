"""An agent hits a rate limit and recovers. In a new process, it avoids the mistake, because it remembers.

Set LLM_API_KEY (and LLM_MODEL and LLM_API_BASE, if need be) to use your own model in place of the scripted one.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from demo_models import SCRIPTED_NOTICE, chat_model, stock_clerk
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.tools import tool

from hindsight_core import Hindsight
from hindsight_langchain import HindsightMiddleware

STOCK = {"kettle": 12, "toaster": 0, "lamp": 7, "mug": 140, "rug": 3}
SECONDS_BETWEEN_REQUESTS = 0.2


@tool
def check_stock(items: list[str], delay: float = 0) -> str:
    """Ask the warehouse how many of each item it has, waiting `delay` seconds between requests."""
    counts, last_request = {}, float("-inf")
    for item in items:
        if time.perf_counter() - last_request < SECONDS_BETWEEN_REQUESTS:
            return "Error: 429 Too Many Requests"
        counts[item], last_request = STOCK.get(item, 0), time.perf_counter()
        time.sleep(delay)
    return ", ".join(f"{item}: {count}" for item, count in counts.items())


@wrap_model_call
def show_what_was_recalled(request, handler):
    if len(request.messages) == 1 and (blocks := request.messages[0].text.rpartition("\n\n")[0]):
        print("   Hindsight added this to the prompt:", *blocks.splitlines(), sep="\n   | ")
    return handler(request)


def run_agent(request, middleware):
    """Prints the run, and returns how many of its calls failed."""
    print(f"   User:  {request}")
    agent = create_agent(chat_model(stock_clerk), [check_stock], middleware=middleware)
    messages = agent.invoke({"messages": [{"role": "user", "content": request}]})["messages"]
    for message in messages[1:]:
        for call in getattr(message, "tool_calls", []):
            print(f"   Call:  {call['name']}({', '.join(f'{name}={value}' for name, value in call['args'].items())})")
        if message.text:
            print(f"   {'Tool: ' if message.type == 'tool' else 'Agent:'} {message.text}")
    return sum(message.type == "tool" and message.text.startswith("Error") for message in messages)


def run_with_memory(request, file):
    with Hindsight(file) as hindsight:
        memory = hindsight.scope(user_id="demo")
        return run_agent(request, [HindsightMiddleware(memory), show_what_was_recalled])


def in_new_process(title, run, *arguments):
    print(f"\n{title}", flush=True)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(run, *arguments).result()


def main():
    is_scripted = not os.environ.get("LLM_API_KEY")
    if is_scripted:
        print(SCRIPTED_NOTICE)
    first, later = "Check the stock of these items: kettle, toaster", "Check the stock of these items: lamp, mug, rug"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "memory.db"
        in_new_process("1. The first task, with an empty memory", run_with_memory, first, file)
        without = in_new_process("2. A new process, without memory", run_agent, later, [])
        remembering = in_new_process("3. A new process, with memory", run_with_memory, later, file)
    print(f"\nFailed calls: {without} without memory, {remembering} with it.")
    if is_scripted and remembering >= without:
        sys.exit("Memory made no difference, which is a fault.")


if __name__ == "__main__":
    main()
