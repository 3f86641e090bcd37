"""Lessons as a kind of memory."""

from collections.abc import Mapping, Sequence

from hindsight_core.episodic.journal import DerivedKind
from hindsight_core.episodic.outdated import Outdated
from hindsight_core.episodic.records import Episode
from hindsight_core.kind import Found, MemoryFilter, Search
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.lessons.evidence import ERROR, FIX, QUOTED, topic
from hindsight_core.semantic.lessons.export import ExperienceSection
from hindsight_core.semantic.lessons.feedback import Feedback, Showing
from hindsight_core.semantic.lessons.finder import LessonFinder
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.lessons.records import Lesson, LessonOptions
from hindsight_core.semantic.lessons.weighing import Weigher
from hindsight_core.stores.database import Database


class Lessons(DerivedKind):
    """It also keeps the feedback on episodes, since one measure of confidence weighs both."""

    name = "lessons"

    def __init__(self, database: Database, learning: Learning, options: LessonOptions, outdated: Outdated) -> None:
        self.learning = learning
        self.weigher = Weigher(self.learning, options)
        self.sections = {"experience": ExperienceSection(database, self.learning, outdated)}
        self._database = database
        self._finder = LessonFinder(self.learning, options)

    def find(self, search: Search, earlier: Mapping[str, Found]) -> Found:
        return Found(self._finder.find(search, earlier["episodes"]))

    def leading(self, scope: Scope, tools: list[str] | None, limit: int) -> list[Lesson]:
        rows = sorted(self.learning.lessons.leading([scope], tools, limit), key=lambda row: (-row.standing, row.id))
        return self._finder.read(scope, [(row, 1) for row in rows[:limit]])

    def mark_shown(self, scope: Scope, task_id: str, lesson_ids: Sequence[str]) -> None:
        with self._database.transaction(scope):
            task = self.learning.episodes.get(scope, [task_id], with_steps=True).get(task_id)
            if task and task.kind != "task":
                raise InvalidInputError(f"{task_id!r} is a {task.kind}. Pass the id of the task that saw the lessons.")
            # An error made before the lesson was shown did not recur in spite of it.
            steps = len(task.steps) if task and task.status in ("running", "abandoned") else 0
            self.learning.add_showings(scope, [Showing(task_id, id, steps) for id in dict.fromkeys(lesson_ids)])

    def learn(self, scope: Scope, episodes: Sequence[Episode]) -> None:
        self.learning.learn(scope, episodes)

    def unlearn(self, scope: Scope, ids: Sequence[str], gone: Sequence[str]) -> None:
        self.learning.drop(scope, self.learning.following(scope, gone))
        self.learning.disinherit(scope, gone)
        self.learning.unlearn(scope, ids)
        self.learning.feedback.delete_episodes(scope, gone)

    def texts(self, scope: Scope, ids: Sequence[str]) -> dict[str, str]:
        rows = (self.learning.lessons.get(scope, id) for id in ids if id.startswith("lesson-"))
        return {lesson.id: lesson.text for lesson in self._finder.read(scope, [(row, 1) for row in rows if row])}

    def select(self, scope: Scope, matching: MemoryFilter) -> list[str]:
        """None: a lesson goes with the tasks that taught it."""
        return []

    def forget(self, scope: Scope, ids: Sequence[str], matching: MemoryFilter | None) -> bool:
        if matching and matching.is_by_time_alone:
            self.learning.disinherit_between(scope, matching.since, matching.before)
        if matching and matching.is_everything:
            self.learning.feedback.delete_scope(scope)
        erased = [self.learning.forget_lesson(scope, id) for id in ids]
        return any(erased)

    def dependents(self, scope: Scope, ids: Sequence[str], matching: MemoryFilter | None) -> list[str]:
        """The lessons that the episodes taught, and the best practices that quote them."""
        evidence = self.learning.evidence
        rows = evidence.of_episodes(scope, ids) + self.learning.following(scope, ids)
        if matching and matching.is_by_time_alone:
            rows += evidence.inherited(scope)
        practices = evidence.of_topics(scope, [topic(QUOTED, id) for id in ids])
        return [*(row.detail["lesson"] for row in rows if row.kind in (ERROR, FIX)), *(p.episode_id for p in practices)]

    def erase_user(self, user_id: str) -> None:
        for table in self.learning.evidence, self.learning.lessons, self.learning.feedback:
            table.delete_user(user_id)

    def give_feedback(self, scope: Scope, id: str, helpful: bool) -> bool:
        """A scope's feedback on a shared lesson or episode moves no other scope's recall."""
        learning = self.learning
        with self._database.transaction(scope):
            is_episode = any(learning.episodes.positions(layer, [id]) for layer in scope.layers())
            if not (is_episode or self._finder.can_see(scope, id)):
                return False
            learning.feedback.add(scope, id, Feedback(helpful=int(helpful), harmful=int(not helpful)))
            if lesson := learning.lessons.get(scope, id):
                learning.derived_facts.state(lesson)
        return True
