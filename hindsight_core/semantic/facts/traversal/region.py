"""The part of the graph that one recall has read, with how well each fact in it matches the query."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from hindsight_core.model.scope import Scope
from hindsight_core.model.search import Vector
from hindsight_core.recall.query import Query
from hindsight_core.semantic.facts.changes import began, excludes, pair_of, wording_of
from hindsight_core.semantic.facts.edges import Edge, Expander, Layer, Pair, Period, Reach, Side
from hindsight_core.semantic.facts.search import FactSearch
from hindsight_core.semantic.facts.vectors import unpack
from hindsight_core.text.scripts import main_script
from hindsight_core.text.terms import terms_of

FAN = 24
"""An entity with this many facts on one side is a hub: only its newest and its best matching are read."""
_HUB_TERMS = 8
_FACTS_PER_HUB_TERM = 6
_FRAMING = re.compile(
    r"\b(?:(?:want|need|wish)(?:s|ed)?(?= to\b)|(?<=d )like(?= to\b)|(?:try|go)ing(?= to\b)"
    r"|(?:help|tell|show)(?= me\b))",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True, eq=False)
class Link:
    """A fact that holds at the time asked for."""

    edge: Edge
    period: Period
    closeness: float | None
    """0 for the cosine of unrelated texts, 1 from that of texts on one topic. None without vectors."""
    relation_closeness: float | None
    """The same for its relation alone, which no name sways."""
    relation_vector: Vector | None
    terms: frozenset[str]
    """The query's terms that it has."""
    characters: frozenset[str]
    """The query's Chinese characters that it has, which say too little to start from, and enough to rank by."""
    is_users: bool


