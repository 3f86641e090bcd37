"""All that stands about one user at one moment, laid out in arrays so that thousands of entries rank at once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from math import log1p
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight_core.model.search import Floats, Vector
from hindsight_core.providers.calibration import Calibration
from hindsight_core.semantic.facts.names import words_of
from hindsight_core.semantic.profile.analysis import Analysed, idle_among
from hindsight_core.semantic.profile.records import ProfileEntry
from hindsight_core.text.terms import terms_of

Rows = NDArray[np.intp]

_MOST_SOURCES = 10
_THE_USER = frozenset(["user"])
_PERSON = _THE_USER | {"i", "m", "am", "is", "a", "an", "the"}


class AboutUser(NamedTuple):
    """A fact about the user."""

    analysed: Analysed
    value: frozenset[str]
    """The terms of its object."""
    sources: tuple[str, ...]
    gist: tuple[str, ...]


class Standing:
    """A row for each entry, oldest first. What was said again counts once, at the last time."""

    def __init__(
        self,
        said: Iterable[Analysed],
        ended: Mapping[str, datetime],
        facts: Iterable[AboutUser],
        calibration: Calibration,
    ) -> None:
        latest: dict[str, Analysed] = {}
        self._sources: defaultdict[str, list[str]] = defaultdict(list)
        for each in sorted(said, key=lambda each: each.saying.at):
            id = each.saying.id
            if id not in ended or ended[id] < each.saying.at:
                latest.pop(id, None)
                latest[id] = each
                self._sources[id].append(each.saying.source)
        for id in idle_among(list(latest.values())):
            del latest[id], self._sources[id]
        self._ids_by_source: defaultdict[str, list[str]] = defaultdict(list)
        for id, sources in self._sources.items():
            for source in sources:
                self._ids_by_source[source].append(id)
        self._facts_told: defaultdict[str, list[str]] = defaultdict(list)
        # A remark is seldom shown, so it cannot stand for a fact.
        remarks = {id: latest.pop(id) for id, each in list(latest.items()) if each.is_remark}
        untold = [*remarks.values(), *self._untold(list(facts), latest)]

        self.rows = rows = _in_order([*latest.values(), *untold])
        self.row_of = {each.saying.id: row for row, each in enumerate(rows)}
        kinds = np.array([each.saying.kind for each in rows], str)
        self.is_pinned, self.is_health, self.is_order = (kinds == kind for kind in ("pinned", "health", "order"))
        self.confidence = np.array([each.saying.confidence for each in rows], np.float32)
        self.topics = np.array([each.topics for each in rows], np.int64)
        self.slots = np.array([each.slots for each in rows], np.int64)
        self.is_remark = np.array([each.is_remark for each in rows], bool)
        self.is_slip = np.array([each.is_slip for each in rows], bool)
        self.is_conditional = np.array([each.is_conditional for each in rows], bool)
        # An embedder finds all texts alike in a script that it cannot read.
        self.vectors = _unit_vectors([e.saying.vector if e.script in calibration.scripts else None for e in rows])
        self.has_vector = np.asarray(self.vectors.any(axis=1))
        self._floor = calibration.floor
        self.lacks_vectors = any(each.saying.vector is None for each in latest.values())
        # It is made anew for each entry that is added, so a term's rows are gathered only when it is asked for.
        terms = list(chain.from_iterable(each.terms for each in rows))
        self._term_counts = Counter(terms)
        self._term_hashes = np.fromiter(map(hash, terms), np.int64, len(terms))
        self._term_rows = np.arange(len(rows)).repeat(np.array([len(each.terms) for each in rows], np.intp))
        self._changes_by_term: defaultdict[str, list[int]] = defaultdict(list)
        self._rows_by_session: defaultdict[str | None, list[int]] = defaultdict(list)
        for row, each in enumerate(rows):
            self._rows_by_session[each.saying.session_id].append(row)
            for term in each.terms if each.is_change else ():
                self._changes_by_term[term].append(row)
        self._postings: dict[str, Rows] = {}
        self._entries: dict[int, ProfileEntry] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def entry(self, row: int) -> ProfileEntry:
        if row not in self._entries:
            saying = self.rows[row].saying
            self._entries[row] = ProfileEntry(
                id=saying.id,
                text=saying.text,
                at=saying.at,
                kind=saying.kind,
                speaker=saying.speaker,
                sources=tuple(dict.fromkeys(self._sources[saying.id][: -_MOST_SOURCES - 1 : -1])),
                facts=tuple(self._facts_told.get(saying.id, ())),
                place=row,
                updated_at=self.rows[row].updated_at,
            )
        return self._entries[row]

    def said_in(self, source: str) -> list[int]:
        return [self.row_of[id] for id in self._ids_by_source.get(source, ())]

    def said_during(self, session_id: str | None) -> Sequence[int]:
        return self._rows_by_session.get(session_id, ()) if session_id else ()

    def changes_with(self, term: str) -> Sequence[int]:
        """The rows that have it and tell of a change, ascending."""
        return self._changes_by_term.get(term, ())

    def holds(self, id: str) -> bool:
        return id in self.row_of or any(id in facts for facts in self._facts_told.values())

    def likeness(self, vector: Vector | None, first: int = 0) -> Floats:
        """For the rows from `first`: the cosine, scaled so that unrelated texts, and those with no vector, get 0."""
        if vector is None or len(vector) != self.vectors.shape[1]:
            return np.zeros(len(self) - first, np.float32)
        cosines = np.vecdot(self.vectors[first:], vector)
        scaled: Floats = (cosines - self._floor) / (1 - self._floor) * self.has_vector[first:]
        return scaled

    def overlap(self, terms: Iterable[str]) -> Floats:
        """For each row, the sum of the rarity of the terms that it has. A term that no other row has counts 1."""
        sums = np.zeros(len(self), np.float32)
        for term in terms:
            if term in self._term_counts:
                if (rows := self._postings.get(term)) is None:
                    rows = self._postings[term] = self._term_rows[self._term_hashes == hash(term)]
                sums[rows] += self._rarity(len(rows))
        return sums

    def rarity(self, terms: Iterable[str]) -> float:
        """The most that `overlap` can be."""
        counts = [self._term_counts[term] for term in terms if term in self._term_counts]
        return sum(map(self._rarity, counts))

    def _rarity(self, rows: int) -> float:
        return log1p((len(self) + 20) / rows) / log1p(len(self) + 20)

    def _untold(self, facts: Sequence[AboutUser], latest: dict[str, Analysed]) -> list[Analysed]:
        """A fact is not told beside the words that it was extracted from, or beside a line that says the same."""
        wanted = {fact.analysed.terms - _THE_USER for fact in facts}
        alike = (e for e in latest.values() if wanted and not e.saying.speaker and e.terms in wanted)
        tellers = {gist_of(each.saying.text): each.saying.id for each in alike}
        untold: dict[str, Analysed] = {}
        for fact in facts:
            saying, gist = fact.analysed.saying, fact.gist
            self._sources[saying.id] = list(fact.sources)
            entries = (
                entry for source in fact.sources for entry in self._ids_by_source.get(source, ()) if entry in latest
            )
            teller = next((entry for entry in entries if fact.value and fact.value <= latest[entry].terms), None)
            if teller is None and (teller := tellers.get(gist)):
                lines = latest if teller in latest else untold
                said = lines[teller].saying
                lines[teller] = lines[teller]._replace(saying=said._replace(at=max(said.at, saying.at)))
            if teller:
                self._facts_told[teller].append(saying.id)
            else:
                untold[saying.id] = fact.analysed
            tellers.setdefault(gist, teller or saying.id)
        return list(untold.values())


def _in_order(rows: Sequence[Analysed]) -> list[Analysed]:
    """A correction keeps its date, but must be read after any later line that still has what it corrected."""

    def place(row: Analysed) -> datetime:
        at, updated_at = row.saying.at, row.updated_at
        if updated_at and any(at <= other.saying.at < updated_at and row.corrected & other.terms for other in rows):
            return updated_at
        return at

    return sorted(rows, key=place)


def gist_of(text: str) -> tuple[str, ...]:
    """The same for "I'm a vegan" and "the user is vegan", but not for "I'm not" or "I was"."""
    return tuple("have" if word == "has" else terms_of(word)[0] for word in words_of(text) if word not in _PERSON)


def _unit_vectors(packed: Sequence[bytes | None]) -> Vector:
    missing = bytes(max((len(vector) for vector in packed if vector), default=0))
    joined = b"".join(vector or missing for vector in packed)
    vectors = np.frombuffer(joined, np.int8).reshape(len(packed), len(missing)).astype(np.float32)
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1)[:, None]
    return vectors
