"""Makes each request of a turn: the view, what earlier requests added to it, and what is recalled now."""

from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import takewhile

from hindsight_core.access import revisions_of
from hindsight_core.memory import Memory
from hindsight_core.model.messages import Message
from hindsight_core.result import Recall, records_of, with_records
from hindsight_core.semantic.lessons.records import Lesson
from hindsight_core.text.sizes import estimate_tokens
from hindsight_core.traces.records import Addition, Outlook
from hindsight_core.turns.documents import Grounding, Passage
from hindsight_core.turns.history import History
from hindsight_core.turns.in_view import InView
from hindsight_core.turns.policy import Policy
from hindsight_core.turns.replay import Place, with_additions, with_valid_thinking
from hindsight_core.turns.tracing import Replay, Tracing
from hindsight_core.working.alternation import FILLER_TOKENS, alternating, count_fillers
from hindsight_core.working.condensing import Beside
from hindsight_core.working.view import Shown

WORDLESS_REQUEST = "(a request without text)"

_CUES_IN_QUERY = 3
# With no token budget, nothing else would bound the blocks of a long thread.
_MOST_KEPT_TOKENS = 32_000
_CHANGES_SHARE = 1 / 3
_MOST_SHARE = 2 / 3
"""Of the budget that the system prompt and the tools leave, what one turn's blocks may take."""
_ATTEMPTS = 3
_PLACEHOLDER: Message = {"role": "user", "content": ""}


@dataclass(slots=True)
class ModelCall:
    """What an adapter knows of the call that is about to be made."""

    history: History
    beside: Beside
    tools: Sequence[str] | None = None
    """The names of those that the model is offered, if that is known."""
    passages: Sequence[Passage] = ()
    as_parts: bool = False
    """Whether to keep the blocks apart from the user's words, in a content part of their own."""
    trusted: Set[str] = frozenset()
    """The signatures of thinking that is known to have had no blocks before it."""
    found: dict[str, Recall | None] = field(default_factory=dict)
    """By query, so that a call recalls once however often it is laid out."""


@dataclass(frozen=True, slots=True)
class Asker:
    """What the turn lends. All are asked late, since they may change while it runs."""

    request: Callable[[], str]
    task_type: Callable[[], str | None]
    policy: Callable[[], Policy]
    is_erased: Callable[[], bool]


