import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from urllib.parse import quote

import pytest

from hindsight_core import FactOptions, Hindsight, InvalidInputError, StoreError
from hindsight_core.semantic.facts.mirror import neo4j_problem
from hindsight_core.semantic.facts.search import FactSearch
from tests.support.facts import CHAIN, PROMPTS, add_monthly, fact_lines, month, objects, triples
from tests.support.neo4j_server import PASSWORD

service = pytest.mark.service


@pytest.fixture
def hindsight(location, embedder, neo4j):
    with Hindsight(location, embedder=embedder, facts=neo4j.options()) as opened:
        opened.catch_up()
        yield opened


@pytest.fixture
def sql_expansions(monkeypatch):
    """Gets an item each time that SQL does the expanding."""
    calls, expand = [], FactSearch.expand
    monkeypatch.setattr(FactSearch, "expand", lambda *arguments: calls.append(1) or expand(*arguments))
    return calls


def stored(neo4j):
    rows = neo4j.run("MATCH (a:HindsightEntity)-[f:FACT]->(b:HindsightEntity) RETURN a.name, f.relation, b.name")
    return sorted(map(tuple, rows))


def everything(neo4j):
    return str(neo4j.run("MATCH (n) OPTIONAL MATCH (n)-[f]->() RETURN properties(n), properties(f)")).lower()


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def recall_in_cypher(memory, sql_expansions, query, **options):
    """A server that is still warming up may be passed over a few times."""
    found = []

    def avoids_sql():
        sql_expansions.clear()
        found[:] = [memory.recall(query, **options)]
        return not sql_expansions

    eventually(avoids_sql)
    return found[0]


@service
def test_facts_become_nodes_and_relationships_unasked(neo4j, memory):
    odd = [("Widget", relation, "part") for relation in ("co-owns", "由...组成", "x`]->() DETACH DELETE n //$a")]
    memory.add_facts(CHAIN + odd)
    eventually(lambda: stored(neo4j) == sorted(CHAIN + odd))
    walk = "MATCH (:HindsightEntity {user_id: 'alice', name: 'alice'})-[:FACT*2]->(end) RETURN end.name"
    assert neo4j.run(walk) == [["Friday night"]]


@service
def test_cypher_and_sql_recall_the_same(location, embedder, hindsight, memory, sql_expansions):
    draw = random.Random(0)

    def entity():
        return f"unit{min(draw.randrange(150), draw.choice([0, 1, 150, 150]))}"

    facts = [
        {
            "subject": entity() + draw.choice(["", "", "", " faults"]),
            "relation": draw.choice(["feeds", "owns", "lives in", "nul\x00\ud800"]),
            "object": entity(),
            "valid_from": month(draw.randint(1, 9)),
        }
        for _ in range(1_400)
    ]
    written = memory.add_facts(facts[:1_250])
    hindsight.shared_by_everyone().add_facts(facts[1_250:])
    memory.add_alias("unit7", "unit8")
    for fact in written[:3]:
        memory.forget(fact.id)
    hindsight.catch_up()
    with Hindsight(location, embedder=embedder) as plain:
        for number in range(12):
            query, options = f"What does unit{number} feed?", {"top_k": 20, "as_of": month(number + 1)}
            expected = plain.scope("alice", "support").recall(query, **options).facts
            assert expected
            assert recall_in_cypher(memory, sql_expansions, query, **options).facts == expected


@service
def test_what_reaches_the_prompt(location, neo4j, sql_expansions):
    with Hindsight(location, facts=neo4j.options()) as hindsight:
        for number, (facts, query, expected) in enumerate(PROMPTS):
            memory = hindsight.scope(f"user{number}")
            add_monthly(memory, facts)
            hindsight.catch_up()
            assert fact_lines(recall_in_cypher(memory, sql_expansions, query)) == expected


@service
def test_erasure_reaches_neo4j_before_it_returns(neo4j, hindsight, memory):
    memory.remember("a note", id="n")
    memory.add_alias("Xerxes", "Bob")
    memory.add_fact("Xerxes", "fears", "zebras", sources=["n"])
    memory.add_fact("Bob", "owns", "a boat")
    hindsight.scope("carol").add_fact("Carol", "owns", "a car")
    hindsight.catch_up()
    assert "xerxes" in everything(neo4j)
    memory.forget("n")
    assert not any(word in everything(neo4j) for word in ("xerxes", "zebras"))
    hindsight.forget_user("alice")
    assert stored(neo4j) == [("Carol", "owns", "a car")]
    assert not any(word in everything(neo4j) for word in ("alice", "bob", "boat"))


@service
def test_it_catches_up_with_a_worker_that_has_no_neo4j(location, embedder, neo4j, hindsight, memory, sql_expansions):
    memory.add_fact("Bob", "lives in", "Oslo")
    hindsight.scope("carol").add_fact("Carol", "owns", "a car")
    hindsight.catch_up()
    with Hindsight(location, embedder=embedder) as plain:
        plain.scope("alice", "support").add_fact("Bob", "lives in", "Rome")
        plain.forget_user("carol")
    assert objects(memory.recall("Bob").facts) == ["Rome"]
    assert sql_expansions
    assert objects(recall_in_cypher(memory, sql_expansions, "Bob").facts) == ["Rome"]
    assert neo4j.run("MATCH ()-[f:FACT]->(b) WHERE f.valid_to IS NULL RETURN b.name") == [["Rome"]]


