"""Recall of lessons: those of the tools at hand, or without tools those that bear on the query, likeliest first."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from hindsight_core.episodic.occasions import MOST_SUCCESSES, OCCASION_SECONDS, count_later
from hindsight_core.episodic.records import EpisodeHit
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.recall.query import Query
from hindsight_core.semantic.lessons.block import lesson_of
from hindsight_core.semantic.lessons.evidence import ERROR, WORKED, topic
from hindsight_core.semantic.lessons.feedback import Feedback, confidence, is_withheld
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.lessons.records import Lesson, LessonOptions
from hindsight_core.semantic.lessons.sharing import shared_lessons
from hindsight_core.semantic.lessons.table import LessonRow
from hindsight_core.text.terms import hash_term, is_lone_character, terms_of

T = TypeVar("T")

_CANDIDATES = 200
# However many errors a user has of their own, this many shared lessons come right after the best two.
_SHARED_PLACES = 3
_BEST_PLACES = 2
_SHORTEST_LINE_TOKENS = 8
# To move up when feedback or later successes push a lesson down.
_SPARE = 5
_HALF_LIFE_SECONDS = 60 * 86_400
_ON_TOPIC_SHARE = 0.6
_OTHER_TYPE = 0.6


@dataclass(frozen=True, slots=True)
class LessonFinder:
    learning: Learning
    options: LessonOptions

    def find(
        self, scope: Scope, query: Query, tools: list[str] | None, hits: Sequence[EpisodeHit], max_tokens: int
    ) -> list[Lesson]:
        shared = self._shared(scope, tools)
        rows = self._visible(scope, tools, shared)
        if self.options.hide_isolated:
            rows = [row for row in rows if len(row.digest["occasions"]) > 1]
        if not rows:
            return []
        similar = self._topics_of(hits)
        asked = {hash_term(term) for term in query.terms if not is_lone_character(term)}
        matched = [asked.intersection(np.frombuffer(row.terms, "<u4").tolist()) for row in rows]
        weighed = [
            (row, fit * _recency(row, query))
            for row, terms, fit in zip(rows, matched, _fits(rows, matched, similar, query), strict=True)
            if tools is not None or _is_on_topic(row, terms, asked, similar, query)
        ]
        weighed.sort(key=lambda pair: -pair[1] * confidence(len(pair[0].digest["occasions"]), 0, Feedback()))
        earned = {row.id for row in shared}
        weighed = _with_places_for(earned, weighed, [row.id for row, _ in weighed])
        lessons = self.read(scope, weighed[: _SPARE + max_tokens // _SHORTEST_LINE_TOKENS])
        kept = [lesson for lesson in lessons if not is_withheld(Feedback(lesson.helpful, lesson.harmful))]
        kept.sort(key=lambda lesson: (-lesson.score, lesson.id))
        return _with_places_for(earned, kept, [lesson.id for lesson in kept])

    def can_see(self, scope: Scope, id: str) -> bool:
        return any(self.learning.lessons.get(layer, id) for layer in scope.layers()) or any(
            row.id == id for row in self._shared(scope, None)
        )

    def read(self, scope: Scope, weighed: Sequence[tuple[LessonRow, float]]) -> list[Lesson]:
        """The lessons with the scope's own feedback and later successes, each scored by confidence × its weight."""
        feedback = self.learning.feedback.get(scope, [row.id for row, _ in weighed])
        topics = {row.tool: topic(WORKED, row.tool) for row, _ in weighed}
        worked = self.learning.evidence.spaced(scope, topics.values(), OCCASION_SECONDS, MOST_SUCCESSES)
        lessons = []
        for row, weight in weighed:
            occasions, counts = row.digest["occasions"], feedback.get(row.id, Feedback())
            later = count_later(worked[topics[row.tool]], occasions[0])
            lessons.append(lesson_of(row, later, counts, weight * confidence(len(occasions), later, counts)))
        return lessons

    def _visible(self, scope: Scope, tools: list[str] | None, shared: Sequence[LessonRow]) -> list[LessonRow]:
        """One row for each lesson, from the most private layer that has it."""
        if tools == []:
            return []
        layers = scope.layers()
        rows = self.learning.lessons.leading(layers, tools, _CANDIDATES)
        rows.sort(key=lambda row: (layers.index(row.scope), row.id))
        found: dict[str, LessonRow] = {}
        for row in rows:
            found.setdefault(row.id, row)
        # Errors that differed only in a name read alike once it is blanked.
        lines = set()
        for row in shared:
            line = row.tool, row.digest["wording"]
            if row.id in found:
                found[row.id] = _with_shared(found[row.id], row)
            elif line not in lines:
                found[row.id] = row
            lines.add(line)
        return list(found.values())

    def _shared(self, scope: Scope, tools: list[str] | None) -> list[LessonRow]:
        if not self.options.share_across_users or scope.agent_id == EVERY or tools == []:
            return []
        users = self.options.min_users
        return shared_lessons(self.learning.lessons.common(scope.agent_id, tools, users, _CANDIDATES), users)

    def _topics_of(self, hits: Sequence[EpisodeHit]) -> list[set[int]]:
        """The errors and the tools of each task and practice that was recalled."""
        tasks: dict[tuple[Scope, str], set[int]] = {(hit.scope, hit.id): set() for hit in hits if hit.kind == "task"}
        for scope in {scope for scope, _ in tasks}:
            for row in self.learning.evidence.of_episodes(scope, [id for its, id in tasks if its == scope]):
                tasks[scope, row.episode_id].add(row.topic)
                if row.kind == ERROR:
                    tasks[scope, row.episode_id].add(topic(WORKED, row.detail["tool"]))
        practices = (hit.episode.metadata.get("tools") for hit in hits if hit.kind == "practice")
        return [*tasks.values(), *({topic(WORKED, t) for t in tools} for tools in practices if isinstance(tools, list))]


