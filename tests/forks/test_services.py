"""Models and servers that are in use when the process forks. Parent and child then use them at once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hindsight_core import FactOptions, Hindsight, WorkingOptions
from hindsight_core.providers import LocalEmbedder, OpenAIChat
from hindsight_core.stores.redis_connection import RedisConnection
from tests.support.forking import Child, in_child
from tests.support.neo4j_server import PASSWORD, Neo4jServer
from tests.support.openai_server import OpenAIServer, said
from tests.support.redis_server import RedisServer
from tests.support.runs import user


def side_by_side(work):
    """What `work` gives for "parent" and for "child", at the same time."""
    with Child(lambda: work("child")) as child, ThreadPoolExecutor(1) as thread:
        theirs = thread.submit(child.result)
        return work("parent"), theirs.result()


def test_the_default_embedder_gives_a_child_the_same_vectors():
    texts = [f"parcel number {number}" for number in range(16)]
    expected = LocalEmbedder().embed_documents(texts)
    assert np.array_equal(in_child(lambda: LocalEmbedder().embed_documents(texts)), expected)


def test_each_process_gets_its_own_answers_from_an_endpoint():
    with OpenAIServer() as server:
        server.rule = lambda body: said(body["messages"][0]["content"])
        chat = OpenAIChat("model", base_url=server.url, max_retries=0, timeout=20)
        chat([user("warm up")])
        answers = side_by_side(lambda name: {chat([user(name)]) for _ in range(30)})
    assert answers == ({"parent"}, {"child"})


@pytest.mark.service
@pytest.mark.parametrize("is_cluster", [False, True])
def test_each_process_keeps_its_own_conversation_in_redis(tmp_path, embedder, is_cluster):
    def talk(name):
        session = hindsight.scope().session(name)
        for _ in range(30):
            session.append(user(name))
        return session.messages()

    def keep_busy():
        while not stop.is_set():
            talk("busy")

    stop = threading.Event()
    with (
        RedisServer(tmp_path, is_cluster=is_cluster) as redis,
        Hindsight(tmp_path / "memory.db", embedder=embedder, working=WorkingOptions(redis_url=redis.url)) as hindsight,
        ThreadPoolExecutor(1) as thread,
    ):
        busy = thread.submit(keep_busy)
        try:
            assert side_by_side(talk) == ([user("parent")] * 30, [user("child")] * 30)
            in_child(hindsight.close)
        finally:
            stop.set()
        busy.result()


@pytest.mark.service
def test_a_child_does_not_wait_for_the_redis_cluster_clients_lock(tmp_path):
    def write():
        with connection.use() as client:
            return client.set("key", "value")

    with RedisServer(tmp_path, is_cluster=True) as redis, ThreadPoolExecutor(1) as other:
        connection = RedisConnection(redis.url, wait=0)
        with connection.use() as client:
            other.submit(client.nodes_manager._lock.acquire).result()
        try:
            assert in_child(write)
        finally:
            other.submit(client.nodes_manager._lock.release).result()
            connection.close()


@pytest.fixture(scope="module")
def neo4j():
    with Neo4jServer() as server:
        yield server


def mirrored(neo4j, name):
    return neo4j.run("MATCH (:HindsightEntity {name: $name})-[f:FACT]->() RETURN count(f)", name=name)[0][0]


@pytest.mark.service
def test_each_process_mirrors_its_facts_to_neo4j(tmp_path, embedder, neo4j):
    def add(name):
        for number in range(10):
            hindsight.scope(name).add_fact(name, "owns", f"crate {number}")
            hindsight.catch_up()

    with Hindsight(tmp_path / "memory.db", embedder=embedder, facts=neo4j.options()) as hindsight:
        hindsight.catch_up()
        side_by_side(add)
    assert (mirrored(neo4j, "parent"), mirrored(neo4j, "child")) == (10, 10)


@pytest.mark.service
def test_a_child_leaves_its_parents_neo4j_driver_alone(tmp_path, embedder, neo4j, caplog):
    from neo4j import GraphDatabase

    def add():
        hindsight.scope().add_fact("heir", "owns", "a crate")
        hindsight.catch_up()
        return caplog.text, [fact.object for fact in hindsight.scope().recall("What does the heir own?").facts]

    with (
        GraphDatabase.driver(neo4j.url, auth=("neo4j", PASSWORD)) as driver,
        Hindsight(tmp_path / "memory.db", embedder=embedder, facts=FactOptions(neo4j_driver=driver)) as hindsight,
    ):
        hindsight.catch_up()
        logged, recalled = in_child(add)
        assert "Pass neo4j_url instead" in logged and recalled == ["a crate"]
        hindsight.catch_up()
    assert mirrored(neo4j, "heir") == 1
