"""Reads and writes a SQLite file's pages directly. The format is at https://www.sqlite.org/fileformat2.html."""

import os
from collections.abc import Iterable, Sequence

import numpy as np

# Below this count a page number's first byte is 0 or 1, so that no other page begins as a b-tree page does.
MOST_PAGES = 2**25

# By a page's first byte: interior and leaf pages of b-trees have a header, and the other pages have no gap.
_HEADER_BYTES = np.array([{2: 12, 5: 12, 10: 8, 13: 8}.get(first, 0) for first in range(256)])
_RESERVED_BYTES_AT = 20
_LOG_HEADER_BYTES = 32
_FRAME_HEADER_BYTES = 24
_BATCH_BYTES = 2**20
# Flushing much at once would stall other writers' own flushes.
_PAGES_BETWEEN_FLUSHES = 2_000


def has_reserved_bytes(descriptor: int) -> bool:
    """Extensions keep checksums there, which a direct write would break."""
    return any(os.pread(descriptor, 1, _RESERVED_BYTES_AT))


def logged_pages(log_descriptor: int, page_size: int) -> set[int]:
    """The numbers of the pages in a write-ahead log, counting outdated frames too."""
    frame_size = _FRAME_HEADER_BYTES + page_size
    starts = range(_LOG_HEADER_BYTES, os.fstat(log_descriptor).st_size, frame_size)
    return {int.from_bytes(os.pread(log_descriptor, 4, start), "big") for start in starts}


class Gaps:
    """Zeroes the unused middle of b-tree pages, which SQLite never reads. Nothing else may be writing the file.

    Pages are numbered from 1. The first holds only the schema, and is left alone.
    """

    def __init__(self, descriptor: int, page_size: int) -> None:
        self._descriptor = descriptor
        self._page_size = page_size
        self._batch = _BATCH_BYTES // page_size
        self._buffer = bytearray(_BATCH_BYTES + 1)  # One more, since a gap may end where the last page does.

    def zero_all(self) -> None:
        end, unflushed = self._page_count() + 1, 0
        for first in range(2, end, self._batch):
            numbers = range(first, min(first + self._batch, end))
            self._read(first, len(numbers), row=0)
            unflushed += self._zero_read(numbers)
            if unflushed >= _PAGES_BETWEEN_FLUSHES:
                self.flush()
                unflushed = 0
        self.flush()

    def zero(self, pages: Iterable[int]) -> None:
        count = self._page_count()
        present = sorted(number for number in pages if 2 <= number <= count)
        for first in range(0, len(present), self._batch):
            numbers = present[first : first + self._batch]
            for row, number in enumerate(numbers):
                self._read(number, 1, row)
            self._zero_read(numbers)

    def flush(self) -> None:
        os.fsync(self._descriptor)

    def _page_count(self) -> int:
        return os.fstat(self._descriptor).st_size // self._page_size

    def _read(self, first: int, count: int, row: int) -> None:
        size = self._page_size
        place = memoryview(self._buffer)[row * size : (row + count) * size]
        if os.preadv(self._descriptor, [place], (first - 1) * size) < len(place):
            raise OSError("the file was cut short while it was being read")

    def _zero_read(self, numbers: Sequence[int]) -> int:
        """For the pages in the buffer. Returns how many had anything in their gap."""
        size = self._page_size
        flat = np.frombuffer(self._buffer, np.uint8, len(numbers) * size + 1)
        headers = flat[:-1].reshape(-1, size)[:, :7].astype(np.int64)
        header_bytes = _HEADER_BYTES[headers[:, 0]]
        # After the header come two bytes for each cell, then the gap, then the cells. An offset of 0 means 65,536.
        starts = header_bytes + 2 * (headers[:, 3] << 8 | headers[:, 4])
        ends = ((headers[:, 5] << 8 | headers[:, 6]) - 1) % 2**16 + 1
        rows = np.flatnonzero((header_bytes > 0) & (starts < ends) & (ends <= size))
        if not len(rows):
            return 0
        bounds = np.column_stack([starts[rows], ends[rows]]) + size * rows[:, None]
        stained = rows[np.maximum.reduceat(flat, bounds.ravel())[::2] > 0].tolist()
        for row in stained:
            zeros = bytes(int(ends[row] - starts[row]))
            if os.pwrite(self._descriptor, zeros, (numbers[row] - 1) * size + int(starts[row])) < len(zeros):
                raise OSError("the disk took only part of a write")
        return len(stained)
