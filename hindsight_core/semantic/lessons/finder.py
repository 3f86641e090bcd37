"""Recall of lessons: those that are due for the request and the tools at hand, likeliest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from hindsight_core.episodic.occasions import MOST_SUCCESSES, OCCASION_SECONDS, count_later
from hindsight_core.kind import Found, Search
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.recall.query import Query
from hindsight_core.semantic.lessons.bearing import Bearing, is_established
from hindsight_core.semantic.lessons.block import lesson_of
from hindsight_core.semantic.lessons.corrections import CORRECTION
from hindsight_core.semantic.lessons.evidence import use_topic
from hindsight_core.semantic.lessons.feedback import Feedback, confidence, is_withheld
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.lessons.records import Lesson, LessonOptions
from hindsight_core.semantic.lessons.sharing import shared_lessons
from hindsight_core.semantic.lessons.table import LessonRow

T = TypeVar("T")

_CANDIDATES = 200
# However many errors a user has of their own, this many shared lessons come right after the best two.
_SHARED_PLACES = 3
_BEST_PLACES = 2
_SHORTEST_LINE_TOKENS = 8
# To move up when feedback or later successes push a lesson down.
_SPARE = 5
_HALF_LIFE_SECONDS = 60 * 86_400


@dataclass(frozen=True, slots=True)
class LessonFinder:
    learning: Learning
    options: LessonOptions

    def find(self, search: Search, episodes: Found) -> list[Lesson]:
        scope, query, tools = search.scope, search.query, search.tools
        shared = self._shared(scope, tools)
        rows = self._visible(scope, tools, shared)
        if self.options.hide_isolated:
            rows = [row for row in rows if len(row.digest["occasions"]) > 1 or row.digest.get("sort") == CORRECTION]
        if not rows:
            return []
        bearing = Bearing(self.learning.evidence, search, episodes)
        weighed = [
            (row, fit * _recency(row, query))
            for row, fit in zip(rows, bearing.fits(rows), strict=True)
            if bearing.is_due(row)
        ]
        weighed.sort(key=lambda pair: -pair[1] * confidence(len(pair[0].digest["occasions"]), 0, Feedback()))
        earned = {row.id for row in shared}
        weighed = _with_places_for(earned, weighed, [row.id for row, _ in weighed])
        lessons = self.read(
            scope, weighed[: _SPARE + search.options.max_tokens // _SHORTEST_LINE_TOKENS], is_for_recall=True
        )
        kept = [lesson for lesson in lessons if not is_withheld(Feedback(lesson.helpful, lesson.harmful))]
        kept.sort(key=lambda lesson: (-lesson.score, lesson.id))
        # A later correction may overrule an earlier one, so it must be read, and get its room, first.
        corrections = iter(sorted((each for each in kept if each.is_correction), key=lambda each: each.last_at)[::-1])
        kept = [next(corrections) if lesson.is_correction else lesson for lesson in kept]
        return _with_places_for(earned, kept, [lesson.id for lesson in kept])

    def can_see(self, scope: Scope, id: str) -> bool:
        return any(self.learning.lessons.get(layer, id) for layer in scope.layers()) or any(
            row.id == id for row in self._shared(scope, None)
        )

    def read(
        self, scope: Scope, weighed: Sequence[tuple[LessonRow, float]], *, is_for_recall: bool = False
    ) -> list[Lesson]:
        """The lessons with the scope's own feedback and later successes, each scored by confidence × its weight."""
        feedback = self.learning.feedback.get(scope, [row.id for row, _ in weighed])
        topics = {topic for row, _ in weighed for topic in _topics_against(row) if topic}
        worked = self.learning.evidence.spaced(scope, topics, OCCASION_SECONDS, MOST_SUCCESSES)
        lessons = []
        for row, weight in weighed:
            occasions, counts = row.digest["occasions"], feedback.get(row.id, Feedback())
            later, same = (count_later(worked.get(topic, ()), occasions[0]) for topic in _topics_against(row))
            if not (is_for_recall and same and not is_established(row)):
                score = weight * confidence(len(occasions), later, counts)
                lessons.append(lesson_of(row, later, counts, score, is_outdated=bool(same)))
        return lessons

    def _visible(self, scope: Scope, tools: list[str] | None, shared: Sequence[LessonRow]) -> list[LessonRow]:
        """One row for each lesson, from the most private layer that has it."""
        if tools == []:
            return []
        layers = scope.layers()
        rows = self.learning.lessons.leading(layers, tools and [*tools, CORRECTION], _CANDIDATES)
        rows.sort(key=lambda row: (layers.index(row.scope), row.id))
        found: dict[str, LessonRow] = {}
        for row in rows:
            found.setdefault(row.id, row)
        # Errors that differed only in a name read alike once it is blanked.
        lines = set()
        for row in shared:
            line = row.tool, row.digest["wording"], row.digest.get("subject")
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


def _with_places_for(shared_ids: set[str], ranked: list[T], ids: Sequence[str]) -> list[T]:
    shared = [place for place, id in enumerate(ids) if id in shared_ids][:_SHARED_PLACES]
    order = sorted(range(len(ranked)), key=lambda place: place >= _BEST_PLACES and place not in shared)
    return [ranked[place] for place in order]


def _with_shared(own: LessonRow, shared: LessonRow) -> LessonRow:
    """A user's own lesson gains from the others' what it lacks: more occasions, or a fix."""
    more = {
        "occasions": max(own.digest["occasions"], shared.digest["occasions"], key=len),
        "tasks": shared.digest["tasks"],
        "fix": own.digest["fix"] or shared.digest["fix"],
    }
    return own._replace(digest=own.digest | more)


def _topics_against(row: LessonRow) -> tuple[int, int]:
    """Those under which its tool, and the very call that failed, are seen to work. 0 where that would show nothing."""
    if row.digest.get("sort") == CORRECTION:
        return 0, 0
    attempt, fix = row.digest.get("attempt", ""), row.digest["fix"]
    # After a step that has to come first, the same call is meant to work.
    is_telling = attempt and (not fix or (fix["changes"] and not fix["first"]))
    return use_topic(row.tool, row.digest.get("subject", "")), use_topic(row.tool, attempt) if is_telling else 0


def _recency(row: LessonRow, query: Query) -> float:
    """Age costs a lesson half of its score at most: a rare mistake is still a mistake."""
    age = max(query.now.timestamp() - row.digest["occasions"][0], 0)
    return float(0.5 + 0.5 * 0.5 ** (age / _HALF_LIFE_SECONDS))
