"""`hindsight-memory trace`."""

from dataclasses import asdict

import click
from rich.table import Column, Table

from hindsight_core.cli.output import cell, details, excerpt, lines, print_json, print_tables, say, table, warn, when
from hindsight_core.cli.target import Target, in_scope, json_option
from hindsight_core.model.errors import NotFoundError
from hindsight_core.traces.records import Trace, TracedMemory

_USUAL_TURNS = 3
_WORDS_CHARS = 500


@click.command("trace")
@click.argument("turn_id", required=False)
@click.option("--session", "session_id", metavar="ID", help="Only the turns of this conversation.")
@click.option("--memory", "memory_id", metavar="ID", help="Only the turns that were shown this memory.")
@click.option(
    "--search", metavar="TEXT", help="Only the turns that said or stored this or, if none did, were shown it."
)
@click.option(
    "--limit", "-n", type=click.IntRange(0), default=_USUAL_TURNS, help="The latest so many; 0 for all. Default: 3."
)
@click.option("--prompt", is_flag=True, help="Print the blocks exactly as each turn added them.")
@json_option
@in_scope
def command(
    target: Target,
    turn_id: str | None,
    session_id: str | None,
    memory_id: str | None,
    search: str | None,
    limit: int,
    prompt: bool,
    as_json: bool,
) -> None:
    """Show what the latest turns, or one, were asked, were shown from memory, and answered."""
    with target.memory() as memory:
        most = limit + 1 if limit and not (turn_id or search) else None
        found = [t for t in memory.traces(session_id, memory_id=memory_id, limit=most) if turn_id in (None, t.id)]
        found = _having(search.casefold(), found) if search else found
        if turn_id and not found:
            raise NotFoundError(f"No trace has the id {turn_id!r} for {target.whose(memory)}. It may have been erased.")
        if not found and not as_json:
            warn(f"No such traces for {target.whose(memory)}. To find a memory without one, use `recall --profile`.")
    traces = found[-limit:]
    if as_json:
        print_json([asdict(trace) for trace in traces])
    for position, trace in enumerate(() if as_json else traces):
        if position:
            say("")
        _print(trace, prompt)
    if len(found) > len(traces):
        warn(f"These are the latest {limit:,}. Pass --limit 0 for all, or narrow them with --search or --session.")


def _having(text: str, traces: list[Trace]) -> list[Trace]:
    def words_of(trace: Trace) -> str:
        return "\n".join([trace.query, trace.answer or "", *(memory.text for memory in trace.stored)])

    said = [trace for trace in traces if text in words_of(trace).casefold()]
    return said or [trace for trace in traces if any(text in memory.text.casefold() for memory in trace.memories)]


def _print(trace: Trace, as_prompt: bool) -> None:
    head = table(Column(style="dim", no_wrap=True), "")
    head.show_header = False
    about = details(f"{when(trace.at)} UTC", trace.session_id and f"session {trace.session_id}")
    head.add_row("Turn", cell(f"{trace.id}  ", "bold") + about)
    head.add_row("Asked", excerpt(trace.query, _WORDS_CHARS))
    if trace.answer:
        head.add_row("Answered", excerpt(trace.answer, _WORDS_CHARS))
    if as_prompt:
        print_tables(head)
        say(trace.prompt or "(This turn added nothing.)")
        return
    if not trace.memories:
        head.add_row("Shown", "nothing from memory")
    sections = {"Shown": trace.memories, "Cut for room": trace.cut, "Stored in this turn": trace.stored}
    print_tables(head, *(_memories(title, memories, trace) for title, memories in sections.items()))


def _memories(title: str, memories: list[TracedMemory], trace: Trace) -> Table:
    rows = table(Column("Score", justify="right", no_wrap=True), title, spaced=True)
    for memory in memories:
        notes = details(
            memory.kind,
            "still in view from an earlier turn" if memory.turn_id != trace.id else None,
            "told as no longer so" if memory.is_withdrawn else None,
        )
        words = lines(cell(f"{memory.id}  ", "bold") + notes, excerpt(memory.text, _WORDS_CHARS))
        rows.add_row("" if memory.score is None else f"{memory.score:.3f}", words)
    return rows
