"""How facts read in a prompt."""

from collections.abc import Sequence

from hindsight_core.model.facts import Fact
from hindsight_core.recall.blocks import Block


def fact_block(facts: Sequence[Fact]) -> Block:
    return Block("facts", "Facts", [f"- {f.subject} {f.relation} {f.object}" for f in facts])
