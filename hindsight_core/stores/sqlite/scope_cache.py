"""One scope's search entries, held in memory and searched with numpy."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight_core.model.scope import Scope
from hindsight_core.model.search import (
    NEIGHBOUR_REACH,
    TRAITS,
    Candidates,
    Floats,
    Probe,
    Rows,
    Traits,
    Vector,
    idf,
    saturation,
)
from hindsight_core.stores.sqlite.postings import Postings, run_starts
from hindsight_core.stores.sqlite.vectors import Vectors, with_room

Mask = NDArray[np.bool_]
Matches = list[tuple[NDArray[np.uint32], NDArray[np.uint8]]]

_COLUMN = {name: column for column, name in enumerate(Traits._fields)}
_STEPS = np.array([step for step in range(-NEIGHBOUR_REACH, NEIGHBOUR_REACH + 1) if step])
_FEWEST_POSTINGS = 20_000
_LONGEST_UNSORTED = 2_000
_BYTES_PER_ROW = 200
_BYTES_PER_ID = 70
_BYTES_PER_CACHE = 4_000


class ScopeCache:
    """Rows are in the order of writing. A removed row stays in place, marked dead. Not thread-safe."""

    def __init__(self, scope: Scope, expected: int) -> None:
        self.scope = scope
        self.revision = 0
        self.dead = 0
        self._ids: list[str] = []
        self._rows: dict[str, int] = {}
        """By id. It is filled only once a probe lists ids."""
        self._rows_known = 0
        self._keys = np.zeros(0, np.int64)
        self._alive = np.zeros(0, bool)
        self._traits = np.zeros((len(_COLUMN), 0), np.int64)
        self._lengths = np.zeros(0, np.float32)
        """A copy of that trait, small enough to stay in the processor's cache."""
        self._total_length = 0
        self._vectors = Vectors(expected)
        self._postings = Postings()
        self._by_place = np.zeros(0, np.intp)
        self._sorted_places = np.zeros(0, np.int64)

    @property
    def size(self) -> int:
        return len(self._ids)

    @property
    def nbytes(self) -> int:
        by_row = self.size * _BYTES_PER_ROW + len(self._rows) * _BYTES_PER_ID
        return _BYTES_PER_CACHE + by_row + self._vectors.nbytes + self._postings.nbytes

    def add(self, stored: Sequence[tuple[int, str, bytes, bytes, bytes | None]]) -> None:
        keys, ids, traits, terms, vectors = zip(*stored, strict=True)
        start, end = self.size, self.size + len(stored)
        self._keys = with_room(self._keys, start, end)
        self._alive = with_room(self._alive, start, end)
        self._traits = with_room(self._traits, start, end, axis=1)
        self._ids += ids
        self._keys[start:end] = keys
        self._alive[start:end] = True
        self._traits[:, start:end] = np.frombuffer(b"".join(traits), "<i8").reshape(len(stored), -1).T
        lengths = self._trait("length")[start:]
        self._lengths = with_room(self._lengths, start, end)
        self._lengths[start:end] = lengths
        self._total_length += int(lengths.sum())
        self._postings.add(np.arange(start, end).repeat(lengths), np.frombuffer(b"".join(terms), "<u4"))
        self._vectors.add(vectors)

    def remove(self, keys: Sequence[int]) -> None:
        if keys and self.size:
            rows = self._keys[: self.size].searchsorted(keys).clip(max=self.size - 1)
            rows = rows[self._keys[rows] == keys]
            self._alive[rows] = False
            self.dead += len(rows)
            self._total_length -= int(self._trait("length")[rows].sum())

    def search(self, probe: Probe) -> Candidates:
        entries = self.size - self.dead
        mean_length = max(self._total_length / entries, 1.0)
        # Vectors of another size mean that another process is re-embedding the store.
        vector = probe.vector if probe.vector is not None and len(probe.vector) == self._vectors.dimension else None
        allowed = self._allowed(probe)
        matches = self._matches(probe)
        term_entries = np.array([len(rows) for rows, _ in matches], np.int64)
        keyword_rows, keyword_scores = self._keyword_scores(matches, idf(term_entries, entries), mean_length)
        lists, latest = [], np.zeros(0, np.intp)
        masks = [allowed]
        every_cosine = None
        if probe.periods:
            masks.append(in_periods := self._in_periods(probe, allowed))
            latest = np.flatnonzero(in_periods)[-(probe.pool // 4) :]
        for mask in masks:
            passing = slice(None) if mask is None else mask[keyword_rows]
            lists.append(_best(keyword_rows[passing], keyword_scores[passing], probe.pool))
            if vector is not None:
                shortlist = self._vectors.shortlist(vector, mask, probe.pool)
                cosines = self._vectors.cosines(vector, shortlist)
                every_cosine = cosines if len(shortlist) == self.size else every_cosine
                lists.append(_best(shortlist, cosines, probe.pool))
        neighbours = self._neighbours(np.concatenate([best[: probe.pool // 4] for best in lists]))
        rows = np.concatenate([*lists, latest, neighbours if allowed is None else neighbours[allowed[neighbours]]])
        rows.sort()
        rows = rows.take(run_starts(rows)[:-1])
        return Candidates(
            scope=self.scope,
            ids=[self._ids[row] for row in rows.tolist()],
            traits=np.ascontiguousarray(self._traits.take(rows, axis=1).T).view(TRAITS).ravel(),
            cosines=self._cosines(vector, rows) if every_cosine is None else every_cosine[rows],
            term_counts=_term_counts(matches, rows),
            term_entries=term_entries,
            entries=entries,
            mean_length=mean_length,
            has_pending=self._vectors.any_missing(self._alive[: self.size]),
        )

    def _trait(self, name: str) -> NDArray[np.int64]:
        return self._traits[_COLUMN[name], : self.size]

    def _cosines(self, vector: Vector | None, rows: Rows) -> Floats:
        return np.full(len(rows), np.nan) if vector is None else self._vectors.cosines(vector, rows)

    def _allowed(self, probe: Probe) -> Mask | None:
        if not (self.dead or probe.task_type or probe.skip_likenesses or probe.among is not None):
            return None
        allowed = self._alive[: self.size].copy()
        if probe.among is not None:
            allowed &= self._listed(probe.among.get(self.scope, ()))
        if probe.task_type:
            allowed &= (self._trait("task_type") == probe.task_type) | (self._trait("task_type") == 0)
        if probe.skip_likenesses:
            allowed &= ~np.isin(self._trait("likeness"), probe.skip_likenesses)
        return allowed

    def _listed(self, ids: Sequence[str]) -> Mask:
        # Of several rows with one id, only the last can be alive.
        self._rows.update(zip(self._ids[self._rows_known :], range(self._rows_known, self.size), strict=True))
        self._rows_known = self.size
        listed = np.zeros(self.size + 1, bool)
        listed[np.fromiter(map(self._rows.get, ids, repeat(self.size)), np.intp, len(ids))] = True
        return listed[:-1]

    def _in_periods(self, probe: Probe, allowed: Mask | None) -> Mask:
        inside = np.zeros(self.size, bool)
        for start, end in probe.periods:
            inside |= (self._trait("at") >= start) & (self._trait("at") < end)
            inside |= (self._trait("about_to") > start) & (self._trait("about_from") < end)
        return inside if allowed is None else inside & allowed

    def _matches(self, probe: Probe) -> Matches:
        self._postings.settle()
        matches = self._postings.of(probe.terms)
        if self.dead:
            matches = [(rows[alive], counts[alive]) for rows, counts in matches for alive in [self._alive.take(rows)]]
        return matches

    def _keyword_scores(self, matches: Matches, rarities: Floats, mean_length: float) -> tuple[Rows, Floats]:
        """BM25 over the rarest terms. In a large scope the commonest cost the most and tell the least."""
        budget = max(_FEWEST_POSTINGS, self.size // 10)
        chosen: list[int] = []
        for term in np.argsort(-rarities, kind="stable").tolist():
            budget -= len(matches[term][0])
            if len(matches[term][0]) and (budget >= 0 or not chosen):
                chosen.append(term)
        if not chosen:
            return np.zeros(0, np.intp), np.zeros(0)
        rows = np.concatenate([matches[term][0] for term in chosen])
        counts = np.concatenate([matches[term][1] for term in chosen])
        weights = rarities[chosen].repeat([len(matches[term][0]) for term in chosen])
        weights *= saturation(counts, self._lengths.take(rows), mean_length)
        # The runs are sorted already, and merging them touches far less memory than a total for every row would.
        order = rows.argsort(kind="stable")
        rows = rows.take(order)
        starts = run_starts(rows)[:-1]
        return rows.take(starts).astype(np.intp), np.add.reduceat(weights.take(order), starts)

    def _neighbours(self, rows: Rows) -> Rows:
        places = self._trait("place")
        if not (found_at := places[rows]).any():
            return rows[:0]
        wanted = (found_at[found_at != 0, None] + _STEPS).ravel()
        if self.size - len(self._by_place) > _LONGEST_UNSORTED:
            self._by_place = np.argsort(places, kind="stable")
            self._sorted_places = places[self._by_place]
        tail_start = len(self._by_place)
        wanted.sort()
        tail = places[tail_start:]
        found: Rows = tail_start + (wanted.take(wanted.searchsorted(tail), mode="clip") == tail).nonzero()[0]
        if tail_start:
            # Of several rows in one place, only the last can be alive.
            last = self._sorted_places.searchsorted(wanted, "right") - 1
            found = np.concatenate([found, self._by_place[last[self._sorted_places[last] == wanted]]])
        return found


def _best(rows: Rows, scores: Floats, count: int) -> Rows:
    """The highest-scoring of ascending rows, best first; ties go to the later row."""
    if len(rows) > count:
        cutoff = np.partition(scores, -count)[-count]
        kept = (scores >= cutoff).nonzero()[0]
        rows, scores = rows.take(kept), scores.take(kept)
    best: Rows = rows.take(scores.argsort(kind="stable")[: -count - 1 : -1])
    return best


def _term_counts(matches: Matches, rows: Rows) -> NDArray[Any]:
    table = np.zeros((len(matches), len(rows)), np.uint8)
    wanted = rows.astype(np.uint32)
    for line, (holders, counts) in zip(table, matches, strict=True):
        if len(holders):
            nearest = holders.searchsorted(wanted)
            np.multiply(counts.take(nearest, mode="clip"), holders.take(nearest, mode="clip") == wanted, out=line)
    return table.T
