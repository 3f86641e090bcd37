"""A real client against the real command, over each transport."""

import json
import re
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters

from benchmarks.mcp_load import CALL, bare_environment, connected, load, serving

TOKENS = {"alice": "alice-0123456789abcdef", "bob": "bob-0123456789abcdef"}
LIMIT = 100_000


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with serving(folder, TOKENS, "--max-request-bytes", str(LIMIT)) as url:
        yield url
    log = (folder / "server.log").read_text()
    assert "Traceback" not in log
    assert not any(token in log for token in TOKENS.values())


def bearer(user):
    return {"Authorization": f"Bearer {TOKENS[user]}", "Accept": "application/json, text/event-stream"}


@pytest.fixture
def connect(url, tmp_path):
    @asynccontextmanager
    async def connect(transport, mode):
        arguments = ["-m", "hindsight_core.cli", "mcp", "--db", "memory.db", "--user", "alice"]
        command = StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path, env=bare_environment())
        client = (
            Client(command, mode=mode) if transport == "stdio" else connected(url, transport, TOKENS["alice"], mode)
        )
        async with client as opened:
            yield opened

    return connect


async def ask(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
async def test_every_tool(connect, transport, mode):
    async with connect(transport, mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == [
            f"memory_{name}" for name in ("write", "recall", "forget", "summarize", "list", "update")
        ]
        assert not re.search(r'\$ref|anyOf|oneOf|"null"', json.dumps([tool.input_schema for tool in tools.values()]))
        assert tools["memory_recall"].annotations.read_only_hint
        assert tools["memory_forget"].annotations.destructive_hint

        steps = json.dumps([{"tool": "book", "error": "No seats \x1b[2J in 杭州"}])
        saved = await ask(client, "memory_write", content="Book a train to Hangzhou", steps=steps, outcome="failure")
        id = re.search(r"id (\w+)", saved)[1]
        found = await ask(client, "memory_recall", task_context="book a train", memory_types='["episodic"]')
        summary = await ask(client, "memory_summarize", task_id=id)
        assert id in found
        assert "杭州" in summary
        assert "\x1b" not in found + summary
        await ask(client, "memory_forget", id=id)
        assert "Hangzhou" not in await ask(client, "memory_recall", task_context="book a train")

        assert "'content'" in await ask(client, "memory_write", fails=True, contnet="x")
        assert "cannot be chosen" in await ask(client, "memory_recall", fails=True, task_context="x", user_id="bob")
        assert "'memory_recall'" in await ask(client, "memory_recal", fails=True)


async def test_the_profile_comes_with_any_recall(connect):
    async with connect("stdio", "auto") as client:
        await ask(client, "memory_write", content="The user is allergic to shellfish.")
        for request in "Book somewhere for tonight", "What do you know about me?":
            assert "allergic to shellfish" in await ask(client, "memory_recall", task_context=request)


@pytest.mark.parametrize("transport", ["http", "sse"])
async def test_the_token_decides_the_scope(url, transport):
    async with connected(url, transport, TOKENS["alice"]) as alice, connected(url, transport, TOKENS["bob"]) as bob:
        id = re.search(r"id (\w+)", await ask(alice, "memory_write", content="I am allergic to peanuts"))[1]
        assert "peanuts" not in await ask(bob, "memory_recall", task_context="allergic to peanuts")
        await ask(bob, "memory_forget", fails=True, id=id)
        assert "peanuts" in await ask(alice, "memory_recall", task_context="allergic to peanuts")


@pytest.mark.parametrize("authorization", [None, "Bearer", "Bearer wrong-0123456789abcdef", f"Basic {TOKENS['bob']}"])
@pytest.mark.parametrize("path", ["/mcp", "/mcp/", "/sse", "/messages"])
def test_a_wrong_or_missing_token_gets_401(url, path, authorization):
    headers = {"Authorization": authorization} if authorization else {}
    response = httpx2.request("GET" if path == "/sse" else "POST", url + path, json=CALL, headers=headers)
    assert (response.status_code, response.json()["error"]) == (401, "invalid_token")
    assert response.headers["WWW-Authenticate"].startswith("Bearer")


def test_an_event_stream_takes_only_its_owners_messages_within_the_limit(url):
    with httpx2.stream("GET", f"{url}/sse", headers=bearer("alice")) as stream:
        lines = stream.iter_lines()
        endpoint = url + next(line for line in lines if line.startswith("data: ")).removeprefix("data: ")
        assert httpx2.post(endpoint, json=CALL, headers=bearer("bob")).status_code == 404
        assert httpx2.post(endpoint, json="x" * LIMIT, headers=bearer("alice")).status_code == 413


def test_a_large_request_gets_413_even_with_no_length(url):
    headers = bearer("alice") | {"Content-Type": "application/json"}
    assert httpx2.post(f"{url}/mcp", json=CALL, headers=headers).status_code == 200
    for body in (b" " * (LIMIT + 1), iter([b" " * LIMIT, b" "])):
        assert httpx2.post(f"{url}/mcp", content=body, headers=headers).status_code == 413


def test_health_needs_no_token(url):
    assert httpx2.get(f"{url}/health").json() == {"status": "ok"}


async def test_with_no_token_only_this_machines_programs_are_served(tmp_path):
    with serving(tmp_path, {}, "--user", "carol") as url:
        async with connected(url, "http", None) as client:
            assert "Saved" in await ask(client, "memory_write", content="I like tea")
        assert httpx2.post(f"{url}/mcp", json=CALL, headers={"Host": "pages.example"}).status_code == 421
        assert httpx2.get(f"{url}/sse", headers={"Origin": "https://pages.example"}).status_code == 403


async def test_eight_clients_at_once(tmp_path):
    tally = await load(tmp_path, clients=8, seconds=3)
    assert (tally.errors, tally.missed, tally.leaked) == ([], 0, 0)
    assert tally.stored == len(tally.seconds["memory_write"]) >= 8
    assert tally.refused == tally.intrusions == 6


async def test_asking_what_is_remembered_gets_a_list_that_can_be_corrected(connect):
    async with connect("stdio", "auto") as client:
        await ask(client, "memory_write", content="I live in Berlin")
        await ask(client, "memory_write", content="The loom deadline is 3 March")
        listed = await ask(client, "memory_list")
        assert await ask(client, "memory_recall", task_context="What do you remember about me?") == listed
        assert (listed.count("I live in Berlin"), listed.count("loom deadline")) == (1, 1)
        [id] = re.findall(r"\[id (\S+)\] \S+ I live in Berlin", listed)
        await ask(client, "memory_update", id=id, content="I live in Lisbon")
        assert await ask(client, "memory_list") == listed.replace("Berlin", "Lisbon (corrected)")
        assert "memory_recall" in await ask(client, "memory_update", fails=True, id="none", content="x")
