"""The vectors of facts: small, marked with their embedder, and allowed to be missing."""

from collections.abc import Sequence

import numpy as np

from hindsight_core.episodic.embedding import Embedding
from hindsight_core.model.scope import Scope
from hindsight_core.model.search import Vector
from hindsight_core.semantic.facts.names import THE_USER, key_of
from hindsight_core.stores.database import Database
from hindsight_core.stores.tables.properties import PropertyTable
from hindsight_core.text.terms import hash_label

Triple = tuple[str, str, str]
_BATCH = 4_096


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
        for start in range(0, len(distinct), _BATCH):
            batch = distinct[start : start + _BATCH]
            vectors = self._embedding.documents([text.replace("_", " ") for text in batch])
            packed |= {text: _pack(vector) for text, vector in zip(batch, vectors, strict=True) if vector is not None}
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


def _pack(vector: Vector) -> bytes:
    return bytes(np.rint(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8))
