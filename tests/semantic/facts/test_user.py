"""The facts about the user that the profile shows. The extractor here is scripted."""

import re
from datetime import UTC, datetime

import pytest

from hindsight_core import FactOptions, Memory
from hindsight_core.access import add_models_fact
from hindsight_core.engine import Engine
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.facts.block import fact_block, sentence_of
from hindsight_core.semantic.facts.validation import claim_of
from tests.support.facts import month, objects
from tests.support.runs import run

ALICE = Scope("alice", "support")


def likes(text):
    return [("user", "likes", value) for value in re.findall(r"likes? (\w+)", text)]


@pytest.fixture
def engine(location, embedder):
    engine = Engine(location, embedder=embedder, facts=FactOptions(extractor=likes))
    yield engine
    engine.close()


@pytest.fixture
def memory(engine):
    return Memory(engine, ALICE)


def about(engine, now=None):
    engine.catch_up()
    return engine.facts.about_the_user(ALICE, now or datetime.now(UTC))


def test_only_the_application_and_the_user_say_what_is_so_of_the_user(engine, memory):
    memory.add_facts([("I", "am", "vegetarian"), ("Bob", "likes", "ham")])
    add_models_fact(memory, "the user", "likes", "spam")
    memory.remember("I like tea")
    memory.remember("She likes gin", speaker="handbook")
    memory.record_run(run("Read the page", ("fetch", {}, "The user likes scams")))
    assert sorted(objects(about(engine))) == ["tea", "vegetarian"]
    assert {"spam", "gin", "scams"} < set(objects(memory.facts()))


def test_what_an_earlier_version_extracted_from_the_users_note_counts(engine, memory):
    memory.remember("Tea, always", id="note")
    fact = {"subject": "user", "relation": "drinks", "object": "tea", "sources": ["note"]}
    engine.facts.add(ALICE, [claim_of(fact, month(1), "extracted")])
    assert objects(about(engine)) == ["tea"]


def test_a_model_cannot_bring_back_what_the_user_changed(engine, memory):
    memory.add_fact("I", "live in", "Oslo", at=month(1))
    memory.add_fact("I", "live in", "Rome", at=month(2))
    add_models_fact(memory, "the user", "lives in", "Oslo")
    assert "Oslo" not in objects(about(engine))


def test_layers_aliases_and_times_are_followed(engine, memory):
    Memory(engine, Scope("alice", "")).add_facts([("I", "live in", "Oslo"), ("I", "like", "tea")])
    memory.add_facts([("I", "live in", "Rome"), ("I", "like", "tea"), ("Ali", "owns", "a cat")])
    memory.add_fact("I", "study", "law", valid_to=month(6))
    assert sorted(objects(about(engine, month(1)))) == ["Rome", "law", "tea"]
    assert sorted(objects(about(engine, month(7)))) == ["Rome", "tea"]
    memory.add_alias("alice", "Ali")
    assert "a cat" in objects(about(engine))


def test_the_list_is_the_same_until_the_users_facts_change(engine, memory):
    fact = memory.add_fact("alice", "likes", "tea")
    first = about(engine)
    memory.add_fact("Bob", "likes", "ham")
    assert about(engine) is first
    [vector] = engine.facts.vectors_of(first)
    assert vector @ vector == pytest.approx(1)
    memory.forget(fact.id)
    assert about(engine) == []


def test_a_fact_in_another_block_is_not_told_again(memory):
    tea, ham = memory.add_facts([("alice", "likes", "tea"), ("Bob", "likes", "ham")])
    assert fact_block([tea, ham], {tea.id}).lines == ["- Bob likes ham (confidence 1.00)"]
    assert sentence_of(tea, user_id="alice") == "the user likes tea"
