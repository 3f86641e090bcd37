"""Which later entries may change an earlier one. A link removes nothing: it keeps the earlier from standing alone."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from hindsight_core.semantic.facts.records import Fact
from hindsight_core.semantic.profile.analysis import Analysed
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
        standing, first = self._standing, row + 1
        earlier, rows = standing.rows[row], standing.rows

        def of_same_person(later: Iterable[int]) -> list[int]:
            return [at for at in later if at > row and _is_of_same_person(earlier, rows[at])]

        def past(least: float) -> list[int]:
            return [first + offset for offset in (cosines >= least).nonzero()[0].tolist()]

        cosines = standing.likeness(standing.vectors[row] if standing.has_vector[row] else None, first)
        named = self._naming(row)
        # One that names nothing of the subject can be a change only by its topic and a high cosine.
        near = past(_SAME_MATTER_CHANGED - _SAME_TOPIC)
        likeness = {
            at: self._likeness(row, at, float(cosines[at - first]), named.get(at, 0))
            for at in of_same_person(sorted({*named, *(at for at in near if rows[at].is_change)}))
        }
        least = max(_SAME_MATTER_CHANGED, max(likeness.values(), default=0) - _MARGIN)
        surest = sorted((at for at in likeness if likeness[at] >= least), key=lambda at: -likeness[at])[:_MOST_CHANGES]
        alike = of_same_person(past(_SAME_MATTER) if near else ())[-1:]
        in_slot = of_same_person((standing.slots & earlier.slots).nonzero()[0].tolist() if earlier.slots else ())
        slot_changes = [at for at in in_slot if rows[at].is_change][-1:]

        # A tentative one is in the profile only for what it takes back.
        tentative = of_same_person(
            at for at in named if rows[at].saying.confidence == TENTATIVE and not rows[at].is_slip
        )
        retractions = sorted((at for at in tentative if named[at] >= _LEAST_NAMED), key=lambda at: (named[at], at))[-1:]
        # A name is seldom shared by chance, however much else the two sentences hold.
        by_name = sorted(of_same_person(at for name in earlier.names for at in standing.changes_with(name)))[-1:]
        slips = [first] if first < len(rows) and rows[first].is_slip else []

        changed = {*surest, *retractions, *by_name, *slips, *slot_changes}
        is_outdated = bool(surest and surest[0] in named and likeness[surest[0]] >= _SURELY_CHANGED)
        return Later(
            sorted({*changed, *alike, *in_slot[-1:]}, reverse=True), sorted(changed, reverse=True), is_outdated
        )

    def _naming(self, row: int) -> dict[int, float]:
        """The later rows with words of change that name any of its subject, and how much of it, up to 1."""
        standing, earlier = self._standing, self._standing.rows[row]
        subject = sorted(subject_of(earlier.terms))
        sums: dict[int, float] = {}
        for term in subject:
            if (changes := standing.changes_with(term)) and changes[-1] > row:
                rarity = standing.rarity([term])
                for at in changes[bisect_right(changes, row) :]:
                    sums[at] = sums.get(at, 0) + rarity
        if not sums:
            return sums
        rarity = standing.rarity(subject)
        enough = max(_WHOLE_CHINESE_SUBJECT, rarity / 3) if earlier.script == "cjk" else _WHOLE_SUBJECT
        return {at: min(total / min(rarity, enough), 1) for at, total in sums.items()}

    def _likeness(self, row: int, later: int, cosine: float, named: float) -> float:
        standing = self._standing
        on_topic = bool(standing.rows[row].topics & standing.rows[later].topics)
        if not (standing.has_vector[row] and standing.has_vector[later]):
            cosine = _UNREAD + _UNREAD_ON_TOPIC * on_topic
        return cosine + (max(_SAME_SUBJECT * named, _SAME_TOPIC * on_topic) or _NOTHING_IN_COMMON)


def _is_of_same_person(earlier: Analysed, later: Analysed) -> bool:
    return earlier.saying.speaker == later.saying.speaker and (not earlier.owner or later.owner in ("", earlier.owner))
