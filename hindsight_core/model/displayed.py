"""Lets a record draw itself in Jupyter."""

from importlib import import_module
from types import ModuleType


def notebook() -> ModuleType:
    """Looked up by name when it is needed, so that records do not depend on how they are shown."""
    return import_module("hindsight_core.notebook")


class Displayed:
    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(notebook().display.html_of(self))
