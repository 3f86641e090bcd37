"""Tells whether the process that started a task is still there to finish it."""

import os
import socket
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import psutil

# A paused task, or one run from another machine, can only be judged by its silence.
LONGEST_SILENCE = timedelta(hours=24)


def this_process() -> str:
    return f"{_machine()} {os.getpid()} {_started(os.getpid())}"


def is_abandoned(owner: str | None, last_step_at: datetime, now: datetime) -> bool:
    if owner is not None:
        machine, pid, started = owner.rsplit(" ", 2)
        if machine == _machine():
            # Process ids are reused; with the start time they are not.
            with suppress(psutil.AccessDenied):
                return _started(int(pid)) != started
    return now - last_step_at > LONGEST_SILENCE


def _machine() -> str:
    with suppress(OSError):
        # Containers can share a host name without seeing each other's processes.
        return f"{socket.gethostname()}/{Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _started(pid: int) -> str | None:
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        # On Linux both times move when the clock is set; their difference does not.
        return f"{process.create_time() - (psutil.boot_time() if psutil.LINUX else 0):.2f}"
    except psutil.NoSuchProcess:
        return None
