"""A connection to one Redis server or a cluster, whose failures are prompt and name their cure."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from hindsight_core import forks
from hindsight_core.model.errors import InvalidInputError, StoreError, needs_extra
from hindsight_core.text.redaction import REDACTED

with needs_extra("redis", "Keeping conversations in Redis"):
    import redis
    from redis import Redis, RedisCluster, exceptions
    from redis.backoff import NoBackoff
    from redis.exceptions import WatchError
    from redis.retry import Retry

__all__ = ["RedisConnection", "WatchError"]

_CONNECT_SECONDS = 2
_ANSWER_SECONDS = 10
_MOST_CONNECTIONS = 10_000
_FIRST_WITH_CLUSTER_TRANSACTIONS = (6, 1)
_REFUSED = (exceptions.AuthenticationError, exceptions.NoPermissionError)
_UNREACHABLE = (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ClusterDownError)
_FAILURES = (exceptions.RedisError, exceptions.RedisClusterException)


class RedisConnection:
    def __init__(self, url: str, wait: float) -> None:
        """Waits for the server for `wait` seconds at most."""
        url, self._password, self._name = _read_url(url.strip())
        self._is_closed = False
        settings: dict[str, Any] = {
            "socket_connect_timeout": _CONNECT_SECONDS,
            "socket_timeout": _ANSWER_SECONDS,
            "max_connections": _MOST_CONNECTIONS,
            # A write that is sent again after a lost answer would be stored twice.
            "retry": Retry(NoBackoff(), 0),
        }
        # A cluster's client has locks that it does not renew in a forked child.
        self._client = forks.PerProcess(partial(_connect, url, settings))
        deadline = time.monotonic() + wait
        while True:
            try:
                self._client.get()
                return
            except (TypeError, ValueError):
                raise InvalidInputError(
                    "redis_url is malformed. Write it as redis://[user:password@]host[:port][/database]."
                ) from None
            except _FAILURES as error:
                if isinstance(error, _REFUSED) or not isinstance(error, _UNREACHABLE) or time.monotonic() >= deadline:
                    raise self._error(error, is_write=False) from None
                time.sleep(0.1)

    @contextmanager
    def use(self, *, is_write: bool = False) -> Iterator[Any]:
        if self._is_closed:
            raise StoreError("This Hindsight is closed. Open a new one, or use it inside its `with` block.")
        try:
            yield self._client.get()
        except _FAILURES as error:
            raise self._error(error, is_write) from None

    def close(self) -> None:
        self._is_closed = True
        if client := self._client.if_made():
            client.close()

    def _error(self, error: Exception, is_write: bool) -> StoreError:
        # The client quotes the command that failed, which is a user's message.
        cause = str(error).rpartition("caused error: ")[2][:200].rstrip(".")
        cause = cause.replace(self._password, REDACTED) if self._password else cause
        if isinstance(error, _REFUSED):
            cure = "Check the user and password in redis_url (REDIS_USER, REDIS_PASSWORD), and what that user may do."
        elif isinstance(error, (*_UNREACHABLE, exceptions.RedisClusterException)):
            cure = "Check that it is running there; Hindsight reconnects by itself."
            # A cluster's client may fail to connect on its way back from a write.
            if is_write and ("connecting to" not in cause or isinstance(self._client.if_made(), RedisCluster)):
                cure += " This write may or may not have been stored: look before you repeat it."
        else:
            cure = "It must be a primary of Redis 7 or later, with memory and disk to spare."
        return StoreError(f"Cannot use Redis at {self._name}: {cause}. {cure}")


def _connect(url: str, settings: dict[str, Any]) -> Any:
    client = Redis.from_url(url, **settings)
    try:
        client.ping()
        # Managed servers may forbid INFO; those are not clusters to their clients.
        is_cluster = False
        with suppress(exceptions.ResponseError):
            is_cluster = bool(client.info("cluster").get("cluster_enabled"))
    except BaseException:
        client.close()
        raise
    if not is_cluster:
        return client
    client.close()
    if tuple(map(int, redis.__version__.split(".")[:2])) < _FIRST_WITH_CLUSTER_TRANSACTIONS:
        raise StoreError(
            f"This Redis is a cluster, on which redis-py {redis.__version__} cannot run transactions. "
            'Run: pip install "redis>=6.1"'
        )
    return RedisCluster.from_url(url, **settings)


def _read_url(url: str) -> tuple[str, str, str]:
    """The URL with its password quoted, since people paste ones with `@` and `/`; the password; and a safe name."""
    scheme, _, rest = url.partition("://")
    login, at, place = rest.rpartition("@")
    user, colon, password = login.partition(":")
    password = unquote(password)
    return f"{scheme}://{user}{colon}{quote(password, safe='')}{at}{place}", password, place.partition("?")[0]
