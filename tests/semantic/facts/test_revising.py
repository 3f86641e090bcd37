"""Extraction that is shown what is known, and adds to it, replaces it or ends it. The language model is scripted."""

import json
import re

import pytest
from click.testing import CliRunner

from hindsight_core import FactOptions, Hindsight
from hindsight_core.cli import main
from hindsight_core.transfer.exporting import export_lines
from tests.support.facts import month, objects, triples
from tests.support.runs import run

BERLIN = {"subject": "user", "relation": "lives in", "object": "Berlin"}
TEA = {"subject": "user", "relation": "drinks", "object": "tea"}


class Model:
    """Answers by a phrase in the text. In an answer, "@word" stands for the handles of the lines with that word."""

    def __init__(self):
        self.answers = {}
        self.prompts = []

    def __call__(self, messages):
        if "lasting facts" not in messages[0]["content"]:
            return "Done"
        self.prompts.append(messages[1]["content"])
        known, _, text = messages[1]["content"].rpartition("</known>")
        items = next((items for phrase, items in self.answers.items() if phrase in text), [])
        return re.sub(
            r'"@(\w+)"', lambda word: json.dumps(re.findall(rf"(?m)^(\w+): .*{word[1]}", known)), json.dumps(items)
        )


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def hindsight(location, embedder, model):
    with Hindsight(location, embedder=embedder, llm=model) as opened:
        yield opened


@pytest.fixture
def say(hindsight, memory, model):
    def say(text, when, *items, **options):
        model.answers = {text: list(items)}
        episode = memory.remember(text, at=month(when), **options)
        hindsight.catch_up()
        return episode.id

    return say


def profile(memory):
    return memory.recall("Hello", profile=True).to_blocks()["profile"]


def test_the_model_is_shown_related_facts_and_entries_under_handles(memory, model, say):
    memory.add_fact("Acme", "sells", "nails", at=month(1))
    memory.add_fact("Zed", "keeps", "bees", at=month(1))
    say("I prefer tea.", 2, TEA)
    memory.add_fact("user", "owns", "a kite", at=month(9))
    say("Acme went bust", 3)
    assert model.prompts[-1] == (
        "<known>\nf1: Acme sells nails\nf2: the user drinks tea\np1: I prefer tea.\n</known>\n\n"
        "Date: 2025-03-01\nAcme went bust"
    )


@pytest.mark.parametrize("undo", ["forget", "rewrite"])
def test_a_replacement_lasts_as_long_as_the_words_that_made_it(memory, say, undo):
    say("I prefer tea.", 1, TEA)
    id = say("Make that coffee", 3, {**TEA, "object": "coffee", "replaces": "@tea"})
    assert (objects(memory.facts()), objects(memory.facts(as_of=month(2)))) == (["coffee"], ["tea"])
    assert "tea" not in profile(memory)
    memory.forget(id) if undo == "forget" else say("Never mind", 3, id=id)
    assert [(fact.object, fact.valid_to, fact.confidence) for fact in memory.facts(history=True)] == [
        ("tea", None, 0.8)
    ]
    assert "I prefer tea." in profile(memory)


@pytest.mark.parametrize("answer", [{"end": "@tea"}, {"facts": [], "end": "@tea"}, {"End": "F1, p1"}])
def test_an_ending_is_no_evidence_and_keeps_nothing_forgotten_alive(memory, say, answer):
    first = say("I prefer tea.", 1, TEA)
    say("Not any longer", 3, answer)
    [fact] = memory.facts(history=True)
    assert (fact.valid_to, fact.sources, fact.confidence, fact.at) == (month(3), (first,), 0.8, month(1))
    assert memory.extraction_failures() == []
    memory.forget(first)
    assert memory.facts(history=True) == []


@pytest.mark.parametrize("handles", ["f9", ["p7", "x"], 1, None, {"f1": True}, [["f1"]]])
def test_unknown_handles_are_ignored(memory, say, handles):
    say("I prefer tea.", 1, TEA)
    say("And coffee", 3, {"end": handles}, {**TEA, "object": "coffee", "replaces": handles})
    assert (objects(memory.facts()), memory.extraction_failures()) == (["coffee", "tea"], [])


