"""Brings with each chosen fact the later one that may have changed it."""

from collections.abc import Sequence

from hindsight_core.semantic.facts.changes import may_update, root_of, said_apart
from hindsight_core.semantic.facts.edges import Reach
from hindsight_core.semantic.facts.traversal.paths import Choice
from hindsight_core.semantic.facts.traversal.region import Link, Region

# Of so few values, any may be a change of mind: "uses Vim", "uses Helix".
_FEW_VALUES = 3


def with_updates(region: Region, chosen: Sequence[Choice], top_k: int) -> list[Choice]:
    """The later comes first, so that no cut can leave the earlier alone."""
    region.load_other_values([choice.link for choice in chosen])
    placed: dict[Link, Choice] = {}
    for choice in chosen:
        root = root_of(choice.link.edge.relation_key)
        others = region.at(Reach("subject", choice.link.edge.subject_key))
        values = sorted((link for link in others if root_of(link.edge.relation_key) == root), key=_age)
        links = [choice.link]
        if update := next((link for link in values if _updates(link, choice.link)), None):
            links = [update, choice.link]
        elif (
            choice.link.is_users and 1 < len(values) <= _FEW_VALUES and said_apart(_age(choice.link) - _age(values[0]))
        ):
            is_asked_for = choice.link.terms > values[0].terms
            links = [choice.link, values[0]] if is_asked_for else [values[0], choice.link]
        for link in links:
            placed.setdefault(link, choice._replace(link=link))
    return list(placed.values())[:top_k]


def _age(link: Link) -> int:
    return -link.edge.stated_at


def _updates(later: Link, earlier: Link) -> bool:
    old, new = earlier.edge, later.edge
    return may_update(old.subject, old.relation, old.object, new.object, new.stated_at - old.stated_at)
