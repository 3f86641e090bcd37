"""How well the relations along a path fit the words of a question, as "reports to" fits "boss".

Phrases nest around a name, so a path uses up the words on each side of it from the inside out: "the third of the
second of Ann's first". A path's fit is that of its best alignment with them, found by dynamic programming.
"""

import re
from collections.abc import Mapping, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight_core.model.search import Vector
from hindsight_core.providers.calibration import Calibration
from hindsight_core.semantic.facts.traversal.region import Link
from hindsight_core.semantic.facts.traversal.wording import Word, Wording
from hindsight_core.text.terms import terms_of

Scores = NDArray[np.float64]

_PASSIVE = re.compile(r"(?:\b|_)by$", re.IGNORECASE)
# Participles that stored terms keep as they are.
_VERBS = {"led": "lead", "fed": "feed", "bred": "breed", "lent": "lend", "shot": "shoot", "hidden": "hide"}

# Closeness is in the embedder's own scale, on which single words are closer to each other than sentences are.
_CHANCE_CLOSENESS = 0.7
_SAME_ROOT = 2.2
_SAME_START = 0.6
_SHORT_WORD = 4
# The rest are logarithms of odds.
_PER_CLOSENESS = 2.5
# "Ann's X" and "the X of Ann" ask for a step whatever X means, and mostly for one from subject to object.
_NOUN_FORWARD, _NOUN_BACK = 2.0, 0.5
_SKIPPED_NOUN = 1.5
# "The boss of Ann's wife" is seldom the wife of Ann's boss.
_BEFORE_POSSESSED = 0.7
_RIGHT_VOICE = 1.0
_NAMED_BACK = 1.0
_SECOND_WORD = 0.5


class Fit(NamedTuple):
    """Of one sequence of relations."""

    score: float
    question: "Question"
    states: Scores
    """By how many words are used up before the name, and after it: the best score."""
    longer: dict[tuple[str, bool], "Fit"]

    def after(self, link: Link, is_back: bool) -> "Fit":
        key = link.edge.relation, is_back
        if key not in self.longer:
            states = (self.states[:, :, None, None] + self.question.moves(link, is_back)).max(axis=(0, 1))
            self.longer[key] = Fit(float(states.max()), self.question, states, {})
        return self.longer[key]


