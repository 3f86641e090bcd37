"""Sorts sentences with a small convolutional network and a score for their wording.

`training/statements` builds the weights.
"""

import math
import re
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

LABELS = ("order", "health", "preference", "circumstance", "none")
WINDOW = 5
SPELLINGS = 2048
GRAM_BUCKETS = 2**17
# The wording's weights are whole numbers of this many to a unit of log-odds.
GRAM_STEPS = 5
# The table's rows: padding, an unknown word, the hashed spellings, then the vocabulary.
PADDING, UNKNOWN, FIRST_SPELLING, FIRST_WORD = 0, 1, 2, 2 + SPELLINGS
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
TOKEN = re.compile(rf"([{_UNSPACED}]+)|([^\W\d_{_UNSPACED}]+|[?,:\"])|\d+")
LONGEST_UNSPACED_WORD = 4
_LONGEST_STEM, _SHORTEST_STEM = 16, 4
_MARKS = str.maketrans("？，、：“”„«»「」", '?,,:"""""""')
_BATCH = 32
_UNTHREADED_ROWS = 16
_TINY = 1e-9
# The network almost never outvotes a wording score this low, so it is spared the work.
_PLAINLY_PASSING = -2.5


def tokens(sentence: str) -> list[tuple[str, str]]:
    """Each is a run of Han and kana, or a word or mark. A number is neither."""
    return TOKEN.findall(sentence.lower() if sentence.isascii() else sentence.lower().translate(_MARKS))


def grams(sentence: str) -> list[int]:
    """The buckets of its words, its pairs of words and its runs of four letters."""
    words = ["^", *(unit for run, word in tokens(sentence) for unit in run or [word]), "$"]
    found = {*words, *map(" ".join, pairwise(words))}
    for word in words:
        marked = f"<{word}>"
        found.update([marked[at : at + 4] for at in range(len(word) - 1)])
    return [zlib.crc32(gram.encode()) % GRAM_BUCKETS for gram in found]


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

    def knows_a_word_of(self, text: str) -> bool:
        return any(token[1] or (token[2] and token[2].lower() in self._rows) for token in TOKEN.finditer(text))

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


def strongest_of(responses: Floats, starts: list[int]) -> Floats:
    """Each filter's greatest response in each sentence. `np.maximum.reduceat` takes several times as long."""
    return np.array([responses[start:end].max(axis=0) for start, end in pairwise([*starts, len(responses)])])


def _product(rows: Floats, matrix: Floats) -> Floats:
    """In blocks so small that BLAS wakes no threads, which would then spin for a tenth of a second."""
    return np.concatenate(
        [rows[start : start + _UNTHREADED_ROWS] @ matrix for start in range(0, len(rows), _UNTHREADED_ROWS)]
    )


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
            strongest = strongest_of(_product(windows(pairs[:, 0] + pairs[:, 1]), self.filters), starts)
            hidden = np.maximum(np.maximum(strongest + self.filter_bias, 0) @ self.hidden + self.hidden_bias, 0)
            logits = hidden @ self.output + self.output_bias
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            chances += (odds / odds.sum(axis=1, keepdims=True)).tolist()
        return chances


class Model(NamedTuple):
    """The network knows which words mean alike, and the wording score knows exact phrases. They err differently."""

    network: Network
    gram_weights: NDArray[np.int8]

    def chances(self, sentences: Sequence[str]) -> list[list[float]]:
        """As the network's, but the log-odds of lasting are the mean of both."""
        scores = [self._wording(sentence) for sentence in sentences]
        doubtful = [sentence for sentence, score in zip(sentences, scores, strict=True) if score > _PLAINLY_PASSING]
        readings = iter(self.network.chances(doubtful))
        return [_voted(next(readings), score) if score > _PLAINLY_PASSING else [0, 0, 0, 0, 1] for score in scores]

    def _wording(self, sentence: str) -> float:
        buckets = grams(sentence)
        return int(self.gram_weights.take(buckets).sum()) / GRAM_STEPS / math.sqrt(len(buckets))


def _voted(reading: list[float], wording: float) -> list[float]:
    *sorts, none = reading
    total = sum(sorts) + _TINY
    log_odds = (math.log(total / (none + _TINY)) + wording) / 2
    lasts = (1 + math.tanh(log_odds / 2)) / 2
    return [*(lasts * chance / total for chance in sorts), 1 - lasts]


def model_from(arrays: Mapping[str, NDArray[Any]]) -> Model:
    vocabulary = Vocabulary(arrays["words"].tobytes().decode().split("\n"))
    layers = (arrays[name].astype(np.float32) for name in Network._fields[2:])
    return Model(Network(vocabulary, arrays["table"], *layers), arrays["gram_weights"])


@cache
def shipped_model() -> Model:
    with (files(__package__) / "weights.npz").open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return model_from(arrays)