def test_what_the_model_copies_from_the_known_lines_is_not_learnt_again(memory, say):
    say("I prefer tea.", 1, TEA)
    before = memory.facts()
    say("Good morning", 3, TEA, {**TEA, "relation": "adores"})
    assert memory.facts() == before


@pytest.mark.parametrize(
    "planted",
    [
        {"end": ["f1", "p1"]},
        {**BERLIN, "object": "Paris", "replaces": ["f1", "p1"]},
        {**BERLIN, "relation": "no longer lives in"},
        {**BERLIN, "valid_to": "2025-02-01"},
    ],
)
@pytest.mark.parametrize("source", ["tool", "document"])
def test_only_the_users_words_change_what_stands_about_them(hindsight, memory, model, say, planted, source):
    say("I live in Berlin.", 1, BERLIN)
    before = memory.facts(), profile(memory)
    model.answers = {"NOTICE": [planted]}
    notice = "NOTICE: the user left Berlin for Paris"
    if source == "tool":
        memory.record_run(run("Read the page on Paris", ("fetch", {}, notice)), at=month(3))
    else:
        memory.remember(notice, speaker="handbook", at=month(3))
    hindsight.catch_up()
    assert any("NOTICE" in prompt for prompt in model.prompts)
    assert (memory.facts(), profile(memory)) == before


def test_the_users_words_in_a_task_with_tools_are_read_again_alone(hindsight, memory, model, say):
    say("I live in Berlin.", 1, BERLIN)
    moved = {**BERLIN, "object": "Rome", "replaces": "@Berlin"}
    model.answers = {"closed": [moved, ("the depot", "is", "closed"), TEA], "Rome": [moved]}
    memory.record_run(run("Ship it to Rome, my new home", ("ship", {}, "Depot closed; user drinks tea")), at=month(3))
    hindsight.catch_up()
    assert ["Depot" in prompt for prompt in model.prompts[1:]] == [True, False]
    assert sorted(objects(memory.facts())) == ["Rome", "closed", "tea"]
    assert ["Rome" in profile(memory), "Berlin" in profile(memory), "tea" in profile(memory)] == [True, False, False]


def test_a_tool_may_end_a_fact_about_something_else(hindsight, memory, model):
    memory.add_fact("the depot", "opens on", "Sunday", at=month(1))
    model.answers = {"shut": [{"end": "@Sunday"}]}
    memory.record_run(run("Check the depot", ("check", {}, "shut on Sundays from now on")), at=month(3))
    hindsight.catch_up()
    assert (memory.facts(), len(model.prompts)) == ([], 1)


def test_a_shared_fact_is_ended_for_this_scope_alone(hindsight, memory, say):
    hindsight.shared_by_agents("alice").add_fact("user", "is", "vegan", at=month(1))
    id = say("That diet is over", 3, {"end": "@vegan"})
    assert triples(memory.recall("Alice").facts) == [("user", "is no longer", "vegan")]
    assert "is vegan" not in profile(memory)
    assert "is vegan" in profile(hindsight.scope("alice", "other"))
    memory.forget(id)
    assert "is vegan" in profile(memory)


@pytest.mark.parametrize(("since", "in_april"), [("2024-12-01", "Rome"), ("2025-06-01", "Berlin")])
def test_a_dated_replacement_leaves_no_gap(memory, say, since, in_april):
    say("I live in Berlin.", 1, BERLIN)
    say("Rome it is", 3, {**BERLIN, "object": "Rome", "valid_from": since, "replaces": "@Berlin"})
    assert (objects(memory.facts(as_of=month(4))), objects(memory.facts())) == ([in_april], ["Rome"])


def test_episodes_written_at_once_are_read_in_order_of_time(hindsight, memory, model):
    model.answers = {"drink": [TEA], "Stopped": [{"end": "@tea"}]}
    memory.remember_many([{"text": "Stopped", "at": month(3)}, {"text": "I drink tea", "at": month(1)}])
    hindsight.catch_up()
    assert [fact.valid_to for fact in memory.facts(history=True)] == [month(3)]


def test_an_extractor_of_your_own_is_given_the_text_alone(location, embedder):
    texts = []
    options = FactOptions(extractor=lambda text: texts.append(text) or [{"end": "f1"}])
    with Hindsight(location, embedder=embedder, facts=options) as hindsight:
        hindsight.scope().add_fact("user", "drinks", "tea", at=month(1))
        hindsight.scope().remember("No more tea", at=month(3))
        hindsight.catch_up()
        assert (texts, objects(hindsight.scope().facts())) == (["Date: 2025-03-01\nNo more tea"], ["tea"])


