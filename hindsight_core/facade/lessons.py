"""`Memory`'s methods for lessons, feedback and consolidation."""

from collections.abc import Iterable
from datetime import datetime

from hindsight_core.facade.consolidating import Plan, purge
from hindsight_core.facade.scoped import Scoped
from hindsight_core.model.checks import (
    check_count,
    check_flag,
    check_list,
    check_name,
    check_optional_name,
    check_text,
    time_or_now,
)
from hindsight_core.model.errors import NotFoundError
from hindsight_core.model.lessons import Consolidation, Lesson

_LARGEST_LIMIT = 2**62


class LessonMemory(Scoped):
    def lessons(self, tool: str | None = None, *, limit: int | None = None) -> list[Lesson]:
        """This scope's own lessons, those seen most often and most lately first."""
        tier = self._engine.lessons
        tools = None if check_optional_name("tool", tool) is None else [str(tool)]
        limit = _LARGEST_LIMIT if limit is None else check_count("limit", limit, 1, _LARGEST_LIMIT)
        self._engine.recorder.close_abandoned(self._scope)
        rows = tier.learning.lessons.leading([self._scope], tools, limit)
        return tier.finder.read(self._scope, [(row, 1) for row in sorted(rows, key=lambda r: (-r.standing, r.id))])

    def mark_shown(self, task_id: str, lessons: Iterable[Lesson | str]) -> None:
        """Note that a task's agent was shown these lessons, so that each can count whether its mistake recurred.

        The task may be under way, finished, or recorded later under this id. Saying it twice counts once.
        """
        check_name("task_id", task_id)
        ids = [
            lesson.id if isinstance(lesson, Lesson) else check_name("Each of lessons", lesson)
            for lesson in check_list("lessons", lessons, "lessons or their ids")
        ]
        if ids:
            self._engine.lessons.mark_shown(self._scope, task_id, ids)

    def feedback(self, id: str, helpful: bool) -> None:
        """Say that an episode, lesson or fact helped, or did harm. That moves its confidence in this scope's recall."""
        if not self._engine.lessons.give_feedback(self._scope, check_text("id", id), check_flag("helpful", helpful)):
            raise no_such_memory(id)

    def consolidate(
        self,
        task_type: str | None = None,
        *,
        older_than_days: float = 30,
        min_tasks: int = 3,
        dry_run: bool = False,
        purge: bool = False,
        now: datetime | None = None,
    ) -> Consolidation:
        """Merge old tasks that were never recalled into a best practice for each type, and archive them.

        A type is left alone until `min_tasks` are due. A dry run changes nothing and calls no model.
        `purge` erases the archive afterwards.
        """
        plan = Plan(task_type, older_than_days, min_tasks, dry_run, purge, time_or_now("now", now))
        return plan.run(self._engine, [self._scope])

    def purge_archive(self, *, dry_run: bool = False) -> int:
        """Erase the archived tasks, and return how many there were. Their practices, lessons and facts stay."""
        return purge(self._engine, [self._scope], None, dry_run)


def no_such_memory(id: str) -> NotFoundError:
    return NotFoundError(f"There is no memory {id[:200]!r} in this scope. Check the id, the user and the agent.")
