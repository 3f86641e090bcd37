"""Walks outward from the query's entities, and ranks whole paths.

A path's weight is about the chance that a walker takes it, who prefers the facts that match the query. So a chain
with no forks loses little on the way, and each of a hub's many facts gets next to nothing.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hindsight_core.model.graph import Reach, Side
from hindsight_core.recall.facts.region import FAN, Link, Region

_BEAM = 8
_HOP = 0.8
_SIDES: dict[Side, float] = {"subject": 1, "object": 0.15, "topic": 0.5}
_MEANING = 1.5
_NEW_TERM = 1.0
_MOST_NEW_TERMS = 3
_SHARING = 0.5
_FAINTEST = 0.003


class Path(NamedTuple):
    weight: float
    links: tuple[Link, ...]
    nodes: tuple[str, ...]
    """The keys of the entities on it. It goes on from the last."""
    terms: frozenset[str]
    """The query's terms that it accounts for."""


def walk(region: Region, starts: Sequence[Path], max_hops: int) -> list[Path]:
    """Every path from these, best first."""
    paths = list(starts)
    for hop in range(max_hops):
        ends: dict[str, Path] = {}
        for path in sorted(paths, key=lambda path: -path.weight):
            if len(path.links) == hop and path.nodes[-1] not in path.nodes[:-1]:
                ends.setdefault(path.nodes[-1], path)
        beam = list(ends.values())[: _BEAM * (1 if hop else 2)]
        region.open((path.nodes[-1] for path in beam), are_named=not hop)
        paths += [longer for path in beam for longer in _steps(region, path)]
    return sorted((path for path in paths if path.links), key=lambda path: -path.weight)


def choose(paths: Sequence[Path], top_k: int) -> list[tuple[Link, float, Link | None]]:
    """The facts of the best paths that fit whole, each with its score and the fact before it."""
    chosen: dict[Link, tuple[Link, float, Link | None]] = {}
    for path in paths:
        if path.weight < _FAINTEST * paths[0].weight or len(chosen) == top_k:
            break
        new = {
            link: before for link, before in zip(path.links, (None, *path.links), strict=False) if link not in chosen
        }
        if len(chosen) + len(new) <= top_k:
            chosen |= {link: (link, path.weight / (1 + path.weight), before) for link, before in new.items()}
    return list(chosen.values())


def appeal(link: Link, terms: frozenset[str]) -> float:
    """How much a fact draws a walker who has accounted for these terms already."""
    return math.exp(_MEANING * (link.closeness or 0)) * _news(link, terms)


def trust(link: Link) -> float:
    return max(link.edge.confidence, 0.01)


def _news(link: Link, terms: frozenset[str]) -> float:
    return 1 + _NEW_TERM * min(len(link.terms - terms), _MOST_NEW_TERMS)


def _steps(region: Region, path: Path) -> Iterator[Path]:
    node = path.nodes[-1]
    # A phrase about an entity carries a chain on only where the entity itself does not.
    sides: tuple[Side, ...] = ("subject", "object") if region.at(Reach("subject", node)) else ("topic", "object")
    for side in sides:
        reach = Reach(side, node)
        forks = {link: appeal(link, path.terms) for link in region.at(reach) if link not in path.links}
        if not forks:
            continue
        best = max(forks.values())
        crowd = sum(forks.values()) / best
        if reach in region.hubs and side != "subject" and path.links:
            crowd = FAN**2
        for link, draw in forks.items():
            weight = path.weight * _HOP * _SIDES[side] * draw / best / crowd**_SHARING
            yield Path(
                weight * trust(link) * _news(link, path.terms) ** 0.5,
                (*path.links, link),
                (*path.nodes, link.edge.subject_key if side == "object" else link.edge.object_key),
                path.terms | link.terms,
            )
