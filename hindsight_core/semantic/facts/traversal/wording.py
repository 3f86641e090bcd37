"""The words of a question that may each ask for a step, in the order in which they lead away from a name."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple

from hindsight_core import forks
from hindsight_core.model.search import Vector
from hindsight_core.recall.embedding import Embedding
from hindsight_core.text.scripts import UNSPACED
from hindsight_core.text.terms import terms_of

_TOKEN = re.compile(r"['’]s\b|(?<=s)['’](?= )|\w+(?:[.@/-]\w+)*|[.,;:?!]")
_SPACED_WORD = re.compile(f"[^\\W\\d_{UNSPACED}]{{3,24}}")
_FIRST_PERSON = frozenset(["i", "my", "our", "我"])
_POSSESSORS = frozenset(["'s", "'", "my", "our"])
_DETERMINERS = _POSSESSORS | {"the", "a", "an"}
# A longer request is no question about a path, and would have a word for every relation.
_MOST_EMBEDDED = 12
_MOST_PER_SIDE = 7
_MOST_CACHED = 4_000


class Word(NamedTuple):
    term: str
    text: str
    place: int
    """Among all the tokens of the question."""
    is_possessed: bool
    """As in "Ann's boss"."""
    is_noun: bool
    """As in that, or in "the boss of Ann"."""
    has_by: bool
    opens_phrase: bool


class Wording:
    def __init__(self, text: str, wanted: Set[str]) -> None:
        """`wanted` has the terms that neither name an entity nor only frame the request."""
        tokens = [token.replace("’", "'") for token in _TOKEN.findall(text)]
        self._terms = [terms_of(token, or_any=False) for token in tokens]
        self._tokens = lowered = [token.lower() for token in tokens]
        before, after = ["", *lowered], [*lowered[1:], ""]
        self.words = [
            Word(
                term,
                lowered[n],
                n,
                is_possessed=before[n] in _POSSESSORS,
                is_noun=before[n] in _POSSESSORS or after[n] == "of",
                has_by=after[n] == "by",
                opens_phrase=before[n] in _DETERMINERS,
            )
            for n, terms in enumerate(self._terms)
            for term in terms
            if term in wanted
        ]

    def to_embed(self) -> list[str]:
        texts = list(dict.fromkeys(word.text for word in self.words if _SPACED_WORD.fullmatch(word.text)))
        return texts if len(texts) <= _MOST_EMBEDDED else []

    def around(self, name: Set[str]) -> tuple[list[Word], list[Word]]:
        """The words before the name and those after it, each the nearest first. With no name, "I" is one."""
        places = (n for n, terms in enumerate(self._terms) if not name.isdisjoint(terms))
        own = (n for n, token in enumerate(self._tokens) if token in _FIRST_PERSON)
        at = next(places, next(own, -1))
        left = [word for word in reversed(self.words) if word.place < at]
        return left[:_MOST_PER_SIDE], [word for word in self.words if word.place >= at][:_MOST_PER_SIDE]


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
