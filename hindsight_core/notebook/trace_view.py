"""A turn: what was asked and answered, and which memories its model could read."""

from collections.abc import Sequence

from hindsight_core.notebook.markup import (
    AMBER,
    MOST_ROWS,
    Html,
    chip,
    copyable,
    counted,
    faint,
    heading,
    labelled_ids,
    left_out,
    noted,
    notes,
    panel,
    rows,
    short,
    tag,
    verbatim,
    when,
)
from hindsight_core.text.sizes import clip, estimate_tokens
from hindsight_core.traces.records import Trace, TracedMemory

_WIDTHS = [110, None]
_ROW_CHARS, _LINE_CHARS, _ROW_LINES = 200, 70, 3
_NO_ANSWER = "No answer is stored."

_Line = list[TracedMemory]
"""The memories that one line of a prompt tells."""


def trace_html(trace: Trace) -> Html:
    talk = [
        [faint("Asked"), short(trace.query)],
        [faint("Answered"), short(trace.answer) if trace.answer else faint(_NO_ANSWER)],
    ]
    parts = [tag("div", notes(when(trace.at), *_ids(trace)), style="margin:2px 0 6px"), rows(_WIDTHS, talk)]
    for title, lines in _sections(trace).items():
        if lines:
            table = rows(_WIDTHS, (_line_row(line, trace) for line in lines[:MOST_ROWS]))
            parts += heading(title), table, left_out(len(lines) - MOST_ROWS)
    if trace.prompt:
        label = f"The exact text that this turn added, about {counted(estimate_tokens(trace.prompt), 'token')}"
        summary = tag("summary", label, style="cursor:pointer")
        parts.append(tag("details", summary, verbatim(trace.prompt), style="margin-top:10px"))
    else:
        parts.append(tag("div", faint("Memory added nothing in this turn."), style="margin-top:10px"))
    return panel("Turn", *parts)


def trace_row(trace: Trace) -> list[object]:
    shown, in_view, withdrawn, cut, _ = _sections(trace).values()
    others = {"more shown": shown[_ROW_LINES:], "still in view": in_view, "withdrawn": withdrawn, "cut for room": cut}
    counts = (f"{len(lines):,} {words}" for words, lines in others.items() if lines)
    lines = [
        tag("div", clip(line[0].text, _LINE_CHARS), " ", faint(copyable(line[0].id))) for line in shown[:_ROW_LINES]
    ]
    said = {
        "Asked": clip(trace.query, _ROW_CHARS),
        "Answered": clip(trace.answer, _ROW_CHARS) if trace.answer else faint(_NO_ANSWER),
        "Shown": tag("div", *lines) if lines else faint("Nothing new."),
    }
    table = rows([72, None], ([faint(label), words] for label, words in said.items()), is_ruled=False)
    return [faint(when(trace.at)), noted(table, *counts, *_ids(trace))]


def _ids(trace: Trace) -> list[Html]:
    session = [] if trace.session_id is None else [trace.session_id]
    return [labelled_ids("turn", [trace.id]), labelled_ids("conversation", session)]


def _sections(trace: Trace) -> dict[str, list[_Line]]:
    standing = [memory for memory in trace.memories if not memory.is_withdrawn]
    return {
        "Shown in this turn": _lines([memory for memory in standing if memory.turn_id == trace.id]),
        "Still in view from earlier turns": _lines([memory for memory in standing if memory.turn_id != trace.id]),
        "Withdrawn": _lines([memory for memory in trace.memories if memory.is_withdrawn]),
        "Cut for room": [[memory] for memory in trace.cut],
        "Stored in this turn": [[memory] for memory in trace.stored],
    }


def _lines(memories: Sequence[TracedMemory]) -> list[_Line]:
    lines: dict[tuple[str, str, str], _Line] = {}
    for memory in memories:
        lines.setdefault((memory.turn_id, memory.kind, memory.text), []).append(memory)
    return list(lines.values())


def _line_row(line: _Line, trace: Trace) -> list[object]:
    first, ids = line[0], list(dict.fromkeys(memory.id for memory in line))
    score = max((memory.score for memory in line if memory.score is not None), default=None)
    sources = dict.fromkeys(id for memory in line for id in memory.sources if id not in ids)
    mark = (chip("withdrawn", AMBER), " ") if _was_withdrawn(first, trace) else ()
    return [
        tag("span", faint(first.kind), "" if score is None else tag("b", f" {score:.2f}")),
        noted(
            tag("span", *mark, short(first.text) or faint("Its text is not stored.")),
            *map(copyable, ids),
            labelled_ids("from", list(sources)),
        ),
    ]


def _was_withdrawn(memory: TracedMemory, trace: Trace) -> bool:
    """Whether a later line took this one back. The model could read both."""
    if memory.is_withdrawn or memory not in trace.memories:
        return False
    return any(later.is_withdrawn and later.id == memory.id for later in trace.memories[trace.memories.index(memory) :])
