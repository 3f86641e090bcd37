"""Which words of a question ask for which relations, as "boss" asks for "reports to".

The query's own vector blurs the steps of "her boss's home town" into one, so each word is compared by itself.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from hindsight_core import forks
from hindsight_core.model.search import Vector
from hindsight_core.recall.embedding import Embedding
from hindsight_core.recall.query import Query
from hindsight_core.text.scripts import UNSPACED
from hindsight_core.text.terms import terms_of

_WORD = re.compile(f"[^\\W\\d_{UNSPACED}]{{3,24}}")
_POSSESSED = re.compile(r"['’]s (\w+)")
# A longer request is no question about a path, and would have a word for every relation.
_MOST_WORDS = 12
_MOST_CACHED = 4_000
# Single words are closer to each other than sentences are.
_CHANCE_CLOSENESS = 0.7
_OUT_OF_ORDER = 0.4


class Match(NamedTuple):
    strength: float
    """Up to 1."""
    term: str
    is_literal: bool


class WordVectors:
    """Keeps the vectors of words, so that most questions need no further call of the embedder."""

    def __init__(self, embedding: Embedding) -> None:
        self._embedding = embedding
        self._cache: dict[tuple[int, str], Vector] = {}
        self._lock = forks.Lock()

    def of(self, words: Sequence[str], embedder: int) -> dict[str, Vector]:
        with self._lock:
            found = {word: self._cache[embedder, word] for word in words if (embedder, word) in self._cache}
        if new := [word for word in words if word not in found]:
            found |= {word: v for word, v in zip(new, self._embedding.documents(new), strict=True) if v is not None}
            with self._lock:
                if len(self._cache) > _MOST_CACHED:
                    self._cache.clear()
                self._cache |= {(embedder, word): vector for word, vector in found.items()}
        return found


class AskedRelations:
    def __init__(self, query: Query, names: Set[str], terms: Set[str], vectors: dict[str, Vector]) -> None:
        """`names` are the terms that name entities, `terms` the others, and `vectors` those of `words_for` them."""
        self._calibration = query.calibration
        self._counts = Counter(term for term in terms_of(query.text) if term in terms)
        self._places = _places(query.text, self._counts, names)
        self._vectors = {terms_of(word)[-1]: vector for word, vector in vectors.items()}
        self._matches: dict[str, list[Match]] = {}

    def matches(self, relation: str, vector: Vector | None) -> list[Match]:
        """The strongest first."""
        if relation not in self._matches:
            own = terms_of(relation)
            found = {term: Match(self._strength(term, own, vector), term, False) for term in self._vectors}
            found |= {term: Match(1, term, True) for term in self._counts if any(_are_kin(term, o) for o in own)}
            self._matches[relation] = sorted((match for match in found.values() if match.strength > 0), reverse=True)
        return self._matches[relation]

    def answer(self, matches: Sequence[Match], answered: Sequence[str]) -> tuple[float, list[str]]:
        """How well a step answers what is still open, and which terms that uses up. A term said twice asks twice."""
        left = [match for match in matches if answered.count(match.term) < self._counts[match.term]]
        if not left:
            return 0, []
        reached = max((self._places.get(term, -1) for term in answered), default=-1)
        strengths = [m.strength * (_OUT_OF_ORDER if self._places.get(m.term, reached) < reached else 1) for m in left]
        best = left[strengths.index(max(strengths))]
        return max(strengths), [match.term for match in left if match.is_literal or match is best]

    def _strength(self, term: str, own: Sequence[str], vector: Vector | None) -> float:
        if vector is None:
            return 0
        cosine = round(float(np.dot(self._vectors[term], vector)), 4)
        # An embedder takes "part" and "partner" for close, by their spelling alone.
        is_alike = any(term.startswith(other) or other.startswith(term) for other in own)
        return min((cosine - self._calibration.floor) / self._calibration.span - _CHANCE_CLOSENESS - 0.3 * is_alike, 1)


def words_for(query: Query, terms: Set[str]) -> list[str]:
    """The query's words that gave these terms, if they are worth embedding."""
    words = dict.fromkeys(_WORD.findall(query.text.lower())) if query.vector is not None else {}
    wanted = [word for word in words if terms_of(word)[-1] in terms]
    return wanted if len(wanted) <= _MOST_WORDS else []


def _places(text: str, counts: Mapping[str, int], names: Set[str]) -> dict[str, int]:
    """The order in which the terms said once apply to the name: "the third of the second of Ann's first, fourth"."""
    terms = terms_of(text)
    at = next((place for place, term in enumerate(terms) if term in names), None)
    if at is None:
        return {}
    order = dict.fromkeys([*terms_of(" ".join(_POSSESSED.findall(text))), *reversed(terms[:at]), *terms[at:]])
    return {term: place for place, term in enumerate(order) if counts.get(term) == 1}


def _are_kin(term: str, other: str) -> bool:
    """Whether two stems are forms of one word, which the stemmer does not see in "owner" or "director"."""
    short, long = sorted((term, other), key=len)
    return long in (short, short + "er", short + "or", short + "r" if short.endswith("e") else short)
