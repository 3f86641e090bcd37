"""Wires the working tier."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b
from typing import Any

from hindsight_core.facade.core import Core
from hindsight_core.model.checks import MAX_NAME_CHARS
from hindsight_core.model.conversations import LogStore, SessionInfo
from hindsight_core.model.episodes import Episode
from hindsight_core.model.scope import Scope
from hindsight_core.providers.chat import as_chat_model
from hindsight_core.stores.process_logs import ProcessLogs
from hindsight_core.stores.tables.conversations import ConversationTable
from hindsight_core.working import ContextWindow, Session, WorkingOptions
from hindsight_core.working.log import Log
from hindsight_core.working.options import overruled
from hindsight_core.working.view import Setup


class WorkingTier:
    def __init__(self, core: Core, options: WorkingOptions) -> None:
        self.options = options
        self._core = core
        self._in_process = ProcessLogs()
        table = ConversationTable(core.store.database)
        self._lasting: LogStore = table if options.redis_url is None else _open_redis(core, options.redis_url, options)
        # Erasure also reaches what the table got before Redis was set up.
        self._erasable: list[LogStore] = list(dict.fromkeys([self._lasting, table, self._in_process]))
        core.user_erasers += [store.erase_user for store in self._erasable]

    def session(self, scope: Scope, id: str, overrides: Mapping[str, Any]) -> Session:
        setup = self._setup(overrides)
        log = Log(self._store(setup.options), scope, id)
        return Session(log, setup, partial(self._keep_summary, scope))

    def context_window(self, scope: Scope, overrides: Mapping[str, Any]) -> ContextWindow:
        return ContextWindow(self._setup(overrides), partial(self._keep_summary, scope))

    def conversations(self, scope: Scope) -> list[SessionInfo]:
        """Those that `session` opens by default, the latest first."""
        heads = self._store(self.options).heads(scope)
        found = [SessionInfo(id, head.messages, head.created_at, head.updated_at) for id, head in heads.items()]
        return sorted(found, key=lambda info: (info.updated_at, info.id), reverse=True)

    def scopes(self) -> set[Scope]:
        return self._store(self.options).scopes()

    def erase(self, scope: Scope, id: str) -> bool:
        """Erase a log and the summary kept of it. False if there was neither."""
        erased = [store.erase(scope, id) for store in self._erasable]
        return bool(self._core.journal.remove(scope, [_summary_id(id)])) or any(erased)

    def _store(self, options: WorkingOptions) -> LogStore:
        return self._lasting if options.persist else self._in_process

    def _setup(self, overrides: Mapping[str, Any]) -> Setup:
        options = overruled(self.options, overrides)
        llm = self._core.llm if options.llm is None else as_chat_model(options.llm)
        return Setup(options, llm, self._core.recorder.is_error)

    def _keep_summary(self, scope: Scope, id: str, is_wanted: Callable[[], bool], text: str) -> Episode | None:
        # As a task is, it is found by what was asked, which its first line tells.
        request, now = text.partition("\n")[0], datetime.now(UTC)
        episode = Episode(id=_summary_id(id), kind="conversation", text=text, request=request, at=now, session_id=id)
        return episode if self._core.journal.write(scope, [episode], only_if=is_wanted) else None


def _open_redis(core: Core, url: str, options: WorkingOptions) -> LogStore:
    from hindsight_core.stores.redis_connection import RedisConnection
    from hindsight_core.stores.redis_logs import RedisLogs

    connection = RedisConnection(url, options.redis_wait)
    core.closers.append(connection.close)
    return RedisLogs(connection, options.ttl)


def _summary_id(id: str) -> str:
    if len(name := f"conversation:{id}") <= MAX_NAME_CHARS:
        return name
    return f"conversation#{blake2b(id.encode('utf-8', 'surrogatepass'), digest_size=16).hexdigest()}"
