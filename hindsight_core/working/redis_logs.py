"""Conversation logs in Redis, with plain commands only.

A conversation is two lists and a hash, and is named in an index of its user's conversations. All of a user's keys
share a hash tag, so one transaction can change them together on a cluster too.
"""

import json
import math
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any, NamedTuple

from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import batches
from hindsight_core.stores.redis_connection import RedisConnection, WatchError
from hindsight_core.working.storage import Head, RecordKind

_PUSHED_AT_ONCE = 1_000
# An index outlives what it names by this much, so that workers' clocks need not agree.
_INDEX_GRACE_SECONDS = 3_600


class _Keys(NamedTuple):
    head: str
    message: str
    condensation: str


class _Indexes(NamedTuple):
    lasting: str
    expiring: str
    """Scored by when each conversation expires. Kept apart, so that it can expire itself."""


class RedisLogs:
    """Implements `LogStore`."""

    def __init__(self, connection: RedisConnection, ttl: float | None) -> None:
        self._connection = connection
        self._ttl = ttl

    def head(self, scope: Scope, id: str) -> Head | None:
        return self._heads(scope, [id]).get(id)

    def heads(self, scope: Scope) -> dict[str, Head]:
        named = self._named_in(_indexes(scope.user_id))
        return self._heads(scope, [id for its_scope, id in named if its_scope == scope])

    def scopes(self) -> set[Scope]:
        with self._connection.use() as client:
            indexes = set(client.scan_iter("hindsight:{*}:index:*", count=1_000))
        return {scope for index in indexes for scope, id in self._named_in([index]) if self.head(scope, id)}

    def read(self, scope: Scope, id: str, kind: RecordKind, runs: Sequence[range]) -> dict[int, str]:
        runs = [run for run in runs if run]
        with self._transaction() as commands:
            for run in runs:
                commands.lrange(getattr(_keys(scope, id), kind), run.start, run.stop - 1)
            lists = commands.execute() if runs else []
        return {
            number: body.decode("utf-8", "surrogatepass")
            for run, bodies in zip(runs, lists, strict=True)
            for number, body in enumerate(bodies, run.start)
        }

    def append(self, scope: Scope, id: str, messages: Sequence[str]) -> None:
        keys, now = _keys(scope, id), datetime.now(UTC).isoformat()
        with self._transaction(is_write=True) as commands:
            commands.hsetnx(keys.head, "generation", uuid.uuid4().hex)
            commands.hsetnx(keys.head, "created_at", now)
            commands.hset(keys.head, "updated_at", now)
            _push(commands, keys.message, messages)
            self._renew(commands, scope, id)
            commands.execute()

    def add_condensation(self, scope: Scope, id: str, generation: str, condensation: str) -> bool:
        keys = _keys(scope, id)
        while True:
            with self._transaction(is_write=True) as commands:
                commands.watch(keys.head)
                if commands.hget(keys.head, "generation") != generation.encode():
                    return False
                commands.multi()
                _push(commands, keys.condensation, [condensation])
                self._renew(commands, scope, id)
                try:
                    commands.execute()
                except WatchError:
                    continue  # Most likely another worker appended. Any record may be added twice without harm.
                return True

    def replace(self, scope: Scope, id: str, head: Head, messages: Sequence[str], condensations: Sequence[str]) -> None:
        keys = _keys(scope, id)
        times = {"created_at": head.created_at.isoformat(), "updated_at": head.updated_at.isoformat()}
        with self._transaction(is_write=True) as commands:
            commands.delete(*keys)
            commands.hset(keys.head, mapping={"generation": head.generation, **times})
            _push(commands, keys.message, messages)
            _push(commands, keys.condensation, condensations)
            self._renew(commands, scope, id)
            commands.execute()

    def rewrite(self, scope: Scope, id: str, generation: str, records: Mapping[tuple[RecordKind, int], str]) -> bool:
        keys = _keys(scope, id)
        with self._transaction(is_write=True) as commands:
            commands.watch(keys.head)
            if commands.hget(keys.head, "generation") != generation.encode():
                return False
            commands.multi()
            commands.hset(keys.head, "generation", uuid.uuid4().hex)
            for (kind, number), body in records.items():
                commands.lset(getattr(keys, kind), number, body.encode("utf-8", "surrogatepass"))
            try:
                commands.execute()
            except WatchError:
                return False
            return True

    def erase(self, scope: Scope, id: str) -> bool:
        with self._transaction(is_write=True) as commands:
            _erase(commands, scope, id)
            return bool(commands.execute()[0])

    def erase_user(self, user_id: str) -> None:
        if named := self._named_in(_indexes(user_id)):
            with self._transaction(is_write=True) as commands:
                for scope, id in named:
                    _erase(commands, scope, id)
                commands.execute()

    @contextmanager
    def _transaction(self, *, is_write: bool = False) -> Iterator[Any]:
        with self._connection.use(is_write=is_write) as client, client.pipeline(transaction=True) as commands:
            yield commands

    def _heads(self, scope: Scope, ids: Sequence[str]) -> dict[str, Head]:
        with self._transaction() as commands:
            for keys in (_keys(scope, id) for id in ids):
                commands.hmget(keys.head, ["generation", "created_at", "updated_at"])
                commands.llen(keys.message)
                commands.llen(keys.condensation)
            answers = commands.execute() if ids else []
        return {
            id: Head(generation.decode(), messages, condensations, _time(created_at), _time(updated_at))
            for id, (generation, created_at, updated_at), messages, condensations in zip(
                ids, answers[::3], answers[1::3], answers[2::3], strict=True
            )
            if generation and messages
        }

    def _named_in(self, indexes: Sequence[str]) -> set[tuple[Scope, str]]:
        with self._connection.use() as client:
            members = [json.loads(member) for index in indexes for member in client.zrange(index, 0, -1)]
        return {(Scope(user_id, agent_id), id) for user_id, agent_id, id in members}

    def _renew(self, commands: Any, scope: Scope, id: str) -> None:
        """Index the conversation, and start its time to live afresh."""
        indexes, member = _indexes(scope.user_id), _member(scope, id)
        if self._ttl is None:
            for key in _keys(scope, id):
                commands.persist(key)
            commands.zadd(indexes.lasting, {member: 0})
            return
        # One deadline for all three keys, but by the server's clock: within a transaction it stands still.
        for key in _keys(scope, id):
            commands.pexpire(key, math.ceil(self._ttl * 1000))
        index_seconds = math.ceil(self._ttl) + _INDEX_GRACE_SECONDS
        commands.zrem(indexes.lasting, member)
        commands.zadd(indexes.expiring, {member: time.time() + index_seconds})
        commands.zremrangebyscore(indexes.expiring, 0, time.time())
        commands.expire(indexes.expiring, index_seconds, nx=True)
        commands.expire(indexes.expiring, index_seconds, gt=True)


