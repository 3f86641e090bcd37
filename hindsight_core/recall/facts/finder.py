"""Recall of facts: find where to start, walk, and load the best paths."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from hindsight_core.model.facts import Fact
from hindsight_core.model.graph import Expander, Layer, micros
from hindsight_core.model.scope import Scope
from hindsight_core.recall.facts.mentions import Mentions
from hindsight_core.recall.facts.nearest import NearestFacts
from hindsight_core.recall.facts.paths import choose, walk
from hindsight_core.recall.facts.region import Link, Region
from hindsight_core.recall.facts.starts import CLOSE_FOR_USER, starts_of
from hindsight_core.recall.query import Query
from hindsight_core.semantic.facts.graph import FactGraph
from hindsight_core.semantic.facts.listing import fact_of
from hindsight_core.semantic.facts.names import THE_USER, key_of
from hindsight_core.stores.tables.fact_search import FactSearch

_MOST_TERMS = 48
_RARE = 12
_POOL = 16
_MOST_NAMES = 32


class FoundFacts(NamedTuple):
    facts: list[Fact]
    has_unembedded: bool = False


class FactFinder:
    def __init__(self, graph: FactGraph, search: FactSearch, expander: Expander, max_hops: int) -> None:
        self._graph, self._search, self._expander, self._max_hops = graph, search, expander, max_hops
        self._nearest = NearestFacts(search)

    def find(self, scope: Scope, query: Query, top_k: int, time: datetime) -> FoundFacts:
        layers = self._graph.table.layers(scope.layers())
        if not layers:
            return FoundFacts([])
        embedder = self._graph.vectors.embedder()
        region = Region(self._search, self._expander, layers, query, micros(time), embedder, self._graph.single_valued)
        for layer in layers:
            region.load(layer, self._by_terms(layer, region.terms) + self._by_meaning(layer, query, embedder, top_k))
        named, user, speaks_of_self = self._entities(scope, query, region)
        region.open([*named, *user], are_named=True)
        paths = walk(region, starts_of(region, named, user, speaks_of_self), self._max_hops)
        return FoundFacts(self._facts(choose(paths, top_k)), region.has_unembedded)

    def _by_terms(self, layer: Layer, terms: Sequence[str]) -> list[int]:
        """The facts with most of the query's rare terms."""
        if len(terms) > _MOST_TERMS:
            terms = [*terms[: _MOST_TERMS // 2], *terms[-_MOST_TERMS // 2 :]]
        scores: Counter[int] = Counter()
        for numbers in self._search.with_terms(layer.scope, [(term, None) for term in terms], _RARE + 1):
            scores.update(dict.fromkeys(numbers, 2 * _RARE - len(numbers)) if len(numbers) <= _RARE else {})
        return [number for number, _ in scores.most_common(_POOL)]

    def _by_meaning(self, layer: Layer, query: Query, embedder: int, top_k: int) -> list[int]:
        if query.vector is None:
            return []
        floor, threshold = query.calibration.floor, query.calibration.threshold
        least = floor + CLOSE_FOR_USER * (threshold - floor)
        return self._nearest.find(layer, embedder, query.vector, least, max(_POOL, top_k))

    def _entities(self, scope: Scope, query: Query, region: Region) -> tuple[dict[str, str], list[str], bool]:
        """The entities named, each with the words that name it; the user's keys; and whether the query says "I"."""
        mentions = Mentions(query.text)
        user_key = key_of(scope.user_id)
        asked = list(dict.fromkeys([*mentions.keys, user_key]))
        meanings: dict[str, list[str]] = {}
        for layer in region.layers:
            for key in self._search.entities(layer.scope, asked):
                meanings.setdefault(key, []).append(key)
        for its_scope in scope.layers():
            for key, entity in self._graph.alias_table.resolve(its_scope, asked).items():
                meanings.setdefault(key, []).append(entity.key)
        for link in region.links:
            meanings |= {key: [key] for key in (link.edge.subject_key, link.edge.object_key) if mentions.notice(key)}
        keys, speaks_of_self = mentions.resolve(meanings)
        speaks_of_self = speaks_of_self or not THE_USER.isdisjoint(mentions.keys)
        named = {entity: key for key in sorted(keys, key=len, reverse=True)[:_MOST_NAMES] for entity in meanings[key]}
        return named, list(dict.fromkeys(meanings.get(user_key, []))), speaks_of_self

    def _facts(self, chosen: Sequence[tuple[Link, float, Link | None]]) -> list[Fact]:
        edges = [link.edge for link, _, _ in chosen]
        stored = {
            (scope, item.edge.number): item
            for scope in {edge.scope for edge in edges}
            for item in self._graph.table.numbered(scope, [edge.number for edge in edges if edge.scope == scope])
        }
        return [
            fact_of(item, link.period, score, before.edge.id if before else None)
            for link, score, before in chosen
            if (item := stored.get(link.edge[:2]))
        ]
