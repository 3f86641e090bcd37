"""Synthetic memories for speed benchmarks: clustered vectors, and 20-word texts whose words follow Zipf's law."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from hindsight_core import LocalEmbedder, Memory

DIMENSION = 384
_TOPICS = 1_000
_WORDS = ["".join(parts) + "k" for parts in product("bdfgklmnprstvz", "aeiou", "bdgklmnprt", "aiou", "bdlmnrtv", "ao")]
_BLOCK = 50_000


@dataclass(frozen=True)
class Corpus:
    """Each query is near one memory, and shares some of its words."""

    texts: list[str]
    vectors: np.ndarray
    queries: list[str]
    query_vectors: np.ndarray
    targets: list[int]
    """The row of each query's memory."""

    def embedder(self) -> "LookupEmbedder":
        return LookupEmbedder(self)

    def load(self, memory: Memory, rows: range | None = None) -> None:
        """Each memory's id is its row number."""
        rows = range(len(self.texts)) if rows is None else rows
        for start in range(0, len(rows), 5_000):
            memory.remember_many([{"text": self.texts[row], "id": str(row)} for row in rows[start : start + 5_000]])


class LookupEmbedder:
    """Looks vectors up, which leaves embedding out of a timing. A text that it does not know gets a stored vector."""

    model_name = "lookup"
    dimension = DIMENSION
    similarity_threshold = 0.4

    def __init__(self, corpus: Corpus) -> None:
        self._vectors = corpus.vectors
        self._rows = {text: row for row, text in enumerate(corpus.texts)}
        self._queries = dict(zip(corpus.queries, corpus.query_vectors, strict=True))

    def embed_query(self, text: str) -> np.ndarray:
        if text in self._queries:
            return self._queries[text]
        return self._vectors[self._rows.get(text, len(text) % len(self._vectors))]

    def embed_documents(self, texts: list[str]) -> list[np.ndarray]:
        return [self.embed_query(text) for text in texts]


def make_corpus(size: int, queries: int = 200, seed: int = 0) -> Corpus:
    random = np.random.default_rng(seed)
    centres = _unit(random.standard_normal((_TOPICS, DIMENSION), np.float32))
    vectors = np.empty((size, DIMENSION), np.float32)
    odds = 1 / np.arange(1, len(_WORDS) + 1)
    words = np.array(_WORDS, object)
    texts: list[str] = []
    for start in range(0, size, _BLOCK):
        count = min(_BLOCK, size - start)
        vectors[start : start + count] = _near(centres[random.integers(_TOPICS, size=count)], 1.0, random)
        texts += map(" ".join, words[random.choice(len(words), (count, 20), p=odds / odds.sum())])
    targets = random.choice(size, queries, replace=size < queries)
    asked = [
        " ".join([*random.choice(texts[row].split(), 4), *random.choice(texts[row - 1].split(), 4)]) for row in targets
    ]
    return Corpus(texts, vectors, asked, _near(vectors[targets], 0.8, random), targets.tolist())


def real_corpus(path: Path, size: int, queries: int = 200) -> Corpus:
    """A file's lines with the default embedder's vectors, which are kept beside it. Its last lines are the queries."""
    lines = list(dict.fromkeys(filter(None, map(str.strip, path.read_text("utf-8").splitlines()))))[: size + queries]
    kept = path.with_suffix(f".{len(lines)}.npy")
    if not kept.exists():
        np.save(kept, np.array(LocalEmbedder().embed_documents(lines), np.float32))
    vectors = np.load(kept)
    nearest = [int((vectors[:-queries] @ vector).argmax()) for vector in vectors[-queries:]]
    return Corpus(lines[:-queries], vectors[:-queries], lines[-queries:], vectors[-queries:], nearest)


def _near(vectors: np.ndarray, noise: float, random: np.random.Generator) -> np.ndarray:
    return _unit(vectors + noise * _unit(random.standard_normal(vectors.shape, np.float32)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
