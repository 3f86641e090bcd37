"""The async twins of the public objects. Each method runs its sync namesake on a bounded pool of threads."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from datetime import tzinfo
from functools import wraps
from types import TracebackType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from hindsight_core.access import workers_of
from hindsight_core.episodic.task import Task
from hindsight_core.hindsight import Hindsight
from hindsight_core.memory import Memory
from hindsight_core.model.checks import wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.messages import Message
from hindsight_core.threads import Workers
from hindsight_core.working import ContextWindow, Session
from hindsight_core.working.condensing import other_tokens

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")


class _Twin(Generic[S]):
    def __init__(self, sync: S, workers: Workers) -> None:
        self.sync = sync
        """The sync object that does the work."""
        self._workers = workers

    def __repr__(self) -> str:
        return f"Async{self.sync!r}"


def _delegate(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def twin(self: _Twin[S], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await self._workers.run(method, self.sync, *args, **kwargs)

    return twin


class AsyncTask(_Twin[Task]):
    @property
    def id(self) -> str:
        return self.sync.id

    step = _delegate(Task.step)
    tool_result = _delegate(Task.tool_result)
    state = _delegate(Task.state)
    finish = _delegate(Task.finish)
    fail = _delegate(Task.fail)
    abandon = _delegate(Task.abandon)
    pause = _delegate(Task.pause)


class AsyncSession(_Twin[Session]):
    @property
    def id(self) -> str:
        return self.sync.id

    append = _delegate(Session.append)
    extend = _delegate(Session.extend)
    replace = _delegate(Session.replace)
    clear = _delegate(Session.clear)
    messages = _delegate(Session.messages)
    view = _delegate(Session.view)
    condense = _delegate(Session.condense)
    look_up = _delegate(Session.look_up)
    remember = _delegate(Session.remember)
    condensations = _delegate(Session.condensations)
    stats = _delegate(Session.stats)
    export = _delegate(Session.export)
    restore = _delegate(Session.restore)

    async def call(
        self,
        model: Callable[[list[Message]], Awaitable[R]],
        *,
        system: str | None = None,
        tools: Iterable[object] | None = None,
        reserve_tokens: int = 0,
    ) -> R:
        """`Session.call` for an async model, which is awaited on the caller's loop and so holds no thread."""
        if not callable(model):
            raise wrong_type("model", "an async function that takes the messages", model)
        beside = await self._workers.run(other_tokens, self.sync._setup, system, tools, reserve_tokens)
        shown, _ = await self._workers.run(self.sync._fit, beside)
        try:
            return await model(shown.messages)
        except Exception as error:
            if (shorter := await self._workers.run(self.sync._view_after, error, beside)) is None:
                raise
        return await model(shorter)


class AsyncContextWindow(_Twin[ContextWindow]):
    fit = _delegate(ContextWindow.fit)
    look_up = _delegate(ContextWindow.look_up)
    remember = _delegate(ContextWindow.remember)


class _StartingTask:
    """Use it in `async with`, or await it for a task that you finish yourself."""

    def __init__(self, start: Callable[[], Task], workers: Workers) -> None:
        self._start = start
        self._workers = workers
        self._task: Task | None = None

    def __await__(self) -> Any:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncTask:
        if self._task:
            raise InvalidInputError("This task has started already. Call memory.task() again for another.")
        starting = self._workers.submit(self._start)
        try:
            self._task = await asyncio.wrap_future(starting)
        except asyncio.CancelledError as cancellation:
            # No __aexit__ follows, and a thread that has begun goes on to start the task.
            if not starting.cancel():
                await self._workers.run_to_end(_stop_once_started, starting, cancellation)
            raise
        return AsyncTask(self._task, self._workers)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._task:
            await self._workers.run_to_end(self._task.__exit__, kind, error, trace)


def _stop_once_started(starting: Future[Task], cancellation: asyncio.CancelledError) -> None:
    if starting.exception() is None:
        starting.result().__exit__(type(cancellation), cancellation, None)


