"""Derives lessons again from the tasks that an earlier release stored. Feedback is kept, and false fixes go.

Every step can be done twice, so a run that dies is simply begun again, and two at once do no harm.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import add

from hindsight_core.episodic.calls.call import error_line, without_echoed_call
from hindsight_core.episodic.calls.recoveries import recoveries
from hindsight_core.episodic.calls.sorts import use_of
from hindsight_core.episodic.error_signature import split_typed
from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.outdated import brought_up_to_date
from hindsight_core.episodic.records import Episode, EpisodeHit, Step
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.lessons.digest import was_typed
from hindsight_core.semantic.lessons.evidence import ERROR, FIX, lesson_from, lesson_id
from hindsight_core.semantic.lessons.feedback import Feedback
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.practices.consolidator import Consolidator
from hindsight_core.semantic.practices.practice import WATCH_FOR
from hindsight_core.stores.database import batches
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

    def meanwhile(self, hits: Sequence[EpisodeHit]) -> Sequence[EpisodeHit]:
        """The hits as they will read once the background has got to them."""
        if not self._outdated.scopes:
            return hits
        return [self._as_it_will_read(hit) if hit.scope in self._outdated.scopes else hit for hit in hits]

    def finish(self, scope: Scope) -> None:
        for layer in self._outdated.scopes.intersection(scope.layers()):
            self._relearn(layer)

    def finish_all(self) -> None:
        for scope in sorted(self._outdated.scopes):
            self._relearn(scope)

    def _as_it_will_read(self, hit: EpisodeHit) -> EpisodeHit:
        episode = hit.episode
        if _is_doubtful(episode):
            episode = replace(episode, text=episode.text.partition(WATCH_FOR)[0])
        for task in self._load(hit.scope, [hit.id]) if hit.kind == "task" else ():
            episode = replace(brought_up_to_date(task, self._learning.as_read(task)) or task, steps=())
        return replace(hit, episode=episode, text=episode.text)

    def _work(self) -> None:
        for scope in list(self._waiting):
            self._relearn(scope, lambda: not self._background.is_closing)
            self._waiting.discard(scope)

    def _relearn(self, scope: Scope, may_go_on: Callable[[], bool] = lambda: True) -> None:
        if self._outdated.holds(scope):
            self._carry_feedback(scope)
            # The user's turns too, since one may correct a task.
            ids = self._journal.table.ids_in_order(scope, ("task", "turn"))
            for batch in batches(ids, _BATCH):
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
            episodes = self._load(scope, ids)
            self._learning.relearn(scope, episodes)
            # An import brings the facts of lessons that are now known by other ids.
            released = {id for episode in episodes for step in episode.steps if (id := _released_id(step))}
            gone = [id for id in sorted(released) if not self._learning.lessons.get(scope, id)]
            self._learning.derived_facts.graph.withdraw(scope, gone, ["lesson"])

    def _carry_feedback(self, scope: Scope) -> None:
        """A general tool's lessons have new ids, since each is now about one program, table or site."""
        table = self._learning.feedback
        if not (known := {id for id in table.all(scope) if id.startswith("lesson-")}):
            return
        heirs: dict[str, set[str]] = {}
        for batch in batches(self._task_ids(scope), _BATCH):
            for task in self._load(scope, batch):
                for recovery in recoveries(self._learning.as_read(task)):
                    if (old := _released_id(task.steps[recovery.failed.number])) in known:
                        heirs.setdefault(old, set()).add(lesson_from(recovery))
        with self._journal.transaction(scope):
            self._hand_on(scope, {old: ids for old, ids in heirs.items() if old not in ids})

    def _hand_on(self, scope: Scope, heirs: dict[str, set[str]]) -> None:
        """An export that is imported twice hands the same on twice, and it counts once."""
        table, inherited = self._learning.feedback, dict[str, Feedback]()
        for old, counts in table.get(scope, list(heirs)).items():
            for id in heirs[old]:
                inherited[id] = _joined(counts, inherited.get(id, Feedback()), add)
        own = table.get(scope, list(inherited))
        for id, counts in inherited.items():
            table.put(scope, id, _joined(counts, own.get(id, Feedback()), max))
        stored = {showing[:2]: showing for showing in table.all_showings(scope)}
        renamed = {
            (task, id): showing._replace(lesson_id=id)
            for (task, old), showing in stored.items()
            for id in heirs.get(old, ())
            if (task, id) not in stored
        }
        tasks = self._load(scope, sorted({task for task, _ in renamed}))
        self._learning.settle(scope, list(renamed.values()), {task.id: task for task in tasks})
        for old in heirs:
            table.delete_showings_of(scope, old)
        table.delete_episodes(scope, list(heirs))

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
            self._learning.drop(scope, untrue, redigesting=rows)
        for practice in self._load(scope, self._journal.table.ids(scope, MemoryFilter(kind="practice"))):
            if _is_doubtful(practice):
                anew = self._consolidator.from_archive(scope, practice.id)
                text = anew.text if anew else practice.text.partition(WATCH_FOR)[0]
                if text != practice.text:
                    self._journal.reword(scope, [practice], [replace(practice, text=text)])


def _is_doubtful(practice: Episode) -> bool:
    """Whether it is a practice that an earlier release derived from a general tool's calls."""
    tools, text = practice.metadata.get("tools"), practice.text
    if practice.kind != "practice" or not text.partition("] ")[2].startswith(_DERIVED_OPENINGS):
        return False
    is_general = isinstance(tools, list) and any(use_of(str(tool), None).sort != "typed" for tool in tools)
    return "steps that worked" not in text and (is_general or any(f"with {key}=" in text for key in _WHOLE_TEXTS))


def _is_unfounded(fix: dict[str, object], error: dict[str, str] | None) -> bool:
    changes = fix["changes"]
    if "words" in fix or not isinstance(changes, list):
        return False
    return not was_typed(error["tool"] if error else "", changes) or any(path in _WHOLE_TEXTS for path, *_ in changes)


def _released_id(step: Step) -> str | None:
    """Store format 4 read every tool as a typed one."""
    if step.error is None:
        return None
    return lesson_id(step.name, split_typed(error_line(without_echoed_call(step.error)), step.arguments))


def _joined(first: Feedback, second: Feedback, join: Callable[[int, int], int]) -> Feedback:
    through = [each.forgotten_through for each in (first, second) if each.forgotten_through is not None]
    helpful, harmful, shown, recurred = map(join, first[:4], second[:4])
    return Feedback(helpful, harmful, shown, recurred, max(through, default=None))
