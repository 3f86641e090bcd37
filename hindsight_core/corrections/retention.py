"""Erases what is past its time: expired memories, old traces and, if the application says so, old memories."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hindsight_core.corrections.forgetting import forget_expired
from hindsight_core.engine import Engine
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.checks import days_before
from hindsight_core.model.errors import StoreError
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
            forget_expired(engine, scope, ids)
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
    key = f"{_PROPERTY} {with_traces:d}"
    if time.monotonic() < engine.next_looks.get(key, -math.inf):
        return
    engine.next_looks[key] = time.monotonic() + _LOOK_SECONDS
    properties, now = PropertyTable(engine.store.database), datetime.now(UTC)

    def job() -> None:
        prune(engine, now, dry_run=False, with_traces=with_traces)
        properties.set(key, now.isoformat())

    # It is asked here, so that no thread is started for nothing. The write that came before must not seem to fail.
    with suppress(StoreError):
        # A store's first day is spared, so that what is loaded with old dates can be looked at first.
        last = properties.get(key) or properties.get(_FIRST_OPENED)
        if not (last and abs(now - datetime.fromisoformat(last)) < _EVERY):
            engine.background.ask(job)
