"""Turns a missing optional dependency into an error with the install command."""

from collections.abc import Iterator
from contextlib import contextmanager

from hindsight_core.model.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports that `feature` needs from the extra named `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs the '{extra}' extra ({error.name} is not installed). "
            f'In a clone of Hindsight, run: pip install ".[{extra}]" '
            f'or, from its git URL: pip install "hindsight-memory[{extra}] @ git+<url>"'
        ) from error
