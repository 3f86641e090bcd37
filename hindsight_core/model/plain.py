"""Turns any Python value into one that JSON can hold."""

import dataclasses
import json
import math
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from typing import Any

_MAX_DEPTH = 50


def plain(value: object, _parents: tuple[int, ...] = (), *, of_bytes: Callable[[bytes], Any] = str) -> Any:
    """The value as dicts, lists, strings and numbers. What has no such form is described in words."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value) if value.bit_length() < 4000 else hex(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, bytes):
        return of_bytes(value)
    if isinstance(value, date):
        return value.isoformat()
    if id(value) in _parents or len(_parents) > _MAX_DEPTH:
        return "[nested too deeply]"
    parents = (*_parents, id(value))
    try:
        if isinstance(value, Mapping):
            return {str(key): plain(item, parents, of_bytes=of_bytes) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [plain(item, parents, of_bytes=of_bytes) for item in value]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            # Fields kept out of the repr are kept out of memory too.
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
            return {name: plain(item, parents, of_bytes=of_bytes) for name, item in fields.items()}
        for method in ("model_dump", "tolist"):
            if callable(convert := getattr(value, method, None)):
                return plain(convert(), parents, of_bytes=of_bytes)
        if isinstance(value, BaseException):
            return f"{type(value).__name__}: {value}".removesuffix(": ")
        return str(value)
    except Exception:
        return f"[unprintable {type(value).__name__}]"


def as_text(value: Any) -> str:
    """A plain value as one string: strings as they are, the rest as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def leaves_of(value: Any) -> Iterator[Any]:
    """The strings, numbers and the like in a plain value, in order, without the keys."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves_of(item)
    else:
        yield value
