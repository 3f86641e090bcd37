"""Recall of episodes: find candidates, gate them on relevance, score them, and load the best."""

import logging
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from hindsight_core.episodic.exchanges import Exchanges
from hindsight_core.episodic.idle import idle_among, is_empty, is_in_view
from hindsight_core.episodic.index_entries import searched_text
from hindsight_core.episodic.ranking.candidates import CandidateSearch, only
from hindsight_core.episodic.ranking.gate import Mask, Overlap, focus_of, in_support, measure_overlap, on_topic
from hindsight_core.episodic.ranking.relevance import RERANKED, SHARE, rerank, shares_of, signals_of
from hindsight_core.episodic.ranking.shared_words import HITS_TO_READ, sharing_a_word
from hindsight_core.episodic.records import Episode, EpisodeHit, Explanation, Key
from hindsight_core.episodic.sieve import Sieve
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.kind import Search
from hindsight_core.model.search import IS_TASK, POSITION_BITS, Candidates, Floats
from hindsight_core.recall.foreign import is_beyond_embedder
from hindsight_core.recall.options import RecallOptions, Reranker
from hindsight_core.recall.query import Query
from hindsight_core.text.excerpts import Focus
from hindsight_core.text.terms import hash_label

_log = logging.getLogger("hindsight")

# To move up when confidence pushes a hit down.
_SPARE_HITS = 3
_MOST_RANKINGS = 4
_MOST_LATER = 4
_MOST_NEAR = 10
_DAY_SECONDS = 86_400
_NOT_EMBEDDED = "Some memories are not embedded yet, and can be found by keyword only."


@dataclass(frozen=True, slots=True)
class Matches:
    hits: list[EpisodeHit]
    """Best first, with a few to spare."""
    later: Sequence[EpisodeHit] = ()
    """Weaker matches that came after some of them, and so may change them."""
    focus: Focus = field(default_factory=dict)
    order: Mapping[Key, int] = field(default_factory=dict)
    """The order in which the hits were written."""
    degraded: str | None = None
    near: Mapping[Key, float] = field(default_factory=dict)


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
    is_of_the_past: bool

    def best(self, count: int) -> list[int]:
        """Like tasks take one place. A repeated note is an event of its own, but gets only a place left over."""
        weights, traits = self.options.resolved_weights, self.overlap.traits
        scores = weights.relevance * sum(self.shares.values()) + weights.recency * self.recency
        scores = scores + weights.task_type * self.type_match
        rows = np.flatnonzero(self.passes)
        # Rounded, so that back ends which store vectors differently break ties alike.
        order: list[int] = rows[np.lexsort((rows, traits["at"][rows], scores[rows].round(6)))[::-1]].tolist()
        firsts: dict[int, int] = {}
        repeats: dict[Key, int] = {}
        likenesses = traits["likeness"][order].tolist()
        if len(set(likenesses)) == len(order):
            return order[:count]
        for row, likeness in zip(order, likenesses, strict=True):
            first = firsts.setdefault(likeness, row)
            if self.keys[row] != self.keys[first] and not traits["flags"][row] & IS_TASK:
                repeats.setdefault(self.keys[row], row)
            if len(firsts) == count:
                break
        chosen = {*firsts.values(), *list(repeats.values())[: max(self.options.top_k - len(firsts), 0)]}
        best = [row for row in order if row in chosen]
        if self.is_of_the_past:
            return best
        latest = {row: self._latest_like(row) for row in firsts.values()}
        return [row if latest.get(row, row) in chosen else latest[row] for row in best]

    def _latest_like(self, row: int) -> int:
        """The latest copy speaks for the others, if it has all that the query found in this one."""
        traits, holds = self.overlap.traits, self.overlap.holds
        alike = np.flatnonzero(self.passes & (traits["likeness"] == traits["likeness"][row]))
        alike = alike[(holds[alike] >= holds[row]).all(axis=1)]
        latest = int(alike[np.lexsort((alike, traits["at"][alike]))[-1]])
        return row if self.keys[latest] == self.keys[row] else latest

    def later_than(self, rows: list[int]) -> list[int]:
        """The best of the others that a person said after one of these. They need not have passed the gate."""
        traits = self.overlap.traits
        is_later = (traits["at"] > traits["at"][rows[: self.options.top_k]].min()) & ~self.overlap.by_model
        others = np.flatnonzero(is_later & (traits["likeness"][rows, None] != traits["likeness"]).all(axis=0))
        own = (self.shares["meaning"] + self.shares["keywords"])[others].round(6)
        later: list[int] = others[np.lexsort((others, own))[::-1][:_MOST_LATER]].tolist()
        return later

    def explain(self, row: int) -> Explanation:
        signals = {name: share.item(row) for name, share in self.shares.items()}
        cosine = self.overlap.cosines.item(row)
        return Explanation(
            relevance=sum(signals.values()),
            recency=self.recency.item(row),
            type_match=float(self.type_match[row]),
            confidence=1.0,
            weights=self.options.resolved_weights,
            cosine=cosine if cosine == cosine else None,
            signals=signals,
        )


