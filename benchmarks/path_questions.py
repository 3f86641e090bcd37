"""Writes random graphs and questions of two and three hops for `benchmarks.paths`, from a file of wordings."""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

_QUESTIONS = 200
_SHARE_STATED = 0.8
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_FRAMES = ["What is {}?", "Tell me {}.", "{}?", "Do you know {}?", "I need to find {} before the meeting."]

Triple = tuple[str, str, str]


class Relation(NamedTuple):
    name: str
    source: str
    target: str
    most_values: int
    forward: list[str]
    backward: list[str]
    questions: list[str]


class Step(NamedTuple):
    fact: Triple
    end: str
    phrases: list[str]
    questions: list[str]


def read_relation(line: str) -> Relation:
    name, source, target, most, *wordings = (part.strip() for part in line.split("|"))
    forward, backward, questions = ([w.strip() for w in part.split(";") if w.strip()] for part in wordings)
    return Relation(name, source, target, int(most), forward, backward, questions)


def make_graph(section: str, seed: int) -> dict[str, Any]:
    head, *lines = section.strip().splitlines()
    name, *sizes = head.split()
    chance = random.Random(f"{name} {seed}")

    def word() -> str:
        return "".join(chance.choices(_SYLLABLES, k=3)).title()

    entities = {kind: [f"{word()} {word()}" for _ in range(int(n))] for kind, n in (size.split(":") for size in sizes)}
    facts: list[Triple] = []
    steps: dict[str, list[Step]] = defaultdict(list)
    for relation in map(read_relation, lines):
        for subject in entities[relation.source]:
            count = chance.randint(1, relation.most_values) if chance.random() < _SHARE_STATED else 0
            for value in chance.sample(entities[relation.target], count):
                facts.append(fact := (subject, relation.name, value))
                steps[subject].append(Step(fact, value, relation.forward, relation.questions))
                if relation.backward:
                    steps[value].append(Step(fact, subject, relation.backward, []))
    chance.shuffle(facts)
    questions: list[dict[str, Any]] = []
    while len(questions) < _QUESTIONS:
        if question := make_question(steps, 2 + len(questions) % 2, chance):
            questions.append(question)
    return {"name": name.rstrip("]"), "facts": facts, "questions": questions}


def make_question(steps: dict[str, list[Step]], hops: int, chance: random.Random) -> dict[str, Any] | None:
    """None if the walk meets a dead end."""
    text = node = chance.choice(list(steps))
    path: list[Triple] = []
    for left in reversed(range(hops)):
        # No one says "the team that Ann leads's office".
        is_clause = bool(path) and not text.endswith(path[0][0]) and " that " in text
        onward = [step for step in steps.get(node, []) if step.fact not in path]
        if not onward:
            return None
        step = chance.choice(onward)
        wordings = step.phrases
        if not left:
            framed = [chance.choice(_FRAMES).format(phrase) for phrase in step.phrases]
            wordings = step.questions if step.questions and chance.random() < 0.5 else framed
        if not (wordings := [wording for wording in wordings if not (is_clause and "{}'s" in wording)]):
            return None
        text, node = chance.choice(wordings).format(text), step.end
        path.append(step.fact)
    return {"query": text, "path": path}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wordings", type=Path, help="a file in benchmarks/path_sets")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for section in arguments.wordings.read_text("utf-8").split("\n[")[1:]:
        print(json.dumps(make_graph(section, arguments.seed)))


if __name__ == "__main__":
    main()
