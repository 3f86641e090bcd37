"""Reads each kind of value, from text or from TOML. No error quotes a value: any may be a misplaced secret."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hindsight_core.model.checks import check_keys, check_number, wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.recall.options import Weights

Kind = Callable[[str, object], object]
"""Takes the name to use in an error, and the value as it was written."""

_FLAGS = dict.fromkeys(["true", "yes", "on", "1"], True) | dict.fromkeys(["false", "no", "off", "0"], False)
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
    if isinstance(value, str | int) and (word := str(value).strip().lower()) in _FLAGS:
        return _FLAGS[word]
    raise InvalidInputError(f"{name} must be true or false.")


def number(name: str, value: object) -> float:
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            if math.isfinite(read := float(value)):
                return read
    raise InvalidInputError(f"{name} must be a plain number, such as 30 or 0.5.")


def count(name: str, value: object) -> int:
    # Text is not read as a float: "8.000" means eight thousand in much of the world.
    if isinstance(value, str | int) and not isinstance(value, bool):
        with suppress(ValueError):
            if abs(read := int(value)) < 2**63:
                return read
    raise InvalidInputError(f"{name} must be a whole number without a point or comma, such as 8000.")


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
