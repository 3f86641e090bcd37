"""The vectors of facts: small, marked with their embedder, and allowed to be missing. The latest are kept in memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight_core import forks
from hindsight_core.model.scope import Scope
from hindsight_core.model.search import Vector
from hindsight_core.recall.embedding import Embedding
from hindsight_core.semantic.facts.edges import Layer
from hindsight_core.semantic.facts.names import THE_USER, key_of
from hindsight_core.semantic.facts.search import FactSearch
from hindsight_core.stores.database import Database, batches
from hindsight_core.stores.properties import PropertyTable
from hindsight_core.text.terms import hash_label

Triple = tuple[str, str, str]
_BATCH = 4_096

LATEST_FACTS = 5_000
_MOST_CACHED = 40_000
# Erased facts stay in the cache, where they match nothing that can be loaded, until it is read afresh.
_REVISIONS_PER_RELOAD = 16


class FactVectors:
    def __init__(self, database: Database, embedding: Embedding) -> None:
        self._properties = PropertyTable(database)
        self._embedding = embedding

    def embedder(self) -> int:
        """The mark of vectors that can be compared with a query's; 0 until the store has an embedder."""
        pinned = self._properties.get("embedder")
        return hash_label(pinned and f"{pinned['name']} {pinned['dimension']}")

    def embed(self, scope: Scope, triples: Sequence[Triple]) -> dict[Triple, bytes]:
        """For each, the vector of the whole and then that of the relation. Those that failed are left out."""
        # The user's name says nothing of what a fact is about.
        user = {*THE_USER, key_of(scope.user_id)}
        texts = {(s, r, o): (f"{'user' if key_of(s) in user else s} {r} {o}", r) for s, r, o in triples}
        distinct = list(dict.fromkeys(text for pair in texts.values() for text in pair))
        packed: dict[str, bytes] = {}
        for batch in batches(distinct, _BATCH):
            vectors = self._embedding.documents([text.replace("_", " ") for text in batch])
            packed |= {text: pack(vector) for text, vector in zip(batch, vectors, strict=True) if vector is not None}
        return {
            triple: packed[whole] + packed[relation]
            for triple, (whole, relation) in texts.items()
            if whole in packed and relation in packed
        }

    def claim(self, vectors: dict[Triple, bytes]) -> int:
        """Within the transaction that stores them. Returns their mark."""
        if vectors:
            self._embedding.claim(len(next(iter(vectors.values()))) // 2)
        return self.embedder()


def unpack(vectors: Sequence[bytes]) -> Vector:
    """Unit vectors, indexed by fact, then by whole or relation."""
    rows = np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), 2, -1).astype(np.float32)
    rows /= np.maximum(np.linalg.norm(rows, axis=2, keepdims=True), 1)
    return rows


def pack(vector: Vector) -> bytes:
    return bytes(np.rint(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8))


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
        self._lock = forks.Lock(on_torn=self._drop_all)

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

    def _drop_all(self) -> None:
        self._cache, self._size = {}, 0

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
