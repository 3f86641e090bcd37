"""A setting's value, and where it was given."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hindsight_core.model.errors import InvalidInputError
from hindsight_core.settings import kinds
from hindsight_core.settings.catalogue import Setting
from hindsight_core.text.inert import visible
from hindsight_core.text.redaction import redact

ENVIRONMENT = "the environment"
_PLAIN_ADDRESS = re.compile(
    r"(?P<scheme>[\w+]+://)?(?P<credentials>[^?= ]*@)?"
    r"(?P<server>(?:\[[\w:]+\]|[\w.-]*)(?::\d+)?(?:/[\w./-]*)?)(?:\?[^@]*)?"
)


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    """As it was written: a variable or a TOML key."""
    shown: str
    """The value, safe to print."""
    source: str
    setting: Setting = field(repr=False)
    value: Any = field(repr=False)

    def __str__(self) -> str:
        return f"{self.name} in {self.source}"


Group = Mapping[str, Entry]
"""The entries that make one object, by argument."""


def read_entry(setting: Setting, name: str, written: object, file: Path | None) -> Entry:
    """A relative path in a file starts from that file's folder."""
    source = ENVIRONMENT if file is None else str(file)
    value = setting.kind(f"{name} in {source}", written)
    if isinstance(value, Path) and file is not None:
        value = file.parent / value
    return Entry(name, _shown(setting, value), source, setting, value)


def is_blank(written: object) -> bool:
    return written is None or (isinstance(written, str) and not written.strip())


def values_of(group: Group) -> dict[str, Any]:
    return {argument: entry.value for argument, entry in group.items()}


@contextmanager
def blaming(group: Group) -> Iterator[None]:
    """An error about an argument also says where it was set."""
    try:
        yield
    except InvalidInputError as error:
        named = [entry for argument, entry in group.items() if re.search(rf"\b{argument}\b", str(error))]
        culprits = ", ".join(map(str, named or group.values()))
        raise InvalidInputError(f"{culprits}: {error}" if culprits else str(error)) from None


def _shown(setting: Setting, value: object) -> str:
    if setting.kind is kinds.secret:
        return "***"
    shown = ", ".join(value) if isinstance(value, tuple) else str(value)
    is_address = setting.kind in (kinds.address, kinds.location) and isinstance(value, str)
    return visible(_masked(shown) if is_address else redact(shown))


def _masked(address: str) -> str:
    """Without credentials or query, and without the rest too if their edges are in doubt."""
    parts = _PLAIN_ADDRESS.fullmatch(address)
    return f"{parts['scheme'] or ''}{'***@' if parts['credentials'] else ''}{parts['server']}" if parts else "***"
