"""Orders a profile for a request, so that whatever room there is goes to what matters. No entry is gated out."""

from collections.abc import Container, Iterable
from typing import NamedTuple

import numpy as np

from hindsight_core.model.search import Floats
from hindsight_core.recall.query import Query
from hindsight_core.semantic.profile.changes import Changes
from hindsight_core.semantic.profile.standing import Standing
from hindsight_core.semantic.profile.topics import NAME_SLOT, topics_of


class Signals(NamedTuple):
    """The weight of each, where a cosine counts 1."""

    words: float = 0.12
    topic: float = 0.15
    confidence: float = 0.3
    recency: float = 0.03
    basics: float = 0.05
    """For home, work and the like, and for health and orders beyond their reserves."""


WEIGHTS = Signals()
# Of the recall's budget, what is reserved for health, and again for orders, whatever the request.
_RESERVE = 0.15
# A remark may not last, so it must bear on the request: a topic and a word will do.
_NEAR_ENOUGH, _MOST_REMARKS = 0.2, 3
_MOST_SHARED_TERMS = 2
_SHORTEST_LINE_TOKENS = 5


def relevance(standing: Standing, query: Query) -> Floats:
    return nearness(standing, query) + _merit(standing)


def nearness(standing: Standing, query: Query) -> Floats:
    terms = [term for term, is_telling in zip(query.terms, query.telling, strict=True) if is_telling]
    scores: Floats = (
        standing.likeness(query.vector)
        + WEIGHTS.words * np.minimum(standing.overlap(terms), _MOST_SHARED_TERMS)
        + WEIGHTS.topic * (standing.topics & topics_of(query.terms) != 0)
    )
    return scores


def _merit(standing: Standing) -> Floats:
    is_basic = (standing.slots != 0) | standing.is_health | standing.is_order
    scores: Floats = (
        WEIGHTS.confidence * standing.confidence
        + WEIGHTS.recency * np.arange(len(standing)) / max(len(standing) - 1, 1)
        + WEIGHTS.basics * is_basic
    )
    return scores


def choose(standing: Standing, changes: Changes, query: Query, max_tokens: int, in_view: Container[int]) -> list[int]:
    """Rows, best first, until they pass `max_tokens`. Each comes after those that may change it, so any cut is safe.

    Those `in_view` are chosen only for the sake of an earlier one.
    """
    near = nearness(standing, query)
    ranked = np.argsort(-(near + _merit(standing)), kind="stable")
    remarks = ranked[(standing.is_remark & (near >= _NEAR_ENOUGH))[ranked]][:_MOST_REMARKS]
    is_sure = ~(standing.is_slip | standing.is_remark)
    sure = ranked[is_sure[ranked]]
    is_sure[remarks] = True
    ranked = ranked[is_sure[ranked]]
    orders = sure[standing.is_order[sure] | (standing.slots[sure] & NAME_SLOT != 0)]
    orders = orders[np.argsort(standing.is_conditional[orders], kind="stable")]
    most = max_tokens // _SHORTEST_LINE_TOKENS + 1

    choice = _Choice(standing, changes, in_view, max_tokens)
    choice.pin(np.flatnonzero(standing.is_pinned)[::-1].tolist())
    choice.take(sure[standing.is_health[sure]][:most].tolist(), choice.tokens + _RESERVE * max_tokens)
    choice.take(orders[:most].tolist(), choice.tokens + _RESERVE * max_tokens)
    choice.take(ranked[:most].tolist(), max_tokens, may_defer=True)
    choice.take(choice.deferred, max_tokens)
    return list(choice.rows)


class _Choice:
    def __init__(self, standing: Standing, changes: Changes, in_view: Container[int], max_tokens: int) -> None:
        self.rows: dict[int, None] = {}
        self.deferred: list[int] = []
        """Outdated ones, whose places went to what changed them."""
        self.tokens = 0
        self._standing = standing
        self._changes = changes
        self._in_view = in_view
        self._max_tokens = max_tokens

    def pin(self, rows: Iterable[int]) -> None:
        for row in rows:
            self._add(row)

    def take(self, rows: Iterable[int], until: float, *, may_defer: bool = False) -> None:
        for row in rows:
            if self.tokens >= until:
                return
            if row in self.rows or row in self._in_view:
                continue
            later = self._changes.later_than(row)
            if may_defer and later.is_outdated:
                self.deferred.append(row)
                self._add_after_later([row for row in later.changed if row not in self.rows])
            else:
                self._add_after_later([row])

    def _add_after_later(self, rows: list[int]) -> None:
        waiting, chosen, later_than = rows[::-1], self.rows, self._changes.later_than
        while waiting and self.tokens < self._max_tokens:
            for row in later_than(waiting[-1]).rows:
                if row not in chosen:
                    waiting.append(row)
                    break
            else:
                self._add(waiting.pop())

    def _add(self, row: int) -> None:
        if row not in self.rows:
            self.rows[row] = None
            self.tokens += self._standing.rows[row].tokens
