"""Facts whose wording ends or changes others, and names that are or are not one entity."""

from datetime import timedelta
from itertools import permutations

import pytest

from hindsight_core import Hindsight
from hindsight_core.semantic.facts import changes, graph, names, table
from tests.support.facts import PROMPTS, add_monthly, fact_lines, month, objects, triples

ENDINGS = [
    (("works at", "Acme"), ("no longer works at", "Acme")),
    (("works at", "Acme"), ("doesn't work for", "ACME")),
    (("works at", "Acme"), ("used to work at", "Acme")),
    (("works at", "Acme"), ("left", "Acme")),
    (("works at", "Acme"), ("started working at", "Birch")),
    (("lives in", "Oslo"), ("moved to", "Rome")),
    (("lives in", "Oslo"), ("now lives in", "Rome")),
    (("moved to", "Oslo"), ("has just moved to", "Rome")),
    (("moved to", "Oslo"), ("no longer lives in", "Oslo")),
    (("eats", "meat"), ("stopped eating", "meat")),
    (("is", "vegetarian"), ("is no longer", "vegetarian")),
    (("is", "vegetarian"), ("is", "not vegetarian anymore")),
    (("likes", "jazz"), ("hates", "jazz")),
    (("is not allergic to", "nuts"), ("is allergic to", "nuts")),
    (("住在", "杭州"), ("搬到了", "北京")),
    (("就职于", "华为"), ("不再就职于", "华为")),
]


def lines(memory, query, **options):
    return fact_lines(memory.recall(query, **options))


@pytest.mark.parametrize(("facts", "query", "expected"), PROMPTS)
def test_what_reaches_the_prompt(real_memory, facts, query, expected):
    add_monthly(real_memory, facts)
    assert lines(real_memory, query) == expected


@pytest.mark.parametrize(("earlier", "later"), ENDINGS)
def test_a_later_fact_ends_the_one_that_it_contradicts_until_it_is_forgotten(hindsight, earlier, later):
    for number, order in enumerate(permutations([(earlier, 1), (later, 6)])):
        memory = hindsight.scope(f"user{number}")
        ids = {when: memory.add_fact("Bob", *fact, at=month(when)).id for fact, when in order}
        assert triples(memory.recall("Bob").facts) == [("Bob", *later)]
        assert triples(memory.facts(as_of=month(3))) == [("Bob", *earlier)]
        memory.forget(ids[6])
        assert [(fact.id, fact.valid_to) for fact in memory.facts()] == [(ids[1], None)]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (("works at", "Acme"), ("no longer works at", "Birch")),
        (("works at", "Acme"), ("no longer shops at", "Acme")),
        (("works at", "Acme"), ("worked at", "Birch")),
        (("lives in", "Oslo"), ("moved to", "the sales team")),
        (("lives in", "Oslo"), ("is moving to", "Rome")),
        (("flies to", "Oslo"), ("never flies from", "Oslo")),
        (("likes", "jazz"), ("not only likes", "jazz")),
    ],
)
def test_what_does_not_contradict_ends_nothing(memory, earlier, later):
    memory.add_facts([("Bob", *earlier), ("Bob", *later)])
    assert len(memory.facts()) == 2


def test_what_was_ended_can_begin_again(memory):
    for relation in ("works at", "no longer works at", "works at"):
        memory.add_fact("Bob", relation, "Acme")
    assert triples(memory.facts()) == [("Bob", "works at", "Acme")]


def test_a_denial_reaches_across_layers(hindsight, memory):
    hindsight.shared_by_agents("alice").add_fact("I", "work at", "Acme")
    memory.add_fact("I", "no longer work at", "Acme")
    assert [fact.relation for fact in memory.recall("Alice").facts] == ["no longer work at"]


def test_a_move_answers_where_someone_lives(memory, embedder):
    embedder.is_down = True
    memory.add_facts([("Bob", "moved to", "Rome"), *(("Bob", "owns", f"item{n}") for n in range(50))])
    assert objects(memory.recall("Where does Bob live?").facts)[0] == "Rome"


@pytest.mark.parametrize(
    ("subject", "relation", "earlier", "later"),
    [
        ("Bob", "favourite editor is", "Vim", "Helix"),
        ("Bob", "books", "window seats", "aisle seats"),
        ("the quota", "allows", "50 requests", "80 calls"),
    ],
)
def test_a_later_value_comes_first_and_the_earlier_never_alone(memory, subject, relation, earlier, later):
    memory.add_fact(subject, relation, later, at=month(8))
    memory.add_fact(subject, relation, earlier, at=month(1))
    memory.add_facts([(subject, "owns", f"item{n}") for n in range(60)])
    query = f"{subject} {relation} {earlier}"
    assert lines(memory, query)[:2] == [
        f"- {subject} {relation} {later} (said 2025-08-01)",
        f"- {subject} {relation} {earlier} (said 2025-01-01)",
    ]
    assert objects(memory.recall(query, top_k=1).facts) == [later]
    for budget in range(20, 90, 3):
        prompt = memory.recall(query).to_prompt(budget)
        assert later in prompt or earlier not in prompt


