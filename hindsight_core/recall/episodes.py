"""Recall of episodes: find candidates, gate them on relevance, score them, and load the best."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hindsight_core.model.scope import Scope
from hindsight_core.model.search import IS_TASK, Candidates, Probe, SearchIndex
from hindsight_core.recall.hits import EpisodeHit, Explanation
from hindsight_core.recall.options import RecallOptions
from hindsight_core.recall.query import Query
from hindsight_core.recall.relevance import judge
from hindsight_core.stores.tables.episodes import EpisodeTable
from hindsight_core.text.terms import hash_label

_SMALLEST_POOL = 40
_POOL_PER_HIT = 6
# To move up when confidence pushes a hit down.
_SPARE_HITS = 3
_MOST_SEARCHES = 4
_DAY_SECONDS = 86_400


class _Pick(NamedTuple):
    scope: Scope
    id: str
    likeness: int
    is_task: bool
    explanation: Explanation


class FoundEpisodes(NamedTuple):
    hits: list[EpisodeHit]
    has_pending: bool
    best_cosine: float


@dataclass(frozen=True, slots=True)
class EpisodeFinder:
    index: SearchIndex
    table: EpisodeTable

    def find(self, scope: Scope, query: Query, options: RecallOptions) -> FoundEpisodes:
        found = self._candidates(scope, query, options)
        has_pending = any(layer.has_pending for layer in found)
        found = [layer for layer in found if layer.ids]
        if not found:
            return FoundEpisodes([], has_pending, 0)
        best_cosine = max(float(np.fmax.reduce(layer.cosines, initial=0)) for layer in found)
        return FoundEpisodes(self._load(_rank(found, query, options)), has_pending, best_cosine)

    def _candidates(self, scope: Scope, query: Query, options: RecallOptions) -> list[Candidates]:
        """Searches again without episodes so often repeated that they crowd the others out of the pool."""
        probe = Probe(
            vector=query.vector,
            terms=query.hashes,
            pool=max(_SMALLEST_POOL, _POOL_PER_HIT * options.top_k),
            task_type=hash_label(query.task_type) if options.strict_type else 0,
            periods=query.periods,
        )
        found: list[Candidates] = []
        for _ in range(_MOST_SEARCHES):
            layers = self.index.search(scope.layers(), probe)
            found += layers
            repeats = Counter(likeness for layer in layers for likeness in layer.traits["likeness"].tolist())
            if repeats.total() - len(repeats) < probe.pool // 2:
                break
            repeated = (likeness for likeness, count in repeats.items() if count > 1)
            probe = replace(probe, skip_likenesses=(*probe.skip_likenesses, *repeated))
        return found

    def _load(self, picks: list[_Pick]) -> list[EpisodeHit]:
        loaded = {
            scope: self.table.get(scope, [pick.id for pick in picks if pick.scope == scope])
            for scope in {pick.scope for pick in picks}
        }
        return [
            EpisodeHit(
                id=pick.id,
                text=episode.text,
                score=pick.explanation.score,
                count=max(self.table.count_alike(pick.scope, pick.likeness), 1) if pick.is_task else 1,
                explanation=pick.explanation,
                episode=episode,
                scope=pick.scope,
                likeness=pick.likeness,
            )
            for pick in picks
            if (episode := loaded[pick.scope].get(pick.id))
        ]


def _rank(found: list[Candidates], query: Query, options: RecallOptions) -> list[_Pick]:
    traits = found[0].traits if len(found) == 1 else np.concatenate([layer.traits for layer in found])
    keys = [(layer.scope, id) for layer in found for id in layer.ids]
    judged = judge(found, traits, query, options.threshold)
    relevance = np.sum(list(judged.parts.values()), axis=0)
    age_days = np.maximum(query.now.timestamp() - traits["at"], 0) / _DAY_SECONDS
    recency = 0.5 ** (age_days / options.half_life_days)
    type_match = (traits["task_type"] == hash_label(query.task_type)) & (query.task_type is not None)
    weights = options.resolved_weights
    scores = weights.relevance * relevance + weights.recency * recency + weights.task_type * type_match
    rows = np.flatnonzero(judged.passes)
    order = rows[np.lexsort((rows, traits["at"][rows], scores[rows].round(6)))[::-1]].tolist()
    likenesses, is_task = traits["likeness"].tolist(), (traits["flags"] & IS_TASK != 0).tolist()
    return [
        _Pick(
            *keys[row],
            likenesses[row],
            is_task[row],
            Explanation(
                relevance=float(relevance[row]),
                recency=float(recency[row]),
                type_match=float(type_match[row]),
                confidence=1.0,
                weights=weights,
                cosine=None if np.isnan(judged.cosines[row]) else float(judged.cosines[row]),
                signals={name: float(part[row]) for name, part in judged.parts.items()},
            ),
        )
        for row in _distinct(order, keys, likenesses, is_task, options.top_k + _SPARE_HITS)
    ]


def _distinct(
    order: list[int], keys: list[tuple[Scope, str]], likenesses: list[int], is_task: list[bool], top_k: int
) -> list[int]:
    """Like tasks take one place. A repeated note is an event of its own, but gets only a place left over."""
    firsts: dict[int, int] = {}
    repeats: dict[tuple[Scope, str], int] = {}
    for row in order:
        first = firsts.setdefault(likenesses[row], row)
        if not is_task[row] and keys[row] != keys[first]:
            repeats.setdefault(keys[row], row)
        if len(firsts) == top_k:
            break
    chosen = set([*firsts.values(), *repeats.values()][:top_k])
    return [row for row in order if row in chosen]
