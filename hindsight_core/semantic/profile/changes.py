"""Which later entries may change an earlier one. A link removes nothing: it keeps the earlier from standing alone."""

from typing import NamedTuple

import numpy as np

from hindsight_core.semantic.profile.standing import Standing

# Two statements this alike are about one thing, as a liking for window seats and one for the aisle are.
_SAME_MATTER = 0.72
# With words of change, less will do. It is the cosine, and this much for each rare term that the two share.
_SAME_MATTER_CHANGED = 0.62
_SHARED_TERM = 0.25
_MOST_SHARED_TERMS = 1.6
# Where the embedder cannot read one of them, these stand in for both.
_SAME_TOPIC, _SHARED_TERM_ALONE = 0.35, 0.35
_SURELY_CHANGED = 0.9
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

    def _find(self, row: int) -> Later:
        standing, after = self._standing, slice(row + 1, None)
        earlier = standing.rows[row]
        is_same_person = standing.speakers[after] == standing.speakers[row]
        cosines = standing.likeness(standing.vectors[row] if standing.has_vector[row] else None, row + 1)
        shared = np.minimum(standing.overlap(earlier.terms)[after], _MOST_SHARED_TERMS)
        by_words = _SAME_TOPIC * (standing.topics[after] & earlier.topics != 0) + _SHARED_TERM_ALONE * shared
        likeness = np.where(
            standing.has_vector[after] & standing.has_vector[row], cosines + _SHARED_TERM * shared, by_words
        )
        likeness *= standing.is_change[after] & is_same_person
        changed = np.flatnonzero(likeness >= _SAME_MATTER_CHANGED)
        changed = changed[np.argsort(-likeness[changed], kind="stable")[:_MOST_CHANGES]]
        alike = np.flatnonzero((cosines >= _SAME_MATTER) & is_same_person)[-1:]
        in_slot = np.flatnonzero((standing.slots[after] & earlier.slots).astype(bool) & is_same_person)
        slot_changes = in_slot[standing.is_change[after][in_slot]][-1:]

        def rows(*offsets: np.ndarray) -> list[int]:
            return sorted({row + 1 + offset for each in offsets for offset in each.tolist()}, reverse=True)

        is_outdated = bool(len(changed) and likeness[changed[0]] >= _SURELY_CHANGED)
        return Later(rows(changed, alike, in_slot[-1:], slot_changes), rows(changed, slot_changes), is_outdated)
