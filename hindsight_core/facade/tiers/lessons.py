"""Wires lessons, confidence and consolidation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hindsight_core.facade.core import Core
from hindsight_core.facade.tiers.facts import FactTier
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.scope import Scope
from hindsight_core.recall.lessons import LessonFinder
from hindsight_core.recall.weighing import Weigher
from hindsight_core.semantic.consolidation.consolidator import Consolidator
from hindsight_core.semantic.lesson_options import LessonOptions
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.lessons.records import export_records, read_records
from hindsight_core.stores.tables.tallies import Showing, Tally


class LessonTier:
    def __init__(self, core: Core, options: LessonOptions, facts: FactTier) -> None:
        self.options = options
        self.learning = Learning(core.store.database, facts.graph)
        self.finder = LessonFinder(self.learning, options)
        self.consolidator = Consolidator(core.store, core.journal, self.learning, core.llm)
        self.find = self.finder.find
        self.weigh = Weigher(self.learning, options).weigh
        self.scopes = self.learning.tallies.scopes
        self._journal = core.journal
        self._graph = facts.graph
        core.journal.derivations.append(self.learning)
        core.journal.on_removed.append(self.learning.tallies.delete_episodes)
        self.consolidator.on_purged += [self.learning.tallies.delete_episodes, facts.extraction.queue.delete]
        core.user_erasers.append(self.learning.delete_user)

    def mark_shown(self, scope: Scope, task_id: str, lesson_ids: Sequence[str]) -> None:
        with self._journal.transaction(scope):
            task = self._journal.table.get(scope, [task_id], with_steps=True).get(task_id)
            if task and task.kind != "task":
                raise InvalidInputError(f"{task_id!r} is a {task.kind}. Pass the id of the task that saw the lessons.")
            # An error made before the lesson was shown did not recur in spite of it.
            steps = len(task.steps) if task and task.status in ("running", "abandoned") else 0
            self._add_showings(scope, [Showing(task_id, id, steps) for id in dict.fromkeys(lesson_ids)])

    def give_feedback(self, scope: Scope, id: str, helpful: bool) -> bool:
        """False if the scope can see no such memory. Its feedback on a shared one moves no other scope's recall."""
        with self._journal.transaction(scope):
            is_episode = any(self._journal.table.positions(layer, [id]) for layer in scope.layers())
            if is_episode or self.finder.can_see(scope, id):
                self.learning.tallies.add(scope, id, Tally(helpful=int(helpful), harmful=int(not helpful)))
                if lesson := self.learning.lessons.get(scope, id):
                    self.learning.teaching.state(lesson)
                return True
            if self._graph.give_feedback(scope, id, helpful):
                return True
        if any(self._graph.table.get(layer, [id]) for layer in scope.layers()):
            raise InvalidInputError(
                f"{id!r} is a shared fact, so feedback would change it for others too. "
                "Give it through shared_by_agents() or shared_by_everyone(), whichever holds the fact."
            )
        return False

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]:
        """What cannot be derived from the scope's episodes."""
        return export_records(self.learning, scope)

    def restore(self, scope: Scope, records: Iterable[Mapping[str, Any]]) -> None:
        """Take back all of a scope's records, after its episodes. Doing it twice changes nothing."""
        tallies, showings, evidence = read_records(records)
        learning = self.learning
        with self._journal.transaction(scope):
            for id, tally in tallies.items():
                if tally.forgotten_through is not None:
                    learning.forget_through(scope, id, tally.forgotten_through)
            counted = learning.tallies.get(scope, list(tallies))
            for id, tally in tallies.items():
                before = counted.get(id, Tally())
                learning.tallies.put(scope, id, before._replace(helpful=tally.helpful, harmful=tally.harmful))
            self._add_showings(scope, showings)
            learning.disinherit(scope, sorted({row.episode_id for row in evidence}))
            learning.add(scope, evidence)

    def _add_showings(self, scope: Scope, showings: Sequence[Showing]) -> None:
        ids = list(dict.fromkeys(showing.episode_id for showing in showings))
        known = {showing[:2] for showing in self.learning.tallies.showings(scope, ids)}
        if new := [showing for showing in showings if showing[:2] not in known]:
            tasks = self._journal.table.get(scope, ids, with_steps=True)
            self.learning.settle(scope, new, {id: task for id, task in tasks.items() if task.status != "running"})
