"""Erases what is past its time: expired memories, old traces and, if the application says so, old memories."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hindsight_core.corrections.forgetting import forget_all
from hindsight_core.engine import Engine
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.checks import days_before
from hindsight_core.stores.properties import PropertyTable

_EVERY = timedelta(days=1)
_LOOK_SECONDS = 3_600
_PROPERTY = "pruned"
_FIRST_OPENED = "migrated"


@dataclass(frozen=True, slots=True, kw_only=True)
class Pruning:
    """How many of each were erased or, in a dry run, would be."""

    expired: int
    old: int
    traces: int
    dry_run: bool = False


def prune(engine: Engine, now: datetime, *, dry_run: bool, with_traces: bool = True) -> Pruning:
    options, table = engine.retention, engine.journal.table
    expired = old = traces = 0
    lapsed = days_before(now, "expired_days", options.expired_days)
    for scope in table.scopes_with_expired(lapsed):
        ids = [id for _, id in table.expired([scope], lapsed)]
        expired += len(ids)
        if not dry_run:
            forget_all(engine, scope, ids)
    if options.max_age_days is not None:
        matching = MemoryFilter(before=days_before(now, "max_age_days", options.max_age_days))
        old = sum(engine.forget_where(scope, matching, dry_run, scrubs=False) for scope in engine.scopes())
    if with_traces and options.trace_days is not None:
        traces = engine.traces.erase_before(days_before(now, "trace_days", options.trace_days), dry_run=dry_run)
    if not dry_run and (old or traces):
        engine.finish_forgetting()
    return Pruning(expired=expired, old=old, traces=traces, dry_run=dry_run)


def prune_when_due(engine: Engine, *, with_traces: bool = False) -> None:
    """After a write. Only a process that writes traces prunes them, so a notebook with other options takes none."""
    engine.background.ask(_DailyPruning(engine, with_traces), at_most_every=_LOOK_SECONDS)


@dataclass(frozen=True, slots=True)
class _DailyPruning:
    """A job that is equal to another for the same work, so that it is queued once."""

    engine: Engine
    with_traces: bool

    def __call__(self) -> None:
        properties, key = PropertyTable(self.engine.store.database), f"{_PROPERTY} {self.with_traces:d}"
        now = datetime.now(UTC)
        # A store's first day is spared, so that what is loaded with old dates can be looked at first.
        last = properties.get(key) or properties.get(_FIRST_OPENED)
        if not (last and abs(now - datetime.fromisoformat(last)) < _EVERY):
            prune(self.engine, now, dry_run=False, with_traces=self.with_traces)
            properties.set(key, now.isoformat())
