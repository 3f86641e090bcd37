"""Recall of facts: find where to start, walk, and load the best paths."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from hindsight_core.model.scope import Scope
from hindsight_core.recall.embedding import Embedding
from hindsight_core.recall.query import Query
from hindsight_core.semantic.facts.edges import Edge, Expander, Layer, micros
from hindsight_core.semantic.facts.graph import FactGraph
from hindsight_core.semantic.facts.listing import fact_of
from hindsight_core.semantic.facts.names import key_of
from hindsight_core.semantic.facts.records import FAILS_WITH, FIXED_BY, Fact
from hindsight_core.semantic.facts.search import FactSearch
from hindsight_core.semantic.facts.table import Stored
from hindsight_core.semantic.facts.traversal.mentions import Mentions
from hindsight_core.semantic.facts.traversal.paths import CLOSE_FOR_SELF, Choice, choose, starts_of, walk
from hindsight_core.semantic.facts.traversal.region import Link, Region
from hindsight_core.semantic.facts.traversal.relations import AskedRelations
from hindsight_core.semantic.facts.traversal.updates import with_updates
from hindsight_core.semantic.facts.traversal.wording import Wording, WordVectors
from hindsight_core.semantic.facts.vectors import NearestFacts
from hindsight_core.text.terms import terms_of

_MOST_TERMS = 100
_RARE = 12
_POOL = 16
_MOST_NAMES = 32


class FoundFacts(NamedTuple):
    facts: list[Fact]
    has_unembedded: bool = False


class FactFinder:
    def __init__(
        self, graph: FactGraph, search: FactSearch, expander: Expander, embedding: Embedding, max_hops: int
    ) -> None:
        self._graph, self._search, self._expander, self._max_hops = graph, search, expander, max_hops
        self._nearest = NearestFacts(search)
        self._words = WordVectors(embedding)

    def find(self, scope: Scope, query: Query, top_k: int, time: datetime) -> FoundFacts:
        layers = self._graph.table.layers(scope.layers())
        if not layers:
            return FoundFacts([])
        embedder = self._graph.vectors.embedder()
        mentions, user_key = Mentions(query.text), key_of(scope.user_id)
        meanings = self._meanings(scope, layers, [*mentions.keys, user_key])
        user = meanings.get(user_key, [])
        region = Region(
            self._search, self._expander, layers, query, micros(time), embedder, user, self._graph.single_valued
        )
        for layer in layers:
            region.load(layer, self._by_terms(layer, region.terms) + self._by_meaning(layer, query, embedder, top_k))
        for link in region.links:
            meanings |= {key: [key] for key in (link.edge.subject_key, link.edge.object_key) if mentions.notice(key)}
        keys, speaks_of_self = mentions.resolve(meanings)
        named = {entity: key for key in sorted(keys, key=len, reverse=True)[:_MOST_NAMES] for entity in meanings[key]}
        if mentions.asks_about_user:
            named |= dict.fromkeys(user, user_key)
        region.open([*named, *user], are_named=True)
        names = {key: frozenset(terms_of(words) + terms_of(words.replace(" ", ""))) for key, words in named.items()}
        wording = Wording(query.text, set(region.terms).difference(*names.values()))
        vectors = self._words.of(wording.to_embed() if named and query.vector is not None else [], embedder)
        asked = AskedRelations(wording, vectors, query.calibration)
        starts = starts_of(region, asked, names, speaks_of_self, self._taught(region.links))
        paths = walk(region, starts, self._max_hops, top_k)
        return FoundFacts(self._facts(with_updates(region, choose(paths, top_k), top_k)), region.has_unembedded)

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
        least = floor + CLOSE_FOR_SELF * (threshold - floor)
        return self._nearest.find(layer, embedder, query.vector, least, max(_POOL, top_k))

    def _meanings(self, scope: Scope, layers: Sequence[Layer], keys: Sequence[str]) -> dict[str, list[str]]:
        """The entities that each known key stands for. An alias in one layer may be an entity in another."""
        found = {(key, key) for layer in layers for key in self._search.entities(layer.scope, keys)}
        for its_scope in self._graph.alias_table.having_any(scope.layers()):
            found |= {(key, entity.key) for key, entity in self._graph.alias_table.resolve(its_scope, keys).items()}
        meanings: dict[str, list[str]] = {}
        for key, entity in sorted(found):
            meanings.setdefault(key, []).append(entity)
        return meanings

    def _taught(self, links: Sequence[Link]) -> set[Link]:
        """Those that only a lesson says."""
        likely = [link for link in links if link.edge.relation in (FAILS_WITH, FIXED_BY)]
        stored = self._stored([link.edge for link in likely])
        return {
            link
            for link in likely
            if (item := stored.get(link.edge[:2])) and all(s.origin == "lesson" for s in item.record.statements)
        }

    def _stored(self, edges: Sequence[Edge]) -> dict[tuple[Scope, int], Stored]:
        return {
            (scope, item.edge.number): item
            for scope in {edge.scope for edge in edges}
            for item in self._graph.table.numbered(scope, [edge.number for edge in edges if edge.scope == scope])
        }

    def _facts(self, chosen: Sequence[Choice]) -> list[Fact]:
        stored = self._stored([link.edge for link, _, _ in chosen])
        return [
            fact_of(
                item, link.period, weight / (1 + weight), before.edge.id if before and _leads_to(before, link) else None
            )
            for link, weight, before in chosen
            if (item := stored.get(link.edge[:2]))
        ]


def _leads_to(link: Link, following: Link) -> bool:
    """A walk may also go from one fact of a subject to another, or against a fact's direction. Those are no chain."""
    first, second = link.edge, following.edge
    return first.object_key in (second.subject_key, second.topic_key) and first.subject_key != second.subject_key