class _Gated(NamedTuple):
    found: list[Candidates]
    overlap: Overlap
    on_topic: Mask


class EpisodeFinder:
    def __init__(self, search: CandidateSearch, table: EpisodeTable) -> None:
        self._search = search
        self._table = table
        self._warned_thresholds: set[float] = set()

    def find(self, search: Search, exchanges: Exchanges, sieve: Sieve) -> Matches:
        query, options = search.query, search.options
        if is_beyond_embedder(query):
            options = replace(options, top_k=max(options.top_k, HITS_TO_READ))
        found = self._search.find(search.scope, query, options, sieve)
        return replace(self._among(found, search, options, exchanges, sieve), near=_near_tasks(found, query))

    def _among(
        self, found: list[Candidates], search: Search, options: RecallOptions, exchanges: Exchanges, sieve: Sieve
    ) -> Matches:
        """What would tell nothing is taken out and the rest ranked again, so that it brings in no neighbours either."""
        scope, query = search.scope, search.query
        degraded = _NOT_EMBEDDED if any(layer.has_pending for layer in found) else None
        loaded: dict[Key, Episode] = {}
        idle = self._in_view(found, search, loaded)
        gated = self._past_gate(query, options, _without(found, idle))
        # Once a person's name has led to the topic, the turns without it need only be near.
        is_named = bool(gated and options.threshold is None and gated.overlap.names.any())
        if gated and options.threshold is None and gated.overlap.speakers.any():
            found = self._search.past_names(scope, query, options, sieve, found, gated.overlap.speakers)
            gated = self._past_gate(query, options, _without(found, idle), is_open=is_named)
        count = options.top_k + _SPARE_HITS
        for attempt in range(1, _MOST_RANKINGS + 1):
            if not gated:
                return Matches([], degraded=degraded)
            ranking = _rank(query, options, gated)
            rows = ranking.best(count * attempt)
            hits, later = self._hits_and_later(ranking, rows, loaded)
            if not (more := idle_among(hits, search, exchanges)):
                break
            idle |= more
            gated = self._past_gate(query, options, _without(found, idle), is_open=is_named)
        if options.reranker:
            ranking = self._reranked(ranking, query, options.reranker)
        if options.reranker or attempt > 1:
            rows = [row for row in ranking.best(len(rows)) if ranking.keys[row] not in idle][:count]
            hits, later = self._hits_and_later(ranking, rows, loaded)
        if not rows:
            return Matches([], degraded=degraded)
        hits = self._counted(hits, search)
        return Matches(
            hits=sharing_a_word(hits, query) if options.threshold is None else hits,
            later=[hit for hit in later if not is_empty(hit.episode)],
            focus=focus_of(ranking.overlap, query),
            order={ranking.keys[row]: row for row in rows},
            degraded=degraded,
        )

    def _in_view(self, found: list[Candidates], search: Search, loaded: dict[Key, Episode]) -> set[Key]:
        """The turns of a long thread could be all of its best matches."""
        if not (search.in_view and search.session_id):
            return set()
        session = hash_label(search.session_id) >> POSITION_BITS
        rows = ((layer, np.flatnonzero(layer.traits["place"] >> POSITION_BITS == session).tolist()) for layer in found)
        loaded |= self._table.load([(layer.scope, layer.ids[row]) for layer, its_rows in rows for row in its_rows])
        return {key for key, episode in loaded.items() if is_in_view(episode, search)}

    def _past_gate(
        self, query: Query, options: RecallOptions, found: list[Candidates], *, is_open: bool = False
    ) -> _Gated | None:
        """None if no candidate is on the query's topic."""
        if not any(len(layer.ids) for layer in found):
            return None
        overlap = measure_overlap(found, query)
        passes = on_topic(overlap, query, options.threshold)
        if is_open or passes.any():
            return _Gated(found, overlap, passes)
        self._warn_of_threshold(overlap, query, options.threshold)
        return None

    def _reranked(self, ranking: _Ranking, query: Query, reranker: Reranker) -> _Ranking:
        rows = ranking.best(max(RERANKED, ranking.options.top_k + _SPARE_HITS))
        episodes = self._table.load([ranking.keys[row] for row in rows])
        rows = [row for row in rows if ranking.keys[row] in episodes]
        texts = [searched_text(episodes[ranking.keys[row]]) for row in rows]
        asked = f"{query.context}\n{query.text}".lstrip()
        if len(rows) < 2 or (scores := rerank(reranker, asked, texts)) is None:
            return ranking
        opinion = np.zeros(len(ranking.keys))
        opinion[rows] = SHARE * scores
        shares = {name: share * (1 - SHARE) for name, share in ranking.shares.items()}
        return replace(ranking, shares=shares | {"reranker": opinion})

    def _hits_and_later(
        self, ranking: _Ranking, rows: list[int], loaded: dict[Key, Episode]
    ) -> tuple[list[EpisodeHit], list[EpisodeHit]]:
        """Both are loaded in one query."""
        later = ranking.later_than(rows) if rows else []
        loaded |= self._table.load([ranking.keys[row] for row in rows + later if ranking.keys[row] not in loaded])
        return self._hits(ranking, rows, loaded), self._hits(ranking, later, loaded)

    def _hits(self, ranking: _Ranking, rows: list[int], loaded: Mapping[Key, Episode]) -> list[EpisodeHit]:
        return [
            EpisodeHit(
                id=episode.id,
                text=episode.text,
                score=(explanation := ranking.explain(row)).score,
                explanation=explanation,
                episode=episode,
                scope=ranking.keys[row][0],
                likeness=likeness,
            )
            for row, likeness in zip(rows, ranking.overlap.traits["likeness"][rows].tolist(), strict=True)
            if (episode := loaded.get(ranking.keys[row]))
        ]

    def _counted(self, hits: list[EpisodeHit], search: Search) -> list[EpisodeHit]:
        tasks = [hit for hit in hits if hit.kind == "task"]
        counts = {
            scope: self._table.count_alike(scope, [hit.likeness for hit in tasks if hit.scope == scope], search.where)
            for scope in {hit.scope for hit in tasks}
        }
        return [
            replace(hit, count=counts[hit.scope].get(hit.likeness, 1)) if hit.kind == "task" else hit for hit in hits
        ]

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


