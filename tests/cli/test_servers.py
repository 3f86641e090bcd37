"""The command with a real Redis, and with servers that are down."""

import json
import socket

import pytest

from hindsight_core import Hindsight, StoreError, WorkingOptions
from tests.support.openai_server import OpenAIServer, refusal
from tests.support.redis_server import RedisServer
from tests.support.runs import user

pytestmark = pytest.mark.sqlite_only


def findings(result):
    return {finding["check"]: finding for finding in json.loads(result.stdout)}


@pytest.mark.service
def test_conversations_move_from_redis_to_the_store(cli, location, new_location, tmp_path):
    with RedisServer(tmp_path) as redis:
        with Hindsight(location, working=WorkingOptions(redis_url=redis.url)) as hindsight:
            hindsight.scope().session("talk").append(user("Good morning"))
        env = {"REDIS_URL": redis.url, "HINDSIGHT_WAIT_SECONDS": "0"}
        assert findings(cli("doctor", "--json", env=env))["Redis"]["status"] == "ok"
        cli("import", "-", db=(other := new_location()), input=cli("export", env=env).stdout)
        assert "Good morning" in cli("show", "talk", db=other).stdout
        redis.kill()
        found = findings(cli("doctor", "--json", env=env, code=1))
        assert (found["Redis"]["status"], found["Store"]["status"]) == ("failed", "ok")


@pytest.mark.service
def test_a_write_that_never_reached_redis_is_not_in_doubt(location, tmp_path):
    with RedisServer(tmp_path) as redis, Hindsight(location, working=WorkingOptions(redis_url=redis.url)) as hindsight:
        redis.kill()
        with pytest.raises(StoreError, match=r"reconnects by itself\.$"):
            hindsight.scope().session("talk").append(user("Good morning"))


def test_doctor_names_a_neo4j_that_is_away(cli, memory):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        env = {"NEO4J_HOST": f"127.0.0.1:{not_listening.getsockname()[1]}", "NEO4J_PASSWORD": "made-up"}
        found = findings(cli("doctor", "--json", env=env, code=1))
    assert (found["Neo4j"]["status"], found["Store"]["status"]) == ("failed", "ok")


@pytest.mark.service
def test_conversations_move_to_a_redis_that_the_settings_already_name(cli, location, new_location, tmp_path):
    with Hindsight(location) as hindsight:
        hindsight.scope().session("talk").append(user("Good morning"))
    with RedisServer(tmp_path) as redis:
        env = {"REDIS_URL": redis.url}
        cli("import", "-", db=(other := new_location()), input=cli("export", env=env).stdout, env=env)
        assert "Good morning" in cli("show", "talk", db=other, env=env).stdout
        assert redis.client.keys("hindsight:*:messages")


def test_doctor_names_a_model_that_refuses_and_never_its_key(cli, memory):
    with OpenAIServer() as server:
        env = {"LLM_API_BASE": server.url, "LLM_MODEL": "scripted", "LLM_API_KEY": "key-0123456789abcdef"}
        assert findings(cli("doctor", "--json", env=env))["Chat model"]["status"] == "ok"
        server.rule = lambda body: refusal(401, "Wrong key key-0123456789abcdef")
        result = cli("doctor", "--json", env=env, code=1)
    assert findings(result)["Chat model"]["status"] == "failed"
    assert "0123456789" not in result.output