class Region:
    def __init__(
        self,
        search: FactSearch,
        expander: Expander,
        layers: Sequence[Layer],
        query: Query,
        time: int,
        embedder: int,
        user: Sequence[str],
        single_valued: Collection[str],
    ) -> None:
        self.layers = layers
        self.user = user
        """The keys of the scope's user."""
        self.terms = _terms_of(query)
        self.has_unembedded = False
        self.hubs: set[Reach] = set()
        self._search, self._expander, self._query = search, expander, query
        self._time, self._embedder, self._single_valued = time, embedder, single_valued
        self._wanted = frozenset(self.terms)
        self._characters = frozenset(compress(query.terms, query.characters))
        self._read: set[tuple[Scope, int]] = set()
        self._opened: set[str] = set()
        self._pairs: defaultdict[Pair, list[Link]] = defaultdict(list)
        self._ended: set[Link] = set()
        """By a later fact in another layer."""
        self._links: dict[tuple[str, ...], Link] = {}
        self._sides: defaultdict[tuple[str, str | None], list[tuple[str, ...]]] = defaultdict(list)

    @property
    def links(self) -> list[Link]:
        return [link for link in self._links.values() if link not in self._ended]

    def at(self, reach: Reach) -> list[Link]:
        links = (self._links[identity] for identity in self._sides.get(reach, ()))
        links = (link for link in links if link not in self._ended)
        return [link for link in links if reach.side != "object" or link.edge.object_key == reach.key]

    def load(self, layer: Layer, numbers: Iterable[int]) -> None:
        unread = sorted({number for number in numbers if (layer.scope, number) not in self._read})
        self._read.update((layer.scope, number) for number in unread)
        edges = sorted(self._search.edges(layer.scope, unread), key=lambda edge: -edge.number)
        self.has_unembedded |= any(edge.embedded_by != self._embedder or not edge.vector for edge in edges)
        closeness = self._closeness(edges)
        for edge in edges:
            if period := edge.period_at(self._time):
                own = terms_of(wording_of(edge))
                terms, characters = self._wanted.intersection(own), self._characters.intersection(own)
                whole, relation, vector = closeness.get(edge.number, (None, None, None))
                self._add(Link(edge, period, whole, relation, vector, terms, characters, edge.subject_key in self.user))

    def open(self, keys: Iterable[str], *, are_named: bool = False) -> None:
        """Read the facts of these entities. What merely points at a hub is read only if the query names the hub."""
        keys = [key for key in dict.fromkeys(keys) if key not in self._opened]
        self._opened.update(keys)
        sides: tuple[Side, ...] = ("subject", "object", "topic")
        reaches = [Reach(side, key) for key in keys for side in sides]
        for layer in self.layers if keys else ():
            numbers, narrowed = [], []
            for reach, found in zip(reaches, self._expander.expand(layer, reaches, self._time, FAN), strict=True):
                if len(found) == FAN:
                    self.hubs.add(reach)
                    if reach.side == "subject":
                        narrowed += [(term, reach.key) for term in self._terms_beside(reach.key)]
                    elif not (are_named and reach.side == "object"):
                        continue
                numbers += found
            matching = self._search.with_terms(layer.scope, narrowed, _FACTS_PER_HUB_TERM)
            self.load(layer, numbers + [number for found in matching for number in found])

    def load_other_values(self, links: Iterable[Link]) -> None:
        """Read the newest facts with the subject and relation of each, unless all of the subject's have been read."""
        wanted = {
            (term, edge.subject_key): None
            for edge in (link.edge for link in links)
            if edge.subject_key not in self._opened or Reach("subject", edge.subject_key) in self.hubs
            for term in (terms_of(edge.relation, or_any=False) or terms_of(edge.subject))[-1:]
        }
        for layer in self.layers if wanted else ():
            found = self._search.with_terms(layer.scope, list(wanted), _FACTS_PER_HUB_TERM)
            self.load(layer, [number for numbers in found for number in numbers])

    def _terms_beside(self, key: str) -> list[str]:
        own = set(terms_of(key))
        return [term for term in self.terms if term not in own][-_HUB_TERMS:]

    def _closeness(self, edges: Sequence[Edge]) -> dict[int, tuple[float, float, Vector]]:
        vector, calibration = self._query.vector, self._query.calibration
        readable = {
            edge.number: edge.vector
            for edge in edges
            if edge.vector
            and edge.embedded_by == self._embedder
            and main_script(f"{edge.relation} {edge.object}") in calibration.scripts
        }
        if vector is None or not readable:
            return {}
        vectors = unpack(list(readable.values()))
        cosines = np.einsum("ijk,k->ij", vectors, vector).round(4)
        closeness = (cosines - calibration.floor) / calibration.span
        rows = zip(readable, closeness.tolist(), vectors[:, 1], strict=True)
        return {number: (whole, relation, its_vector) for number, (whole, relation), its_vector in rows}

    def _add(self, link: Link) -> None:
        """A fact in two layers counts once, and of two layers' values for a single-valued relation, the later."""
        edge = link.edge
        if len(self.layers) > 1:
            for other in self._pairs[pair_of(edge)]:
                if excludes(edge, other.edge, self._single_valued):
                    self._ended.add(min(link, other, key=lambda each: began(each.edge, self._time)))
            self._pairs[pair_of(edge)].append(link)
        is_single = edge.relation_key in self._single_valued
        identity = (edge.subject_key, edge.relation_key, *(() if is_single else (edge.object_key,)))
        known = self._links.get(identity)
        if known is None or (is_single and began(edge, self._time) > began(known.edge, self._time)):
            self._links[identity] = link
            for side in (("subject", edge.subject_key), ("object", edge.object_key), ("topic", edge.topic_key)):
                if identity not in self._sides[side]:
                    self._sides[side].append(identity)


def _terms_of(query: Query) -> list[str]:
    """Without the "want" of "I want to pay", which says nothing of the topic."""
    framing = terms_of(" ".join(_FRAMING.findall(query.text)))
    return [term for term in compress(query.terms, query.telling) if term not in framing]
