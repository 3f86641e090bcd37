"""How facts read in a prompt: a line for each chain."""

import math
from collections.abc import Sequence, Set
from datetime import UTC, tzinfo

from hindsight_core.recall.blocks import Block
from hindsight_core.semantic.facts.names import THE_USER, key_of
from hindsight_core.semantic.facts.records import Fact
from hindsight_core.text.periods import stated_day

LINK = " → "


def fact_block(facts: Sequence[Fact], told: Set[str] = frozenset(), zone: tzinfo = UTC) -> Block:
    """`told` has the ids of the facts and lessons in other blocks. A lesson that keeps recurring is also a fact."""
    chains: list[list[Fact]] = []
    open_ends: dict[str | None, list[Fact]] = {}
    for fact in facts:
        if fact.id in told or (fact.sources and told >= set(fact.sources)):
            continue
        chain = open_ends.pop(fact.follows, [])
        if not chain:
            chains.append(chain)
        chain.append(fact)
        open_ends[fact.id] = chain
    lines = [
        f"- {LINK.join(sentence_of(fact, zone) for fact in chain)} "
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
    return f"{subject} {fact.relation} {object_}" + (f" ({', '.join(dates)})" if dates else "")
