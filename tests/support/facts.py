import json
from datetime import UTC, datetime

CHAIN = [
    ("alice", "prefers", "credit card"),
    ("credit card", "fails on", "Friday night"),
    ("Friday night failures", "are fixed by", "two retries"),
]


def month(number):
    return datetime(2025, number, 1, tzinfo=UTC)


def triples(facts):
    return [(fact.subject, fact.relation, fact.object) for fact in facts]


def objects(facts):
    return [fact.object for fact in facts]


def answer(*facts):
    return json.dumps([dict(zip(("subject", "relation", "object"), fact, strict=True)) for fact in facts])


def file_bytes(path):
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*")).lower()


def fact_lines(found):
    return [line.split(" (confidence")[0] for line in found.to_blocks()["facts"].splitlines()[2:-1]]


# Facts, said a month apart; a query; and the lines of the prompt, with the default embedder.
PROMPTS = [
    (
        [("Bob", "works at", "Acme"), ("Bob", "no longer works at", "Acme")],
        "Where does Bob work?",
        ["- Bob no longer works at Acme (since 2025-02-01)"],
    ),
    (
        [("I", "live in", "Oslo"), ("I", "moved to", "Rome")],
        "Where do I live?",
        ["- the user moved to Rome (since 2025-02-01)"],
    ),
    (
        [("Acme", "is a division of", "Cedar"), ("Acme", "partners with", "Birch")],
        "What is Acme part of?",
        ["- Acme is a division of Cedar", "- Acme partners with Birch"],
    ),
    (
        [("user", "is", "vegetarian"), ("user", "is allergic to", "peanuts")],
        "Can I eat peanuts as a vegetarian?",
        ["- the user is vegetarian", "- the user is allergic to peanuts"],
    ),
    (
        [("Ida", "works at", "N.R.W.A."), ("NRWA", "owns", "a dam")],
        "Tell me about Ida",
        ["- Ida works at N.R.W.A. → NRWA owns a dam"],
    ),
    (
        [("the freezer", "is kept at", "-18 °C"), ("18 °C", "suits", "red wine")],
        "How cold is the freezer?",
        ["- the freezer is kept at -18 °C"],
    ),
    ([("the laser", "draws", "10 mW"), ("10 MW", "powers", "a town")], "the laser", ["- the laser draws 10 mW"]),
]


def add_monthly(memory, facts):
    for number, fact in enumerate(facts, 1):
        memory.add_fact(*fact, at=month(number))