def test_changes_of_mind_in_one_day_are_in_order(memory):
    for hour, seats in enumerate(["window seats", "aisle seats", "window seats"]):
        memory.add_fact("user", "prefers", seats, at=month(1) + timedelta(hours=hour))
    assert lines(memory, "Do I prefer aisle seats?") == [
        "- the user prefers window seats",
        "- the user prefers aisle seats (said earlier)",
    ]


def test_the_latest_of_the_users_few_values_comes_too(memory):
    memory.add_fact("user", "uses", "Helix", at=month(8))
    memory.add_fact("user", "uses", "Vim", at=month(1))
    assert objects(memory.recall("What do I use?").facts) == ["Helix", "Vim"]
    assert objects(memory.recall("Do I use Vim?").facts) == ["Vim", "Helix"]


@pytest.mark.parametrize("facts", list(permutations([("Acme", "partners with", "Birch"), ("Acme", "is in", "Cedar")])))
def test_a_word_does_not_match_a_longer_one_that_begins_like_it(real_memory, facts):
    real_memory.add_facts([(s, r.replace("is in", "is a division of"), o) for s, r, o in facts])
    assert objects(real_memory.recall("What is Acme part of?").facts)[0] == "Cedar"


@pytest.mark.parametrize("query", ["Am I vegetarian?", "peanuts", "What can I eat as a vegetarian with an allergy?"])
def test_two_facts_about_one_subject_are_no_chain(real_memory, query):
    real_memory.add_facts([("user", "is", "vegetarian"), ("user", "is allergic to", "peanuts")])
    found = lines(real_memory, query)
    assert found
    assert set(found) <= {"- the user is vegetarian", "- the user is allergic to peanuts"}


@pytest.mark.parametrize(
    "pair", [("NRWA", "N.R.W.A."), ("J. R. R. Tolkien", "JRR Tolkien"), ("U.S.", "US"), ("5%", "5 %")]
)
def test_spellings_of_one_name_are_one_entity(memory, pair):
    memory.add_facts([(pair[0], "owns", "a dam"), (pair[1], "employs", "Ida")])
    for name in pair:
        assert sorted(objects(memory.recall(f"Tell me about {name}").facts)) == ["Ida", "a dam"]


def test_a_fact_said_with_and_without_dots_counts_once(memory):
    memory.add_facts([("Bob", "works at", "NRWA"), ("Bob", "works at", "N.R.W.A.")])
    assert [(fact.object, fact.valid_from) for fact in memory.facts(history=True)] == [("NRWA", None)]


@pytest.mark.parametrize(
    "pair",
    [
        ("-18 °C", "18 °C"),
        ("$100", "€100"),
        ("100%", "100"),
        ("UTC+8", "UTC-8"),
        ("O+", "O-"),
        ("type A-", "type A"),
        ("1.5 kg", "1/5 kg"),
        ("<18", ">18"),
        ("10 mW", "10 MW"),
        ("100 Mb", "100 MB"),
        (".NET", "NET"),
    ],
)
def test_signs_and_units_keep_entities_apart(memory, pair):
    memory.add_facts([(name, "is for", f"case{n}") for n, name in enumerate(pair)])
    for n, name in enumerate(pair):
        assert objects(memory.facts(about=name)) == [f"case{n}"]
        assert objects(memory.recall(f"What is {name} for?").facts)[0] == f"case{n}"


def test_a_store_keyed_by_earlier_rules_is_filed_again_on_opening(location, embedder, monkeypatch):
    facts = [("N.R.W.A.", "owns", "a dam"), ("-18", "suits", "ice"), ("18", "suits", "wine")]
    facts += [("Bob", "works at", "Acme"), ("Bob", "no longer works at", "Acme")]
    facts += [("Bob", "lives in", "Oslo"), ("Bob", "moved to", "Rome")]
    with monkeypatch.context() as earlier:
        earlier.setattr("hindsight_core.semantic.facts.refiling._RULES", 0)
        earlier.setattr(names, "joined", lambda words: " ".join(word for word in words if word != "-"))
        earlier.setattr(graph, "spelling_of", names.fold)
        earlier.setattr(changes, "_MEANT", {})
        for module in (changes, graph, table):
            earlier.setattr(module, "sense_of", lambda edge: changes.Sense(edge.object_key, frozenset(), frozenset()))
        with Hindsight(location, embedder=embedder) as hindsight:
            dam = hindsight.scope().add_facts(facts)[0]
            hindsight.scope().add_alias("W.A.", "N.R.W.A.")
            assert len(hindsight.scope().facts(about="Bob")) == 4
    with Hindsight(location, embedder=embedder) as hindsight:
        memory = hindsight.scope()
        assert memory.recall("NRWA").facts[0].id == memory.recall("WA").facts[0].id == dam.id
        assert memory.add_fact(*facts[0]).id == dam.id
        assert objects(memory.facts(about="-18")) == ["ice"]
        assert triples(memory.facts(about="Bob")) == [facts[6], facts[4]]
        memory.add_fact(*facts[3])
        assert triples(memory.facts(about="Acme")) == [facts[3]]