def _with_places_for(shared_ids: set[str], ranked: list[T], ids: Sequence[str]) -> list[T]:
    shared = [place for place, id in enumerate(ids) if id in shared_ids][:_SHARED_PLACES]
    order = sorted(range(len(ranked)), key=lambda place: place >= _BEST_PLACES and place not in shared)
    return [ranked[place] for place in order]


def _with_shared(own: LessonRow, shared: LessonRow) -> LessonRow:
    """A user's own lesson gains from the others' what it lacks: more occasions, or a fix."""
    more = {
        "occasions": max(own.digest["occasions"], shared.digest["occasions"], key=len),
        "fix": own.digest["fix"] or shared.digest["fix"],
    }
    return own._replace(digest=own.digest | more)


def _fits(
    rows: Sequence[LessonRow], matched: Sequence[set[int]], similar: Sequence[set[int]], query: Query
) -> list[float]:
    """How well each lesson suits the task at hand, up to 1."""
    holders = Counter(term for terms in matched for term in terms)
    # A lesson from many long requests holds many words by chance.
    overlaps = [
        sum(math.log1p(len(rows) / holders[term]) for term in terms) / (len(row.terms) or 1) ** 0.25
        for row, terms in zip(rows, matched, strict=True)
    ]
    best = max(overlaps) or 1
    return [
        (0.1 + 0.7 * overlap / best + 0.2 * bool(_share(topic(ERROR, row.id), similar)))
        # A lesson matters only if its tool is called, which similar tasks foretell.
        * (0.4 + 0.6 * _share(topic(WORKED, row.tool), similar))
        * (1 if query.task_type is None or query.task_type in row.digest["types"] else _OTHER_TYPE)
        for row, overlap in zip(rows, overlaps, strict=True)
    ]


def _share(its_topic: int, similar: Sequence[set[int]]) -> float:
    return sum(its_topic in topics for topics in similar) / (len(similar) or 1)


def _recency(row: LessonRow, query: Query) -> float:
    """Age costs a lesson half of its score at most: a rare mistake is still a mistake."""
    age = max(query.now.timestamp() - row.digest["occasions"][0], 0)
    return float(0.5 + 0.5 * 0.5 ** (age / _HALF_LIFE_SECONDS))


def _is_on_topic(row: LessonRow, matched: set[int], asked: set[int], similar: Sequence[set[int]], query: Query) -> bool:
    if _share(topic(WORKED, row.tool), similar):
        return True
    if not matched or (query.task_type is not None and {query.task_type, None}.isdisjoint(row.digest["types"])):
        return False
    return len(matched) >= _ON_TOPIC_SHARE * len(asked) or _names_tool(row, asked)


def _names_tool(row: LessonRow, asked: set[int]) -> bool:
    """Whether the query holds each word of the tool's name, as "refund my order" does for `refund_order`."""
    words = terms_of(row.tool)
    return asked.issuperset(map(hash_term, words[:-1] or words))
