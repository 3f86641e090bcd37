"""An item, and the limits on it."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from hindsight_core.model.checks import check_list, check_number, check_string
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.stores.database import escape
from hindsight_core.text.terms import short_hash

Namespace = tuple[str, ...]
Fields = Mapping[str, list[str]]
"""The texts by which an item is searched, under their paths in its value."""

NOBODY = Scope(EVERY, EVERY)
"""The owner of a namespace that is mapped to no user. Unlike the layer of that name, it is never recalled."""
MOST_TEXTS = 64
MAX_VALUE_CHARS = 32_000_000
_MAX_NAMESPACE_BYTES = 1_000
_MAX_KEY_CHARS = 10_000
_LONGEST_TTL_MINUTES = 1_000 * 365 * 24 * 60
_ID_PREFIX = "item-"


class Item(NamedTuple):
    namespace: Namespace
    key: str
    value: Any
    created_at: datetime
    updated_at: datetime
    ttl_minutes: float | None = None
    expires_at: datetime | None = None
    fields: Fields | None = None
    """None if the whole value is searched."""

    @property
    def id(self) -> str:
        return item_id(self.namespace, self.key)

    @property
    def most_entries(self) -> int:
        """In the search index."""
        return 1 if self.fields is None else min(sum(map(len, self.fields.values())), MOST_TEXTS)

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


def new_item(namespace: Namespace, key: str, value: Any, fields: Fields | None, ttl_minutes: object) -> Item:
    """`value` is one that `as_json` returned."""
    now = datetime.now(UTC)
    minutes = check_ttl("ttl", ttl_minutes)
    return Item(
        namespace=check_namespace(namespace),
        key=check_key(key),
        value=value,
        created_at=now,
        updated_at=now,
        ttl_minutes=minutes,
        expires_at=None if minutes is None else now + timedelta(minutes=minutes),
        fields=fields,
    )


def item_id(namespace: Namespace, key: str) -> str:
    """Also the id of the note by which a user's item is recalled."""
    return _ID_PREFIX + short_hash(json.dumps([namespace, key]))


def is_item_id(id: str) -> bool:
    return id.startswith(_ID_PREFIX)


def index_scope(namespace: Namespace) -> Scope:
    """Each namespace is searched apart."""
    return Scope(EVERY, short_hash(json.dumps(namespace)))


def check_namespace(namespace: object, *, may_be_empty: bool = False) -> Namespace:
    labels = tuple(check_string("A namespace's label", label) for label in check_list("namespace", namespace, "labels"))
    if (size := len(escape(".".join(labels)).encode())) > _MAX_NAMESPACE_BYTES:
        raise InvalidInputError(f"The namespace has {size:,} bytes; the limit is {_MAX_NAMESPACE_BYTES:,}. Shorten it.")
    if not (labels or may_be_empty) or not all(label and "." not in label for label in labels):
        raise InvalidInputError(f"The namespace {labels!r} needs labels that are not empty and have no full stop.")
    return labels


def check_key(key: object) -> str:
    if len(key := check_string("key", key)) > _MAX_KEY_CHARS:
        raise InvalidInputError(f"The key has {len(key):,} characters; the limit is {_MAX_KEY_CHARS:,}. Shorten it.")
    return key


def check_ttl(name: str, minutes: object) -> float | None:
    return None if minutes is None else check_number(name, minutes, 0, _LONGEST_TTL_MINUTES)


def as_json(name: str, value: object) -> Any:
    """A copy of the value as it will be read back."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_convert)
        if len(text) <= MAX_VALUE_CHARS:
            return json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(
            f"{name} is not JSON ({error}). Use dicts, lists, strings, finite numbers, True, False and None."
        ) from None
    raise InvalidInputError(f"{name} has {len(text):,} characters as JSON; the limit is {MAX_VALUE_CHARS:,}. Split it.")


def _convert(value: object) -> Any:
    """Dates, UUIDs, dataclasses and pydantic models become the JSON that they have everywhere."""
    from pydantic_core import to_jsonable_python  # It is slow to import.

    return dict(value) if isinstance(value, Mapping) else to_jsonable_python(value)
