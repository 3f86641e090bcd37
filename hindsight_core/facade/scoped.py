"""What every part of `Memory` has to work with."""

from hindsight_core.facade.engine import Engine
from hindsight_core.model.scope import Scope


class Scoped:
    def __init__(self, engine: Engine, scope: Scope) -> None:
        self._engine = engine
        self._scope = scope

    @property
    def user_id(self) -> str:
        return self._scope.user_id

    @property
    def agent_id(self) -> str:
        return self._scope.agent_id

    def __repr__(self) -> str:
        return f"{type(self).__name__}(user_id={self.user_id!r}, agent_id={self.agent_id!r})"