def _near_tasks(found: list[Candidates], query: Query) -> dict[Key, float]:
    floor, threshold = query.calibration.floor, query.calibration.threshold
    near = {
        (layer.scope, layer.ids[row]): float(layer.cosines[row] - floor) / (threshold - floor)
        for layer in found
        for row in np.flatnonzero((layer.traits["flags"] & IS_TASK != 0) & (layer.cosines > floor)).tolist()
    }
    return dict(sorted(near.items(), key=lambda item: (-round(item[1], 4), item[0]))[:_MOST_NEAR])


def _without(found: list[Candidates], idle: Set[Key]) -> list[Candidates]:
    if not idle:
        return found
    return [only(layer, np.array([(layer.scope, id) not in idle for id in layer.ids], bool)) for layer in found]


def _rank(query: Query, options: RecallOptions, gated: _Gated) -> _Ranking:
    found, overlap, passes = gated
    signals = signals_of(overlap, query)
    supports = in_support(overlap, query, options.threshold, signals.get("conversation", signals["meaning"]))
    age_days = np.maximum(query.now.timestamp() - overlap.traits["at"], 0) / _DAY_SECONDS
    return _Ranking(
        keys=[(layer.scope, id) for layer in found for id in layer.ids],
        overlap=overlap,
        passes=passes | supports,
        shares=shares_of(signals),
        recency=0.5 ** (age_days / options.half_life_days),
        type_match=overlap.traits["task_type"] == (hash_label(query.task_type) or -1),
        options=options,
        is_of_the_past=bool(query.periods),
    )
