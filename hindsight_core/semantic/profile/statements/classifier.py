"""A small convolutional network that sorts sentences. `training/statements` builds its weights."""

import re
import zlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

LABELS = ("order", "health", "preference", "circumstance", "none")
WINDOW = 5
SPELLINGS = 2048
# The table's rows: padding, an unknown word, the hashed spellings, then the vocabulary.
PADDING, UNKNOWN, FIRST_SPELLING, FIRST_WORD = 0, 1, 2, 2 + SPELLINGS
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
TOKEN = re.compile(rf"([{_UNSPACED}]+)|([^\W\d_{_UNSPACED}]+|[?,:\"])|\d+")
LONGEST_UNSPACED_WORD = 4
_LONGEST_STEM, _SHORTEST_STEM = 16, 4
_MARKS = str.maketrans("？，、：“”„«»「」", '?,,:"""""""')
_BATCH = 64


def tokens(sentence: str) -> list[tuple[str, str]]:
    """Each is a run of Han and kana, or a word or mark. A number is neither."""
    return TOKEN.findall(sentence.lower() if sentence.isascii() else sentence.lower().translate(_MARKS))


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self._rows = dict(zip(words, range(FIRST_WORD, FIRST_WORD + len(words)), strict=True))

    def rows(self, sentence: str) -> list[int]:
        """Two rows for each word: one for its meaning, and one for its ending, which shows person and tense."""
        known = self._rows.get
        rows: list[int] = []
        for run, word in tokens(sentence):
            if run:
                rows += self._segment(run)
            else:
                rows += known(word) or self._stem(word), _spelling(word[-2:])
        return rows

    def _stem(self, word: str) -> int:
        for length in range(min(len(word) - 1, _LONGEST_STEM), _SHORTEST_STEM - 1, -1):
            if row := self._rows.get(word[:length]):
                return row
        return UNKNOWN

    def _segment(self, run: str) -> list[int]:
        """Takes the longest known word each time. Its first character stands for its spelling."""
        rows: list[int] = []
        start = 0
        while start < len(run):
            word = run[start : start + LONGEST_UNSPACED_WORD]
            while len(word) > 1 and word not in self._rows:
                word = word[:-1]
            rows += self._rows.get(word, UNKNOWN), _spelling(word[0])
            start += len(word)
        return rows


def _spelling(letters: str) -> int:
    return FIRST_SPELLING + zlib.crc32(letters.encode()) % SPELLINGS


def laid_out(sentences: Sequence[Sequence[int]]) -> tuple[NDArray[np.intp], list[int]]:
    """The sentences' pairs of rows, padded so that no window spans two, and each sentence's first window."""
    gap = [PADDING] * 2 * (WINDOW - 1)
    rows, starts = gap.copy(), []
    for sentence in sentences:
        starts.append((len(rows) - len(gap)) // 2)
        rows += sentence
        rows += gap
    return np.array(rows, np.intp).reshape(-1, 2), starts


def windows(vectors: Floats) -> Floats:
    count = len(vectors) - WINDOW + 1
    return np.concatenate([vectors[shift : shift + count] for shift in range(WINDOW)], axis=1)


class Network(NamedTuple):
    vocabulary: Vocabulary
    table: NDArray[np.int8]
    filters: Floats
    filter_bias: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def chances(self, sentences: Sequence[str]) -> list[list[float]]:
        """For each sentence, the probability of each of `LABELS`."""
        chances: list[list[float]] = []
        for first in range(0, len(sentences), _BATCH):
            rows, starts = laid_out([self.vocabulary.rows(text) for text in sentences[first : first + _BATCH]])
            pairs = self.table.take(rows, axis=0).astype(np.float32)
            strongest = np.maximum.reduceat(windows(pairs[:, 0] + pairs[:, 1]) @ self.filters, starts)
            hidden = np.maximum(np.maximum(strongest + self.filter_bias, 0) @ self.hidden + self.hidden_bias, 0)
            logits = hidden @ self.output + self.output_bias
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            chances += (odds / odds.sum(axis=1, keepdims=True)).tolist()
        return chances


@cache
def shipped_network() -> Network:
    with (files(__package__) / "weights.npz").open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        vocabulary = Vocabulary(arrays["words"].tobytes().decode().split("\n"))
        return Network(vocabulary, arrays["table"], *(arrays[name].astype(np.float32) for name in Network._fields[2:]))
