"""Derives lessons again from the tasks that an earlier release stored. Feedback is kept, and false fixes go.

Every step can be done twice, so a run that dies is simply begun again, and two at once do no harm.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from hindsight_core.episodic.calls.call import error_line, without_echoed_call
from hindsight_core.episodic.calls.recoveries import recoveries
from hindsight_core.episodic.calls.sorts import use_of
from hindsight_core.episodic.error_signature import split_typed
from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.outdated import brought_up_to_date
from hindsight_core.episodic.records import Episode, Step
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.lessons.evidence import ERROR, FIX, lesson_from, lesson_id
from hindsight_core.semantic.lessons.feedback import Feedback
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.practices.consolidator import Consolidator
from hindsight_core.semantic.practices.practice import WATCH_FOR
from hindsight_core.text.addressing import addresses_assistant
from hindsight_core.threads import Background

STILL_RELEARNING = "Lessons are still being derived again from older tasks, and some are missing. catch_up() waits."

_BATCH = 100
# A recall waits for this many tasks, once. More are done in the background.
_AT_ONCE = 500
_WHOLE_TEXTS = ("command", "cmd", "sql", "code", "ref", "target")
_DERIVED_OPENINGS = ("For requests like", "Call ", "The latest that")


class Relearning:
    def __init__(
        self, journal: Journal, learning: Learning, consolidator: Consolidator, background: Background
    ) -> None:
        self._journal = journal
        self._outdated = journal.outdated
        self._learning = learning
        self._consolidator = consolidator
        self._background = background
        self._waiting: set[Scope] = set()

    def begin(self, scope: Scope) -> bool:
        """False if some of it is left to the background."""
        for layer in self._outdated.scopes.intersection(scope.layers()) - self._waiting:
            if len(self._task_ids(layer)) <= _AT_ONCE:
                self._relearn(layer)
            else:
                self._waiting.add(layer)
        if left := self._outdated.scopes.intersection(scope.layers()):
            self._background.ask(self._work)
        return not left

    def finish(self, scope: Scope) -> None:
        for layer in self._outdated.scopes.intersection(scope.layers()):
            self._relearn(layer)

    def finish_all(self) -> None:
        for scope in sorted(self._outdated.scopes):
            self._relearn(scope)

    def _work(self) -> None:
        for scope in list(self._waiting):
            self._relearn(scope, lambda: not self._background.is_closing)
            self._waiting.discard(scope)

    def _relearn(self, scope: Scope, may_go_on: Callable[[], bool] = lambda: True) -> None:
        if self._outdated.holds(scope):
            self._carry_feedback(scope)
            # The user's turns too, since one may correct a task.
            ids = self._journal.table.ids_in_order(scope, ("task", "turn"))
            for batch in _batches(ids):
                if not may_go_on():
                    return
                self._derive_again(scope, batch)
            self._mend_what_was_purged(scope)
        self._outdated.clear(scope)

    def _task_ids(self, scope: Scope) -> list[str]:
        return self._journal.table.ids(scope, MemoryFilter(kind="task"))

    def _load(self, scope: Scope, ids: Sequence[str]) -> list[Episode]:
        found = self._journal.table.get(scope, ids, with_steps=True)
        return [found[id] for id in ids if id in found and found[id].status != "running"]

    def _derive_again(self, scope: Scope, ids: Sequence[str]) -> None:
        pairs = ((old, brought_up_to_date(old, self._learning.as_read(old))) for old in self._load(scope, ids))
        if changed := [(old, new) for old, new in pairs if new]:
            self._journal.reword(scope, *zip(*changed, strict=True))
        with self._journal.transaction(scope):
            self._learning.relearn(scope, self._load(scope, ids))

    def _carry_feedback(self, scope: Scope) -> None:
        """A general tool's lessons have new ids, since each is now about one program, table or site."""
        table = self._learning.feedback
        if not (known := {id for id in table.all(scope) if id.startswith("lesson-")}):
            return
        heirs: dict[str, set[str]] = {}
        for batch in _batches(self._task_ids(scope)):
            for task in self._load(scope, batch):
                for recovery in recoveries(self._learning.as_read(task)):
                    if (old := _released_id(task.steps[recovery.failed.number])) in known:
                        heirs.setdefault(old, set()).add(lesson_from(recovery))
        with self._journal.transaction(scope):
            for old, counts in table.get(scope, [old for old, new in heirs.items() if old not in new]).items():
                for id in heirs[old]:
                    table.put(scope, id, _sum(counts, table.get(scope, [id]).get(id, Feedback())))
                showings = [each for each in table.all_showings(scope) if each.lesson_id == old]
                table.put_showings(scope, [each._replace(lesson_id=id) for each in showings for id in heirs[old]])
                table.delete_showings_of(scope, old)
                table.delete_episodes(scope, [old])

    def _mend_what_was_purged(self, scope: Scope) -> None:
        """With its tasks gone, a general tool's fix cannot be checked, and so is not kept."""
        with self._journal.transaction(scope):
            rows = self._learning.evidence.inherited(scope)
            errors = {row.detail["lesson"]: row.detail for row in rows if row.kind == ERROR}
            untrue = [
                row
                for row in rows
                if (row.kind == FIX and _is_unfounded(row.detail, errors.get(row.detail["lesson"])))
                or (row.kind == ERROR and addresses_assistant("".join(row.detail["parts"])))
            ]
            self._learning.drop(scope, untrue)
        for practice in self._load(scope, self._journal.table.ids(scope, MemoryFilter(kind="practice"))):
            tools = practice.metadata.get("tools")
            is_general = isinstance(tools, list) and any(use_of(str(tool), None).sort != "typed" for tool in tools)
            is_doubtful = is_general or any(f"with {key}=" in practice.text for key in _WHOLE_TEXTS)
            is_derived = practice.text.partition("] ")[2].startswith(_DERIVED_OPENINGS)
            if is_doubtful and is_derived and "steps that worked" not in practice.text:
                anew = self._consolidator.from_archive(scope, practice.id)
                text = anew.text if anew else practice.text.partition(WATCH_FOR)[0]
                self._journal.reword(scope, [practice], [replace(practice, text=text)])


def _is_unfounded(fix: dict[str, object], error: dict[str, str] | None) -> bool:
    changes = fix["changes"]
    if "words" in fix or not isinstance(changes, list):
        return False
    arguments = {path: f"{before} {after}" for path, before, after in changes}
    return use_of(error["tool"] if error else "", arguments).sort != "typed" or not arguments.keys().isdisjoint(
        _WHOLE_TEXTS
    )


def _released_id(step: Step) -> str | None:
    """Store format 4 read every tool as a typed one."""
    if step.error is None:
        return None
    return lesson_id(step.name, split_typed(error_line(without_echoed_call(step.error)), step.arguments))


def _sum(first: Feedback, second: Feedback) -> Feedback:
    through = [each.forgotten_through for each in (first, second) if each.forgotten_through is not None]
    helpful, harmful, shown, recurred = (a + b for a, b in zip(first[:4], second[:4], strict=True))
    return Feedback(helpful, harmful, shown, recurred, max(through, default=None))


def _batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))
