"""How an object that holds an open store, or credentials, is copied and pickled."""

from pickle import PicklingError
from typing import Any, Self, SupportsIndex

from hindsight_core.model.errors import HindsightError


class _NotPicklableError(HindsightError, PicklingError, TypeError):
    """Frameworks that can do without a pickle expect one of the last two."""


class Handle:
    """A copy shares the store, since frameworks copy what they are given. A pickle is refused."""

    __slots__ = ()

    def __copy__(self) -> Self:
        if not hasattr(self, "__dict__"):
            return self  # Frozen options
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if self._may_be_pickled():
            return super().__reduce_ex__(protocol)
        raise _NotPicklableError(
            f"Cannot pickle Hindsight's {type(self).__name__.lstrip('_')}: it holds an open store or credentials. "
            "Make it in the process that uses it, from Hindsight(...) or Hindsight.from_env() there, "
            "and send only ids, such as user_id."
        )

    def _may_be_pickled(self) -> bool:
        return False


def may_hold_password(url: str | None) -> bool:
    return url is not None and ("@" in url or "?" in url)
