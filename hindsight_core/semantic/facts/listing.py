"""Facts as callers see them: one by one, all of a scope's, or those around an entity."""

from collections.abc import Iterator
from datetime import datetime

from hindsight_core.model.scope import Scope
from hindsight_core.semantic.facts.edges import Period, micros, time_of
from hindsight_core.semantic.facts.graph import FactGraph
from hindsight_core.semantic.facts.names import entities_named, key_of
from hindsight_core.semantic.facts.records import Fact
from hindsight_core.semantic.facts.table import Stored


def fact_of(stored: Stored, period: Period, score: float = 0, follows: str | None = None) -> Fact:
    record, edge = stored
    return Fact(
        id=record.id,
        subject=record.subject,
        relation=record.relation,
        object=record.object,
        confidence=edge.confidence,
        valid_from=time_of(period[0]),
        valid_to=time_of(period[1]),
        sources=tuple(dict.fromkeys(s.source for s in record.support if s.source is not None)),
        at=time_of(edge.stated_at),
        score=score,
        follows=follows,
        scope=edge.scope,
    )


def fact_near(stored: Stored, time: datetime) -> Fact:
    """With the period that holds at that time, or else its last."""
    return fact_of(stored, stored.edge.period_at(micros(time)) or stored.edge.periods[-1])


def listed(
    graph: FactGraph, scope: Scope, about: str | None, hops: int, relation: str | None, time: datetime | None
) -> Iterator[Fact]:
    """Without a time, a fact comes once for each period in which it held."""
    found = graph.table.scan(scope, newest_first=True) if about is None else _around(graph, scope, about, hops, time)
    wanted = relation and {key_of(relation), graph.relation_key(relation)}
    for stored in found:
        if not wanted or stored.edge.relation_key in wanted:
            yield from (fact_of(stored, period) for period in _periods(stored, time))


def _around(graph: FactGraph, scope: Scope, entity: str, hops: int, time: datetime | None) -> Iterator[Stored]:
    """The nearest first."""
    frontier = {entities_named(graph.alias_table, scope, [entity])[entity].key}
    visited: set[str] = set()
    for _ in range(hops):
        keys = sorted(frontier)
        ring = {
            item.edge.number: item
            for item in graph.table.touching(scope, "subject", keys) + graph.table.touching(scope, "object", keys)
            if _periods(item, time) and visited.isdisjoint((item.edge.subject_key, item.edge.object_key))
        }
        yield from (ring[number] for number in sorted(ring, reverse=True))
        visited |= frontier
        frontier = {key for _, edge in ring.values() for key in (edge.subject_key, edge.object_key)} - visited


def _periods(stored: Stored, time: datetime | None) -> list[Period]:
    return [period for period in reversed(stored.edge.periods) if time is None or period[0] <= micros(time) < period[1]]
