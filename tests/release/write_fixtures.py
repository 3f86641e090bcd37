"""Writes the fixtures of a format that is about to be released: python -m tests.release.write_fixtures

The words are model-written, and the language models are scripted.
"""

import json
import re
import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from hindsight_core import Hindsight
from hindsight_core.cli import main
from hindsight_core.stores.database import migrations
from hindsight_langchain import HindsightMiddleware, HindsightStore
from tests.support.langchain_agents import ask, scripted, thread
from tests.support.postgres_dumps import dump
from tests.support.postgres_server import PostgresServer
from tests.support.runs import run
from tests.support.tools import NO_BRANCH, PUSHED, record, sh

FIXTURES = Path(__file__).parents[1] / "fixtures"
CENTURY_MINUTES = 100 * 365 * 24 * 60


def march(day):
    return datetime(2026, 3, day, 9, tzinfo=UTC)


def refund(memory, number, request):
    tries = (
        ("refund", {"order": number}, "Error: 429 Too Many Requests"),
        ("refund", {"order": number, "delay": 2}, "done"),
    )
    memory.record_run(run(request, *tries), f"refund-{number}", "refund", "success", march(number))


def write_as_format_4_did(hindsight):
    memory = hindsight.scope("alice", "support")
    for number in 1, 2, 3:
        refund(memory, number, f"Refund order {number}")
    memory.consolidate(now=datetime(2026, 6, 1, tzinfo=UTC))
    memory.feedback(memory.lessons()[0].id, helpful=True)
    with memory.task("Ship the kettle", "shipping", id="ship", metadata={"ticket": 7}, at=march(4)) as task:
        task.step("ship", {"item": "kettle"}, error="Error: no courier", at=march(4))
        task.finish("failure")
    memory.remember("My puppy is called Biscuit", "puppy", "Alice", "chat-1", march(5))
    memory.remember("我对花生过敏", "allergy", at=march(6))
    memory.remember("Odd \x00 text \ud800", "odd", at=march(7))
    hindsight.scope("bob", "support").remember("I collect stamps", "stamps", at=march(8))
    hindsight.shared_by_agents("alice").remember("Alice prefers window seats", "seats", at=march(9))
    hindsight.shared_by_everyone().add_fact("payment gateway", "closes on", "Sunday night")
    memory.add_alias("Visa", "credit card")
    memory.add_fact("alice", "works at", "Acme", valid_from=march(1))
    memory.add_fact("alice", "works at", "Birch", valid_from=march(10))
    memory.add_facts([("alice", "prefers", "credit card"), ("credit card", "fails on", "Friday night")])
    session = memory.session("chat-1", max_events=10)
    for number in range(8):
        session.append({"role": "user", "content": f"Question {number}"})
        session.view()
        session.append({"role": "assistant", "content": f"Answer {number}"})


def write_experience(memory):
    for number in 1, 2, 3:
        refund(memory, number, f"Refund order {number}." + " I am allergic to sesame." * (number == 2))
    memory.consolidate(purge=True, now=datetime(2026, 6, 1, tzinfo=UTC))
    record(memory, "Ship version 2.1", sh("git tag v2.1"), sh("./ship.sh 2.1", "shipped"), id="release", at=march(4))
    record(memory, "Push the hotfix", NO_BRANCH, PUSHED, id="push", at=march(5))
    memory.mark_shown("push-again", memory.lessons(tool="bash"))
    record(memory, "Push the docs", NO_BRANCH, PUSHED, id="push-again", at=march(6))
    with memory.task("Count the stock", id="stock", at=march(7)) as task:
        task.state("shelf", {"number": 4})
        task.finish("success", answer="There are 12.", lesson="Count from the top shelf")


def write_corrections(memory):
    memory.remember("Answer in British English", "spelling", at=march(1), pinned=True)
    memory.remember("I live in Lisbon.", "home", session_id="chat", role="user", at=march(2))
    [home] = (entry for entry in memory.profile() if "Lisbon" in entry.text)
    memory.update(home.id, "I live in Porto.")
    memory.remember("The gate code is on the blue card", "gate", at=march(3), metadata={"site": "depot", "floor": 2})
    memory.update("gate", "The gate code is on the green card")
    memory.update("gate", "The gate code is on the red card", {"floor": 3})
    memory.add_fact("depot", "opens at", "seven", id="hours", sources=["gate"])
    memory.update("hours", ("depot", "opens at", "eight"))
    memory.remember("The lease runs for a century", "lease", at=march(4), expires_at=march(4).replace(year=2126))
    memory.remember("The lift is out of order", "lift", at=march(5), expires_at=march(6))
    memory.remember("The zeppelin is moored at the quay", "forgotten", at=march(7))
    memory.add_fact("zeppelin", "is moored at", "quay", sources=["forgotten"])
    memory.forget("forgotten")


def write_turns(memory):
    memory.remember("The boiler was serviced by Okafor", "boiler", at=march(1))
    model = scripted("Okafor did.", "You are welcome.")
    agent = create_agent(model, middleware=[HindsightMiddleware(memory, strict=True)], checkpointer=InMemorySaver())
    for text in "Who serviced the boiler?", "Thank you":
        agent.invoke(ask(text), thread("heating"))


def write_items(hindsight):
    store = HindsightStore(hindsight, users=("memories", "{user_id}"))
    store.put(("memories", "fay"), "pet", {"text": "Her beagle is called Rex", "age": 3}, ttl=CENTURY_MINUTES)
    store.put(("books", "sea"), "b1", {"title": "The walrus", "blurb": "Volcanoes", "year": 2021}, index=["title"])
    store.put(("books", "sea"), "b2", {"title": "Tides", "tags": [None, {"odd": "\x00"}]}, index=False)


def extract(messages):
    known, _, text = messages[1]["content"].rpartition("</known>")
    if "given up" in text:
        return json.dumps([{"end": re.findall(r"(?m)^(\w+): .*cello", known)}])
    if "cello" in text:
        return json.dumps([{"subject": "user", "relation": "plays", "object": "cello"}])
    return "I cannot say."


def write_extractions(memory, catch_up):
    said = {"cello": "I play the cello.", "ended": "That has been given up.", "unread": "The hall is booked."}
    for day, (id, text) in enumerate(said.items(), 1):
        memory.remember(text, id, at=march(day))
        catch_up()


def write(location):
    with Hindsight(location) as hindsight:
        write_as_format_4_did(hindsight)
        write_experience(hindsight.scope("cai", "coder"))
        write_corrections(hindsight.scope("dee", "support"))
        write_turns(hindsight.scope("eli", "support"))
        write_items(hindsight)
        hindsight.catch_up()
    with Hindsight(location, llm=extract) as hindsight:
        write_extractions(hindsight.scope("gus", "support"), hindsight.catch_up)


if __name__ == "__main__":
    name = f"format-{len(migrations('hindsight_core.stores.sqlite'))}"
    if (FIXTURES / f"{name}.db").exists():
        raise SystemExit(f"There are fixtures of {name}. Delete them first, but only if it was never released.")
    with tempfile.TemporaryDirectory() as folder, PostgresServer(fsync="off") as server:
        write(file := Path(folder) / "memory.db")
        shutil.copy(file, FIXTURES / f"{name}.db")
        main(["export", "--db", str(file), str(FIXTURES / f"{name}.jsonl")], standalone_mode=False)
        write(server.url())
        (FIXTURES / f"{name}-postgres.sql").write_text(dump(server.url()), encoding="utf-8")
