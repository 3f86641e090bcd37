"""What the statements of facts add up to. Nothing here depends on the order in which they were written."""

import math
from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from datetime import timedelta

from hindsight_core.semantic.facts.edges import ALWAYS, FOREVER, Period, micros
from hindsight_core.semantic.facts.records import FactRecord, Statement

_OCCASION = timedelta(days=1)
_ENDS, _STARTS = range(2)


def periods_of(
    rivals: Sequence[FactRecord], excludes: Callable[[int, int], bool] = lambda one, other: False
) -> list[tuple[Period, ...]]:
    """When each held. `excludes` says, by their places, which two cannot hold at one time.

    An undated statement takes over when it is made. If nothing held before it, nobody knows since when it has.
    """
    events = []
    for index, record in enumerate(rivals):
        for statement in record.statements:
            at, end = micros(statement.at), micros(statement.valid_to) if statement.valid_to else FOREVER
            is_support = statement.origin != "ending"
            if is_support and statement.valid_from:
                events.append((micros(statement.valid_from), _STARTS, at, record.id, index, True))
            elif is_support and at < end:
                events.append((at, _STARTS, at, record.id, index, False))
            if statement.valid_to:
                events.append((end, _ENDS, at, record.id, index, is_support))
    periods: list[list[Period]] = [[] for _ in rivals]
    holding: dict[int, int] = {}
    met: set[int] = set()
    for time, kind, _, _, index, is_dated in sorted(events):
        if kind == _STARTS:
            for other in [other for other in holding if other != index and excludes(index, other)]:
                periods[other].append((holding.pop(other), time))
            has_past = is_dated or any(other == index or excludes(index, other) for other in met)
            holding.setdefault(index, time if has_past else ALWAYS)
        elif index in holding:
            periods[index].append((holding.pop(index), time))
        elif is_dated and not periods[index]:
            periods[index].append((ALWAYS, time))
        met.add(index)
    for index, since in holding.items():
        periods[index].append((since, FOREVER))
    return [tuple(held) for held in periods]


def confidence_of(record: FactRecord) -> float:
    """Each occasion leaves less doubt; all that was said within a day of its start is one. Feedback then votes."""
    cited = sorted((statement for statement in record.support if statement.source), key=lambda s: s.at)
    occasions: list[float] = []
    began = None
    for statement in cited:
        if began is None or statement.at - began >= _OCCASION:
            began = statement.at
            occasions.append(0)
        occasions[-1] = max(occasions[-1], statement.confidence)
    # Saying it again with no source is no new evidence: it may be an echo of recall.
    uncited = max((s for s in record.support if not s.source), key=lambda s: s.at, default=None)
    evidence = max(1 - math.prod(1 - occasion for occasion in occasions), uncited.confidence if uncited else 0)
    return round((evidence + record.helpful) / (1 + record.helpful + record.harmful), 9)


def idle_statements(record: FactRecord, periods: Sequence[Period]) -> set[Statement]:
    """Those that were made while the fact held already."""
    turning_points = {start for start, _ in periods} | {min(micros(s.at) for s in record.statements)}
    return {statement for statement in record.statements if micros(statement.at) not in turning_points}


def restated(known: Sequence[Statement], new: Sequence[Statement], idle: Set[Statement]) -> tuple[Statement, ...]:
    """The statements of a fact once it has been said again. Repeating it does not make them grow."""
    newer = {_voice(statement): statement for statement in new}
    kept = []
    for old in known:
        successor = newer.get(_voice(old))
        if successor is None:
            kept.append(old)
        elif old.source and old.valid_to == successor.valid_to:
            newer[_voice(old)] = replace(successor, at=old.at)
        elif old.valid_from is None and old.at != successor.at:
            if old.at > successor.at or (old.valid_to and old.valid_to <= successor.at):
                kept.append(old)
            elif old not in idle:
                kept.append(replace(old, valid_to=None))
    return (*kept, *newer.values())


def _voice(statement: Statement) -> tuple[object, ...]:
    return statement.source, statement.origin, statement.valid_from
