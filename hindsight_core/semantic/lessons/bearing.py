"""Whether a lesson is due for a request, and how well it suits it."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from hindsight_core.episodic.calls.pages import is_among, sites_named
from hindsight_core.episodic.occasions import BURST
from hindsight_core.episodic.records import Key, by_scope
from hindsight_core.kind import Found, Search
from hindsight_core.semantic.lessons.corrections import CORRECTION
from hindsight_core.semantic.lessons.digest import is_unchecked
from hindsight_core.semantic.lessons.evidence import ERROR, links_to, topic, use_topic
from hindsight_core.semantic.lessons.sharing import is_shared
from hindsight_core.semantic.lessons.table import EvidenceTable, LessonRow
from hindsight_core.text.terms import hash_term, is_lone_character, terms_of

_ON_TOPIC_SHARE = 0.6
_OTHER_TYPE = 0.6
# Where 1 is near enough for the task itself to be recalled.
_NEAR, _NEAR_IF_BROAD, _NEAR_WITH_A_WORD = 0.6, 0.45, 0.3
_WITHOUT_A_FIX = 0.6
_SHARE_OF_NEAREST = 0.7
_ANY_ERRAND = frozenset(
    terms_of("write run check add list find create update fix use set open read send call start error fail fails tool")
)


def is_established(row: LessonRow) -> bool:
    """Whether more than one task has met it."""
    return row.digest.get("tasks", 1) > 1 or len(row.digest["occasions"]) > 1 or row.failures >= BURST


class Bearing:
    """Of one recall."""

    def __init__(self, evidence: EvidenceTable, search: Search, episodes: Found) -> None:
        self._query = query = search.query
        self._has_tools = search.tools is not None
        self._sites = sites_named(query.text)
        self._asked = {hash_term(term) for term in query.terms if not is_lone_character(term)}
        subject = (term for term, is_subject in zip(query.terms, query.subject, strict=True) if is_subject)
        self._subject = {hash_term(term) for term in subject if term not in _ANY_ERRAND}
        hits = [(hit.scope, hit.id) for hit in episodes.records if hit.kind == "task"]
        least = max(_NEAR, _SHARE_OF_NEAREST * max(episodes.near.values(), default=0))
        near = [key for key, closeness in episodes.near.items() if closeness >= least and key not in hits]
        loose = [key for key, closeness in episodes.near.items() if closeness >= _NEAR_WITH_A_WORD]
        topics = _topics_of(evidence, [*hits, *loose])
        self._closeness = {topic: episodes.near[key] for key in reversed(loose) for topic in topics[key]}
        practices = (hit.episode.metadata for hit in episodes.records if hit.kind == "practice")
        self._recalled = [*(topics[key] for key in hits), *map(_topics_of_practice, practices)]
        self._similar = self._recalled + [topics[key] for key in near]

    def is_due(self, row: LessonRow) -> bool:
        digest = row.digest
        if is_unchecked(row):
            return False
        if site := digest.get("site"):
            is_named = is_among(site, self._sites)
            if not is_named and (self._sites or is_shared(row)):
                return False
            if is_named and (self._has_tools or self._bears_on(row)):
                return True
        if not self._has_tools:
            return self._is_on_topic(row)
        return (is_established(row) and digest.get("sort") not in ("browser", CORRECTION)) or self._bears_on(row)

    def fits(self, rows: Sequence[LessonRow]) -> list[float]:
        """How well each lesson suits the task at hand, up to 1."""
        matched = [self._matched(row) for row in rows]
        holders = Counter(term for terms in matched for term in terms)
        # A lesson from many long requests holds many words by chance.
        overlaps = [
            sum(math.log1p(len(rows) / holders[term]) for term in terms) / (len(row.terms) or 1) ** 0.25
            for row, terms in zip(rows, matched, strict=True)
        ]
        best, task_type = max(overlaps) or 1, self._query.task_type
        return [
            (0.1 + 0.7 * overlap / best + 0.2 * bool(_share(topic(ERROR, row.id), self._similar)))
            # A lesson matters only if its tool is called, which similar tasks foretell.
            * (0.4 + 0.6 * (row.tool == CORRECTION or _share(use_topic(row.tool), self._recalled or self._similar)))
            * (1 if task_type is None or task_type in row.digest["types"] else _OTHER_TYPE)
            * (_WITHOUT_A_FIX if row.digest.get("attempt") and not row.digest["fix"] else 1)
            for row, overlap in zip(rows, overlaps, strict=True)
        ]

    def _matched(self, row: LessonRow) -> set[int]:
        return self._asked.intersection(np.frombuffer(row.terms, "<u4").tolist())

    def _bears_on(self, row: LessonRow) -> bool:
        """Whether a like task met it or used what it is about, or the request has its words."""
        if _share(topic(ERROR, row.id), self._similar) or _share(_use_of(row), self._similar):
            return True
        if self._query.task_type is not None and self._query.task_type in row.digest["types"]:
            return True
        shared = len(self._matched(row) & self._subject)
        closeness = self._closeness.get(topic(ERROR, row.id), 0)
        # A rule or a table's name holds for requests that are worded very differently.
        is_broad = row.digest.get("sort") in (CORRECTION, "sql")
        if closeness and (shared or (is_broad and closeness >= _NEAR_IF_BROAD)):
            return True
        # Where meaning cannot be compared, fewer words have to do.
        enough = len(self._subject) / (2 if self._query.vector is None else 1)
        return shared >= min(2, max(enough, 1)) or self._names(row)

    def _is_on_topic(self, row: LessonRow) -> bool:
        """Stricter, for a caller that may have no such tool."""
        if _share(_use_of(row), self._recalled) or _share(topic(ERROR, row.id), self._recalled):
            return True
        task_type, matched = self._query.task_type, self._matched(row)
        if not matched or (task_type is not None and {task_type, None}.isdisjoint(row.digest["types"])):
            return False
        is_near = "subject" in row.digest and _share(topic(ERROR, row.id), self._similar)
        return bool(is_near) or len(matched) >= _ON_TOPIC_SHARE * len(self._asked) or self._names(row)

    def _names(self, row: LessonRow) -> bool:
        """Whether the query holds each word of the tool's name, as "refund my order" does for `refund_order`."""
        words = terms_of(row.digest.get("subject", row.tool).removeprefix("table "))
        return self._asked.issuperset(map(hash_term, words if "subject" in row.digest else words[:-1] or words))