def _digest(*names: str) -> str:
    """Ids may hold braces and glob characters, which mean something in a key."""
    return blake2b(json.dumps(names).encode(), digest_size=16).hexdigest()


def _prefix(user_id: str) -> str:
    return f"hindsight:{{{_digest(user_id)}}}"


def _keys(scope: Scope, id: str) -> _Keys:
    stem = f"{_prefix(scope.user_id)}:{_digest(scope.agent_id, id)}"
    return _Keys(f"{stem}:head", f"{stem}:messages", f"{stem}:condensations")


def _indexes(user_id: str) -> _Indexes:
    stem = f"{_prefix(user_id)}:index"
    return _Indexes(f"{stem}:lasting", f"{stem}:expiring")


def _member(scope: Scope, id: str) -> str:
    return json.dumps([*scope, id])


def _time(stored: bytes) -> datetime:
    return datetime.fromisoformat(stored.decode())


def _push(commands: Any, key: str, bodies: Sequence[str]) -> None:
    for batch in batches(bodies, _PUSHED_AT_ONCE):
        commands.rpush(key, *(body.encode("utf-8", "surrogatepass") for body in batch))


def _erase(commands: Any, scope: Scope, id: str) -> None:
    commands.delete(*_keys(scope, id))
    for index in _indexes(scope.user_id):
        commands.zrem(index, _member(scope, id))
