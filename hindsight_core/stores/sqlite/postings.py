"""An inverted index in memory: a sorted bulk, and a small tail so that a write costs no rebuild."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight_core.model.search import Terms

_SMALL_BATCH = 2_000
_SHORTEST_TAIL = 50_000
_MAX_COUNT = 255


class Postings:
    def __init__(self) -> None:
        self._terms = np.empty(0, np.uint32)
        self._starts = np.zeros(1, np.intp)
        self._rows = np.empty(0, np.uint32)
        self._counts = np.empty(0, np.uint8)
        self._tail: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        self._tail_size = 0
        self._unsorted: list[NDArray[np.uint64]] = []

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes + self._counts.nbytes + 12 * len(self._terms) + 150 * self._tail_size

    def add(self, rows: NDArray[Any], terms: Terms) -> None:
        """Each term with its row. Rows only grow. Call `settle` before reading."""
        if len(terms) > _SMALL_BATCH or not len(self._rows):
            self._unsorted.append(_pairs(terms, rows))
            return
        for (term, row), count in Counter(zip(terms.tolist(), rows.tolist(), strict=True)).items():
            self._tail[term].append((row, min(count, _MAX_COUNT)))
        self._tail_size += len(terms)

    def settle(self) -> None:
        if not self._unsorted and self._tail_size < max(_SHORTEST_TAIL, len(self._rows) // 32):
            return
        tail = np.array([(term, *posting) for term, found in self._tail.items() for posting in found], np.intp)
        tail = tail.reshape(-1, 3)
        self._unsorted.append(_pairs(tail[:, 0], tail[:, 1]).repeat(tail[:, 2]))
        self._unsorted.append(_pairs(self._terms.repeat(np.diff(self._starts)), self._rows).repeat(self._counts))
        pairs = np.concatenate(self._unsorted)
        self._unsorted, self._tail, self._tail_size = [], defaultdict(list), 0
        pairs.sort()
        firsts = run_starts(pairs)
        self._counts = np.diff(firsts).clip(max=_MAX_COUNT).astype(np.uint8)
        pairs = pairs[firsts[:-1]]
        self._rows = pairs.astype(np.uint32)
        pairs >>= np.uint64(32)
        self._starts = run_starts(pairs)
        self._terms = pairs[self._starts[:-1]].astype(np.uint32)

    def of(self, terms: Terms) -> list[tuple[NDArray[np.uint32], NDArray[np.uint8]]]:
        """For each term, the rows that hold it, ascending, and how often."""
        starts = self._starts[self._terms.searchsorted(terms)].tolist()
        ends = self._starts[self._terms.searchsorted(terms, "right")].tolist()
        found = []
        for term, start, end in zip(terms.tolist(), starts, ends, strict=True):
            rows, counts = self._rows[start:end], self._counts[start:end]
            if term in self._tail:
                tail = np.array(self._tail[term], np.uint32)
                rows, counts = np.concatenate([rows, tail[:, 0]]), np.concatenate([counts, tail[:, 1].astype(np.uint8)])
            found.append((rows, counts))
        return found


def _pairs(terms: NDArray[Any], rows: NDArray[Any]) -> NDArray[np.uint64]:
    pairs: NDArray[np.uint64] = terms.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64)
    return pairs


def run_starts(ordered: NDArray[Any]) -> NDArray[np.intp]:
    """Where each run of equal values starts, and last the array's length."""
    edges = np.empty(len(ordered) + 1, bool)
    edges[0] = edges[-1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=edges[1:-1])
    return edges.nonzero()[0]
