"""Which scope each imported record goes to."""

from hindsight_core.model.checks import check_name
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.scope import EVERY, Scope


class Destination:
    """A record goes where it says, or else to `default`. A `user_id` or `agent_id` given here overrules it."""

    def __init__(self, default: Scope, user_id: str | None = None, agent_id: str | None = None) -> None:
        self._default = default._asdict()
        self._forced = {"user_id": user_id, "agent_id": agent_id}
        self._moved: dict[str, str] = {}

    def scope(self, user_id: object, agent_id: object) -> Scope:
        scope = Scope(self._part("user_id", user_id), self._part("agent_id", agent_id))
        if scope.user_id == EVERY != scope.agent_id:
            raise InvalidInputError("user_id is empty and agent_id is not. Fill in the user.")
        return scope

    def _part(self, name: str, own: object) -> str:
        forced = self._forced[name]
        if own is None:
            return forced or str(self._default[name])
        if own == EVERY:
            return EVERY
        own = check_name(name, own)
        # Merging two people's memories could not be undone.
        if forced and self._moved.setdefault(name, own) != own:
            flag = name.removesuffix("_id")
            raise InvalidInputError(
                f"It belongs to the {flag} {own!r}, and earlier records to {self._moved[name]!r}. "
                f"Leave out --{flag} to keep each {flag}'s own memory apart."
            )
        return forced or own
