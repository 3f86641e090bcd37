"""What the graph holds about a scope's user on the word of the user or of the application."""

from datetime import datetime
from typing import NamedTuple

from hindsight_core import forks
from hindsight_core.episodic.speakers import users_words
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.facts.changes import standing
from hindsight_core.semantic.facts.edges import ALWAYS, FOREVER, Layer, Period, micros
from hindsight_core.semantic.facts.graph import FactGraph
from hindsight_core.semantic.facts.listing import fact_of
from hindsight_core.semantic.facts.names import key_of
from hindsight_core.semantic.facts.records import Fact
from hindsight_core.semantic.facts.table import Stored

_MOST_CACHED = 50_000
_NO_FACTS: list[Fact] = []


class _Cached(NamedTuple):
    layers: list[tuple[Layer, str]]
    span: Period
    """No fact begins or ends within it."""
    facts: list[Fact]
    embedders: list[int]


class UserFacts:
    def __init__(self, graph: FactGraph, episodes: EpisodeTable) -> None:
        self._graph, self._episodes = graph, episodes
        self._cache: dict[Scope, _Cached] = {}
        self._size = 0
        self._lock = forks.Lock(on_torn=self._drop_all)

    def at(self, scope: Scope, now: datetime) -> list[Fact]:
        """The latest stated first. The list is shared between calls, so it must not be changed."""
        layers = self._graph.table.layers_naming(scope.layers(), key_of(scope.user_id)) if scope.user_id else []
        if not layers:
            return _NO_FACTS
        cached, time = self._cache.get(scope), micros(now)
        if not (cached and cached.layers == layers and cached.span[0] <= time < cached.span[1]):
            fresh = self._read(layers, time)
            is_same = cached and (cached.facts, cached.embedders) == (fresh.facts, fresh.embedders)
            cached = fresh._replace(facts=cached.facts) if cached and is_same else fresh
        with self._lock:
            self._drop(scope)
            self._cache[scope] = cached
            self._size += len(cached.facts) + 1
            while self._size > _MOST_CACHED and len(self._cache) > 1:
                self._drop(next(iter(self._cache)))
        return cached.facts

    def clear(self) -> None:
        with self._lock:
            self._drop_all()

    def is_vouched_for(self, item: Stored, time: int) -> bool:
        """Whether it holds at the time because the application or the user said so."""
        if (period := item.edge.period_at(time)) is None:
            return False
        # What the user has taken back is not theirs again because a model repeats it.
        said = [s for s in item.record.statements if micros(s.valid_from or s.at) >= period[0]]
        if any(s.origin in ("stated", "user") for s in said):
            return True
        # Earlier versions marked all that they extracted alike.
        scope = item.edge.scope
        sources = self._episodes.get(scope, [s.source for s in said if s.source and s.origin == "extracted"])
        return any(episode.kind != "task" and users_words(episode, scope) for episode in sources.values())

    def _read(self, layers: list[tuple[Layer, str]], time: int) -> _Cached:
        stored = [item for layer, key in layers for item in self._graph.table.touching(layer.scope, "subject", [key])]
        limits = [limit for item in stored for period in item.edge.periods for limit in period]
        span = (
            max((t for t in limits if t <= time), default=ALWAYS),
            min((t for t in limits if t > time), default=FOREVER),
        )
        vouched = {item.edge: item for item in stored if self.is_vouched_for(item, time)}
        edges = sorted(standing(vouched, time, self._graph.single_valued), key=lambda edge: (-edge.stated_at, edge.id))
        facts = [fact_of(vouched[edge], period) for edge in edges if (period := edge.period_at(time))]
        return _Cached(layers, span, facts or _NO_FACTS, [edge.embedded_by for edge in edges])

    def _drop_all(self) -> None:
        self._cache, self._size = {}, 0

    def _drop(self, scope: Scope) -> None:
        if dropped := self._cache.pop(scope, None):
            self._size -= len(dropped.facts) + 1
