"""A LangGraph store on Hindsight."""

import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    get_text_at_path,
)

from hindsight_core import AsyncHindsight, Hindsight
from hindsight_core.access import items_of, workers_of
from hindsight_core.items import records
from hindsight_core.items.filters import read_filter
from hindsight_core.items.owners import Users, read_users
from hindsight_core.items.records import Fields, Namespace, as_json, check_key, check_namespace, check_ttl, item_id
from hindsight_core.model.checks import (
    check_choice,
    check_count,
    check_keys,
    check_list,
    check_string,
    check_time,
    wrong_type,
)
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.handles import Handle
from hindsight_core.transfer.live import items_in

_SWEEP_MINUTES = 5
_WHOLE_VALUE = "$"
_TTL_KEYS = ("default_ttl", "refresh_on_read", "sweep_interval_minutes", "omit_expired")
_LARGEST_COUNT = sys.maxsize // 2


class HindsightStore(Handle, BaseStore):
    """A `BaseStore` in Hindsight's own file or database, searched with its embedder and its hybrid ranking.

    Args:
        users: Whose items a namespace holds: a template such as ("memories", "{user_id}"), a list of them, or a
            function from a namespace to a user's id. A user's items are recalled, exported and erased with that user.
        index: {"fields": [...]} names the parts of a value that are searched. By default all are; with False, none.
        ttl: LangGraph's `TTLConfig`. Times are in minutes.
    """

    supports_ttl = True

    def __init__(
        self,
        hindsight: Hindsight | AsyncHindsight,
        *,
        users: Users | None = None,
        index: IndexConfig | Literal[False] | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        opened = hindsight.sync if isinstance(hindsight, AsyncHindsight) else hindsight
        if not isinstance(opened, Hindsight):
            raise wrong_type("hindsight", "a Hindsight, since a store holds many users' items", hindsight)
        self._owner_of = read_users(users)
        self._paths = _paths_in(index)
        settings = check_keys("ttl", ttl or {}, _TTL_KEYS)
        check_ttl("default_ttl", settings.get("default_ttl"))
        self._sweep_minutes = check_ttl("sweep_interval_minutes", settings.get("sweep_interval_minutes"))
        self.ttl_config = ttl
        self._hindsight = opened
        self._items = items_of(opened.scope())
        self._workers = workers_of(opened.scope())
        if users:
            self._items.map_to_users(self._owner_of)

    def __repr__(self) -> str:
        return f"HindsightStore({self._hindsight!r})"

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads see none of the batch's writes. A bad operation stops them all."""
        ops = list(ops)
        puts = {(op.namespace, op.key): op for op in map(_checked, ops) if isinstance(op, PutOp)}
        items = [self._item_of(op) for op in puts.values() if op.value is not None]
        for namespace in {item.namespace for item in items}:
            self._owner_of(namespace)  # A bad user id is refused before anything is written.
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        if puts:
            self._items.sweep_when_due(self._sweep_minutes or _SWEEP_MINUTES)
            self._items.writer.put(items, self._owner_of)
            deleted = self._items.table.get([item_id(*place) for place, op in puts.items() if op.value is None])
            self._items.writer.delete(deleted.values())
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await self._workers.run(self.batch, list(ops))

    def sweep_ttl(self) -> int:
        """Erase the expired items now, and return how many there were. They are never read, swept or not."""
        return self._items.sweep()

    def copy_from(self, store: BaseStore) -> int:
        """Copy another store's items with their times, and return how many it has. Later writes here are kept."""
        if not isinstance(store, BaseStore):
            raise wrong_type("store", "a LangGraph BaseStore", store)
        count = 0
        for page in items_in(store):
            self._items.writer.put(map(self._copy_of, page), self._owner_of, is_copy=True)
            count += len(page)
        return count

    def _copy_of(self, item: Item) -> records.Item:
        ttl = (self.ttl_config or {}).get("default_ttl")
        try:
            created_at, updated_at = (
                check_time("created_at", item.created_at),
                check_time("updated_at", item.updated_at),
            )
            copy = self._item_of(PutOp(item.namespace, item.key, item.value, ttl=ttl))
            return copy._replace(created_at=created_at, updated_at=updated_at)
        except InvalidInputError as error:
            raise InvalidInputError(f"The item {item.key[:200]!r} in {item.namespace!r}: {error}") from None

    def _item_of(self, op: PutOp) -> records.Item:
        value = as_json("value", op.value)
        paths = self._paths if op.index is None else _checked_paths(op.index)
        return records.new_item(op.namespace, op.key, value, _fields_of(value, paths), op.ttl)

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            found = self._items.table.get([item_id(check_namespace(op.namespace, may_be_empty=True), op.key)]).values()
            items = [item for item in found if not item.has_expired(datetime.now(UTC))]
            self._items.writer.refresh(items if op.refresh_ttl else ())
            return _as_item(items[0]) if items else None
        if isinstance(op, SearchOp):
            hits = self._items.search.find(
                check_namespace(op.namespace_prefix, may_be_empty=True),
                None if op.query is None else check_string("query", op.query),
                read_filter(op.filter and as_json("filter", op.filter)),
                *_page_of(op),
            )
            self._items.writer.refresh(item for item, _ in hits if op.refresh_ttl)
            return [SearchItem(i.namespace, i.key, i.value, i.created_at, i.updated_at, score) for i, score in hits]
        if isinstance(op, ListNamespacesOp):
            return self._list(op)
        raise wrong_type("Each operation", "a GetOp, SearchOp, PutOp or ListNamespacesOp", op)

    def _list(self, op: ListNamespacesOp) -> list[Namespace]:
        limit, offset = _page_of(op)
        depth = None if op.max_depth is None else check_count("max_depth", op.max_depth, 0)
        conditions = op.match_conditions or ()
        tests = list(map(_test_of, conditions))
        prefix = next((tuple(path) for kind, path in conditions if kind == "prefix"), ())
        namespaces = self._items.table.under(prefix[: (*prefix, "*").index("*")], datetime.now(UTC))
        found = {namespace[:depth] for namespace in namespaces if all(test(namespace) for test in tests)}
        return sorted(found)[offset : offset + limit]


def _checked(op: Op) -> Op:
    if isinstance(op, PutOp):
        return op._replace(namespace=check_namespace(op.namespace, may_be_empty=True), key=check_key(op.key))
    return op


def _paths_in(index: object) -> Sequence[str]:
    if index is False:
        return ()
    config = check_keys("index", {} if index is None else index, ("fields", "text_fields", "dims", "embed"))
    if config.get("embed") is not None:
        raise InvalidInputError(
            "index has 'embed', but all of Hindsight uses one embedder. Pass it as Hindsight(embedder=...) instead."
        )
    # SqliteStore calls them text_fields.
    return _checked_paths(config.get("fields") or config.get("text_fields") or [_WHOLE_VALUE])


def _checked_paths(paths: object) -> Sequence[str]:
    return [check_string("Each field", path) for path in check_list("index", paths or (), "fields, such as ['text']")]


def _fields_of(value: Any, paths: Sequence[str]) -> Fields | None:
    if _WHOLE_VALUE in paths:
        return None
    return {path: texts for path in paths if (texts := get_text_at_path(value, path))}


def _page_of(op: SearchOp | ListNamespacesOp) -> tuple[int, int]:
    return min(check_count("limit", op.limit, 0), _LARGEST_COUNT), min(
        check_count("offset", op.offset, 0), _LARGEST_COUNT
    )


def _test_of(condition: MatchCondition) -> Callable[[Namespace], bool]:
    step = 1 if check_choice("match_type", condition.match_type, ("prefix", "suffix")) == "prefix" else -1
    return partial(_matches, check_namespace(condition.path, may_be_empty=True), step)


def _matches(path: Namespace, step: int, namespace: Namespace) -> bool:
    pairs = zip(path[::step], namespace[::step], strict=False)
    return len(namespace) >= len(path) and all(wanted in (label, "*") for wanted, label in pairs)


def _as_item(item: records.Item) -> Item:
    return Item(
        namespace=item.namespace, key=item.key, value=item.value, created_at=item.created_at, updated_at=item.updated_at
    )
