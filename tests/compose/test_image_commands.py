"""Runs the Dockerfile's and compose.yaml's own commands against real servers. No container is built or started."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support import neo4j_server, postgres_server
from tests.support.redis_server import INSTALLED, RedisServer, free_ports

pytestmark = pytest.mark.service

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
TOKEN = "a-token-made-up-for-this-test"


def instructions(name):
    return re.findall(rf"(?m)^{name} (.*)$", DOCKERFILE)


def install(source, prefix):
    """The build's steps, from only the files that it copies, into `prefix`."""
    source.mkdir()
    admitted = (ROOT / ".dockerignore").read_text().split()
    for name in [name for line in instructions("COPY(?! --from)") for name in line.split()[:-1]]:
        assert f"!{name}" in admitted
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command in instructions("RUN(?! useradd)"):
        command = command.replace("/opt/hindsight", str(prefix))
        subprocess.run(command, shell=True, check=True, cwd=source, env=environment)
    shutil.rmtree(source)


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(is_ready, *processes):
    deadline = time.monotonic() + 180
    while not is_ready():
        assert time.monotonic() < deadline and all(process.poll() is None for process in processes)
        time.sleep(0.3)


async def test_the_image_installs_serves_and_stops(render, postgres, tmp_path):
    services = render(
        HINDSIGHT_MCP_TOKEN=TOKEN,
        POSTGRES_USER="postgres",
        POSTGRES_DB=(database := postgres.new_database()),
        POSTGRES_PASSWORD=postgres_server.PASSWORD,
        REDIS_PASSWORD="r3d@s/pass",
        NEO4J_PASSWORD=neo4j_server.PASSWORD,
        NEO4J_HOST="neo4j",
    )
    flags = services["redis"]["command"][1:]
    redis_settings = {flag.lstrip("-"): value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
    (data := tmp_path / "data").mkdir()
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path, password=redis_settings.pop("requirepass"), **redis_settings))
        neo4j = stack.enter_context(neo4j_server.Neo4jServer())
        install(tmp_path / "source", tmp_path / "image")
        (port,) = free_ports(1)
        # Only the addresses differ from what the containers get.
        local = {
            "PATH": os.pathsep.join([str(tmp_path / "image" / "bin"), str(INSTALLED.parent), os.environ["PATH"]]),
            "HINDSIGHT_MCP_HOST": "127.0.0.1",
            "HINDSIGHT_MCP_PORT": str(port),
            "POSTGRES_HOST": f"127.0.0.1:{postgres.port}",
            "REDIS_HOST": f"127.0.0.1:{redis.port}",
            "NEO4J_HOST": f"127.0.0.1:{neo4j.port}",
        }
        options = {"env": os.environ | services["server"]["environment"] | local, "cwd": data}
        entrypoint = json.loads(instructions("ENTRYPOINT")[0])
        probe = json.loads(instructions("HEALTHCHECK")[0].partition("CMD")[2])

        def passes(command, **variables):
            return not subprocess.run(command, cwd=data, env=options["env"] | variables, capture_output=True).returncode

        assert not passes(probe)
        server = stack.enter_context(running(entrypoint + json.loads(instructions("CMD")[0]), **options))
        job = stack.enter_context(running(entrypoint + services["consolidation"]["command"], **options))
        wait_for(lambda: passes(probe), server, job)
        assert passes(services["consolidation"]["healthcheck"]["test"][1:])
        program, *arguments = services["redis"]["healthcheck"]["test"][1:]
        assert passes([program, "-p", str(redis.port), *arguments], **services["redis"]["environment"])
        assert not passes([program, "-p", str(redis.port), *arguments])
        program, *arguments = services["postgres"]["healthcheck"]["test"][1:]
        assert passes([postgres_server.BIN / program, *arguments], PGPORT=str(postgres.port))

        url = f"http://127.0.0.1:{port}/mcp"
        assert httpx2.post(url, json={}).status_code == 401
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            await client.call_tool("memory_write", {"content": "I am allergic to peanuts"})
            fact = {"kind": "fact", "subject": "Acme", "relation": "is based in", "object": "Oslo"}
            await client.call_tool("memory_write", {"content": "Acme is based in Oslo", **fact})
            found = await client.call_tool("memory_recall", {"task_context": "Which food allergies do I have?"})
        assert "peanuts" in found.content[0].text
        assert "peanuts" in str(postgres.run("SELECT text FROM hindsight_memory.episodes", database))
        wait_for(lambda: neo4j.run("MATCH ()-[fact]->() RETURN count(fact)")[0][0], server)
        assert passes([*entrypoint, "doctor"])
        assert redis.client.config_get("appendonly") == {"appendonly": "yes"}

        for process in (server, job):
            assert process.poll() is None
            process.terminate()
            assert process.wait(60) == 0
    assert not list(data.iterdir())
