"""Every scope's conversations: opening, listing, erasing and exporting them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b
from typing import Any

from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.records import Episode
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.checks import MAX_NAME_CHARS, check_name
from hindsight_core.model.scope import Scope
from hindsight_core.providers.chat import as_chat_model
from hindsight_core.stores.database import Database
from hindsight_core.traces.table import TraceTable
from hindsight_core.working.context_window import ContextWindow
from hindsight_core.working.log import Log, Reword
from hindsight_core.working.options import WorkingOptions, overruled
from hindsight_core.working.session import Session
from hindsight_core.working.storage import ConversationTable, LogStore, ProcessLogs, SessionInfo
from hindsight_core.working.view import Setup


class Conversations:
    """Also the `Section` of an export that holds them, with one record each."""

    def __init__(self, database: Database, journal: Journal, defaults: Setup) -> None:
        self.options = options = defaults.options
        self._defaults = defaults
        self._journal = journal
        self._scrub = database.scrub
        self._in_process = ProcessLogs()
        self._table = ConversationTable(database)
        self._traces = TraceTable(database)
        self._lasting: LogStore = self._table
        self._redis = None
        if options.redis_url is not None:
            # These load the driver.
            from hindsight_core.stores.redis_connection import RedisConnection
            from hindsight_core.working.redis_logs import RedisLogs

            self._redis = RedisConnection(options.redis_url, options.redis_wait)
            self._lasting = RedisLogs(self._redis, options.ttl)
        # Erasure also reaches what the table got before Redis was set up.
        self._erasable: list[LogStore] = list(dict.fromkeys([self._lasting, self._table, self._in_process]))

    def session(self, scope: Scope, id: str, overrides: Mapping[str, Any]) -> Session:
        setup = self._setup(overrides)
        log = Log(self._store(setup.options), scope, id, on_emptied=partial(self._finish_clearing, scope, id))
        return Session(log, setup, partial(self._keep_summary, scope))

    def context_window(self, scope: Scope, overrides: Mapping[str, Any]) -> ContextWindow:
        return ContextWindow(self._setup(overrides), partial(self._keep_summary, scope))

    def latest(self, scope: Scope) -> list[SessionInfo]:
        """Those that `session` opens by default, the latest first."""
        heads = self._store(self.options).heads(scope)
        found = [SessionInfo(id, head.messages, head.created_at, head.updated_at) for id, head in heads.items()]
        return sorted(found, key=lambda info: (info.updated_at, info.id), reverse=True)

    def select(self, scope: Scope, matching: MemoryFilter) -> list[str]:
        """Times alone match a conversation by when it was last added to, and a `session_id` alone by its id."""
        if not matching.reaches_conversations:
            return []
        return [
            info.id
            for info in self.latest(scope)
            if matching.session_id in (None, info.id)
            and (matching.since is None or matching.since <= info.updated_at)
            and (matching.before is None or info.updated_at < matching.before)
        ]

    def erase(self, scope: Scope, id: str) -> bool:
        """Erase a log, its traces and the summary kept of it. False if there was none of them."""
        erased = [store.erase(scope, id) for store in self._erasable]
        with self._journal.erasing(scope):
            erased.append(self._traces.erase_where(scope, MemoryFilter(session_id=id)))
            erased.append(self._traces.erase_quoting(scope, [_summary_id(id)]))
            return bool(self._journal.remove(scope, [_summary_id(id)])) or any(erased)

    def reword(self, scope: Scope, reworded: Reword, *, dry_run: bool) -> list[str]:
        """Returns the ids of those that changed, whose traces are erased. Redis comes last, since it may be down."""
        changed = set()
        for store in reversed(self._erasable):
            for id in store.heads(scope):
                if Log(store, scope, id).reword(reworded, dry_run=dry_run):
                    changed.add(id)
                    if not dry_run:
                        self._erase_traces(scope, id)
        return sorted(changed)

    def erase_user(self, user_id: str) -> None:
        for store in self._erasable:
            store.erase_user(user_id)

    def scopes(self) -> set[Scope]:
        return self._store(self.options).scopes() | self._table.scopes()

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]:
        """The store's own table is always read, since the settings may already name the Redis that it is moving to."""
        usual = self._store(self.options)
        for id in sorted(usual.heads(scope).keys() | self._table.heads(scope).keys()):
            if data := Log(usual, scope, id).export() or Log(self._table, scope, id).export():
                yield data

    def restore(self, scope: Scope, records: Sequence[Mapping[str, Any]]) -> None:
        for record in records:
            Log(self._lasting, scope, check_name("id", record.get("id", ""))).restore(record)

    def close(self) -> None:
        if self._redis:
            self._redis.close()

    def _finish_clearing(self, scope: Scope, id: str) -> None:
        self._erase_traces(scope, id)
        self._scrub()

    def _erase_traces(self, scope: Scope, id: str) -> None:
        with self._journal.erasing(scope):
            self._traces.erase_where(scope, MemoryFilter(session_id=id))

    def _store(self, options: WorkingOptions) -> LogStore:
        return self._lasting if options.persist else self._in_process

    def _setup(self, overrides: Mapping[str, Any]) -> Setup:
        options = overruled(self.options, overrides)
        llm = self._defaults.llm if options.llm is None else as_chat_model(options.llm)
        return replace(self._defaults, options=options, llm=llm)

    def _keep_summary(self, scope: Scope, id: str, is_wanted: Callable[[], bool], text: str) -> Episode | None:
        # As a task is, it is found by what was asked, which its first line tells.
        request, now = text.partition("\n")[0], datetime.now(UTC)
        episode = Episode(id=_summary_id(id), kind="conversation", text=text, request=request, at=now, session_id=id)
        return episode if self._journal.write(scope, [episode], only_if=is_wanted) else None


def _summary_id(id: str) -> str:
    if len(name := f"conversation:{id}") <= MAX_NAME_CHARS:
        return name
    return f"conversation#{blake2b(id.encode('utf-8', 'surrogatepass'), digest_size=16).hexdigest()}"
