"""`Memory`'s methods for erasing."""

from hindsight_core.facade.scoped import Scoped
from hindsight_core.model.checks import check_text
from hindsight_core.model.errors import NotFoundError


class ForgettingMemory(Scoped):
    def forget(self, id: str) -> None:
        """Erase a memory of this scope, and all that was derived from it."""
        if not self._engine.journal.remove(self._scope, [check_text("id", id)]):
            raise NotFoundError(f"There is no memory {id[:200]!r} in this scope. Check the id, the user and the agent.")
        self._engine.finish_erasure()
