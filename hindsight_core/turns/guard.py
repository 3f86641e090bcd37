"""What every adapter needs before it touches memory: whose memory it is, and what happens when that fails."""

import logging
from collections.abc import Callable
from typing import ParamSpec, TypeVar
from uuid import UUID

from hindsight_core.access import workers_of
from hindsight_core.aio import AsyncHindsight, AsyncMemory
from hindsight_core.hindsight import Hindsight
from hindsight_core.memory import Memory
from hindsight_core.model.checks import check_flag, check_optional_name, wrong_type
from hindsight_core.model.errors import HindsightError, InvalidInputError
from hindsight_core.text.redaction import redact

P = ParamSpec("P")
R = TypeVar("R")

MemorySource = Memory | AsyncMemory | Hindsight | AsyncHindsight

_log = logging.getLogger("hindsight")


class Guard:
    """Keeps an agent answering while its memory is down: the failure is logged, or with `strict` raised."""

    def __init__(self, strict: bool = False) -> None:
        self.strict = check_flag("strict", strict)

    def attempt(self, doing: str, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R | None:
        """None if `work` failed. `doing` completes "Hindsight could not …"."""
        try:
            return work(*args, **kwargs)
        except Exception as error:
            if self.strict:
                raise
            cause = str(error) if isinstance(error, HindsightError) else f"{type(error).__name__}: {error}"
            _log.error("Hindsight could not %s, and the agent goes on without it. %s", doing, redact(cause))
            return None


class Scopes:
    """Finds the `Memory` for a call, from one fixed scope or from a whole store and the call's user id."""

    def __init__(self, source: MemorySource, agent_id: str | None = None) -> None:
        opened = source.sync if isinstance(source, AsyncMemory | AsyncHindsight) else source
        if not isinstance(opened, Memory | Hindsight):
            raise wrong_type("memory", "a Memory, from Hindsight.scope(), or a Hindsight", source)
        check_optional_name("agent_id", agent_id)
        if isinstance(opened, Memory) and agent_id not in (None, opened.agent_id):
            raise InvalidInputError(
                f"agent_id is {agent_id!r}, but the memory belongs to the agent {opened.agent_id!r}. "
                "Leave agent_id out, or pass the Hindsight itself."
            )
        self._source = opened
        self._workers = workers_of(opened.scope() if isinstance(opened, Hindsight) else opened)
        self._agent_id = agent_id or "default"

    @property
    def needs_user(self) -> bool:
        return isinstance(self._source, Hindsight)

    def memory(self, user_id: object = None, how: str = "Pass user_id.") -> Memory:
        """`how` tells the caller where a missing id goes. A fixed scope refuses to serve another user."""
        is_key = isinstance(user_id, int | UUID) and not isinstance(user_id, bool)  # As a database gives them.
        user = check_optional_name("user_id", str(user_id) if is_key else user_id)
        if isinstance(self._source, Hindsight):
            if user is None:
                raise InvalidInputError(f"This call has no user_id, and the memory serves many users. {how}")
            return self._source.scope(user, self._agent_id)
        if user not in (None, self._source.user_id):
            raise InvalidInputError(
                f"This call is for the user {user!r}, but the memory belongs to {self._source.user_id!r}. "
                "To serve many users, pass the Hindsight itself in place of one scope."
            )
        return self._source

    async def off_loop(self, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run blocking work on the store's own bounded pool of threads."""
        return await self._workers.run(work, *args, **kwargs)
