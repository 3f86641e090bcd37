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
    if setting.kind in (kinds.address, kinds.location) and isinstance(value, str):
        scheme, rest = re.split(r"(?<=://)", shown, maxsplit=1) if re.match(r"[\w+]+://", shown) else ("", shown)
        server, _, query = rest.partition("?")
        # Where the password ends cannot always be told.
        is_clear = "@" not in query and re.fullmatch(r"[\w./%\[\]-]*(:\d+)?(/[\w./-]*)?", server.rpartition("@")[2])
        shown = scheme + (re.sub(".*@", "***@", server, count=1) if is_clear else "***")
        return visible(shown)
    return visible(redact(shown))
