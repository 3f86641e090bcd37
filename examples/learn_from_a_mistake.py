"""An agent hits a rate limit and recovers. In a new process, it avoids the mistake, because it remembers.

Then the user says in passing where they live, and later that they have moved. That shapes an unrelated request.

Set LLM_API_KEY (and LLM_MODEL and LLM_API_BASE, if need be) to use your own model in place of the scripted one.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from demo_models import SCRIPTED_NOTICE, chat_model, home_assistant, stock_clerk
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


@tool
def forecast(city: str) -> str:
    """Tomorrow's weather in a city."""
    return f"Rain is due in {city}."


@wrap_model_call
def show_what_was_recalled(request, handler):
    if len(request.messages) == 1 and (blocks := request.messages[0].text.rpartition("\n\n")[0]):
        print("   Hindsight added this to the prompt:", *blocks.splitlines(), sep="\n   | ")
    return handler(request)


def run_agent(request, middleware, script=stock_clerk):
    """Prints the run, and returns what its tools said."""
    print(f"   User:  {request}")
    agent = create_agent(chat_model(script), [check_stock, forecast], middleware=middleware)
    messages = agent.invoke({"messages": [{"role": "user", "content": request}]})["messages"]
    for message in messages[1:]:
        for call in getattr(message, "tool_calls", []):
            print(f"   Call:  {call['name']}({', '.join(f'{name}={value}' for name, value in call['args'].items())})")
        if message.text:
            print(f"   {'Tool: ' if message.type == 'tool' else 'Agent:'} {message.text}")
    return [message.text for message in messages if message.type == "tool"]


def run_with_memory(request, file, script=stock_clerk):
    with Hindsight(file) as hindsight:
        memory = hindsight.scope(user_id="demo")
        return run_agent(request, [HindsightMiddleware(memory), show_what_was_recalled], script)


def in_new_process(title, run, *arguments):
    print(f"\n{title}", flush=True)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(run, *arguments).result()


def learn_from_a_mistake(file):
    """Returns how many calls failed without memory, and how many with it."""
    first, later = "Check the stock of these items: kettle, toaster", "Check the stock of these items: lamp, mug, rug"
    in_new_process("1. The first task, with an empty memory", run_with_memory, first, file)
    without = in_new_process("2. A new process, without memory", run_agent, later, [])
    remembering = in_new_process("3. A new process, with memory", run_with_memory, later, file)
    return [sum(result.startswith("Error") for result in results) for results in (without, remembering)]


def know_the_user(file):
    """Returns whether the agent looked up the weather where the user lives now."""
    turns = {
        "4. Something said in passing": "I live in Lisbon, by the way. What could I give my niece?",
        "5. It changes": "We moved to Berlin last month. Suggest a present for our new neighbours.",
        "6. A new process, and an unrelated request": "Will I need an umbrella tomorrow?",
    }
    results = [in_new_process(title, run_with_memory, said, file, home_assistant) for title, said in turns.items()]
    return any("Berlin" in result for result in results[-1])


def main():
    is_scripted = not os.environ.get("LLM_API_KEY")
    if is_scripted:
        print(SCRIPTED_NOTICE)
    with tempfile.TemporaryDirectory() as folder:
        without, remembering = learn_from_a_mistake(Path(folder) / "warehouse.db")
        knew_the_city = know_the_user(Path(folder) / "home.db")
    print(f"\nThe agent {'knew' if knew_the_city else 'did not know'} where the user lives now.")
    print(f"Failed calls: {without} without memory, {remembering} with it.")
    if is_scripted and (remembering >= without or not knew_the_city):
        sys.exit("Memory made no difference, which is a fault.")


if __name__ == "__main__":
    main()
