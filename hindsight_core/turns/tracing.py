"""One turn's use of the traces: it reads how earlier requests were made, and stores how its own were."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple, ParamSpec, TypeVar

from hindsight_core.access import defaults_of, erase_trace, prune_traces, traces_of
from hindsight_core.episodic.validation import storable
from hindsight_core.memory import Memory
from hindsight_core.model.messages import Message
from hindsight_core.traces.records import Addition, Outlook, Sent, StoredTrace
from hindsight_core.turns.guard import Guard
from hindsight_core.turns.replay import Place, names_of, names_of_failure, paths_of, seal_of

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(slots=True)
class Replay:
    """What is known of one view, and what the request that is being made of it adds."""

    paths: list[str]
    requests: dict[int, Sent]
    """By the position of each one's answer, or of the user's next message if it got none."""
    since: int = 0
    earlier: list[Place] = field(default_factory=list)
    new: list[Place] = field(default_factory=list)

    @property
    def places(self) -> list[Place]:
        return self.earlier + self.new

    @property
    def trace_ids(self) -> list[str]:
        """Of the traces whose blocks are in view."""
        adding = (sent.trace_id for position, sent in self.requests.items() if sent.places and position >= self.since)
        return list(dict.fromkeys(adding)) if self.earlier else []

    @property
    def seals(self) -> set[str | None]:
        return {sent.seal for sent in self.requests.values()}

    def afresh(self) -> "Replay":
        """Without any of the blocks."""
        return Replay(self.paths, self.requests, since=len(self.paths) - 1)


class _Request(NamedTuple):
    replay: Replay
    last: Message
    """Of the view, as the conversation has it."""
    sent: Sequence[Message] | None


class Tracing:
    """With the store down or `records` off, the turn's own requests still only grow: it holds them here.

    No write waits for the disk: a trace that a power cut undid costs its thread only a cache, and some thinking.
    """

    def __init__(
        self, memory: Memory, guard: Callable[[], Guard], id: str, session_id: str | None, *, records: bool
    ) -> None:
        self.is_down = False
        """After one failure, the turn does not wait for the store again."""
        self._memory = memory
        self._table, self._scope = traces_of(memory)
        self._guard = guard
        self._id = id
        self._session_id = session_id
        self._records = records and defaults_of(memory).keeps_traces
        self._began = datetime.now(UTC)
        self._last_erasure: object = None
        self._requests: dict[str, Sent | None] = {}
        self._additions: dict[str, dict[str, Addition]] = {}
        """By the id of their trace, and their own."""
        self._latest: _Request | None = None
        self._unsaved: dict[str, Sent] = {}
        self._is_stored = False
        self._is_answered = True

    def notice_erasure(self) -> bool:
        """Whether anything that the turn has read or added has been erased since. It comes before each recall."""
        return bool(self._attempt("read the traces", self._notice_erasure))

    def replay(self, messages: Sequence[Message]) -> Replay:
        """`messages` are those of a view, as they were before any was shortened."""
        paths = paths_of(messages)
        unanswered = self._take_up_latest(messages, paths)
        names = {}
        for at, (before, message) in enumerate(pairwise(messages), 1):
            if message["role"] == "assistant":
                names[at] = names_of(paths[at], message, self._session_id)
            elif message["role"] == "user" and before["role"] in ("user", "tool"):
                names[at] = names_of_failure(paths[at], before, self._session_id)
        if unknown := [each for each in names.values() if each[0] not in self._requests]:
            self._attempt("read the traces", self._read, unknown)
        found = ((at, next(filter(None, map(self._requests.get, each)), None)) for at, each in names.items())
        requests = {position: sent for position, sent in found if sent}
        since = max((each.since for each in (*requests.values(), unanswered) if each), default=0)
        earlier = [
            Place(place, self._additions[sent.trace_id][id])
            for position, sent in requests.items()
            for place, id in sent.places
            if position >= since and 0 <= place < position and id in self._additions.get(sent.trace_id, ())
        ]
        return Replay(paths, requests, since, earlier, list(unanswered.new) if unanswered else [])

    def keep(self, query: str, addition: Addition | None, outlook: Outlook, is_erased: Callable[[], bool]) -> bool:
        """Store the trace before its text is sent, so that any later erasure finds it.

        False if there has been an erasure since `notice_erasure`, so that the addition may quote what is gone.
        """
        if not self._records or (self._is_stored and addition is None):
            return True
        trace = StoredTrace(
            self._id, self._session_id, self._began, storable(query), [addition] if addition else [], outlook
        )
        return self._attempt("store the trace", self._write, trace, is_erased) is not False

    def sending(self, replay: Replay, last: Message, sent: Sequence[Message]) -> None:
        self._note_no_answer()  # A retry may have a condensed view, which a turn that fails does not keep.
        own = self._additions.setdefault(self._id, {})
        own.update((addition.id, addition) for _, addition in replay.new)
        self._latest, self._is_answered = _Request(replay, last, sent), False

    def was_altered(self) -> None:
        if self._latest:
            self._latest = self._latest._replace(sent=None)

    def answered(self, answer: Message) -> None:
        """It does not block."""
        if latest := self._latest:
            seal = None if latest.sent is None else seal_of(latest.sent, answer)
            sent = self._record_of(latest.replay, seal)
            for name in names_of(latest.replay.paths[-1], answer, self._session_id):
                self._note(name, sent)
            self._is_answered = True

    @property
    def must_save(self) -> bool:
        """A request that added nothing and got no signed answer is no loss if the process dies, and so can wait."""
        return self._is_stored and any(sent.places or sent.seal or sent.since for sent in [*self._unsaved.values()])

    def save(self) -> None:
        if self._is_stored and self._unsaved:
            unsaved, self._unsaved = self._unsaved, {}
            self._attempt("store the trace", self._write_requests, unsaved)

    def end(self) -> None:
        self._note_no_answer()
        self.save()
        if self._is_stored:
            prune_traces(self._memory)

    def discard(self) -> None:
        if self._records:
            self._is_stored = False
            self._attempt("erase the trace", erase_trace, self._memory, self._id)

    def _note_no_answer(self) -> None:
        if (latest := self._latest) and not self._is_answered:
            by_path, by_message = names_of_failure(latest.replay.paths[-1], latest.last, self._session_id)
            self._note(by_path, self._record_of(latest.replay))
            self._note(by_message, Sent(self._id, [], 0))

    def _record_of(self, replay: Replay, seal: str | None = None) -> Sent:
        return Sent(self._id, [(position, addition.id) for position, addition in replay.new], replay.since, seal)

    def _note(self, name: str, sent: Sent) -> None:
        if self._requests.get(name) != sent:
            self._requests[name] = self._unsaved[name] = sent

    def _take_up_latest(self, messages: Sequence[Message], paths: Sequence[str]) -> Replay | None:
        """The latest request, if the view goes on from it with no answer, as when a call is tried again."""
        if self._latest is None:
            return None
        replay = self._latest.replay
        end = len(replay.paths) - 1
        if paths[end : end + 1] != replay.paths[-1:]:
            return None
        if end < len(messages) and messages[end]["role"] == "assistant":
            self.answered(messages[end])  # As the conversation has it, after whatever else changed it.
            return None
        return replay

    def _read(self, wanted: Sequence[Sequence[str]]) -> None:
        """The other names of a request are tried only if its first is not there."""
        firsts = [first for first, *_ in wanted]
        found = self._table.requests(self._scope, firsts)
        found |= self._table.requests(self._scope, [n for first, *rest in wanted if first not in found for n in rest])
        self._additions |= self._load({sent.trace_id for sent in found.values()}.difference(self._additions))
        self._requests = dict.fromkeys(firsts) | found | self._requests

    def _load(self, ids: set[str]) -> dict[str, dict[str, Addition]]:
        traces = self._table.get(self._scope, sorted(ids))
        return {trace.id: {addition.id: addition for addition in trace.additions} for trace in traces}

    def _notice_erasure(self) -> bool:
        before, self._last_erasure = self._last_erasure, self._table.last_erasure(self._scope)
        if before == self._last_erasure:
            return False
        held, self._additions = self._additions, self._load(set(self._additions))
        self._is_stored = self._is_stored and self._id in self._additions
        return any(additions.keys() - self._additions.get(id, {}).keys() for id, additions in held.items())

    def _write(self, trace: StoredTrace, is_erased: Callable[[], bool]) -> bool:
        with self._table.unflushed(self._scope):
            if self._table.last_erasure(self._scope) != self._last_erasure:
                return False
            if not is_erased():
                self._table.add(self._scope, trace)
                self._is_stored = True
        return True

    def _write_requests(self, requests: dict[str, Sent]) -> None:
        with self._table.unflushed(self._scope):
            self._table.add_requests(self._scope, self._id, requests)

    def _attempt(self, doing: str, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R | None:
        if self.is_down:
            return None
        outcome = self._guard().attempt(doing, lambda: [work(*args, **kwargs)])
        self.is_down = outcome is None
        return outcome[0] if outcome else None