def _use_of(row: LessonRow) -> int:
    return use_topic(row.tool, row.digest.get("subject", ""))


def _topics_of(evidence: EvidenceTable, tasks: Sequence[Key]) -> dict[Key, set[int]]:
    """The errors that each task met, what it used, and how it was corrected."""
    topics: dict[Key, set[int]] = {key: set() for key in tasks}
    for scope, ids in by_scope(tasks).items():
        links = links_to(evidence, scope, ids)
        for row in evidence.of_episodes(scope, sorted({*ids, *(link.episode_id for link in links)})):
            found = {row.topic}
            if row.kind == ERROR and row.detail.get("sort") != CORRECTION:
                found |= {use_topic(row.detail["tool"], use) for use in ("", row.detail.get("subject", ""))}
            for id in row.episode_id, (row.detail or {}).get("after", ""):
                topics.get((scope, id), set()).update(found)
    return topics


def _topics_of_practice(metadata: dict[str, object]) -> set[int]:
    tools, subjects = (value if isinstance(value := metadata.get(key), list) else [] for key in ("tools", "subjects"))
    return {use_topic(str(tool), str(use)) for tool in tools for use in ("", *subjects)}


def _share(its_topic: int, similar: Sequence[set[int]]) -> float:
    return sum(its_topic in topics for topics in similar) / (len(similar) or 1)
