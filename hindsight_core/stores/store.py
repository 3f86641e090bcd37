"""Opens a back end from a path or URL."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from hindsight_core.model.checks import wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.search import SearchIndex
from hindsight_core.stores.database import Database
from hindsight_core.stores.sqlite.database import SqliteDatabase
from hindsight_core.stores.sqlite.index import SqliteIndex

DEFAULT_FILE = "hindsight.db"


@dataclass(frozen=True, slots=True)
class Store:
    database: Database
    index: SearchIndex
    name: str
    """For people to read, so without a password."""


def open_store(location: str | os.PathLike[str]) -> Store:
    if not isinstance(location, str | os.PathLike):
        raise wrong_type("The store's location", "a path or a postgresql:// URL", location)
    text = os.fspath(location)
    if scheme := re.match(r"\s*([a-zA-Z][\w+]+)://", text):
        raise InvalidInputError(
            f"Hindsight cannot open {scheme[1]}:// URLs. Pass a file's path or a postgresql:// URL."
        )
    if text.strip() in ("", ":memory:") or "\x00" in text:
        raise InvalidInputError(f"{text!r} is not a file's path. Pass one such as 'memory.db', in any folder.")
    path = Path(text).expanduser().absolute()
    database = SqliteDatabase(path)
    return Store(database, SqliteIndex(database), str(path))