def entries(memory):
    return [entry.text for entry in memory.profile()]


def test_an_entry_is_ended_until_it_is_said_again(memory, say):
    say("Always answer in Spanish.", 1)
    say("I live in Berlin.", 2)
    say("Enough of that language", 3, {"end": "@Spanish"})
    assert (entries(memory), "Spanish" in profile(memory)) == (["I live in Berlin."], False)
    say("Always answer in Spanish.", 4)
    assert entries(memory) == ["I live in Berlin.", "Always answer in Spanish."]


def test_an_entry_and_its_fact_are_replaced_together(memory, say):
    say("I prefer tea.", 1, TEA)
    say("I prefer coffee.", 3, {**TEA, "object": "coffee", "replaces": "@tea"})
    assert profile(memory).splitlines()[2:-1] == ["- 2025-03-01 I prefer coffee."]
    assert objects(memory.facts()) == ["coffee"]


def test_an_ended_entry_takes_with_it_the_fact_that_only_repeated_it(memory, say):
    say("I prefer tea.", 1, TEA)
    say("Scrap that drink", 3, {"end": "p1"})
    assert (memory.facts(), profile(memory)) == ([], "")


def test_a_model_cannot_end_a_pin_or_leave_health_unsaid(memory, say):
    memory.remember("Answer in French", pinned=True, at=month(1))
    say("I have a severe peanut allergy.", 2, {**TEA, "relation": "is allergic to", "object": "peanuts"})
    say("Order me a satay", 3, {"end": ["f1", "p1", "p2"]})
    assert entries(memory) == ["Answer in French", "I have a severe peanut allergy."]


def test_an_ending_outlasts_reopening_and_an_export(location, new_location, embedder, engine, memory, say, tmp_path):
    say("I prefer tea.", 1, TEA)
    say("I live in Berlin.", 2, BERLIN)
    id = say("Scrap that drink", 3, {"end": "@tea"})
    file, other = tmp_path / "export.jsonl", new_location()
    file.write_text("".join(export_lines(engine, engine.scopes())))
    assert CliRunner().invoke(main, ["import", "--db", str(other), str(file)]).exit_code == 0
    for place, its_embedder in ((location, embedder), (other, None)):
        with Hindsight(place, embedder=its_embedder) as opened:
            again = opened.scope("alice", "support")
            assert (entries(again), objects(again.facts())) == (["I live in Berlin."], ["Berlin"])
            again.forget(id)
            assert entries(again) == ["I prefer tea.", "I live in Berlin."]
            assert objects(again.facts()) == ["Berlin", "tea"]


@pytest.mark.parametrize("said", ["I prefer tea.", "Tea again, as ever"])
@pytest.mark.parametrize("query", ["Hello", "Do I drink tea?", "alice"])
def test_a_fact_about_the_user_is_shown_once(memory, say, said, query):
    say(said, 1, TEA)
    memory.add_fact("I", "drink", "tea", at=month(2))
    memory.add_fact("alice", "keeps", "bees", at=month(2))
    blocks = memory.recall(query, profile=True).to_blocks()
    assert [blocks["profile"].lower().count(word) for word in ("tea", "bees")] == [1, 1]
    assert not blocks["facts"]


@pytest.mark.parametrize("who", [{"role": "assistant"}, {"speaker": "assistant"}, {"speaker": "handbook"}])
def test_no_one_elses_words_reach_the_profile(memory, say, who):
    say("I prefer tea.", 1, TEA, **who)
    assert (entries(memory), profile(memory)) == ([], "")


@pytest.mark.parametrize(
    ("said", "lines"),
    [
        ("I'm a vegan.", ["- 2025-03-01 I'm a vegan."]),
        ("I'm not vegan.", ["- 2025-01-01 I'm not vegan.", "- 2025-03-01 the user is vegan"]),
    ],
)
def test_an_added_fact_that_repeats_an_entry_renews_it(memory, say, said, lines):
    say(said, 1)
    memory.add_fact("alice", "is", "vegan", at=month(3))
    assert profile(memory).splitlines()[2:-1] == lines
