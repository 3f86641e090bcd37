"""Recall of episodes: find candidates, gate them on relevance, score them, and load the best."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from hindsight_core.episodic.index_entries import searched_text
from hindsight_core.episodic.ranking.candidates import CandidateSearch
from hindsight_core.episodic.ranking.gate import Mask, Overlap, in_support, measure_overlap, on_topic
from hindsight_core.episodic.ranking.relevance import RERANKED, SHARE, rerank, shares_of, signals_of
from hindsight_core.episodic.ranking.shared_words import HITS_TO_READ, sharing_a_word
from hindsight_core.episodic.records import Episode, EpisodeHit, Explanation
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.kind import Found
from hindsight_core.model.scope import Scope
from hindsight_core.model.search import IS_TASK, Candidates, Floats
from hindsight_core.recall.foreign import is_beyond_embedder
from hindsight_core.recall.options import RecallOptions, Reranker
from hindsight_core.recall.query import Query
from hindsight_core.text.terms import hash_label

_log = logging.getLogger("hindsight")

# To move up when confidence pushes a hit down.
_SPARE_HITS = 3
_DAY_SECONDS = 86_400
_NOT_EMBEDDED = "Some memories are not embedded yet, and can be found by keyword only."

Key = tuple[Scope, str]


@dataclass(frozen=True, slots=True)
class _Ranking:
    """A row for each candidate."""

    keys: list[Key]
    overlap: Overlap
    passes: Mask
    shares: dict[str, Floats]
    recency: Floats
    type_match: Mask
    options: RecallOptions

    def best(self, count: int) -> list[int]:
        """Like tasks take one place. A repeated note is an event of its own, but gets only a place left over."""
        weights, traits = self.options.resolved_weights, self.overlap.traits
        scores = weights.relevance * sum(self.shares.values()) + weights.recency * self.recency
        scores = scores + weights.task_type * self.type_match
        rows = np.flatnonzero(self.passes)
        # Rounded, so that back ends which store vectors differently break ties alike.
        order = rows[np.lexsort((rows, traits["at"][rows], scores[rows].round(6)))[::-1]].tolist()
        firsts: dict[int, int] = {}
        repeats: dict[Key, int] = {}
        for row in order:
            first = firsts.setdefault(int(traits["likeness"][row]), row)
            if self.keys[row] != self.keys[first] and not traits["flags"][row] & IS_TASK:
                repeats.setdefault(self.keys[row], row)
            if len(firsts) == count:
                break
        chosen = {*firsts.values(), *list(repeats.values())[: max(self.options.top_k - len(firsts), 0)]}
        return [row for row in order if row in chosen]

    def explain(self, row: int) -> Explanation:
        signals = {name: float(share[row]) for name, share in self.shares.items()}
        cosine = float(self.overlap.cosines[row])
        return Explanation(
            relevance=sum(signals.values()),
            recency=float(self.recency[row]),
            type_match=float(self.type_match[row]),
            confidence=1.0,
            weights=self.options.resolved_weights,
            cosine=cosine if cosine == cosine else None,
            signals=signals,
        )


class EpisodeFinder:
    def __init__(self, search: CandidateSearch, table: EpisodeTable) -> None:
        self._search = search
        self._table = table
        self._warned_thresholds: set[float] = set()

    def find(self, scope: Scope, query: Query, options: RecallOptions) -> Found:
        if is_beyond_embedder(query):
            options = replace(options, top_k=max(options.top_k, HITS_TO_READ))
        found = self._search.find(scope, query, options)
        ranking = self._rank(scope, query, options, found) if any(len(layer.ids) for layer in found) else None
        if ranking and options.reranker:
            ranking = self._reranked(ranking, query, options.reranker)
        degraded = _NOT_EMBEDDED if any(layer.has_pending for layer in found) else None
        hits = self._hits(ranking) if ranking else []
        return Found(sharing_a_word(hits, query) if hits and options.threshold is None else hits, degraded)

    def _rank(self, scope: Scope, query: Query, options: RecallOptions, found: list[Candidates]) -> _Ranking | None:
        overlap = measure_overlap(found, query)
        passes = on_topic(overlap, query, options.threshold)
        if not passes.any():
            self._warn_of_threshold(overlap, query, options.threshold)
            return None
        if overlap.names.any() and options.threshold is None:
            found = self._search.past_names(scope, query, options, found, overlap.names)
            if not any(len(layer.ids) for layer in found):
                return None
            overlap = measure_overlap(found, query)
            passes = on_topic(overlap, query, None)
        signals = signals_of(overlap, query)
        passes |= in_support(overlap, query, options.threshold, signals.get("conversation", signals["meaning"]))
        age_days = np.maximum(query.now.timestamp() - overlap.traits["at"], 0) / _DAY_SECONDS
        return _Ranking(
            keys=[(layer.scope, id) for layer in found for id in layer.ids],
            overlap=overlap,
            passes=passes,
            shares=shares_of(signals),
            recency=0.5 ** (age_days / options.half_life_days),
            type_match=overlap.traits["task_type"] == (hash_label(query.task_type) or -1),
            options=options,
        )

    def _reranked(self, ranking: _Ranking, query: Query, reranker: Reranker) -> _Ranking:
        rows = ranking.best(max(RERANKED, ranking.options.top_k + _SPARE_HITS))
        episodes = self._load([ranking.keys[row] for row in rows])
        rows = [row for row in rows if ranking.keys[row] in episodes]
        texts = [searched_text(episodes[ranking.keys[row]]) for row in rows]
        if len(rows) < 2 or (scores := rerank(reranker, query.text, texts)) is None:
            return ranking
        opinion = np.zeros(len(ranking.keys))
        opinion[rows] = SHARE * scores
        shares = {name: share * (1 - SHARE) for name, share in ranking.shares.items()}
        return replace(ranking, shares=shares | {"reranker": opinion})

    def _hits(self, ranking: _Ranking) -> list[EpisodeHit]:
        rows = ranking.best(ranking.options.top_k + _SPARE_HITS)
        episodes = self._load([ranking.keys[row] for row in rows])
        likenesses = ranking.overlap.traits["likeness"][rows].tolist()
        chosen = [
            (ranking.keys[row][0], episode, likeness, ranking.explain(row))
            for row, likeness in zip(rows, likenesses, strict=True)
            if (episode := episodes.get(ranking.keys[row]))
        ]
        tasks = [(scope, likeness) for scope, episode, likeness, _ in chosen if episode.kind == "task"]
        counts = {
            scope: self._table.count_alike(scope, [likeness for its_scope, likeness in tasks if its_scope == scope])
            for scope in {scope for scope, *_ in chosen}
        }
        return [
            EpisodeHit(
                id=episode.id,
                text=episode.text,
                score=explanation.score,
                count=counts[scope].get(likeness, 1),
                explanation=explanation,
                episode=episode,
                scope=scope,
                likeness=likeness,
            )
            for scope, episode, likeness, explanation in chosen
        ]

    def _load(self, keys: list[Key]) -> dict[Key, Episode]:
        return {
            (scope, id): episode
            for scope in {scope for scope, _ in keys}
            for id, episode in self._table.get(scope, [id for its_scope, id in keys if its_scope == scope]).items()
        }

    def _warn_of_threshold(self, overlap: Overlap, query: Query, threshold: float | None) -> None:
        if threshold is None or threshold in self._warned_thresholds:
            return
        best = float(np.fmax.reduce(overlap.cosines, initial=0))
        if best >= query.calibration.threshold:
            self._warned_thresholds.add(threshold)
            _log.warning(
                "The similarity threshold %.2f hid every match; the best was %.2f. With this embedder, texts on one "
                "topic start near %.2f. Lower the threshold (MEMORY_SIMILARITY_THRESHOLD), or leave it unset.",
                threshold,
                best,
                query.calibration.threshold,
            )
