"""`Memory`'s methods for conversations."""

from typing import Any

from hindsight_core.facade.scoped import Scoped
from hindsight_core.model.checks import check_name
from hindsight_core.model.errors import NotFoundError
from hindsight_core.working import ContextWindow, Session, SessionInfo


class WorkingMemory(Scoped):
    def session(self, id: str, **options: Any) -> Session:
        """A conversation of this scope, new or not. `options` overrule `WorkingOptions`, such as `max_tokens=8000`."""
        return self._engine.working.session(self._scope, check_name("id", id), options)

    def sessions(self) -> list[SessionInfo]:
        """This scope's conversations, the most recently written first."""
        return self._engine.working.conversations(self._scope)

    def forget_session(self, id: str) -> None:
        """Erase a conversation's log, and its summary in long-term memory."""
        if not self._engine.working.erase(self._scope, check_name("id", id)):
            raise NotFoundError(f"There is no conversation {id!r} in this scope. Check the id, the user and the agent.")
        self._engine.finish_erasure()

    def context_window(self, **options: Any) -> ContextWindow:
        """Condensing for messages that you or a framework store. `options` are those of `session`."""
        return self._engine.working.context_window(self._scope, options)
