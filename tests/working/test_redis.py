"""What is particular to Redis, against real servers."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from hindsight_core import Hindsight, StoreError, WorkingOptions
from tests.support.chats import rounds, user
from tests.support.redis_server import RedisServer

pytestmark = [pytest.mark.service, pytest.mark.sqlite_only]


@pytest.fixture
def server(shared_redis):
    shared_redis.client.flushall()
    return shared_redis


@pytest.fixture
def open_at(location, embedder):
    return lambda url, **options: Hindsight(
        location, embedder=embedder, working=WorkingOptions(redis_url=url, **options)
    )


def fill(hindsight, id="chat"):
    session = hindsight.scope("alice").session(id)
    session.extend([user("go"), *rounds(45)])
    session.view()
    return session


def wait_until(is_so, seconds=120):
    deadline = time.monotonic() + seconds
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_keys_last_for_ever_unless_there_is_a_ttl(server, open_at):
    for ttl in (None, 600, None):
        with open_at(server.url, ttl=ttl) as hindsight:
            fill(hindsight)
        lives = [server.client.ttl(key) for key in server.client.scan_iter() if b":index:" not in key]
        assert len(lives) == 3
        assert all(life == -1 if ttl is None else 0 < life <= ttl for life in lives)


def test_an_expired_conversation_is_gone_whole_and_can_start_again(server, open_at):
    with open_at(server.url) as lasting, open_at(server.url, ttl=0.05) as brief:
        fill(lasting, "kept")
        fill(lasting)
        session = brief.scope("alice").session("chat")
        session.append(user("last words"))
        wait_until(lambda: not session.messages())
        assert [info.id for info in brief.scope("alice").sessions()] == ["kept"]
        session = lasting.scope("alice").session("chat")
        session.append(user("again"))
        assert session.view() == [user("again")]


def test_erasing_a_user_leaves_no_key_and_reaches_logs_from_before_redis(server, open_at):
    with open_at(None) as before:
        fill(before)
    with open_at(server.url) as lasting, open_at(server.url, ttl=600) as brief:
        fill(lasting, "one")
        fill(brief, "two")
        lasting.forget_user("alice")
    assert server.client.keys() == []
    with open_at(None) as after:
        assert after.scope("alice").sessions() == []


def test_a_password_may_hold_url_characters_and_is_never_shown(tmp_path, open_at):
    with RedisServer(tmp_path, password="p@ss/w#rd?:") as server:
        with open_at(server.url) as hindsight:
            assert fill(hindsight).stats().messages == 91
        with pytest.raises(StoreError, match="Check the user and password") as raised:
            open_at(server.url.replace("p@ss", "wr@ng"), redis_wait=600)
        assert "w#rd" not in str(raised.value)


def test_a_full_server_refuses_the_whole_write_without_quoting_it(server, open_at):
    with open_at(server.url) as hindsight:
        session = fill(hindsight)
        server.client.config_set("maxmemory", 1)
        try:
            with pytest.raises(StoreError, match="memory") as raised:
                session.append(user("private words"))
            assert session.stats().messages == 91
        finally:
            server.client.config_set("maxmemory", 0)
        assert "private" not in str(raised.value)


def test_start_up_waits_for_the_server_and_then_names_it(tmp_path, open_at):
    with RedisServer(tmp_path) as server:
        server.kill()
        with pytest.raises(StoreError, match=f"Redis at 127.0.0.1:{server.port}"):
            open_at(server.url, redis_wait=0.2)
        starter = threading.Timer(0.3, server.start)
        starter.start()
        with open_at(server.url, redis_wait=60) as hindsight:
            starter.join()
            session = fill(hindsight)
            server.kill()
            with pytest.raises(StoreError, match="Check that it is running"):
                hindsight.forget_user("alice")
            server.start()
            session.append(user("back"))
            assert session.messages() == [user("back")]


def test_no_acknowledged_append_is_lost_or_doubled_when_the_server_is_killed(tmp_path, open_at):
    ledgers, stop = [tmp_path / f"ledger-{n}" for n in range(4)], tmp_path / "stop"

    def entries(ledger):
        return [json.loads(line) for line in ledger.read_text().split("\n")[:-1]] if ledger.exists() else []

    def wait_for_each(outcome, more):
        def counts():
            return [sum(entry["outcome"] == outcome for entry in entries(ledger)) for ledger in ledgers]

        before = counts()
        wait_until(lambda: all(now >= then + more for now, then in zip(counts(), before, strict=True)))

    with RedisServer(tmp_path, appendonly="yes", appendfsync="always") as server:
        command = [sys.executable, "-m", "tests.working.redis_writer", server.url, stop]
        writers = [subprocess.Popen([*command, ledger], cwd=Path(__file__).parents[2]) for ledger in ledgers]
        try:
            for _ in range(3):
                wait_for_each("stored", 15)
                server.kill()
                wait_for_each("failed", 1)
                server.start()
            wait_for_each("stored", 15)
            stop.touch()
            assert [writer.wait(60) for writer in writers] == [0] * 4
        finally:
            for writer in writers:
                writer.kill()
        with open_at(server.url) as hindsight:
            session = hindsight.scope().session("shared")
            texts = [message["content"] for message in session.messages()]
            assert session.stats().condensations
    assert texts[::2] == texts[1::2]
    assert len(set(texts)) == len(texts) // 2
    for ledger in ledgers:
        stored = [entry["text"] for entry in entries(ledger) if entry["outcome"] == "stored"]
        assert [text for text in texts[::2] if text in stored] == stored
        assert all("Cannot use Redis at" in entry["error"] for entry in entries(ledger) if entry["outcome"] == "failed")


def test_a_client_with_no_transactions_on_a_cluster_is_refused_on_opening(open_at, server, shared_cluster, monkeypatch):
    monkeypatch.setattr("redis.__version__", "6.0.0")
    with pytest.raises(StoreError, match=r'redis-py 6.0.0.*pip install "redis>=6.1"'):
        open_at(shared_cluster.url)
    with open_at(server.url) as hindsight:
        assert fill(hindsight).messages()
