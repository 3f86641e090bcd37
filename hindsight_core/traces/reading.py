"""From stored traces to what an operator reads: with the earlier lines that were in view, and the turn's answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from hindsight_core.episodic.records import written_in
from hindsight_core.episodic.speakers import is_by_model
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.model.scope import Scope
from hindsight_core.traces.records import DOCUMENTS, Line, StoredTrace, Trace, TracedMemory
from hindsight_core.traces.table import TraceTable


def read_traces(
    table: TraceTable,
    episodes: EpisodeTable,
    texts_of: Callable[[Sequence[str]], dict[str, str]],
    entries_in: Callable[[Sequence[str]], Iterable[tuple[str, str]]],
    scope: Scope,
    stored: Sequence[StoredTrace],
) -> list[Trace]:
    """What was cut is stored by id alone, so `texts_of` says what each of those memories reads now.

    `entries_in` gives the profile entries that were said in some episodes, each as its episode's id and its own.
    """
    known = {trace.id: trace for trace in stored}
    earlier = {id for trace in stored for id in trace.outlook.in_view}.difference(known)
    known |= {trace.id: trace for trace in table.get(scope, sorted(earlier))}
    added = {id: _added_by(trace) for id, trace in known.items()}
    said = episodes.get(scope, [id for trace in stored for id in (trace.id, f"{trace.id}+1")])
    notes = episodes.texts(scope, [id for episode in said.values() for id in written_in(episode)])
    made = {id: {new: "episodes" if new in notes else "facts" for new in written_in(e)} for id, e in said.items()}
    for source, id in entries_in(list(said)):
        made[source][id] = "profile"
    texts = texts_of(sorted({id for trace in stored for id in (*trace.outlook.cut, *made.get(trace.id, ()))}))

    def read(trace: StoredTrace) -> Trace:
        scores, own, reply = trace.outlook.scores, said.get(trace.id), said.get(f"{trace.id}+1")
        in_view = [
            replace(memory, score=scores.get(memory.id))
            for id in trace.outlook.in_view
            if id != trace.id
            for memory in added.get(id, ())
        ]
        shown = {memory.id for memory in (*in_view, *added[trace.id])}
        return Trace(
            id=trace.id,
            session_id=trace.session_id,
            at=trace.at,
            query=trace.query,
            prompt="\n\n".join(addition.text for addition in trace.additions),
            ids=list(dict.fromkeys(id for line in _lines(trace) for id in _quoted_by(line))),
            answer=reply.text if reply and is_by_model(reply) else own.answer if own else None,
            memories=[*in_view, *added[trace.id]],
            cut=[
                TracedMemory(id=id, kind=kind, text=texts.get(id, ""), score=scores.get(id), turn_id=trace.id)
                for id, kind in trace.outlook.cut.items()
                if id not in shown and (id in texts or kind == DOCUMENTS)
            ],
            stored=[
                TracedMemory(id=id, kind=kind, text=texts[id], score=None, turn_id=trace.id)
                for id, kind in made.get(trace.id, {}).items()
                if id in texts
            ],
        )

    return list(map(read, stored))


def was_shown(trace: Trace, id: str) -> bool:
    return any(id in (memory.id, *memory.sources) for memory in trace.memories if not memory.is_withdrawn)


def _lines(trace: StoredTrace) -> list[Line]:
    return [line for addition in trace.additions for line in addition.lines]


def _added_by(trace: StoredTrace) -> list[TracedMemory]:
    return [
        TracedMemory(
            id=id,
            kind=line.kind,
            text=line.text.removeprefix("- "),
            score=trace.outlook.scores.get(id),
            turn_id=trace.id,
            sources=tuple(line.sources),
            is_withdrawn=line.is_withdrawn,
        )
        for line in _lines(trace)
        for id in line.versions
    ]


def _quoted_by(line: Line) -> list[str]:
    """A sentence in the profile is known by the episode in which it was last said."""
    return [line.sources[0] if id.startswith("profile-") and line.sources else id for id in line.versions]
