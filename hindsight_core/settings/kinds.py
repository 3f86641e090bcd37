"""Reads each kind of value, from text or from TOML. No error quotes a value: any may be a misplaced secret."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from hindsight_core.model.checks import check_keys, check_number, wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.recall.options import Weights

T = TypeVar("T")
Kind = Callable[[str, object], object]
"""Takes the name to use in an error, and the value as it was written."""

_WEIGHTS = ("relevance", "recency", "task_type")


def secret(name: str, value: object) -> str:
    """Spaces may be part of a password."""
    if not isinstance(value, str):
        raise wrong_type(name, "a string in quotes", value)
    if re.search("[\ud800-\udfff]", value):
        raise InvalidInputError(f"{name} is not valid Unicode. Save it as UTF-8.")
    if re.search("[\x00-\x1f]", kept := value.strip("\r\n")):
        raise InvalidInputError(f"{name} holds a line break or control code. Put backslashes in 'single quotes'.")
    return kept


def text(name: str, value: object) -> str:
    return secret(name, value.strip() if isinstance(value, str) else value)


def prefix(name: str, value: object) -> str:
    """Kept whole: a model's prefix ends in a space or a line break."""
    if not isinstance(value, str):
        raise wrong_type(name, "a string in quotes", value)
    return value


def address(name: str, value: object) -> str:
    """A host or a URL, which may hold a password."""
    return text(name, value)


def path(name: str, value: object) -> Path:
    try:
        return Path(text(name, value)).expanduser()
    except RuntimeError:
        raise InvalidInputError(f"{name} starts with ~ and an unknown user. Write the whole path.") from None


def location(name: str, value: object) -> str | Path:
    """What only looks like a URL is left as text too, for the store to refuse."""
    written = text(name, value)
    return written if re.match(r"[\w+]{2,}:|:memory:|\w+=", written) else path(name, written)


def flag(name: str, value: object) -> bool:
    return _validated(bool, value, f"{name} must be true or false.")


def number(name: str, value: object) -> float:
    return _validated(float, value, f"{name} must be a plain number, such as 30 or 0.5.", allow_inf_nan=False)


def count(name: str, value: object) -> int:
    refusal = f"{name} must be a whole number without a point or comma, such as 8000."
    return _validated(int, value, refusal, gt=-(2**63), lt=2**63)


def port(name: str, value: object) -> int:
    # Kubernetes sets REDIS_PORT=tcp://10.0.0.5:6379 for a service named redis.
    read = count(name, value.rpartition(":")[2] if isinstance(value, str) and value.startswith("tcp://") else value)
    check_number(name, read, 1, 65_535)
    return read


def names(name: str, value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        try:
            value = json.loads(value) if value.lstrip().startswith("[") else filter(str.strip, value.split(","))
        except (ValueError, RecursionError):
            value = None
    if not isinstance(value, list | filter):
        raise InvalidInputError(f'{name} must be a list, such as ["a", "b"] or a,b.')
    return tuple(text(f"Each of {name}", item) for item in value)


def weights(name: str, value: object) -> Weights | str:
    if isinstance(value, str):
        if "," not in value:
            return text(name, value)
        value = value.split(",")
    if isinstance(value, dict):
        value = [check_keys(name, value, _WEIGHTS).get(part) for part in _WEIGHTS]
    if not isinstance(value, list) or len(value) != len(_WEIGHTS) or None in value:
        raise InvalidInputError(f"{name} must be a preset's name, or three numbers: {', '.join(_WEIGHTS)}.")
    numbers = [number(f"Each of {name}", part) for part in value]
    try:
        return Weights(*numbers)
    except InvalidInputError as error:
        raise InvalidInputError(f"{name}: {error}") from None


def or_none(kind: Kind) -> Kind:
    """TOML has no null, so the word stands for it."""
    return lambda name, value: None if isinstance(value, str) and value.strip().lower() == "none" else kind(name, value)


def _validated(kind: type[T], value: object, refusal: str, **limits: Any) -> T:
    """Read as text, so that TOML's `true` is no number. pydantic's own error is dropped, since it quotes the value."""
    from pydantic import BeforeValidator, Field, TypeAdapter

    # Numbers are spelt as in Python. pydantic would read "8.000" as 8, which is eight thousand in much of the world.
    spelling = BeforeValidator(str if kind is bool else kind)
    annotated: Any = Annotated[kind, Field(**limits), spelling]
    try:
        return TypeAdapter[T](annotated).validate_python(str(value).strip())
    except ValueError:
        raise InvalidInputError(refusal) from None