@service
def test_a_wiped_server_is_filled_again(neo4j, hindsight, memory):
    memory.add_facts(CHAIN)
    hindsight.catch_up()
    neo4j.run("MATCH (n) DETACH DELETE n")
    hindsight.catch_up()
    assert stored(neo4j) == sorted(CHAIN)


@service
def test_a_store_put_back_from_a_backup_overrules_neo4j(tmp_path, embedder, neo4j):
    path = tmp_path / "memory.db"
    with Hindsight(path, embedder=embedder) as hindsight:
        hindsight.scope().add_fact(*CHAIN[0])
    shutil.copy(path, tmp_path / "backup.db")
    for opened, added, expected in [(path, CHAIN, CHAIN), (tmp_path / "backup.db", [], CHAIN[:1])]:
        with Hindsight(opened, embedder=embedder, facts=neo4j.options()) as hindsight:
            hindsight.scope().add_facts(added)
            hindsight.catch_up()
        assert stored(neo4j) == sorted(expected)


@service
@pytest.mark.sqlite_only
def test_a_frozen_server_delays_one_recall_briefly(neo4j, hindsight, memory, sql_expansions, caplog):
    memory.add_facts(CHAIN)
    recall_in_cypher(memory, sql_expansions, "Alice")
    with neo4j.frozen():
        assert triples(memory.recall("Alice wants to pay").facts) == CHAIN
        assert "gave no answer" in caplog.text
    assert triples(recall_in_cypher(memory, sql_expansions, "Alice wants to pay").facts) == CHAIN


@service
def test_kill_and_restart_under_load_from_four_processes(location, embedder, neo4j):
    with Hindsight(location, embedder=embedder, facts=neo4j.options()) as hindsight:
        hindsight.scope("carol").add_fact("Carol", "owns", "a car")
        hindsight.catch_up()
    with ExitStack() as stack:
        workers = []
        for number in range(4):
            command = [sys.executable, "-m", "tests.semantic.facts.load", str(location), neo4j.url, f"worker{number}"]
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            workers.append(stack.enter_context(subprocess.Popen(command, text=True, **pipes)))
        assert [worker.stdout.readline() for worker in workers] == ["busy\n"] * 4
        neo4j.kill()
        try:
            with Hindsight(location, embedder=embedder, facts=neo4j.options(neo4j_wait_seconds=0)) as hindsight:
                hindsight.forget_user("carol")
                hindsight.scope("dave").add_fact("Dave", "owns", "a van")
        finally:
            neo4j.start()
        eventually(lambda: ("Dave", "owns", "a van") in stored(neo4j))
        outputs = [worker.communicate("", timeout=120) for worker in workers]
    assert [worker.returncode for worker in workers] == [0] * 4, outputs
    assert all(f"Neo4j at {neo4j.url}" in log and PASSWORD not in log for _, log in outputs)
    kept = sorted(id for report, _ in outputs for id in report.split())
    with Hindsight(location, embedder=embedder, facts=neo4j.options()) as hindsight:
        hindsight.catch_up()
        assert sorted(fact.id for fact in hindsight.scope("shared").facts()) == kept
    assert sorted(id for [id] in neo4j.run("MATCH ({user_id: 'shared'})-[f:FACT]->() RETURN f.id")) == kept
    assert "carol" not in everything(neo4j)


@service
def test_credentials_may_be_in_the_url_and_wrong_ones_are_named(tmp_path, embedder, neo4j):
    url = f"neo4j://neo4j:{quote(PASSWORD, safe='')}@127.0.0.1:{neo4j.port}/"
    with Hindsight(tmp_path / "memory.db", embedder=embedder, facts=FactOptions(neo4j_url=url)):
        assert neo4j_problem(FactOptions(neo4j_url=url)) is None
    for wrong, message in [
        ({"neo4j_password": "hunter2"}, "refused the login"),
        ({"neo4j_database": "nope"}, "no data"),
    ]:
        with pytest.raises(StoreError, match=message) as raised:
            Hindsight(tmp_path / "memory.db", embedder=embedder, facts=neo4j.options(**wrong))
        assert "hunter2" not in str(raised.value)


def test_a_missing_server_is_named_and_memory_works_without_it(location, embedder, caplog):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        options = FactOptions(neo4j_url=f"bolt://neo4j:hunt@r/2@{address}", neo4j_wait_seconds=0.3)
        with Hindsight(location, embedder=embedder, facts=options) as hindsight:
            memory = hindsight.scope("alice")
            memory.add_facts(CHAIN)
            assert triples(memory.recall("Alice wants to pay").facts) == CHAIN
            assert address in neo4j_problem(options)
            hindsight.forget_user("alice")
    assert caplog.text.count(f"Neo4j at bolt://{address}") == 1
    assert "hunt" not in caplog.text + repr(options)


@pytest.mark.parametrize("url", ["localhost", "http://neo4j:hunter2@localhost", "bolt://", "bolt://localhost:port"])
def test_a_malformed_url_is_refused(tmp_path, embedder, url):
    with pytest.raises(InvalidInputError, match="bolt://host:7687") as raised:
        Hindsight(tmp_path / "memory.db", embedder=embedder, facts=FactOptions(neo4j_url=url))
    assert "hunter2" not in str(raised.value)
