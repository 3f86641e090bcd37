"""How values travel to Postgres and back, so that the shared tables see what they see on SQLite."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Dumper, Loader
from psycopg.pq import Format
from psycopg.types.numeric import Int8BinaryDumper, NumericBinaryLoader
from psycopg.types.string import TextBinaryLoader

from hindsight_core.model.search import Vector
from hindsight_core.stores.database import Json, escape

_STRING_OR_LARGE_FLOAT = re.compile(r'"(?:[^"\\]++|\\.)*+"|([\d.]++e\+\d+)')


@dataclass(frozen=True, slots=True)
class HalfVector:
    """Marks a parameter of pgvector's `halfvec` type."""

    values: Vector


@lru_cache(maxsize=1_000)
def numbered(sql: str) -> bytes:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()


def stored(parameters: Sequence[Any]) -> list[Any]:
    return [
        escape(value) if isinstance(value, str) else _json_text(value) if isinstance(value, Json) else value
        for value in parameters
    ]


def _json_text(value: Json) -> str:
    """JSONB would give 1e+30 back as an integer. Written out with a fraction, it stays a float."""
    text = value.text()
    if "e+" not in text:
        return text
    return _STRING_OR_LARGE_FLOAT.sub(lambda match: f"{Decimal(match[1]):f}.0" if match[1] else match[0], text)


class _HalfVectorDumper(Dumper):
    """It names no type, since an extension's types have other numbers in each database. The server infers it."""

    format = Format.BINARY

    def dump(self, obj: HalfVector) -> bytes:
        return struct.pack(">HH", len(obj.values), 0) + obj.values.astype(">f2").tobytes()


class _JsonbTextLoader(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> str:
        return str(data[1:], "utf-8")  # The first byte is the format's version.


class _PlainNumberLoader(Loader):
    """Sums and averages of integers are `numeric`, which psycopg would make a Decimal."""

    format = Format.BINARY

    def load(self, data: Buffer) -> int | float:
        number = NumericBinaryLoader(self.oid).load(data)
        return int(number) if number.as_tuple().exponent == 0 else float(number)


ADAPTERS = AdaptersMap(psycopg.adapters)
ADAPTERS.register_dumper(HalfVector, _HalfVectorDumper)
ADAPTERS.register_dumper(int, Int8BinaryDumper)  # One width, so that a statement is prepared once.
ADAPTERS.register_loader("json", TextBinaryLoader)
ADAPTERS.register_loader("jsonb", _JsonbTextLoader)
ADAPTERS.register_loader("numeric", _PlainNumberLoader)
