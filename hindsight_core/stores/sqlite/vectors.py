"""Vectors in memory. Large sets are shortlisted by their sign bits, and the shortlist is scored exactly."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight_core.model.search import Floats, Rows, Vector

_SCALE = 32767
_EXACT_UP_TO = 4_000
_SHORTLIST = 800
_USUAL_DIMENSION = 384
_BLOCK = 25_000
_SCANNED_ROWS = 16_384
# The differing bits of so many words can be counted in one byte.
_WORDS_AT_ONCE = 3
# As floats, so many fit the processor's cache.
_CACHED_ROWS = 128
_SAMPLE = 4_096
_FAR = np.iinfo(np.uint16).max


def pack(vector: Vector) -> bytes:
    """Half of float32's size, with an error near 0.00001 in a cosine."""
    return np.rint(vector * _SCALE).astype("<i2").tobytes()


def unpack(blob: bytes) -> Vector:
    return np.array(np.frombuffer(blob, "<i2") / _SCALE, np.float32)


def with_room(array: NDArray[Any], used: int, needed: int, axis: int = 0) -> NDArray[Any]:
    """The array, or a longer copy of its used part. Pages never written to take no memory."""
    if needed <= array.shape[axis]:
        return array
    shape = list(array.shape)
    shape[axis] = needed + needed // 2
    grown = np.zeros(shape, array.dtype)
    np.moveaxis(grown, axis, 0)[:used] = np.moveaxis(array, axis, 0)[:used]
    return grown


class Vectors:
    def __init__(self, expected: int) -> None:
        self.missing = 0
        self._expected = expected
        self._size = 0
        self._present = np.zeros(0, bool)
        self._values = np.zeros((0, 0), np.int16)
        self._centre = np.zeros(0, np.int16)
        self._signs = np.zeros((0, 0), np.uint64)
        self._signed = 0
        self._centred_at = 0

    @property
    def dimension(self) -> int:
        return int(self._values.shape[1])

    @property
    def nbytes(self) -> int:
        return int(self._size * self.dimension * 2.125)

    def add(self, blobs: Sequence[bytes | None]) -> None:
        start, end = self._size, self._size + len(blobs)
        dimension = self.dimension or next((len(blob) // 2 for blob in blobs if blob), 0)
        if dimension != self.dimension:
            self._values = np.zeros((start, dimension), np.int16)
        self._values = with_room(self._values, start, max(end, self._expected))
        self._present = with_room(self._present, start, end)
        blank = bytes(2 * dimension)
        self._values[start:end] = np.frombuffer(b"".join([blob or blank for blob in blobs]), "<i2").reshape(
            len(blobs), dimension
        )
        self._present[start:end] = [blob is not None for blob in blobs]
        self.missing += blobs.count(None)
        self._size = end

    def any_missing(self, among: NDArray[np.bool_]) -> bool:
        return bool(self.missing and (among & ~self._present[: self._size]).any())

    def cosines(self, query: Vector, rows: Rows) -> Floats:
        """`rows` ascend without repeats."""
        is_all = len(rows) == self._size
        # Not a matrix product: waking BLAS's threads for so little can take ten times as long on a busy machine.
        cosines, scaled = np.empty(len(rows), np.float32), query / _SCALE
        for start in range(0, len(rows), _CACHED_ROWS):
            block = slice(start, min(start + _CACHED_ROWS, len(rows)))
            values = self._values[block] if is_all else self._values.take(rows[block], axis=0)
            np.vecdot(values.astype(np.float32), scaled, out=cosines[block])
        if self.missing:
            cosines[~self._present[rows]] = np.nan
        return cosines

    def shortlist(self, query: Vector, allowed: NDArray[np.bool_] | None, pool: int) -> Rows:
        """Rows, ascending, that very likely include the `pool` nearest of those allowed."""
        if self.missing:
            allowed = self._present[: self._size] & (True if allowed is None else allowed)
        count = self._size if allowed is None else int(np.count_nonzero(allowed))
        wanted = max(_SHORTLIST, 10 * pool, count // 200)
        # Fewer bits tell less.
        wanted = int(wanted * max(_USUAL_DIMENSION / self.dimension, 1) ** 2)
        if count <= max(_EXACT_UP_TO, wanted):
            return np.arange(count) if allowed is None else np.flatnonzero(allowed)
        distances = self._distances(query)
        if allowed is not None:
            np.putmask(distances, ~allowed, _FAR)
        # A sample finds the cut-off far sooner than a partition of every row would.
        stride = max(self._size // _SAMPLE, 1) | 1
        rank = 3 * wanted // (2 * stride)
        rows = np.flatnonzero(distances <= min(np.partition(distances[::stride], rank)[rank], _FAR - 1))
        if len(rows) < wanted:
            rows = np.flatnonzero(distances < _FAR)
        newest_first = distances[rows].astype(np.int64) << 32 | (self._size - rows)
        return np.sort(rows[np.argpartition(newest_first, wanted - 1)[:wanted]])

    def _distances(self, query: Vector) -> NDArray[np.uint16]:
        self._sign_new_rows()
        signs = self._signs_of(query[None] * _SCALE)
        distances = np.zeros(self._size, np.uint16)
        differing = np.empty((_WORDS_AT_ONCE, _SCANNED_ROWS), np.uint64)
        # A block at a time, so that what is in between stays in the processor's cache.
        for start in range(0, self._size, _SCANNED_ROWS):
            rows = slice(start, min(start + _SCANNED_ROWS, self._size))
            for word in range(0, len(signs), _WORDS_AT_ONCE):
                stored = self._signs[word : word + _WORDS_AT_ONCE, rows]
                scratch = differing[: len(stored), : stored.shape[1]]
                counts = np.bitwise_count(np.bitwise_xor(stored, signs[word : word + _WORDS_AT_ONCE], out=scratch))
                distances[rows] += np.add.reduce(counts, axis=0, dtype=np.uint8)
        return distances

    def _sign_new_rows(self) -> None:
        if self._size > 2 * self._centred_at:
            # Real embeddings share a direction; signs taken around it say much more than signs around zero.
            present = np.flatnonzero(self._present[: self._size])
            self._centre = self._values[present[:: max(len(present) // 2000, 1)]].mean(axis=0).astype(np.int16)
            self._signs = np.zeros((-(-self.dimension // 64), 0), np.uint64)
            self._signed, self._centred_at = 0, self._size
        self._signs = with_room(self._signs, self._signed, self._size, axis=1)
        for start in range(self._signed, self._size, _BLOCK):
            end = min(start + _BLOCK, self._size)
            self._signs[:, start:end] = self._signs_of(self._values[start:end])
        self._signed = self._size

    def _signs_of(self, values: NDArray[Any]) -> NDArray[np.uint64]:
        """One column for each vector, so that a scan runs along contiguous words."""
        packed = np.zeros((len(values), 8 * len(self._signs)), np.uint8)
        packed[:, : -(-self.dimension // 8)] = np.packbits(values > self._centre, axis=1)
        return packed.view(np.uint64).T
