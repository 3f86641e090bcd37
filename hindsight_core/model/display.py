"""How records are shown in Jupyter. `hindsight_core.notebook` registers the views, so no record depends on one."""

from functools import singledispatch
from typing import Any, TypeVar

T = TypeVar("T")


@singledispatch
def html_of(record: object) -> str:
    raise NotImplementedError(f"A {type(record).__name__} has no view.")


@singledispatch
def frame_of(record: object) -> Any:
    raise NotImplementedError(f"A {type(record).__name__} has no DataFrame.")


class Displayed:
    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(html_of(self))


class Listing(list[T], Displayed):
    """A list that Jupyter shows as a table, as it does a slice of one."""

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Listing(found) if isinstance(index, slice) else found