class Question:
    """As read from one name."""

    def __init__(self, left: list[Word], right: list[Word], vectors: Mapping[str, Vector], scale: Calibration) -> None:
        self._left, self._right, self._vectors, self._scale = left, right, vectors, scale
        self.is_nested = any(word.is_noun for word in (*left, *right))
        self._stays_left, self._stays_right = (np.where(np.eye(len(side) + 1), 0, -np.inf) for side in (left, right))
        waiting = [any(word.is_possessed for word in right[n:]) for n in range(len(right) + 1)]
        self._passed_over = self._stays_right - _BEFORE_POSSESSED * np.array(waiting)[:, None]
        self._moves: dict[tuple[str, bool], Scores] = {}
        self._likeness: dict[tuple[str, str], tuple[float, bool]] = {}

    def start(self) -> Fit:
        states = np.full((len(self._left) + 1, len(self._right) + 1), -np.inf)
        states[0, 0] = 0
        return Fit(0, self, states, {})

    def moves(self, link: Link, is_back: bool) -> Scores:
        """What a step along the link gains, by the state before and the state after."""
        key = link.edge.relation, is_back
        if key not in self._moves:
            left, plain_left = self._gains(self._left, link, is_back)
            right, plain_right = self._gains(self._right, link, is_back)
            # One step may take a word from each side: "the team that Ann leads".
            one, other = plain_left[:, None, :, None], plain_right[None, :, None, :]
            both = np.maximum(one, other) + _SECOND_WORD * np.minimum(one, other)
            right_or_none = _joined(self._stays_left, np.maximum(right, self._stays_right))
            self._moves[key] = np.maximum(np.maximum(_joined(left, self._passed_over), right_or_none), both)
        return self._moves[key]

    def _gains(self, words: Sequence[Word], link: Link, is_back: bool) -> tuple[Scores, Scores]:
        """By the words used up before and after: for any phrase of one or two words, and for one that is no noun."""
        size = len(words) + 1
        gains, plain = ([[-np.inf] * size for _ in range(size)] for _ in range(2))
        each = [self._gain(word, link, is_back, words is self._left) for word in words]
        phrases = [(n, n, gain) for n, gain in enumerate(each)]
        for n, pair in enumerate(pairwise(words)):
            earlier, later = reversed(pair) if words is self._left else pair
            if later.place - earlier.place <= 2 and not later.opens_phrase:
                less, more = sorted(each[n : n + 2])
                phrases.append((n, n + 1, more + _SECOND_WORD * max(less, 0)))
        for first, last, gain in phrases:
            if is_noun := words[first].is_noun or words[last].is_noun:
                gain += _NOUN_BACK if is_back else _NOUN_FORWARD
            for used in reversed(range(first + 1)):
                for table in (gains,) if is_noun else (gains, plain):
                    table[used][last + 1] = max(table[used][last + 1], gain)
                gain -= _SKIPPED_NOUN * words[used - 1].is_noun
        return np.array(gains), np.array(plain)

    def _gain(self, word: Word, link: Link, is_back: bool, is_left: bool) -> float:
        relation = link.edge.relation
        if (word.term, relation) not in self._likeness:
            self._likeness[word.term, relation] = self._compare(word, link)
        closeness, is_literal = self._likeness[word.term, relation]
        gain = _PER_CLOSENESS * (closeness - _CHANCE_CLOSENESS)
        if is_literal and not word.is_noun:
            # "Who leads Ann" goes back along "leads", and forward along "is led by".
            asks_back = is_left ^ word.has_by ^ bool(_PASSIVE.search(relation))
            gain += (_RIGHT_VOICE if asks_back == is_back else 0) + _NAMED_BACK * is_back
        return gain

    def _compare(self, word: Word, link: Link) -> tuple[float, bool]:
        own, vector = terms_of(link.edge.relation), self._vectors.get(word.text)
        closeness = 0.0
        if vector is not None and link.relation_vector is not None:
            closeness = (round(float(np.dot(vector, link.relation_vector)), 4) - self._scale.floor) / self._scale.span
        root = word.term.removesuffix("e") if word.text.endswith("ee") else word.term  # As in "employee"
        if word.term in own or any(_are_kin(root, other) for other in own):
            return max(closeness, _SAME_ROOT), True
        # An embedder takes "part" and "partner" for close, by their spelling alone. A longer start is seldom chance.
        pairs = (sorted((word.term, other), key=len) for other in own)
        is_alike = any(len(short) <= _SHORT_WORD and long.startswith(short) for short, long in pairs)
        return closeness - _SAME_START * is_alike, False


class AskedRelations:
    def __init__(self, wording: Wording, vectors: Mapping[str, Vector], calibration: Calibration) -> None:
        self._wording, self._vectors, self._calibration = wording, vectors, calibration

    def starting_at(self, name: Set[str]) -> Fit:
        """Of the path that has not yet left the name with these terms."""
        return Question(*self._wording.around(name), self._vectors, self._calibration).start()

    def aside(self) -> Fit:
        """Of a path that starts from something which the question is not about, so that no word asks for its steps."""
        return Question([], [], {}, self._calibration).start()


def _joined(left: Scores, right: Scores) -> Scores:
    return left[:, None, :, None] + right[None, :, None, :]


def _are_kin(term: str, other: str) -> bool:
    """Whether two stems are forms of one word, which the stemmer does not see in "owner" or "director"."""
    short, long = sorted((_VERBS.get(term, term), _VERBS.get(other, other)), key=len)
    return long in (short, short + "er", short + "or", short + "r" if short.endswith("e") else short)
