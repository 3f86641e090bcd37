"""Runs the blocking core for async callers."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_THREADS = 16


class Workers:
    """A pool of its own, so that memory never starves the event loop's default one."""

    def __init__(self) -> None:
        self._pool: ThreadPoolExecutor | None = ThreadPoolExecutor(_THREADS, "hindsight")

    async def run(self, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        call = partial(contextvars.copy_context().run, partial(work, *args, **kwargs))
        return await asyncio.get_running_loop().run_in_executor(self._pool, call)

    def close(self) -> None:
        # Later calls go to the default pool, where the closed store gives its own clear error.
        pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(wait=False)