class Prompts:
    def __init__(
        self, memory: Memory, session_id: str | None, tracing: Tracing, asker: Asker, lock: AbstractContextManager[bool]
    ) -> None:
        self.grounding: Grounding | None = None
        """That of the request, with the documents."""
        self.lessons: list[Lesson] = []
        """Those that the model can read, and that bear on this turn."""
        self.has_dropped_blocks = False
        """Whether the latest request left out blocks that had been sent."""
        self._memory = memory
        self._session_id = session_id
        self._tracing = tracing
        self._asker = asker
        self._lock = lock
        self._outlook = Outlook()
        self._cues: list[str] = []
        self._has_new_cues = False
        self._reserved = 0
        """For the turn's own blocks. Those of earlier turns get only what the messages leave."""

    def note_cue(self, line: str) -> None:
        self._cues, self._has_new_cues = [*self._cues, line][-_CUES_IN_QUERY:], True

    def prepare(self, call: ModelCall) -> list[Message]:
        # Condensing comes first, since recall leaves out only what the model can still read. It may call a model, so
        # it holds no lock that a cancelled run would wait for.
        shown = _with_a_user(call.history.fit(call.beside.reserving(self._reserved)))
        with self._lock:
            room = self._reserved + max(shown.room, 0)
            replay = self._draft(call, shown, room)
        # Once blocks have gone, history has changed anyway. So a crowded view is condensed now, not a turn later.
        is_crowded = self.has_dropped_blocks and not shown.is_condensed
        if (needed := _tokens(shown, replay.places)) > room or is_crowded:
            again = call.history.fit(call.beside.reserving(needed), is_crowded=is_crowded)
            if again.is_condensed:
                shown = _with_a_user(again)
                replay = self._moved(replay, shown)
        with self._lock:
            return self._assemble(call, shown, replay)

    def ground(self, lay_out: Callable[[], Grounding]) -> Grounding:
        """For an engine that writes its prompt anew for each question. It is traced, and never sent again."""
        with self._lock:
            for _ in range(_ATTEMPTS):
                self._tracing.notice_erasure()
                self.grounding = grounding = lay_out()
                if self._keep(grounding.addition, grounding.outlook):
                    break
            return grounding

    def _moved(self, replay: Replay, shown: Shown) -> Replay:
        """The same blocks, for a view that was condensed to make room for them."""
        with self._lock:
            moved = self._tracing.replay(shown.originals).afresh()
        moved.new = [Place(_latest_request(shown), addition) for _, addition in replay.places]
        return moved

    def _assemble(self, call: ModelCall, shown: Shown, replay: Replay) -> list[Message]:
        """Thinking is checked last, against the messages as they will be sent."""
        added = with_additions(shown.messages, replay.places, call.as_parts)
        mended = alternating(added, shown.seams, replay.requests.keys(), as_parts=call.as_parts)
        trusted = frozenset() if shown.seams else call.trusted
        messages = with_valid_thinking([each for each in mended if each is not _PLACEHOLDER], replay.seals, trusted)
        self._tracing.sending(replay, shown.originals[-1], messages)
        self._reserved = _tokens(shown, [place for place in replay.places if place.position >= _latest_request(shown)])
        return messages

    def _draft(self, call: ModelCall, shown: Shown, room: float) -> Replay:
        must_drop = shown.is_condensed
        for _ in range(_ATTEMPTS):
            must_drop |= self._tracing.notice_erasure()
            replay = self._tracing.replay(shown.originals)
            had_blocks = bool(replay.places)
            addition = None if must_drop else self._add_to(replay, call, shown)
            kept = sum(estimate_tokens(each.text) for _, each in replay.earlier)
            is_too_large = had_blocks and (_tokens(shown, replay.places) > room or kept > _MOST_KEPT_TOKENS)
            if must_drop or is_too_large:
                replay, self.lessons = replay.afresh(), []
                addition = self._add_to(replay, call, shown)
            self.has_dropped_blocks = had_blocks and (must_drop or is_too_large)
            if self._keep(addition, replace(self._outlook, in_view=replay.trace_ids)):
                break
            call.found.clear()
        self._has_new_cues = False
        return replay

    def _add_to(self, replay: Replay, call: ModelCall, shown: Shown) -> Addition | None:
        """Recall runs before the first call, after an error or on a new site, and when the turn's blocks are gone."""
        asked_at, request = _latest_request(shown), self._asker.request()
        is_under_way = bool(replay.new) or any(at > asked_at and at >= replay.since for at in replay.requests)
        is_whole = not is_under_way or self.grounding is None
        if not (is_whole or self._has_new_cues):
            return None
        # The latest cues lead, since an embedder reads only the start of a long request.
        found = self._recall(call, shown, "\n".join([*self._cues, request]))
        if is_whole and self._cues:
            found = _joined(found, self._recall(call, shown, request))
        in_view = InView(addition for _, addition in replay.places)
        most = _MOST_SHARE * max(shown.capacity + self._reserved, 0)
        grounding = self._lay_out(found, call.passages if is_whole else (), in_view, most)
        self._outlook = grounding.outlook
        self.lessons = list({lesson.id: lesson for lesson in (*self.lessons, *grounding.lessons)}.values())
        if is_whole:
            self.grounding = grounding
        if addition := grounding.addition:
            spoken_to = (at for at, message in enumerate(shown.messages) if message["role"] in ("user", "tool"))
            replay.new.append(Place(max(spoken_to) if is_under_way else asked_at, addition))
        return addition

    def _lay_out(self, found: Recall | None, passages: Sequence[Passage], in_view: InView, most: float) -> Grounding:
        policy, versions = self._asker.policy(), in_view.versions()
        grounding = policy.lay_out(found, passages, in_view, most)
        if found is None or not versions:
            return grounding
        if not (revisions := policy.guard.attempt("recall", revisions_of, self._memory, versions)):
            return grounding
        changes = in_view.changes(revisions, grounding.lines, int(found.max_tokens * _CHANGES_SHARE))
        return grounding.after(changes)

    def _recall(self, call: ModelCall, shown: Shown, query: str) -> Recall | None:
        if (query := query.strip() or WORDLESS_REQUEST) not in call.found:
            earlier = [message for message in shown.messages[: _latest_request(shown)] if message is not shown.summary]
            task_type, policy = self._asker.task_type(), self._asker.policy()
            call.found[query] = policy.recall(self._memory, query, task_type, call.tools, self._session_id, earlier)
        return call.found[query]

    def _keep(self, addition: Addition | None, outlook: Outlook) -> bool:
        return self._tracing.keep(self._asker.request() or WORDLESS_REQUEST, addition, outlook, self._asker.is_erased)


def _tokens(shown: Shown, places: Iterable[Place]) -> int:
    """Of all that a request has beyond its view."""
    fillers = FILLER_TOKENS * count_fillers(shown.messages, shown.seams)
    return fillers + sum(shown.count_tokens(f"{addition.text}\n\n") for _, addition in places)


def _joined(found: Recall | None, others: Recall | None) -> Recall | None:
    """What the cues brought up, and then what the request alone did."""
    if found is None or others is None:
        return others if found is None else found
    lists, before = records_of(found), records_of(others)
    for name, records in lists.items():
        ids = {record.id for record in records}
        lists[name] = records + [record for record in before[name] if record.id not in ids]
    return with_records(found, lists)


def _latest_request(shown: Shown) -> int:
    """Where the user last spoke. In a view without the user's own words, the summary has to do."""
    spoken = (at for at, message in enumerate(shown.messages) if message["role"] == "user")
    return max(spoken, key=lambda at: (shown.messages[at] is not shown.summary, at))


def _with_a_user(shown: Shown) -> Shown:
    """The blocks need a user's message to stand in. One that is added for them is taken out again if it gets none."""
    if any(message["role"] == "user" for message in shown.messages):
        return shown
    prompts = takewhile(lambda message: message["role"] in ("system", "developer"), shown.messages)
    return shown.inserting(len(list(prompts)), _PLACEHOLDER)
