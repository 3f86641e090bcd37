"""`Hindsight`'s methods that tend every scope."""

from datetime import datetime

from hindsight_core.facade.consolidating import Plan, purge
from hindsight_core.facade.engine import Engine
from hindsight_core.model.checks import time_or_now
from hindsight_core.model.lessons import Consolidation
from hindsight_core.semantic.consolidation.ages import days_before
from hindsight_core.stores.tables.properties import PropertyTable
from hindsight_core.text.terms import hash_label


class Upkeep:
    _engine: Engine

    def consolidate(
        self,
        task_type: str | None = None,
        *,
        older_than_days: float = 30,
        min_tasks: int = 3,
        dry_run: bool = False,
        purge: bool = False,
        now: datetime | None = None,
        every_days: float | None = None,
    ) -> Consolidation:
        """`Memory.consolidate` for every scope.

        With `every_days`, it does nothing until that long after the last such run, by any process. So
        `consolidate(every_days=7)` can be called at each start-up, or daily, and runs weekly.
        """
        engine = self._engine
        plan = Plan(task_type, older_than_days, min_tasks, dry_run, purge, time_or_now("now", now))
        properties, key = PropertyTable(engine.store.database), f"consolidated {hash_label(task_type)}"
        if every_days is not None:
            due_from, last = days_before(plan.now, "every_days", every_days), properties.get(key)
            if last and due_from < datetime.fromisoformat(last) <= plan.now:
                return Consolidation(dry_run=dry_run)
        report = plan.run(engine, engine.lessons.consolidator.table.scopes())
        if every_days is not None and not dry_run:
            properties.set(key, plan.now.isoformat())
        return report

    def purge_archive(self, *, dry_run: bool = False) -> int:
        """`Memory.purge_archive` for every scope."""
        return purge(self._engine, self._engine.lessons.consolidator.table.scopes(), None, dry_run)
