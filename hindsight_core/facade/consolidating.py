"""`consolidate` and `purge_archive`, for one scope or for many."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from hindsight_core.facade.engine import Engine
from hindsight_core.model.checks import check_count, check_flag, check_optional_name
from hindsight_core.model.lessons import Consolidation
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.consolidation.ages import days_before


@dataclass(frozen=True, slots=True)
class Plan:
    """The arguments of a consolidation, which check themselves."""

    task_type: str | None
    older_than_days: float
    min_tasks: int
    dry_run: bool
    purge: bool
    now: datetime

    def __post_init__(self) -> None:
        check_optional_name("task_type", self.task_type)
        days_before(self.now, "older_than_days", self.older_than_days)
        check_count("min_tasks", self.min_tasks)
        check_flag("dry_run", self.dry_run)
        check_flag("purge", self.purge)

    def run(self, engine: Engine, scopes: Iterable[Scope]) -> Consolidation:
        engine.marks.save()
        report, purged = Consolidation(dry_run=self.dry_run), 0
        before = days_before(self.now, "older_than_days", self.older_than_days)
        scopes = list(scopes)
        for scope in scopes:
            engine.lessons.consolidator.consolidate(scope, self.task_type, before, self.min_tasks, report)
        if self.purge:
            purged = purge(engine, scopes, self.task_type, self.dry_run) + report.archived * self.dry_run
        return replace(report, purged=purged)


def purge(engine: Engine, scopes: Iterable[Scope], task_type: str | None, dry_run: bool) -> int:
    check_flag("dry_run", dry_run)
    purged = sum(engine.lessons.consolidator.purge(scope, task_type, dry_run=dry_run) for scope in scopes)
    if purged and not dry_run:
        engine.finish_erasure()
    return purged
