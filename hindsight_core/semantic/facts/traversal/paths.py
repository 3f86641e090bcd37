"""Walks outward from the query's entities, and ranks whole paths.

A path's weight is about the chance that a walker takes it, who prefers the facts that match the query. So a chain
with no forks loses little on the way, and each of a hub's many facts gets next to nothing. That is multiplied
by the odds that the query's words ask for the path's relations.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from hindsight_core.semantic.facts.edges import Reach, Side
from hindsight_core.semantic.facts.traversal.region import FAN, Link, Region
from hindsight_core.semantic.facts.traversal.relations import AskedRelations, Fit

_BEAM = 8
_HOP = 0.98
_HOP_ONCE_ANSWERED = 0.3
_SIDES: dict[Side, float] = {"subject": 1, "object": 0.1, "topic": 0.8}
_FIRST_STEP_BACK = 0.3
_ECHO = 0.2
_MEANING = 1.2
_RELATION = 1.8
_NEW_TERM = 0.5
_MOST_NEW_TERMS = 3
_NEW_CHARACTER = 0.3
# A path this far behind the last place is not walked further.
_HOPELESS = 0.02
# The query's own vector blurs the steps of "Ann's boss's home town" into one, so it counts for less there.
_SWAY_IF_NESTED = 0.25
_UNASKED = 0.1
_SHARING = 0.25
_FAINTEST = 0.003
# However well one path fits, a request may also need the other facts around it.
_STRONG = 4

# The user's own facts need to match less well, since a request is about its user even where it does not say so.
CLOSE_FOR_SELF = 0.42
_CLOSE_FOR_USER = 0.55
_COVERAGE = 0.5
_BESIDE_SELF = 0.3
_BESIDE_NAMES = 0.02


class Path(NamedTuple):
    weight: float
    links: tuple[Link, ...]
    nodes: tuple[str, ...]
    """The keys of the entities on it. It goes on from the last."""
    terms: frozenset[str]
    """The query's terms that it accounts for."""
    fit: Fit


class Choice(NamedTuple):
    link: Link
    weight: float
    follows: Link | None


