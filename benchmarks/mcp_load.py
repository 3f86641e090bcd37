"""Clients write and recall at once through a real MCP server, half over streamable HTTP and half over SSE."""

import argparse
import asyncio
import os
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from hindsight_core import Hindsight

CALL = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "memory_recall", "arguments": {"task_context": "parcel"}},
}


@dataclass
class Tally:
    seconds: dict[str, list[float]] = field(default_factory=lambda: {"memory_write": [], "memory_recall": []})
    errors: list[str] = field(default_factory=list)
    missed: int = 0
    leaked: int = 0
    stored: int = 0
    refused: int = 0
    intrusions: int = 0


@contextmanager
def serving(folder: Path, tokens: dict[str, str], *options: str) -> Iterator[str]:
    """Runs the command on a free loopback port, with a token for each user, and gives its URL."""
    line = [
        sys.executable,
        "-m",
        "hindsight_core.cli",
        "mcp",
        "--transport",
        "http",
        "--host",
        "127.0.0.1",
        "--port",
        "0",
    ]
    if tokens:
        tables = (f'[[tokens]]\ntoken = "{token}"\nuser = "{user}"\n' for user, token in tokens.items())
        (folder / "tokens.toml").write_text("".join(tables))
        line += ["--tokens", "tokens.toml"]
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [*line, "--db", "memory.db", *options], cwd=folder, env=bare_environment(), stderr=output
        )
    try:
        while not (url := re.search(r"(http://\S+)/mcp", log.read_text())):
            if server.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.05)
        yield url[1]
    finally:
        server.terminate()
        server.wait(30)


def bare_environment() -> dict[str, str]:
    """Without the settings that would point the server at other stores or models."""
    settings = ("HINDSIGHT_", "POSTGRES_", "REDIS_", "NEO4J_", "OPENAI_", "LLM_", "EMBEDDING_", "MEMORY_", "CONDENSER_")
    return {name: value for name, value in os.environ.items() if not name.startswith(settings)}


@asynccontextmanager
async def connected(url: str, transport: str, token: str | None, mode: str = "auto") -> AsyncIterator[Client]:
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with httpx2.AsyncClient(headers=headers, timeout=60) as http:
        if transport == "sse":
            streams = sse_client(f"{url}/sse", headers, timeout=60)
        else:
            streams = streamable_http_client(f"{url}/mcp", http_client=http)
        async with Client(streams, mode=mode) as client:
            yield client


async def work(client: Client, name: str, user: str, seconds: float, tally: Tally) -> None:
    async def call(tool: str, **arguments: str) -> str:
        start = time.perf_counter()
        result = await client.call_tool(tool, arguments)
        tally.seconds[tool].append(time.perf_counter() - start)
        if result.is_error:
            tally.errors.append(result.content[0].text)
        return result.content[0].text

    end, number = time.monotonic() + seconds, 0
    while time.monotonic() < end:
        parcel = f"{name}x{(number := number + 1)}"
        await call("memory_write", content=f"The parcel {parcel} for {user} was left at the depot")
        answer = await call("memory_recall", task_context=f"Where is the parcel {parcel}?")
        tally.missed += f"parcel {parcel} " not in answer
        tally.leaked += bool(set(re.findall(r"for (user\d+)", answer)) - {user})


async def intrude(url: str, tally: Tally) -> None:
    async with httpx2.AsyncClient(base_url=url, timeout=60) as http:
        for headers in ({}, {"Authorization": f"Bearer {secrets.token_urlsafe(32)}"}):
            for method, path in (("POST", "/mcp"), ("GET", "/sse"), ("POST", "/messages")):
                response = await http.request(method, path, json=CALL, headers=headers)
                tally.intrusions += 1
                tally.refused += response.status_code == 401 and "parcel" not in response.text


async def load(folder: Path, clients: int, seconds: float) -> Tally:
    """Each user has two clients, so that writers meet within a scope as well as across scopes."""
    tally = Tally()
    tokens = {f"user{number // 2}": secrets.token_urlsafe(32) for number in range(clients)}

    async def client(url: str, number: int) -> None:
        user = f"user{number // 2}"
        async with connected(url, ("http", "sse")[number % 2], tokens[user]) as connection:
            await work(connection, f"c{number}", user, seconds, tally)

    with serving(folder, tokens) as url:
        await asyncio.gather(*(client(url, number) for number in range(clients)))
        await intrude(url, tally)
    with Hindsight(folder / "memory.db") as hindsight:
        tally.stored = sum(len(hindsight.scope(user).episodes()) for user in tokens)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally = asyncio.run(load(Path(folder), options.clients, options.seconds))
    print(f"{'tool':<14}{'calls':>8}{'median ms':>11}{'p95 ms':>9}")
    for tool, times in tally.seconds.items():
        p95 = statistics.quantiles(times, n=20)[-1]
        print(f"{tool:<14}{len(times):>8,}{statistics.median(times) * 1e3:>11.0f}{p95 * 1e3:>9.0f}")
    print(f"errors {len(tally.errors)}; notes stored {tally.stored:,}; own note not recalled {tally.missed}")
    print(f"answers with another user's note {tally.leaked}; bad tokens refused {tally.refused} of {tally.intrusions}")


if __name__ == "__main__":
    main()
