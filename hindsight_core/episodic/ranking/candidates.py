"""Asks the index for candidates, and asks again where the first answer shows that it could be better."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from hindsight_core.episodic.ranking.gate import Mask
from hindsight_core.episodic.sieve import Sieve
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.model.scope import Scope
from hindsight_core.model.search import Candidates, Probe, SearchIndex, Vector
from hindsight_core.recall.embedding import Embedding
from hindsight_core.recall.options import RecallOptions
from hindsight_core.recall.query import Query
from hindsight_core.text.terms import hash_label

_SMALLEST_POOL = 40
_POOL_PER_HIT = 6
_MOST_SEARCHES = 4
_WIDER = 2
_MOST_NAMES = 3
_CACHED_NAMES = 1_000
_LEAST_LEFT_OF_QUERY = 0.3


class CandidateSearch:
    def __init__(self, index: SearchIndex, table: EpisodeTable, embedding: Embedding) -> None:
        self._index = index
        self._table = table
        self._embedding = embedding
        self._name_vectors: dict[int, Vector] = {}

    def find(self, scope: Scope, query: Query, options: RecallOptions, sieve: Sieve) -> list[Candidates]:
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
            layers = self._search(scope.layers(), probe, sieve)
            found += layers
            likenesses = list(chain.from_iterable(layer.traits["likeness"].tolist() for layer in layers))
            if len(likenesses) - len(set(likenesses)) < probe.pool // 2:
                break
            repeated = (likeness for likeness, count in Counter(likenesses).items() if count > 1)
            probe = replace(probe, skip_likenesses=(*probe.skip_likenesses, *repeated))
        return found

    def past_names(
        self, scope: Scope, query: Query, options: RecallOptions, sieve: Sieve, found: list[Candidates], names: Mask
    ) -> list[Candidates]:
        """Finds turns again with the speakers' names taken out of the query's vector.

        A name pulls the vector towards every turn with that name in it, whatever the turn is about.
        """
        if query.vector is None:
            return found
        vector = query.vector
        for speaker in query.hashes[names][:_MOST_NAMES].tolist():
            if (name := self._name_vector(speaker, found)) is not None:
                vector = vector - (vector @ name) * name
        left = float(np.linalg.norm(vector))
        if left < _LEAST_LEFT_OF_QUERY:
            return found
        again = self.find(scope, replace(query, vector=vector / left), options, sieve)
        return [
            *(only(layer, layer.traits["speaker"] == 0) for layer in found),
            *(only(layer, layer.traits["speaker"] != 0) for layer in again),
        ]

    def _search(self, layers: Sequence[Scope], probe: Probe, sieve: Sieve) -> list[Candidates]:
        """The pool is filled from what the sieve admits, however much else is nearer."""
        if not sieve.is_needed:
            return self._index.search(layers, probe)
        if sieve.few is not None:
            return self._index.search(layers, replace(probe, among=sieve.few))
        found = self._index.search(layers, replace(probe, pool=_WIDER * probe.pool))
        sifted = [_admitted(layer, sieve) for layer in found]
        if all(_is_enough(kept, layer, probe.pool // 2) for kept, layer in zip(sifted, found, strict=True)):
            return sifted
        return self._index.search(layers, replace(probe, among=sieve.all))

    def _name_vector(self, speaker: int, found: list[Candidates]) -> Vector | None:
        if (vector := self._name_vectors.get(speaker)) is not None:
            return vector
        for layer in found:
            ids = [layer.ids[row] for row in np.flatnonzero(layer.traits["speaker"] == speaker)[:1]]
            for turn in self._table.get(layer.scope, ids).values():
                if turn.speaker and (vector := self._embedding.query(turn.speaker)) is not None:
                    if len(self._name_vectors) >= _CACHED_NAMES:
                        self._name_vectors.clear()
                    self._name_vectors[speaker] = vector
                return vector
        return None


def _admitted(layer: Candidates, sieve: Sieve) -> Candidates:
    admitted = sieve.admitted_among(layer.scope, layer.ids)
    return only(layer, np.array([id in admitted for id in layer.ids], bool))


def _is_enough(kept: Candidates, found: Candidates, least: int) -> bool:
    """Whether so many are left of the nearest by meaning, and of those that share a word."""
    if len(found.ids) == found.entries or len(kept.ids) == len(found.ids):
        return True
    nearer_half = np.median(np.nan_to_num(found.cosines))
    worded, were_worded = (int(layer.term_counts.any(axis=1).sum()) for layer in (kept, found))
    return int((np.nan_to_num(kept.cosines) >= nearer_half).sum()) >= least and (worded >= least or were_worded < least)


def only(layer: Candidates, rows: Mask) -> Candidates:
    return replace(
        layer,
        ids=[id for id, is_kept in zip(layer.ids, rows, strict=True) if is_kept],
        traits=layer.traits[rows],
        cosines=layer.cosines[rows],
        term_counts=layer.term_counts[rows],
    )
