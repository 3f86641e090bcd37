"""A framework's own messages, which a turn need not read again where an earlier turn has condensed them."""

import json
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, Generic, NamedTuple, TypeVar

from hindsight_core import forks
from hindsight_core.model.messages import Message
from hindsight_core.model.plain import plain

T = TypeVar("T")
Record = dict[str, Any]

# Each conversation has about two, of up to 30 KB that they share.
_MOST_KNOWN = 2_000


class Transcript(Generic[T]):
    """Each message is converted when it is first read, and is the same object from then on.

    Args:
        convert: Is also given the message's position.
        mark: Gives, much more quickly, something that differs for messages that a model would read differently.
    """

    def __init__(
        self, originals: Sequence[T], convert: Callable[[T, int], Message], mark: Callable[[T], Hashable]
    ) -> None:
        self._originals = originals
        self._convert = convert
        self._mark = mark
        self._read: dict[int, Message] = {}

    def __len__(self) -> int:
        return len(self._originals)

    def __getitem__(self, position: int) -> Message:
        if (message := self._read.get(position)) is None:
            message = self._read[position] = self._convert(self._originals[position], position)
        return message

    def __iter__(self) -> Iterator[Message]:
        return map(self.__getitem__, range(len(self)))

    def read(self) -> Iterable[tuple[Message, T]]:
        """Those that have been read, each with its original."""
        return ((message, self._originals[position]) for position, message in self._read.items())

    @cached_property
    def beginnings(self) -> list[int]:
        """For each length, a hash of so many of the first messages. It means nothing in another process."""
        return list(accumulate(map(self._mark, self._originals), lambda path, mark: hash((path, mark)), initial=0))


class Known(NamedTuple):
    records: list[Record]
    """The last is known to describe the transcript."""
    is_fresh: bool
    """Whether it was made for a conversation as long as this one, so that no request has had its view yet."""


class KnownCondensations:
    """Those of the conversations that this process has lately served, for a caller that keeps no records.

    They are found by the very messages that they stand for, so they tell a caller nothing that it has not just passed.
    """

    def __init__(self) -> None:
        self._known: OrderedDict[tuple[Hashable, int], tuple[list[Record], int]] = OrderedDict()
        self._lock = forks.Lock(on_torn=self._known.clear)

    def find(self, owner: Hashable, transcript: Transcript[Any]) -> Known | None:
        """The one that reaches furthest."""
        with self._lock:
            for beginning in reversed(transcript.beginnings) if self._known else ():
                if (key := (owner, beginning)) in self._known:
                    self._known.move_to_end(key)
                    records, length = self._known[key]
                    return Known(records, is_fresh=len(transcript) <= length)
        return None

    def keep(self, owner: Hashable, transcript: Transcript[Any], records: list[Record]) -> None:
        """Also for the same conversation with another last request, as when the user edits it."""
        through = records[-1]["through"]
        found = {through: records}
        if transcript[through - 1]["role"] == "user" and (shorter := _without_last(records[-1])):
            found[through - 1] = [*(each for each in records if each["through"] < through - 1), shorter]
        keyed = {(owner, transcript.beginnings[length]): (each, through) for length, each in found.items()}
        with self._lock:
            self._known.update(keyed)
            while len(self._known) > _MOST_KNOWN:
                self._known.popitem(last=False)


def _without_last(record: Record) -> Record | None:
    """None if the last message did not stay as it was. The digest is left, and will match no stored thread."""
    last = record["through"] - 1
    *kept, (start, stop) = record["kept"] or [(0, 0)]
    if stop != last + 1 or str(last) in record["masked"] | record["shortened"] or record["summary_position"] > last:
        return None
    return record | {"through": last, "kept": kept + [[start, last]] * (start < last)}


def fingerprint(message: Message) -> str:
    """What a summary depends on. Metadata is left out, since checkpoints do not all give it back alike."""
    id, role, content = message.get("id"), message["role"], message.get("content")
    if len(message) == 3 and type(id) is type(role) is type(content) is str:  # As below, in a third of the time.
        return f"[{len(id)}, {len(role)}, 0, {len(content)}]{id}{role}{content}"
    values: list[object] = [id, role, message.get("tool_call_id"), content]
    calls: Sequence[Message] = message.get("tool_calls") or ()
    for call in calls:
        values += [call["id"], call["function"]["name"], call["function"].get("arguments")]
    texts = [v if isinstance(v, str) else "" if v is None else json.dumps(plain(v), sort_keys=True) for v in values]
    return f"{list(map(len, texts))}{''.join(texts)}"
