"""Consolidates, purges, and keeps practices true to what is left when their tasks are forgotten.

A practice is committed before any task is archived into it, and each batch checks again what it is about to change.
So a run that dies leaves nothing half done, and two runs at once only share the work.
"""

import logging
from collections.abc import Sequence
from datetime import datetime

from hindsight_core.episodic.index_entries import entry_of
from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.records import Episode
from hindsight_core.model.errors import ModelError
from hindsight_core.model.scope import Scope
from hindsight_core.providers.chat import ChatModel
from hindsight_core.semantic.facts.extraction import ExtractionQueue
from hindsight_core.semantic.lessons.evidence import QUOTED, sources_of, topic
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.practices.archive import ArchiveTable, Member
from hindsight_core.semantic.practices.practice import derive_practice, practice_id, reword_practice, sample
from hindsight_core.semantic.practices.records import Consolidation, Merge, Plan
from hindsight_core.stores.database import batches
from hindsight_core.stores.store import Store

_log = logging.getLogger("hindsight")

# Small enough that other writers are not kept waiting.
_BATCH = 2_000


class Consolidator:
    def __init__(self, store: Store, journal: Journal, learning: Learning, llm: ChatModel | None) -> None:
        self.table = ArchiveTable(store.database)
        self._extractions = ExtractionQueue(store.database)
        self._index = store.index
        self._journal = journal
        self._learning = learning
        self._llm = llm

    def consolidate(self, scope: Scope, plan: Plan, report: Consolidation) -> None:
        """Adds its merges and problems to `report`, and changes nothing in a dry run."""
        groups: dict[str, list[Member]] = {}
        for member in self.table.due(scope, plan.before):
            if plan.task_type in (None, member.task_type):
                groups.setdefault(practice_id(member), []).append(member)
        earlier = self._journal.table.get(scope, list(groups))
        for id, due in sorted(groups.items(), key=lambda group: (group[1][0].task_type or "", group[0])):
            kept = self.table.members(scope, id, sources_of(earlier[id])) if id in earlier else []
            # A corrected task stays in recall as a warning, and only what came after it is a model.
            corrected = self._learning.corrected(scope, [member.id for member in due])
            warning = sorted((member for member in due if member.id in corrected), reverse=True)[:1]
            due = [member for member in due if member.id not in corrected]
            if not due or (not kept and len(due) < plan.min_tasks):
                continue
            tasks = self._load(scope, [member for member in (*kept, *due) if not warning or member > warning[0]])
            practice = self._derive(id, tasks)
            if practice and plan.dry_run:
                report.merges.append(Merge(**scope._asdict(), practice=practice, archived=len(due)))
            elif practice:
                practice = self._reworded(practice, tasks, report.problems)
                if self._write(scope, practice, tasks) and (archived := self._archive(scope, id, due, plan.before)):
                    report.merges.append(Merge(**scope._asdict(), practice=practice, archived=archived))

    def purge(self, scope: Scope, task_type: str | None = None, *, dry_run: bool = False) -> int:
        """Erase archived tasks. What was learnt from them stays, which is why this goes around the journal."""
        groups: dict[str, list[str]] = {}
        for id, its_practice in self.table.practices_of(scope, task_type):
            groups.setdefault(its_practice, []).append(id)
        if dry_run:
            return sum(map(len, groups.values()))
        purged = 0
        for its_practice, ids in groups.items():
            for batch in batches(ids, _BATCH):
                with self._journal.erasing(scope):
                    still = [member.id for member in self.table.members(scope, its_practice, batch)]
                    self._learning.bequeath(scope, still, its_practice)
                    self._extractions.delete(scope, still)
                    self._journal.table.delete(scope, still)
                purged += len(still)
        return purged

    def erase(self, scope: Scope, ids: Sequence[str]) -> bool:
        """Forget episodes. A practice written from any is written anew, and a practice's tasks return to recall.

        False if nothing was left of any of them, even in a practice.
        """
        with self._journal.transaction(scope):
            practices = self.table.practices_among(scope, ids)
            quoting = self._learning.evidence.of_topics(scope, [topic(QUOTED, id) for id in ids])
            count = self._journal.remove(scope, ids)
            for id in sorted({row.episode_id for row in quoting}.difference(practices)):
                if practice := self.from_archive(scope, id):
                    self._journal.write(scope, [practice])
                else:
                    self._journal.remove(scope, [id])
                    practices.append(id)
            self._learning.disinherit(scope, practices)
            for id in practices:
                self._release(scope, id)
        return bool(count or quoting)

    def from_archive(self, scope: Scope, id: str) -> Episode | None:
        return self._derive(id, self._load(scope, self.table.archived(scope, id)))

    def _derive(self, id: str, tasks: Sequence[Episode]) -> Episode | None:
        return derive_practice(id, [self._learning.as_read(task) for task in tasks])

    def _load(self, scope: Scope, members: Sequence[Member]) -> list[Episode]:
        ids = sample(members)
        tasks = self._journal.table.get(scope, ids, with_steps=True)
        return [tasks[id] for id in ids if id in tasks]

    def _reworded(self, practice: Episode, tasks: Sequence[Episode], problems: list[str]) -> Episode:
        try:
            return reword_practice(self._llm, practice, tasks) if self._llm else practice
        except ModelError as error:
            problems.append(f"{error} {practice.id} was derived from its tasks' tool sequence instead.")
            _log.warning("%s", problems[-1])
            return practice

    def _write(self, scope: Scope, practice: Episode, tasks: Sequence[Episode]) -> bool:
        """Writes nothing if one of the tasks was forgotten or replaced while the practice was being written."""

        def are_unchanged() -> bool:
            stored = self._journal.table.get(scope, [task.id for task in tasks], with_steps=True)
            return all(task.id in stored and _content(stored[task.id]) == _content(task) for task in tasks)

        return self._journal.write(scope, [practice], only_if=are_unchanged)

    def _archive(self, scope: Scope, id: str, due: Sequence[Member], before: datetime) -> int:
        count = 0
        # Latest first, so that the practice's sources are in the archive for a run that has to carry on from here.
        for batch in batches([member.id for member in sorted(due, reverse=True)], _BATCH):
            with self._journal.transaction(scope):
                if not self.table.practices_among(scope, [id]):
                    break
                archived = self.table.archive(scope, batch, id, before)
                self._index.remove(scope, archived)
            count += len(archived)
        return count

    def _release(self, scope: Scope, id: str) -> None:
        """The tasks are found by keyword at once, and get their vectors back with other pending work."""
        for batch in batches(self.table.release(scope, id), _BATCH):
            filed = self._journal.table.filed(scope, batch)
            self._index.put(scope, [entry_of(item.episode, item.position, item.likeness, None) for item in filed])


def _content(task: Episode) -> tuple[object, ...]:
    return task.at, task.task_type, task.status, task.request, task.text, task.steps
