"""Carries bytes, such as a provider's signatures, through JSON and back."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hindsight_core.model.plain import plain

_BYTES = "hindsight:base64"


def packed(value: object) -> Any:
    """As `plain`, but `unpacked` gives its bytes back."""
    return plain(value, of_bytes=lambda data: {_BYTES: b64encode(data).decode()})


def unpacked(value: Any) -> Any:
    """A copy that shares no dict or list with `value`."""
    if isinstance(value, list):
        return [unpacked(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    if len(value) == 1 and _BYTES in value:
        with suppress(TypeError, ValueError):
            return b64decode(value[_BYTES], validate=True)
    return {key: unpacked(item) for key, item in value.items()}
