"""What a store of conversation logs has to do. It holds each record as JSON text, and never looks inside."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from hindsight_core.model.scope import Scope

RecordKind = Literal["message", "condensation"]


class Head(NamedTuple):
    """Where a log stands."""

    generation: str
    """Differs once the log has been erased or replaced."""
    messages: int
    condensations: int
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, slots=True)
class SessionInfo:
    id: str
    messages: int
    created_at: datetime
    updated_at: datetime


class LogStore(Protocol):
    """Every write is atomic. Records are numbered from 0 within their kind. Every failure is a `StoreError`."""

    def head(self, scope: Scope, id: str) -> Head | None: ...

    def heads(self, scope: Scope) -> dict[str, Head]: ...

    def scopes(self) -> set[Scope]: ...

    def read(self, scope: Scope, id: str, kind: RecordKind, runs: Sequence[range]) -> dict[int, str]:
        """The records with those numbers, where there are any."""

    def append(self, scope: Scope, id: str, messages: Sequence[str]) -> None:
        """Add one message or more, starting the log if need be."""

    def add_condensation(self, scope: Scope, id: str, generation: str, condensation: str) -> bool:
        """Does nothing, and returns False, if the log is no longer of that generation."""

    def replace(self, scope: Scope, id: str, head: Head, messages: Sequence[str], condensations: Sequence[str]) -> None:
        """Put a log of one message or more in the place of any other."""

    def erase(self, scope: Scope, id: str) -> bool: ...

    def erase_user(self, user_id: str) -> None: ...