def walk(region: Region, starts: Sequence[Path], max_hops: int, top_k: int) -> list[Path]:
    """The paths from these that have a chance of the top places, best first."""
    paths = _ranked(starts)
    for hop in range(max_hops):
        best = choose([path for path in paths if path.links], top_k)
        hopeless = best[-1].weight * _HOPELESS if hop and len(best) == top_k else 0
        ends: dict[str, Path] = {}
        for path in paths:
            may_go_on = path.fit.score or path.nodes[-1] not in path.nodes[:-1]
            if len(path.links) == hop and path.weight >= hopeless and may_go_on:
                ends.setdefault(path.nodes[-1], path)
        beam = list(ends.values())[: max(_BEAM, top_k // 2) if hop else None]
        region.open([path.nodes[-1] for path in beam], are_named=not hop)
        paths = _ranked([*paths, *(longer for path in beam for longer in _steps(region, path))])
    return [path for path in paths if path.links]


def choose(paths: Sequence[Path], top_k: int) -> list[Choice]:
    """The facts of the best paths that fit whole."""
    chosen: dict[Link, Choice] = {}
    for path in paths:
        if path.weight < _FAINTEST * min(paths[0].weight, _STRONG) or len(chosen) == top_k:
            break
        pairs = zip(path.links, (None, *path.links), strict=False)
        new = {link: Choice(link, path.weight, before) for link, before in pairs if link not in chosen}
        if len(chosen) + len(new) <= top_k:
            chosen |= new
    return list(chosen.values())


def appeal(link: Link, side: Side = "subject") -> float:
    """How much a fact's meaning draws a walker."""
    # The user's facts are embedded without their name, so there the whole is the better guide.
    relation = link.closeness if link.is_users and side == "subject" else link.relation_closeness
    return math.exp(_MEANING * (link.closeness or 0) + _RELATION * (relation or 0))


def advance(path: Path, link: Link, end: str, is_back: bool) -> tuple[Path, float]:
    """The path with one more fact, at the same weight, and its gain for the query's words: 1 if it has no new ones."""
    terms = len(link.terms - path.terms) + _NEW_CHARACTER * len(link.characters - path.terms)
    longer = Path(
        path.weight,
        (*path.links, link),
        (*path.nodes, end),
        path.terms | link.terms | link.characters,
        path.fit.after(link, is_back),
    )
    return longer, 1 + _NEW_TERM * min(terms, _MOST_NEW_TERMS)


def trust(link: Link) -> float:
    return max(link.edge.confidence, 0.01)


def _ranked(paths: Sequence[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: -path.weight)


def _steps(region: Region, path: Path) -> Iterator[Path]:
    node = path.nodes[-1]
    # A phrase about an entity carries a chain on only where the entity itself does not.
    sides: tuple[Side, ...] = ("subject", "object") if region.at(Reach("subject", node)) else ("topic", "object")
    ahead = {link.edge.object_key for link in region.at(Reach("subject", node))}
    sway = _SWAY_IF_NESTED if path.fit.question.is_nested else 1
    forks = []
    for side in sides:
        for link in region.at(Reach(side, node)):
            if link not in path.links:
                end = link.edge.subject_key if side == "object" else link.edge.object_key
                prior = _prior(region, path, side)
                # Two entities that point at each other mostly say one thing twice.
                if side == "object" and (end in ahead or end in path.nodes):
                    prior *= _ECHO
                longer, gain = advance(path, link, end, side == "object")
                forks.append((longer, appeal(link, side) ** sway * gain, prior, gain))
    # At the first step, a query may well be about what points at its entity.
    best = max((draw * (1 if path.links else prior) for _, draw, prior, _ in forks), default=1)
    crowd = max(sum(draw * prior for _, draw, prior, _ in forks) / best, 1)
    hop = _HOP_ONCE_ANSWERED if path.links and path.terms.issuperset(region.terms) else _HOP
    for longer, draw, prior, gain in forks:
        share = prior * draw / best / crowd**_SHARING
        asked = longer.fit.score - path.fit.score
        going_on = _HOP if gain > 1 or asked else hop * math.exp(-_UNASKED * path.fit.score)
        step = going_on * share * trust(longer.links[-1]) * gain**0.5 * math.exp(asked)
        yield longer._replace(weight=path.weight * step)


def _prior(region: Region, path: Path, side: Side) -> float:
    """Questions mostly follow facts from subject to object."""
    prior = _FIRST_STEP_BACK if side == "object" and not path.links else _SIDES[side]
    if path.links and side != "subject" and Reach(side, path.nodes[-1]) in region.hubs:
        prior /= FAN
    return prior


def starts_of(
    region: Region,
    asked: AskedRelations,
    named: Mapping[str, frozenset[str]],
    speaks_of_self: bool,
    taught: Collection[Link],
) -> list[Path]:
    """`named` has each entity's key with the terms that named it.

    Facts that were `taught` by a lesson are no start: whether a lesson suits a query is for lessons' recall to say.
    """
    rest = set(region.terms).difference(*named.values())
    own = {
        link: _BESIDE_SELF if named and not speaks_of_self else 1.0
        for key in region.user
        if key not in named
        for link in region.at(Reach("subject", key)) + region.at(Reach("object", key))
        if _concerns_user(link, speaks_of_self)
    }
    others = {
        link: _BESIDE_NAMES if named else _BESIDE_SELF if own and speaks_of_self else 1.0
        for link in region.links
        # Beside a name, a fact that only shares its words is about a namesake.
        if _is_about(link, len(region.terms)) and (link.terms & rest or not link.terms) and link not in taught
    }
    drawn, unnamed, aside = [], asked.starting_at(frozenset()), asked.aside()
    for link, weight in (others | own).items():
        ends = (link.edge.subject_key, link.edge.object_key)
        start, end = ends[::-1] if ends[1] in region.user else ends
        fit = unnamed if weight == 1 else aside
        path, gain = advance(Path(weight * trust(link), (), (start,), frozenset(), fit), link, end, start != ends[0])
        drawn.append((path, appeal(link) * gain))
    best = max((draw for _, draw in drawn), default=1)
    return [
        *(Path(1, (), (key,), terms, asked.starting_at(terms)) for key, terms in named.items()),
        *(path._replace(weight=path.weight * draw / best * math.exp(path.fit.score)) for path, draw in drawn),
    ]


def _is_about(link: Link, query_terms: int) -> bool:
    if link.closeness is None:
        return bool(link.terms)
    return link.closeness >= 1 or len(link.terms) >= _COVERAGE * query_terms > 0


def _concerns_user(link: Link, speaks_of_self: bool) -> bool:
    if link.closeness is None:
        # With no way to judge, "I" is taken at its word.
        return speaks_of_self
    if speaks_of_self:
        return link.closeness >= CLOSE_FOR_SELF or bool(link.terms)
    return link.closeness >= _CLOSE_FOR_USER