def _starter(method: Callable[Concatenate[Memory, P], Task]) -> Callable[Concatenate[Any, P], _StartingTask]:
    @wraps(method)
    def twin(self: _Twin[Memory], /, *args: P.args, **kwargs: P.kwargs) -> _StartingTask:
        return _StartingTask(lambda: method(self.sync, *args, **kwargs), self._workers)

    return twin


class AsyncMemory(_Twin[Memory]):
    """`Memory` for async code. Made by `AsyncHindsight.scope`, or from a `Memory`."""

    def __init__(self, memory: Memory) -> None:
        if not isinstance(memory, Memory):
            raise wrong_type("memory", "a Memory, from Hindsight.scope()", memory)
        super().__init__(memory, workers_of(memory))

    @property
    def user_id(self) -> str:
        return self.sync.user_id

    @property
    def agent_id(self) -> str:
        return self.sync.agent_id

    def session(self, id: str, **options: Any) -> AsyncSession:
        return AsyncSession(self.sync.session(id, **options), self._workers)

    def context_window(self, **options: Any) -> AsyncContextWindow:
        return AsyncContextWindow(self.sync.context_window(**options), self._workers)

    task = _starter(Memory.task)
    resume_task = _starter(Memory.resume_task)
    record_run = _delegate(Memory.record_run)
    remember = _delegate(Memory.remember)
    remember_many = _delegate(Memory.remember_many)
    get = _delegate(Memory.get)
    update = _delegate(Memory.update)
    history = _delegate(Memory.history)
    explain = _delegate(Memory.explain)
    traces = _delegate(Memory.traces)
    episodes = _delegate(Memory.episodes)
    recall = _delegate(Memory.recall)
    forget = _delegate(Memory.forget)
    forget_where = _delegate(Memory.forget_where)
    lessons = _delegate(Memory.lessons)
    profile = _delegate(Memory.profile)
    mark_shown = _delegate(Memory.mark_shown)
    feedback = _delegate(Memory.feedback)
    consolidate = _delegate(Memory.consolidate)
    purge_archive = _delegate(Memory.purge_archive)
    add_fact = _delegate(Memory.add_fact)
    add_facts = _delegate(Memory.add_facts)
    facts = _delegate(Memory.facts)
    graph = _delegate(Memory.graph)
    get_fact = _delegate(Memory.get_fact)
    add_alias = _delegate(Memory.add_alias)
    remove_alias = _delegate(Memory.remove_alias)
    aliases = _delegate(Memory.aliases)
    extraction_failures = _delegate(Memory.extraction_failures)
    retry_extraction = _delegate(Memory.retry_extraction)
    sessions = _delegate(Memory.sessions)
    forget_session = _delegate(Memory.forget_session)


class AsyncHindsight(_Twin[Hindsight]):
    """`Hindsight` for async code. It takes the same arguments, or an open `Hindsight`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        is_open = len(args) == 1 and not kwargs and isinstance(args[0], Hindsight)
        hindsight = args[0] if is_open else Hindsight(*args, **kwargs)
        super().__init__(hindsight, workers_of(hindsight.scope()))

    @classmethod
    def from_env(cls, **arguments: Any) -> Self:
        return cls(Hindsight.from_env(**arguments))

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str], **arguments: Any) -> Self:
        return cls(Hindsight.from_toml(path, **arguments))

    def shared_by_agents(self, user_id: str) -> AsyncMemory:
        return AsyncMemory(self.sync.shared_by_agents(user_id))

    def shared_by_everyone(self) -> AsyncMemory:
        return AsyncMemory(self.sync.shared_by_everyone())

    def scope(
        self, user_id: str = "default", agent_id: str = "default", *, timezone: str | tzinfo | None = None
    ) -> AsyncMemory:
        return AsyncMemory(self.sync.scope(user_id, agent_id, timezone=timezone))

    scopes = _delegate(Hindsight.scopes)
    prune = _delegate(Hindsight.prune)
    forget_user = _delegate(Hindsight.forget_user)
    catch_up = _delegate(Hindsight.catch_up)
    consolidate = _delegate(Hindsight.consolidate)
    purge_archive = _delegate(Hindsight.purge_archive)
    reembed = _delegate(Hindsight.reembed)

    async def close(self) -> None:
        await self._workers.run_to_end(self.sync.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
