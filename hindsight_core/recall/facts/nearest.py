"""Finds facts by meaning, among the vectors of each layer's latest facts, which it keeps in memory."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight_core.model.graph import Layer
from hindsight_core.model.search import Vector
from hindsight_core.semantic.facts.vectors import unpack
from hindsight_core.stores.tables.fact_search import FactSearch

LATEST_FACTS = 5_000
_MOST_CACHED = 40_000
# Erased facts stay in the cache, where they match nothing that can be loaded, until it is read afresh.
_REVISIONS_PER_RELOAD = 16


class _Cached(NamedTuple):
    embedder: int
    loaded_at: int
    revision: int
    numbers: NDArray[np.int64]
    vectors: Vector


class NearestFacts:
    def __init__(self, search: FactSearch) -> None:
        self._search = search
        self._cache: dict[str, _Cached] = {}
        self._size = 0
        self._lock = threading.Lock()

    def find(self, layer: Layer, embedder: int, vector: Vector, least: float, limit: int) -> list[int]:
        """The numbers of the nearest facts whose cosine is at least `least`."""
        cached = self._current(layer, embedder)
        if not len(cached.numbers):
            return []
        cosines = np.einsum("ij,j->i", cached.vectors, vector).round(4)
        rows = np.flatnonzero(cosines >= least)
        nearest: list[int] = cached.numbers[rows[np.lexsort((-cached.numbers[rows], -cosines[rows]))[:limit]]].tolist()
        return nearest

    def _current(self, layer: Layer, embedder: int) -> _Cached:
        cached = self._cache.get(layer.token)
        if cached and not (
            cached.embedder == embedder and cached.revision <= layer.revision < cached.loaded_at + _REVISIONS_PER_RELOAD
        ):
            cached = None
        if cached is None or cached.revision < layer.revision:
            cached = self._read(layer, embedder, cached)
        with self._lock:
            self._drop(layer.token)
            self._cache[layer.token] = cached
            self._size += len(cached.numbers) + 1
            while self._size > _MOST_CACHED:
                self._drop(next(iter(self._cache)))
        return cached

    def _drop(self, token: str) -> None:
        if dropped := self._cache.pop(token, None):
            self._size -= len(dropped.numbers) + 1

    def _read(self, layer: Layer, embedder: int, old: _Cached | None) -> _Cached:
        rows = self._search.vectors(layer.scope, old.revision if old else 0, LATEST_FACTS)
        packed = {number: vector for number, mark, vector in rows if vector and mark == embedder}
        numbers = np.fromiter(packed, np.int64)
        vectors = unpack(list(packed.values()))[:, 0].copy() if packed else np.empty((0, 0), np.float32)
        if old and len(old.numbers):
            kept = ~np.isin(old.numbers, [row[0] for row in rows])
            numbers = np.concatenate([numbers, old.numbers[kept]])[:LATEST_FACTS]
            vectors = (np.concatenate([vectors, old.vectors[kept]]) if packed else old.vectors[kept])[:LATEST_FACTS]
        return _Cached(embedder, old.loaded_at if old else layer.revision, layer.revision, numbers, vectors)
