"""A connection to Neo4j on which every call ends in bounded time, and every failure is a `StoreError`."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from hindsight_core import forks
from hindsight_core.model.errors import InvalidInputError, StoreError, needs_extra
from hindsight_core.text.redaction import redact
from hindsight_core.text.sizes import clip, one_line

with needs_extra("neo4j", "Neo4j"):
    import neo4j

T = TypeVar("T")

_SCHEMES = ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc")
_CONNECT_SECONDS = 3


class RefusedError(StoreError):
    """The server is up, and the settings are wrong. Waiting will not help."""


class Connection:
    def __init__(self, url: str | None, user: str, password: str | None, database: str | None, driver: Any) -> None:
        self.name = "Neo4j"
        self._database = database
        self._given: neo4j.Driver | None = driver
        self._given_in = forks.process_key()
        self._own = forks.PerProcess(self._connect)
        if driver is None:
            self._url, self._auth = _split(url or "", user, password)
            self.name = f"Neo4j at {self._url}"
            self._own.get()

    def read(self, cypher: str, seconds: float, **parameters: Any) -> list[neo4j.Record]:
        return self._call(lambda session: list(session.run(cypher, parameters)), seconds)

    def write(self, work: Callable[[neo4j.Transaction], T], seconds: float) -> T:
        """In one transaction. One that times out may still commit, so `work` must be safe to repeat."""

        def transact(session: neo4j.Session) -> T:
            with session.begin_transaction(timeout=seconds) as transaction:
                return work(transaction)

        return self._call(transact, seconds)

    def close(self) -> None:
        if driver := self._own.if_made():
            with suppress(Exception):
                _within(_CONNECT_SECONDS, driver.close)

    def _connect(self) -> neo4j.Driver:
        return neo4j.GraphDatabase.driver(
            self._url, auth=self._auth, connection_timeout=_CONNECT_SECONDS, telemetry_disabled=True
        )

    def _driver(self) -> neo4j.Driver:
        if self._given is None:
            return self._own.get()
        if self._given_in != forks.process_key():
            raise RefusedError(
                "neo4j_driver was made before this process was forked, so its connections are the parent's. "
                "Pass neo4j_url instead, or open the driver and Hindsight after the fork."
            )
        return self._given

    def _call(self, work: Callable[[neo4j.Session], T], seconds: float) -> T:
        driver = self._driver()

        def in_session() -> T:
            with driver.session(database=self._database, notifications_min_severity="OFF") as session:
                return work(session)

        try:
            return _within(seconds, in_session)
        except TimeoutError:
            raise StoreError(f"{self.name} gave no answer within {seconds:g} s. Check the server.") from None
        except (neo4j.exceptions.Neo4jError, neo4j.exceptions.DriverError, OSError, ValueError) as error:
            code = str(error.code) if isinstance(error, neo4j.exceptions.Neo4jError) else ""
            if code.startswith("Neo.ClientError.Security."):
                raise RefusedError(f"{self.name} refused the login ({code}). Check the user and password.") from None
            if code.endswith(".DatabaseNotFound"):
                raise RefusedError(f"{self.name} has no database {self._database!r}. Check its name.") from None
            detail = clip(one_line(redact(str(error))), 200)
            raise StoreError(f"Cannot use {self.name}: {detail} Check that it is running there.") from None


def _within(seconds: float, work: Callable[[], T]) -> T:
    """The driver has no timeout for a server that accepts a request and then hangs."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="hindsight-neo4j", daemon=True).start()
    return outcome.result(seconds)


def _split(url: str, user: str, password: str | None) -> tuple[str, tuple[str, str] | None]:
    """The URL without its credentials, and those."""
    scheme, _, rest = url.strip().partition("://")
    credentials, _, address = rest.rpartition("@")
    if credentials:
        given_user, _, given_password = credentials.partition(":")
        user, password = unquote(given_user) or user, password or unquote(given_password)
    with suppress(ValueError):
        parts = urlsplit(f"{scheme}://{address}")
        if parts.scheme in _SCHEMES and parts.hostname and parts.port != 0 and not parts.path.strip("/"):
            return f"{parts.scheme}://{parts.netloc}", (user, password) if password else None
    raise InvalidInputError(f"neo4j_url must look like bolt://host:7687. Its scheme is one of: {', '.join(_SCHEMES)}.")
