"""Which scopes hold what an earlier release derived from their tasks, and how such a task reads today."""

import re
from dataclasses import replace

from hindsight_core.episodic.calls.call import calls_of
from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.summary import derive_lesson, derive_summary
from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import IN_SCOPE, Database
from hindsight_core.stores.table import Table
from hindsight_core.text.addressing import addresses_assistant

_DERIVED_LESSON = (
    r"(?:{0}) worked (?:with|after|when) .*|retrying (?:{0}) did not help \(\d+ tries\)|(?:{0}).*(?:后成功|次仍失败)"
)
_ANSWERED = re.compile(r"(?:answered: |答复：)(.*?)(?:; lesson: |；教训：|\Z)")


class Outdated(Table):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._scopes: set[Scope] | None = None

    @property
    def scopes(self) -> set[Scope]:
        """Read once: only a migration or an import adds one, and the process that does so also sees to it."""
        if self._scopes is None:
            self._scopes = {Scope(*row) for row in self._database.query("SELECT user_id, agent_id FROM outdated")}
        return self._scopes

    def holds(self, scope: Scope) -> bool:
        return bool(self._database.query(f"SELECT 1 FROM outdated WHERE {IN_SCOPE}", scope))

    def mark(self, scope: Scope) -> None:
        with self._database.transaction(scope):
            self._database.execute("INSERT INTO outdated VALUES (?, ?) ON CONFLICT DO NOTHING", scope)
        self.scopes.add(scope)

    def clear(self, scope: Scope) -> None:
        with self._database.transaction(scope):
            self._database.execute(f"DELETE FROM outdated WHERE {IN_SCOPE}", scope)
        self.scopes.discard(scope)

    def delete_user(self, user_id: str) -> None:
        self._delete_user(user_id, "outdated")


def brought_up_to_date(task: Episode, as_read: Episode) -> Episode | None:
    """None if its lesson and summary can stand. Those that the application or a language model wrote always can.

    Args:
        as_read: The task, with its steps judged as they would be today.
    """
    if task.kind != "task" or task.status == "running" or not (calls := calls_of(as_read.steps)):
        return None
    if not any(call.sort != "typed" or call.has_failed for call in calls):
        return None
    tools = "|".join(re.escape(name) for name in {call.step.name for call in calls})
    is_derived = task.lesson is None or re.fullmatch(_DERIVED_LESSON.format(tools), task.lesson)
    lesson = derive_lesson(as_read, calls) if is_derived else task.lesson
    has_orders = any(call.has_failed for call in calls) and addresses_assistant(task.text)
    if lesson == task.lesson and all(call.sort == "typed" for call in calls) and not has_orders:
        return None
    text = task.text
    if re.search(rf" → …?(?:{tools})(?:[×,;；]|\Z)", text) or has_orders:
        # Format 4 kept an answer only in the summary.
        answer = task.answer or next(iter(_ANSWERED.findall(text)), None)
        text = derive_summary(replace(as_read, lesson=lesson), answer, calls)
    return None if (text, lesson) == (task.text, task.lesson) else replace(task, text=text, lesson=lesson)
