"""Runs part of a test in a forked child."""

import multiprocessing
import signal
import traceback
import warnings
from contextlib import suppress

_STUCK_SECONDS = 90


class Child:
    """Forks at once, and calls `work`. Use it in a `with` block, which ends the child."""

    def __init__(self, work):
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_run, args=(work, theirs))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Of forking with threads
            self._process.start()
        theirs.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()

    def result(self):
        """What `work` returns or, if it is a generator, what it yields next. It stands still between yields."""
        self._pipe.send("go on")
        is_good, value = self._pipe.recv()
        assert is_good, value
        return value

    def exit_code(self):
        """For work that ends its process. None if it came to its end instead."""
        with suppress(EOFError):
            self.result()
            return None
        self._process.join()
        return self._process.exitcode


def in_child(work):
    with Child(work) as child:
        return child.result()


def _run(work, pipe):
    signal.alarm(_STUCK_SECONDS)
    try:
        pipe.recv()
        outcome = work()
        for value in outcome if hasattr(outcome, "send") else [outcome]:
            pipe.send((True, value))
            pipe.recv()
    except BaseException:
        pipe.send((False, traceback.format_exc()))
