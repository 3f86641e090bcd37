"""Filters on metadata.

Each value becomes a label: a letter for its type, and text that sorts as the values do. So one index serves every
type on every back end, and a caller's keys and values are only ever parameters.
"""

import math
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time
from numbers import Integral, Real
from typing import Any, NamedTuple
from uuid import UUID

from hindsight_core.model.checks import check_list, check_time, suggestion, wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.text.terms import hash_label, short_hash

MOST_KEYS = 50
MOST_VALUES = 5_000

_RANGES = ("$gt", "$gte", "$lt", "$lte")
_OPERATORS = ("$eq", "$ne", "$in", "$nin", *_RANGES)
_VALUE = "a string, a number, True, False, None or a datetime"
# Longer text is known by its hash, since an entry in Postgres's index has a limit.
_SORTED_CHARS = 100
_EXACT_BITS = 100
_SIGN = 1 << 63
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].{2,30})?")


class Condition(NamedTuple):
    """An episode meets it by having a label of `key` among `values`, or from `low` until just before `high`."""

    key: int
    values: tuple[str, ...] | None = None
    low: str = ""
    high: str = ""
    is_negated: bool = False

    def holds(self, label: str) -> bool:
        return self.low <= label < self.high if self.values is None else label in self.values


Where = tuple[Condition, ...]
"""All of them must be met."""


def read_where(where: object, name: str = "where") -> Where:
    if where is None:
        return ()
    if not isinstance(where, Mapping):
        raise wrong_type(name, 'a dict, such as {"project": "loom"}', where)
    if len(where) > MOST_KEYS:
        raise InvalidInputError(f"{name} has {len(where):,} keys; the limit is {MOST_KEYS}. Use fewer.")
    conditions = tuple(each for key, wanted in where.items() for each in _conditions(name, key, wanted))
    if (count := sum(len(each.values or ()) for each in conditions)) > MOST_VALUES:
        raise InvalidInputError(f"{name} lists {count:,} values; the limit is {MOST_VALUES:,}. Use a range, or fewer.")
    return conditions


def labels_of(metadata: Mapping[str, Any]) -> set[tuple[int, str]]:
    """A list has a label for each of its items. What is nested deeper has none."""
    return {
        (hash_label(key), label)
        for key, value in metadata.items()
        for item in (value if isinstance(value, list) else [value])
        if not isinstance(item, list | dict)
        for label in _labels(item)
    }


def matches(where: Where, metadata: Mapping[str, Any]) -> bool:
    labels = labels_of(metadata) if where else set()
    return all(any(key == c.key and c.holds(label) for key, label in labels) != c.is_negated for c in where)


def contradicts(where: Where, metadata: Mapping[str, Any]) -> bool:
    """Whether it fails on a key that it has. One that says nothing of a key contradicts nothing."""
    keys = set(map(hash_label, metadata))
    return not matches(tuple(condition for condition in where if condition.key in keys), metadata)


def _conditions(name: str, key: object, wanted: object) -> Iterator[Condition]:
    if not isinstance(key, str):
        raise wrong_type(f"Each key of {name}", "a string", key)
    name, hashed = f"{name}[{key[:40]!r}]", hash_label(key)
    if key.lower() in ("$and", "$or", "$not") or (key in ("AND", "OR", "NOT") and isinstance(wanted, list)):
        raise InvalidInputError(f'There is no operator {key!r}. All keys must match; for "or", use {{"$in": [...]}}.')
    if isinstance(wanted, list | tuple | set | frozenset):
        raise InvalidInputError(
            f'{name} is a {type(wanted).__name__}. For any one of its items, write {{"$in": [...]}}.'
        )
    tests = wanted if isinstance(wanted, Mapping) else {"$eq": wanted}
    if not tests:
        raise InvalidInputError(f"{name} is an empty dict. Give it a value, or an operator such as '$gte'.")
    bounds = {}
    for written, value in tests.items():
        if (operator := f"${str(written).removeprefix('$')}") not in _OPERATORS:
            hint = suggestion(operator, _OPERATORS)
            raise InvalidInputError(f"{name} has an unknown operator {str(written)[:40]!r}. {hint}")
        if operator in _RANGES:
            bounds[operator] = _label(f"{name}'s {operator}", value)
        else:
            values = check_list(f"{name}'s {operator}", value, "values") if operator.endswith("in") else [value]
            labels = tuple(dict.fromkeys(_label(name, each) for each in values[: MOST_VALUES + 1]))
            yield Condition(hashed, labels, is_negated=operator in ("$ne", "$nin"))
    if bounds:
        yield _range(name, hashed, bounds)


def _range(name: str, key: int, bounds: Mapping[str, str]) -> Condition:
    [sort, *others] = {label[0] for label in bounds.values()}
    if others or sort not in "nst":
        given = "several types" if others else "a bool" if sort == "b" else "None"
        raise InvalidInputError(f"{name} has a range over {given}. Use numbers, strings or datetimes, of one type.")
    # No label lies between another and that one with this at its end.
    just_after = "\x01"
    lows = [label + just_after * (operator == "$gt") for operator, label in bounds.items() if "g" in operator]
    highs = [label + just_after * (operator == "$lte") for operator, label in bounds.items() if "l" in operator]
    return Condition(key, None, max(lows, default=sort), min(highs, default=chr(ord(sort) + 1)))


def _labels(stored: object) -> Iterator[str]:
    """A time is stored as ISO text, and found both as text and as the time."""
    yield _label("metadata", stored)
    if isinstance(stored, str) and _ISO_DAY.fullmatch(stored):
        with suppress(ValueError):
            yield _label("metadata", datetime.fromisoformat(stored))


def _label(name: str, value: object) -> str:
    if value is None:
        return "z"
    if isinstance(value, bool):
        return f"b{value:d}"
    if isinstance(value, str | UUID):
        text = str.__str__(value) if isinstance(value, str) else str(value)
        return f"s{text}" if len(text) <= _SORTED_CHARS else f"s{text[:_SORTED_CHARS]}{short_hash(text)}"
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time(), UTC)
        return f"t{check_time(name, moment).isoformat(timespec='microseconds')}"
    if not isinstance(value, Real):
        raise wrong_type(name, _VALUE, value)
    if isinstance(value, Integral) and int(value).bit_length() > _EXACT_BITS:
        return f"h{short_hash(hex(int(value)))}"
    if math.isnan(near := float(value) + 0.0):
        raise InvalidInputError(f"{name} is NaN, which equals nothing. Use {_VALUE}.")
    [bits] = struct.unpack(">Q", struct.pack(">d", near))
    # What a float loses of a large id keeps it apart from its neighbours.
    lost = int(value) - int(near) if isinstance(value, Integral) else 0
    return f"n{bits ^ (2 * _SIGN - 1 if bits & _SIGN else _SIGN):016x}{lost + _SIGN:016x}"
