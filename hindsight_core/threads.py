"""Work off the caller's thread: jobs that must not delay a request, and the blocking core for async callers."""

import asyncio
import contextvars
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from hindsight_core import forks
from hindsight_core.model.handles import Handle
from hindsight_core.text.redaction import redact

_log = logging.getLogger("hindsight")

_CLOSING_SECONDS = 10

P = ParamSpec("P")
R = TypeVar("R")

_THREADS = 16


class Background:
    """Runs jobs one at a time, on a thread that exists only while there are any.

    A job must find its work in the store, or be able to lose it: the process may end first.
    """

    def __init__(self) -> None:
        self.is_closing = False
        self._waiting: dict[Callable[[], object], None] = {}
        self._last_asked: dict[Callable[[], object], float] = {}
        self._threads: dict[tuple[int, int], threading.Thread] = {}
        """By process: a forked child has none of its parent's."""
        self._lock = forks.Lock()

    def ask(self, job: Callable[[], object], *, at_most_every: float = 0) -> None:
        """Queue the job, unless it is queued already or was asked for within that many seconds."""
        with self._lock:
            now = time.monotonic()
            if self.is_closing or now - self._last_asked.get(job, -at_most_every) < at_most_every:
                return
            self._waiting[job], self._last_asked[job] = None, now
            thread = self._threads.get(forks.process_key())
            if thread is None or not thread.is_alive():
                thread = threading.Thread(target=self._work, name="hindsight-background", daemon=True)
                thread.start()
                self._threads = {forks.process_key(): thread}

    def wait(self, timeout: float | None = None) -> None:
        if (thread := self._threads.get(forks.process_key())) and thread is not threading.current_thread():
            thread.join(timeout)

    def close(self) -> None:
        self.is_closing = True
        self.wait(_CLOSING_SECONDS)

    def _work(self) -> None:
        while job := self._next():
            try:
                job()
            except Exception as error:
                _log.warning("Background work failed and will be tried again: %s", redact(str(error)))

    def _next(self) -> Callable[[], object] | None:
        with self._lock:
            job = next(iter(self._waiting), None)
            if job is None:
                self._threads = {}
            else:
                del self._waiting[job]
            return job


class Workers(Handle):
    """A pool of its own, so that memory never starves the event loop's default one."""

    def __init__(self) -> None:
        self._pool = forks.PerProcess(partial(ThreadPoolExecutor, _THREADS, "hindsight"))

    def submit(self, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        call = partial(contextvars.copy_context().run, partial(work, *args, **kwargs))
        try:
            return self._pool.get().submit(call)
        except RuntimeError:  # Once closed, a passing thread lets the store give its own clear error.
            passing = ThreadPoolExecutor(1, "hindsight")
            future = passing.submit(call)
            passing.shutdown(wait=False)
            return future

    async def run(self, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Cancelling drops work that has not begun, and does not wait for work that has."""
        return await asyncio.wrap_future(self.submit(work, *args, **kwargs))

    async def run_to_end(self, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """For cleaning up. The work is never dropped, and only a second cancellation stops the wait for it."""
        done = asyncio.wrap_future(self.submit(work, *args, **kwargs))
        try:
            return await asyncio.shield(done)
        except asyncio.CancelledError:
            await asyncio.wait([done])
            raise

    def close(self) -> None:
        self._pool.get().shutdown(wait=False)
