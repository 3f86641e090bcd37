"""Objects that a program holds, as records. They are known by their methods, since the core imports no framework."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import count
from typing import Any

from hindsight_core.model.checks import wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.plain import plain
from hindsight_core.transfer.foreign import threads
from hindsight_core.transfer.inputs import Input
from hindsight_core.transfer.reading import as_records
from hindsight_core.transfer.records import Problem, Record, Translation, keyed_chat, translated

Wait = Callable[[Awaitable[Any]], Any]

_PAGE = 500
_SOURCES = (
    "a file's path, a LangGraph store or checkpointer, a LlamaIndex chat store, a list of messages or records, "
    "or what mem0's get_all() returned"
)


def input_of(source: Any, wait: Wait) -> Input:
    """`wait` runs the methods of a source that has only async ones."""
    read: Callable[[], Iterator[Record | Problem]]
    if _has(source, "list_namespaces", "search"):
        read = partial(_read_store, source)
    elif _has(source, "get_tuple", "list"):
        read = partial(_read_checkpointer, source)
    elif _has(source, "get_keys", "get_messages"):
        read = partial(_read_chat_store, source, wait)
    elif isinstance(source, Mapping):
        read = partial(_read_values, [source])
    elif isinstance(messages := getattr(source, "messages", None), list):
        read = partial(_read_values, messages)
    elif isinstance(source, list | tuple | Iterator):
        read = partial(_read_values, list(source))
    else:
        raise wrong_type("source", _SOURCES, source)
    return Input(type(source).__name__, None, lambda on_progress: read())


def items_in(store: Any) -> Iterator[list[Any]]:
    """A namespace at a time, as it was listed before any was read."""
    for namespace in [namespace for page in _pages(store.list_namespaces) for namespace in page]:
        # Stores page by a time that many items share, and so may repeat some and skip others. One page cannot.
        limit = _PAGE
        while len(found := store.search(namespace, limit=limit, refresh_ttl=False)) == limit:
            limit *= 4
        yield [item for item in found if item.namespace == namespace]


def _pages(list_from: Callable[..., list[Any]]) -> Iterator[list[Any]]:
    for offset in count(0, _PAGE):
        yield (page := list_from(limit=_PAGE, offset=offset))
        if len(page) < _PAGE:
            return


def _has(source: object, *methods: str) -> bool:
    return all(callable(getattr(source, method, None)) for method in methods)


def _read_values(values: Iterable[Any]) -> Iterator[Record | Problem]:
    return as_records(Record(0, plain(value)) for value in values)


def _read_store(store: Any) -> Iterator[Record | Problem]:
    for position, item in enumerate((item for page in items_in(store) for item in page), 1):
        times = {name: getattr(item, name).isoformat() for name in ("created_at", "updated_at")}
        # The value is left to its writer, which converts or refuses it as a put would.
        fields = {"namespace": item.namespace, "key": item.key, "value": item.value, **times}
        name = f"The item {str(item.key)[:200]!r} in {item.namespace!r}"
        yield Record(0, fields, position, translation=Translation(fields, "item"), name=name)


def _read_checkpointer(saver: Any) -> Iterator[Record | Problem]:
    try:
        ids = _thread_ids(saver)
    except Exception as error:
        raise InvalidInputError(
            f"The checkpointer cannot list its threads ({type(error).__name__}). If it is async, use "
            "aimport_memories(). If a row of a SQLite file is damaged, import the file by its path."
        ) from error
    for position, id in enumerate(ids, 1):
        name = f"The thread {str(id)[:200]!r}"
        yield from translated(Record(0, None, position), name, partial(_thread, saver, id))


def _thread_ids(saver: Any) -> list[Any]:
    """Postgres's checkpointer loads all that it lists. It is the one that is known to page across threads."""
    limit = (
        _PAGE
        if any(kind.__module__.startswith("langgraph.checkpoint.postgres") for kind in type(saver).__mro__)
        else None
    )
    ids: dict[Any, None] = {}
    before = None
    while True:
        listed = 0
        for found in saver.list(None, before=before, limit=limit):
            before, listed = found.config, listed + 1
            ids[before["configurable"]["thread_id"]] = None
        if listed != limit:
            return list(ids)


def _thread(saver: Any, id: object) -> list[Translation]:
    """It is walked back for the way and then forward, so that only one checkpoint is held at a time."""
    configs, config = [], {"configurable": {"thread_id": id, "checkpoint_ns": ""}}
    while config and (found := saver.get_tuple(config)):
        configs.append(found.config)
        config = found.parent_config
    return threads.translate(str(id), (_checkpoint(saver.get_tuple(config)) for config in reversed(configs)))


def _checkpoint(found: Any) -> threads.Checkpoint:
    held = found.checkpoint["channel_values"].get(threads.CHANNEL)
    held = getattr(held, "value", held)
    writes = [value for _, channel, value in found.pending_writes or () if channel == threads.CHANNEL]
    return threads.Checkpoint(
        found.checkpoint["ts"],
        found.metadata or {},
        plain(held) if isinstance(held, list) else None,
        bool(found.checkpoint["channel_values"].get(threads.SUMMARY)),
        [plain({threads.OVERWRITE: w.value} if type(w).__name__ == "Overwrite" else w) for w in writes],
        any(channel == threads.RESUME for _, channel, _ in found.pending_writes or ()),
    )


def _read_chat_store(store: Any, wait: Wait) -> Iterator[Record | Problem]:
    def ask(method: Callable[..., Any], *arguments: object, **options: object) -> Any:
        answer = method(*arguments, **options)
        return wait(answer) if inspect.isawaitable(answer) else answer

    def read(key: str) -> list[Translation]:
        return [keyed_chat(key, plain(ask(store.get_messages, key, **options)), kind="history")]

    # The store behind LlamaIndex's Memory leaves out its archived messages unless it is asked for them.
    options = {"status": None} if "status" in inspect.signature(store.get_messages).parameters else {}
    for position, key in enumerate(ask(store.get_keys), 1):
        yield from translated(Record(0, None, position), f"The conversation {key[:200]!r}", partial(read, key))
