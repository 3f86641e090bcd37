"""Against a loopback hub. Each case has its own process, since the hub's client reads its settings on import."""

import hashlib
import os
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from hindsight_core.providers import local
from tests.support.loopback import LoopbackServer

PINNED = "a" * 40
PRELUDE = f"""
import time
from hindsight_core import Hindsight, ModelError
from hindsight_core.providers import hub

hub._ANSWER_SECONDS = hub._LEAST_DOWNLOAD_SECONDS = 1
release = hub.Release("example/model", "{PINNED}", ["config.json", "weights"], 1)
model = hub.HubModel(release, lambda folder: folder.name)

def outcome():
    try:
        return model.get(None)
    except ModelError as error:
        return str(error)

def until_loaded():
    while outcome() != "{PINNED}":
        time.sleep(0.02)
"""


class _Handler(BaseHTTPRequestHandler):
    """Says nothing about a path that holds the server's `silent_on`, until the path /wake is asked for."""

    def do_HEAD(self):
        hub = self.server.owner
        hub.paths.append(self.path)
        if self.path == "/wake":
            hub.is_awake.set()
        elif hub.silent_on in self.path:
            hub.is_awake.wait()
        with suppress(ConnectionError):
            self.send_response(200 if hub.is_working or hub.is_awake.is_set() else 403)
            self.send_header("X-Repo-Commit", PINNED)
            self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
            self.send_header("Content-Length", "2")
            self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        with suppress(ConnectionError):
            self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with LoopbackServer(_Handler) as server:
        server.paths, server.silent_on, server.is_working, server.is_awake = [], "/", True, threading.Event()
        yield server
        server.is_awake.set()


@pytest.fixture
def run(hub, tmp_path):
    """Its lines of output. The hub's client is told to wait a day, so a wait with no bound of ours fails the test."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(tmp_path),
        "HF_HUB_ETAG_TIMEOUT": "86400",
        "HF_HUB_DOWNLOAD_TIMEOUT": "86400",
    }
    wake = f"from urllib.request import urlopen\nwake = lambda: urlopen('{hub.url}/wake').close()\n"

    def lines(code):
        command = [sys.executable, "-c", PRELUDE + wake + code, tmp_path / "memory.db"]
        return subprocess.check_output(command, env=environment, text=True, timeout=120).splitlines()

    return lines


def test_a_silent_hub_means_keywords_and_the_vectors_come_later(run, tmp_path):
    copy = local._ENGLISH_MODEL._cached() or local._ENGLISH_MODEL._downloaded()
    cached = tmp_path / "hub" / Path(*copy.parts[-3:])
    first, second = run(f"""
import pathlib, sys
with Hindsight(sys.argv[1]) as hindsight:
    memory = hindsight.scope()
    memory.remember("I am allergic to peanuts", id="allergy")
    found = memory.recall("peanuts")
    print(found.episodes[0].id, found.degraded)
    pathlib.Path({str(cached.parent)!r}).mkdir(parents=True, exist_ok=True)
    pathlib.Path({str(cached)!r}).symlink_to({str(copy)!r})
    pathlib.Path({str(cached.parents[1] / "refs")!r}).mkdir(exist_ok=True)
    pathlib.Path({str(cached.parents[1] / "refs" / "main")!r}).write_text({copy.name!r})
    hindsight.catch_up()
    found = memory.recall("Which nuts make me ill?")
    print(found.episodes[0].id, found.degraded)
""")
    assert first.startswith("allergy Recall was by keyword only. Cannot download") and "(no answer)" in first
    assert second == "allergy None"


def test_a_slow_download_goes_on_after_callers_stop_waiting(run, hub):
    hub.silent_on = "weights"
    said = run("while 'no answer' in outcome(): time.sleep(0.02)\nprint(outcome())\nwake()\nuntil_loaded()")
    assert "is still downloading" in said[0]
    assert {path for path in hub.paths if "/resolve/" in path} == {
        f"/example/model/resolve/{PINNED}/{name}" for name in ("config.json", "weights")
    }


def test_a_failed_download_is_tried_again_later_but_not_at_every_call(run, hub):
    hub.silent_on, hub.is_working = "nothing", False
    said = run("""
hub._ANSWER_SECONDS = 60
for _ in range(3):
    print(outcome())
wake()
hub._RETRY_SECONDS = 0.5
until_loaded()
""")
    assert len(said) == 3 and all("Cannot download example/model" in line for line in said)
    assert sum("config.json" in path for path in hub.paths[: hub.paths.index("/wake")]) == 1


@pytest.mark.parametrize(("snapshots", "used"), [(["b" * 40], "b" * 40), (["b" * 40, PINNED], PINNED)])
def test_an_existing_cache_needs_no_hub(run, hub, tmp_path, snapshots, used):
    cache = tmp_path / "hub" / "models--example--model"
    for name in ("refs/main", *(f"snapshots/{id}/{file}" for id in snapshots for file in ("config.json", "weights"))):
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_text("b" * 40)
    assert run("print(outcome())") == [used]
    assert not hub.paths
