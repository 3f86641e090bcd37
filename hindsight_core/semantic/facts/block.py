"""How facts read in a prompt: a line for each chain."""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from datetime import UTC, datetime, tzinfo

from hindsight_core.recall.blocks import Block
from hindsight_core.semantic.facts.changes import may_update, root_of
from hindsight_core.semantic.facts.edges import micros
from hindsight_core.semantic.facts.names import FIRST_PERSON, THE_USER, key_of
from hindsight_core.semantic.facts.records import Fact
from hindsight_core.text.periods import stated_day

LINK = " → "


def fact_block(facts: Sequence[Fact], told: Set[str] = frozenset(), zone: tzinfo = UTC) -> Block:
    """`told` has the ids of the facts and lessons in other blocks. A lesson that keeps recurring is also a fact."""
    facts = [fact for fact in facts if not (fact.id in told or (fact.sources and told >= set(fact.sources)))]
    chains: list[list[Fact]] = []
    open_ends: dict[str | None, list[Fact]] = {}
    for fact in facts:
        chain = open_ends.pop(fact.follows, [])
        if not chain:
            chains.append(chain)
        chain.append(fact)
        open_ends[fact.id] = chain
    said = _when_said(facts, zone)
    lines = [
        f"- {LINK.join(sentence_of(fact, zone) + said.get(fact.id, '') for fact in chain)} "
        f"(confidence {math.prod(fact.confidence for fact in chain):.2f})"
        for chain in chains
    ]
    return Block("facts", "Facts", lines, tells=[{fact.id: fact.text for fact in chain} for chain in chains])


def sentence_of(fact: Fact, zone: tzinfo = UTC, user_id: str = "") -> str:
    """With the days on which it began and ends. In a prompt "I" would be the model, so that is "the user"."""
    user = {*THE_USER, key_of(user_id)}
    subject, object_ = ("the user" if key_of(name) in user else name for name in (fact.subject, fact.object))
    limits = ("since", fact.valid_from), ("until", fact.valid_to)
    dates = [f"{word} {stated_day(time, zone)}" for word, time in limits if time]
    relation = _of_the_user(fact.relation) if key_of(fact.subject) in FIRST_PERSON else fact.relation
    return f"{subject} {relation} {object_}" + (f" ({', '.join(dates)})" if dates else "")


def _of_the_user(relation: str) -> str:
    return "is" + relation[2:] if relation.partition(" ")[0] == "am" else relation


def _when_said(facts: Sequence[Fact], zone: tzinfo) -> dict[str, str]:
    """By id, a note for the values of one relation that were said at different times."""
    values: defaultdict[tuple[str, str], list[tuple[datetime, Fact]]] = defaultdict(list)
    for fact in facts:
        if fact.at:
            is_users = fact.scope and key_of(fact.subject) in (*THE_USER, key_of(fact.scope.user_id))
            values["" if is_users else key_of(fact.subject), root_of(fact.relation)].append((fact.at, fact))
    notes = {}
    for dated in values.values():
        last_at, last = max(dated, key=lambda pair: pair[0])
        days = {fact.id: at.astimezone(zone).date() for at, fact in dated}
        for at, fact in dated:
            if len(set(days.values())) > 1:
                notes[fact.id] = f" (said {days[fact.id]})"
            elif may_update(fact.subject, fact.relation, fact.object, last.object, micros(last_at) - micros(at)):
                notes[fact.id] = " (said earlier)"
    return notes
