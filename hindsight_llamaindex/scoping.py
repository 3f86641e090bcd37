"""Whose memory a part of this adapter uses, and the filter and metadata of the call under way."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import tzinfo
from functools import reduce
from typing import Any

from hindsight_core.access import in_timezone, narrowed
from hindsight_core.episodic.validation import clean_metadata
from hindsight_core.memory import Memory
from hindsight_core.recall.where import read_where
from hindsight_core.turns.guard import MemorySource, Scopes

Narrowing = tuple[Mapping[str, Any] | None, Mapping[str, Any] | None]

_OF_CALL: ContextVar[tuple[Narrowing, ...]] = ContextVar("hindsight_options", default=())


@contextmanager
def memory_options(where: Mapping[str, Any] | None = None, metadata: Mapping[str, Any] | None = None) -> Iterator[None]:
    """For the chats, runs and retrievals begun within: recall only what `where` matches, and record `metadata`."""
    read_where(where)
    token = _OF_CALL.set((*_OF_CALL.get(), (where, clean_metadata(metadata))))
    try:
        yield
    finally:
        _OF_CALL.reset(token)


class OneScope:
    """Every part of this adapter serves one user, chosen when the part is made."""

    def __init__(
        self,
        source: MemorySource,
        user_id: str | None = None,
        agent_id: str | None = None,
        *,
        timezone: str | tzinfo | None = None,
        where: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        scopes = Scopes(source, agent_id)
        memory = scopes.memory(user_id, how="Pass hindsight.scope(user_id=...) as the memory.")
        self._memory = narrowed(in_timezone(memory, timezone), where, metadata)
        self.off_loop = scopes.off_loop

    @property
    def memory(self) -> Memory:
        return reduce(lambda memory, options: narrowed(memory, *options), _OF_CALL.get(), self._memory)
