"""Which later entries may change an earlier one. A link removes nothing: it keeps the earlier from standing alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hindsight_core.semantic.facts.records import Fact
from hindsight_core.semantic.profile.records import ProfileEntry
from hindsight_core.semantic.profile.standing import Standing
from hindsight_core.semantic.profile.statements import TENTATIVE
from hindsight_core.semantic.profile.topics import subject_of
from hindsight_core.text.terms import terms_of

# Two statements this alike are about one thing, as a liking for window seats and one for the aisle are.
_SAME_MATTER = 0.72
# With words of change, it is the cosine, and more for naming all of the earlier one's subject, or for its topic alone.
_SAME_SUBJECT, _SAME_TOPIC = 0.6, 0.25
_SAME_MATTER_CHANGED, _SURELY_CHANGED = 0.62, 0.95
# A long statement is named by this many rare terms. Most pairs of Chinese characters are no words, so fewer will do.
_WHOLE_SUBJECT, _WHOLE_CHINESE_SUBJECT = 2.5, 1.3
# All changes of taste sound alike, so with neither the cosine counts less.
_NOTHING_IN_COMMON = -0.1
# Where the embedder cannot read one of them, this stands in for the cosine.
_UNREAD, _UNREAD_ON_TOPIC = 0.25, 0.1
# A change that fits this much less well than another is about something else.
_MARGIN = 0.15
_LEAST_NAMED = 0.25
_MOST_CHANGES = 2


class Later(NamedTuple):
    rows: list[int]
    """Latest first."""
    changed: list[int]
    """Those of them that say that something has changed."""
    is_outdated: bool
    """Whether one of them all but certainly takes its place."""


class Changes:
    """Links are found when first asked for, so their cost follows the size of a prompt and not of the profile."""

    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        self._known: dict[int, Later] = {}

    def later_than(self, row: int) -> Later:
        if row not in self._known:
            self._known[row] = self._find(row)
        return self._known[row]

    def with_outdated(self, entry: ProfileEntry, facts: Sequence[Fact]) -> ProfileEntry:
        """An entry that has changed since also stands for the copies of it that an agent wrote down as facts."""
        if not (changed := self.later_than(entry.place).changed):
            return entry
        terms, changed_at = self._standing.rows[entry.place].terms, self._standing.rows[changed[0]].saying.at
        earlier = (fact for fact in facts if fact.at and fact.at < changed_at)
        copies = [f.id for f in earlier if frozenset() < subject_of(terms_of(f"{f.relation} {f.object}")) <= terms]
        return replace(entry, facts=(*entry.facts, *copies)) if copies else entry

    def _find(self, row: int) -> Later:
        standing, after = self._standing, slice(row + 1, None)
        earlier = standing.rows[row]
        is_same_person = standing.speakers[after] == standing.speakers[row]
        if earlier.owner:
            is_same_person &= np.isin(standing.owners[after], [hash(""), standing.owners[row]])
        cosines = standing.likeness(standing.vectors[row] if standing.has_vector[row] else None, row + 1)
        subject = subject_of(earlier.terms)
        rarity = standing.rarity(subject)
        enough = max(_WHOLE_CHINESE_SUBJECT, rarity / 3) if earlier.script == "cjk" else _WHOLE_SUBJECT
        whole = min(rarity, enough) or 1
        named = np.minimum(standing.overlap(subject)[after] / whole, 1)
        on_topic = standing.topics[after] & earlier.topics != 0
        by_topic = _UNREAD + _UNREAD_ON_TOPIC * on_topic
        likeness = np.where(standing.has_vector[after] & standing.has_vector[row], cosines, by_topic)
        in_common = np.maximum(_SAME_SUBJECT * named, _SAME_TOPIC * on_topic)
        likeness += np.where(in_common, in_common, _NOTHING_IN_COMMON)
        likeness *= standing.is_change[after] & is_same_person
        changed = np.flatnonzero(likeness >= max(_SAME_MATTER_CHANGED, likeness.max(initial=0) - _MARGIN))
        changed = changed[np.argsort(-likeness[changed], kind="stable")[:_MOST_CHANGES]]
        alike = np.flatnonzero((cosines >= _SAME_MATTER) & is_same_person)[-1:]
        in_slot = np.flatnonzero((standing.slots[after] & earlier.slots).astype(bool) & is_same_person)
        slot_changes = in_slot[standing.is_change[after][in_slot]][-1:]

        # A tentative one is in the profile only for what it takes back.
        taking_back = named * (standing.confidence[after] == TENTATIVE) * ~standing.is_slip[after] * is_same_person
        retractions = np.flatnonzero(taking_back >= max(taking_back.max(initial=0), _LEAST_NAMED))[-1:]
        # A name is seldom shared by chance, however much else the two sentences hold.
        by_name = np.flatnonzero(
            (standing.overlap(earlier.names)[after] > 0) & standing.is_change[after] & is_same_person
        )
        changed = np.concatenate([changed, retractions, by_name[-1:], np.flatnonzero(standing.is_slip[after][:1])])

        def rows(*offsets: np.ndarray) -> list[int]:
            return sorted({row + 1 + offset for each in offsets for offset in each.tolist()}, reverse=True)

        is_outdated = bool(len(changed) and named[changed[0]] and likeness[changed[0]] >= _SURELY_CHANGED)
        return Later(rows(changed, alike, in_slot[-1:], slot_changes), rows(changed, slot_changes), is_outdated)
