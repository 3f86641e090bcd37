"""An agent uses the Playwright MCP server on a small local shop, and falls into three traps. Next time it avoids them.

Then it is sent to another shop, which has the same traps. Nothing from the first shop is shown there.

Needs Chromium and `playwright-mcp` on PATH (npm install --global @playwright/mcp), and pip install "langchain[mcp]".
Set LLM_API_KEY (and LLM_MODEL and LLM_API_BASE, if need be) to use your own model in place of the scripted one.
"""

import asyncio
import json
import os
import sys
import tempfile
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from shutil import which

from browser_model import BLOCK, shopper
from browser_site import shop
from demo_models import SCRIPTED_NOTICE, chat_model
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain.mcp import MCPAdapter
from langgraph.checkpoint.memory import InMemorySaver

from hindsight_core import Hindsight
from hindsight_langchain import HindsightMiddleware

# Without these, Chromium calls its maker's servers as it starts.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
TRAPS = {
    "the banner": "intercepts pointer events",
    "the dead link": "HTTP status: 404",
    "the date format": "must be DD.MM.YYYY",
}


@dataclass
class Visit:
    blocks: list[str] = field(default_factory=list)
    """All that Hindsight added to any of the turn's prompts."""
    traps: list[str] = field(default_factory=list)
    calls: int = 0


def program(*names):
    return next(filter(None, map(which, names)), None) or sys.exit(f"This example needs {names[0]} on PATH.")


@asynccontextmanager
async def new_browser():
    """The tools of a server of its own, whose browser has no cookies yet."""
    launch = {
        "executablePath": program("chromium", "chromium-browser", "google-chrome"),
        "headless": True,
        "args": [*QUIET, "--no-first-run", "--disable-gpu"],
    }
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "playwright.json"
        config.write_text(json.dumps({"browser": {"browserName": "chromium", "launchOptions": launch}}))
        flags = ["--config", str(config), "--isolated", "--timeout-settle", "100", *["--no-sandbox"] * is_root]
        server = {"command": program("playwright-mcp"), "args": flags, "cwd": folder, "keep_alive": False}
        # The browser lasts as long as the connection, so that has to stay open between calls.
        async with MCPAdapter({"mcpServers": {"playwright": server}}) as adapter:
            yield await adapter.list_tools()


async def visit(memory, title, request):
    print(f"\n{title}\n   User:  {request}")
    seen = Visit()

    @wrap_model_call
    async def show(prompt, handler):
        for block in (found[0] for message in prompt.messages for found in BLOCK.finditer(message.text)):
            if block not in seen.blocks:
                seen.blocks.append(block)
                print("   Hindsight added this to the prompt:", *block.splitlines(), sep="\n   | ")
        response = await handler(prompt)
        for call in response.result[0].tool_calls:
            seen.calls += 1
            if call["name"] != "browser_snapshot":
                print(f"   Call:  {call['name']}({', '.join(f'{key}={value}' for key, value in call['args'].items())})")
        return response

    async with new_browser() as tools:
        middleware = [HindsightMiddleware(memory), show]
        agent = create_agent(chat_model(shopper), tools, middleware=middleware, checkpointer=InMemorySaver())
        state = await agent.ainvoke({"messages": [request]}, {"configurable": {"thread_id": title}})
    results = "\n".join(message.text for message in state["messages"] if message.type == "tool")
    seen.traps = [trap for trap, sign in TRAPS.items() if sign in results]
    print(f"   Agent: {state['messages'][-1].text}")
    print(f"   {seen.calls} calls, snapshots included. Ran into: {', '.join(seen.traps) or 'nothing'}.")
    return seen


async def main():
    is_scripted = not os.environ.get("LLM_API_KEY")
    if is_scripted:
        print(SCRIPTED_NOTICE)
    with (
        tempfile.TemporaryDirectory() as folder,
        Hindsight(Path(folder) / "memory.db") as hindsight,
        shop("Acme") as acme,
        shop("Globex") as globex,
    ):
        memory = hindsight.scope(user_id="demo")
        first = await visit(memory, "1. The first visit", f"On {acme.url} move my order's delivery to 2031-03-05.")
        second = await visit(memory, "2. The second visit", f"On {acme.url} change the delivery date to 2031-04-17.")
        await visit(memory, "3. Another shop", f"On {globex.url} move my order's delivery to 2031-05-20.")
    for site in acme, globex:
        print(f"\n{site.title} booked: {', '.join(map(str, site.deliveries)) or 'nothing'}", end="")
    print(f"\nTraps: {len(first.traps)} on the first visit, {len(second.traps)} on the second.")
    if is_scripted and second.traps:
        sys.exit("Memory did not keep the agent out of the traps, which is a fault.")


if __name__ == "__main__":
    asyncio.run(main())
