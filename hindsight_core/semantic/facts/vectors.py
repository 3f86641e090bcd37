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
        """Without those that the embedder failed on."""
        # The user's name says nothing of what a fact is about.
        user = {*THE_USER, key_of(scope.user_id)}
        triples = list(dict.fromkeys(triples))
        packed = {}
        for start in range(0, len(triples), _BATCH):
            batch = triples[start : start + _BATCH]
            texts = [" ".join(triple[key_of(triple[0]) in user :]).replace("_", " ") for triple in batch]
            for triple, vector in zip(batch, self._embedding.documents(texts), strict=True):
                if vector is not None:
                    packed[triple] = np.rint(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8).tobytes()
        return packed

    def claim(self, vectors: dict[Triple, bytes]) -> int:
        """Within the transaction that stores them. Returns their mark."""
        if vectors:
            self._embedding.claim(len(next(iter(vectors.values()))))
        return self.embedder()


def unpack(vectors: Sequence[bytes]) -> Vector:
    """A unit row for each."""
    rows = np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1).astype(np.float32)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)
    return rows
