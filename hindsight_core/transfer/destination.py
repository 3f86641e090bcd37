"""Which scope each imported record goes to."""

from collections.abc import Iterable, Mapping
from typing import Any

from hindsight_core.model.checks import check_name
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.scope import EVERY, Scope


class Destination:
    """A record goes where it says, or else to `default`. A `user_id` or `agent_id` given here overrules it."""

    def __init__(self, default: Scope, user_id: str | None = None, agent_id: str | None = None) -> None:
        self._default = default._asdict()
        self._forced = {name: id for name, id in zip(Scope._fields, (user_id, agent_id), strict=True) if id}

    def refuse_merging(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Asked before any record is stored, since two people's memories could not be parted again."""
        first: dict[str, str] = {}
        for record in records if self._forced else ():
            for name in self._forced:
                if record.get(name) not in (None, EVERY) and first.setdefault(name, own := str(record[name])) != own:
                    flag = name.removesuffix("_id")
                    raise InvalidInputError(
                        f"It has records of several {flag}s, such as {first[name][:40]!r} and {own[:40]!r}, which "
                        f"--{flag} would merge. Leave it out, and each record goes to its own {flag}."
                    )

    def scope(self, user_id: object, agent_id: object) -> Scope:
        scope = Scope(self._part("user_id", user_id), self._part("agent_id", agent_id))
        if scope.user_id == EVERY != scope.agent_id:
            raise InvalidInputError(
                "It names an agent, but is for everyone. Give it a user_id, or remove its agent_id."
            )
        return scope

    def _part(self, name: str, own: object) -> str:
        if own == EVERY:
            return EVERY
        return self._forced.get(name) or (self._default[name] if own is None else check_name(name, own))
