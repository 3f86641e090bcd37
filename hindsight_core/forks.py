"""What a forked child must not inherit: held locks, threads, and its parent's connections.

Forking copies only the thread that forks. Some servers fork from C, without running Python's hooks.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")

_renewals: WeakKeyDictionary[Any, Callable[[Any], object]] = WeakKeyDictionary()
_generation = 0
_children = 0


def process_key() -> tuple[int, int]:
    """Differs from every ancestor's, even when the id of one that has ended is used again."""
    return os.getpid(), _generation


def children_forked() -> int:
    return _children


def renew_in_child(owner: T, renew: Callable[[T], object]) -> None:
    """Call `renew(owner)` in each forked child, before any other thread runs. The owner is not kept alive."""
    _renewals[owner] = renew


def never_finalize(inherited: object) -> None:
    """For what would act on the parent's behalf when collected. A global would still be collected at exit."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


class Lock:
    """A lock that is free in a forked child. If another thread held it, `on_torn` resets what it guards."""

    def __init__(self, on_torn: Callable[[], object] | None = None) -> None:
        self._lock = threading.Lock()
        self._holder: int | None = None
        self._on_torn = on_torn
        renew_in_child(self, Lock._renew)

    def acquire(self, timeout: float = -1) -> bool:
        if is_held := self._lock.acquire(timeout=timeout):
            self._holder = threading.get_ident()
        return is_held

    def release(self) -> None:
        self._holder = None
        self._lock.release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def _renew(self) -> None:
        if self._holder == threading.get_ident():
            return
        # Replaced even if it seems free: a waiting thread may have won it without having said so yet.
        was_held, self._lock, self._holder = self._holder is not None, threading.Lock(), None
        if was_held and self._on_torn:
            self._on_torn()


class PerProcess(Generic[T]):
    """A value that each process makes for itself on first use. Racing threads may make a spare, which is dropped."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[tuple[int, int], T] = {}
        renew_in_child(self, PerProcess._disown)

    def get(self) -> T:
        key = process_key()
        return self._values[key] if key in self._values else self._values.setdefault(key, self._make())

    def if_made(self) -> T | None:
        return self._values.get(process_key())

    def _disown(self) -> None:
        never_finalize(self._values)
        self._values = {}


def _after_in_parent() -> None:
    global _children
    _children += 1


def _after_in_child() -> None:
    global _generation
    _generation += 1
    for owner, renew in list(_renewals.items()):
        renew(owner)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_parent=_after_in_parent, after_in_child=_after_in_child)
