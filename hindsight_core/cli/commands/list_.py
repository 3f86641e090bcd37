"""`hindsight-memory list`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import click
from rich.table import Column
from rich.text import Text

from hindsight_core.cli import views
from hindsight_core.cli.options import episode_filters
from hindsight_core.cli.output import (
    cell,
    counted,
    details,
    excerpt,
    lines,
    print_csv,
    print_json,
    print_tables,
    table,
    warn,
    when,
    whose,
)
from hindsight_core.cli.target import Target, in_scope, json_option
from hindsight_core.episodic.records import with_speaker
from hindsight_core.memory import Memory

_EXCERPT_CHARS = 160
_ID_WIDTH = 36


class _Listing(NamedTuple):
    words: Callable[[Any], Text]
    details: Callable[[Any], Text]
    csv_columns: str


_LISTINGS = {
    "episodes": _Listing(
        lambda episode: excerpt(with_speaker(episode), _EXCERPT_CHARS),
        views.episode_details,
        "id at kind task_type status speaker session_id text",
    ),
    "facts": _Listing(
        views.fact_words, views.fact_details, "id subject relation object confidence valid_from valid_to"
    ),
    "lessons": _Listing(
        lambda lesson: cell(lesson.text), views.lesson_details, "id tool error fix count confidence last_at text"
    ),
    "profile": _Listing(views.entry_words, views.entry_details, "id at kind speaker text"),
    "conversations": _Listing(
        lambda session: cell(counted(session.messages, "message")),
        lambda session: details(f"begun {when(session.created_at)}", f"last {when(session.updated_at)}"),
        "id messages created_at updated_at",
    ),
}


@click.command("list")
@click.argument("what", default="episodes", type=click.Choice(list(_LISTINGS)))
@click.option("--limit", "-n", type=click.IntRange(0), default=20, help="How many; 0 for all. Default: 20.")
@episode_filters
@click.option("--about", metavar="ENTITY", help="Only facts about this entity.")
@click.option("--history", is_flag=True, help="Also archived episodes, and facts that no longer hold.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the result as CSV that is safe in a spreadsheet.")
@json_option
@in_scope
def command(
    target: Target, what: str, limit: int, about: str | None, history: bool, as_csv: bool, as_json: bool, **filters: Any
) -> None:
    """List one scope's episodes, facts, lessons, profile or conversations."""
    if what != "episodes" and any(value is not None for value in filters.values()):
        raise click.UsageError("--kind, --type, --status, --session, --since and --before are for episodes only.")
    if what != "facts" and about is not None:
        raise click.UsageError("--about is for facts. Write: list facts --about ENTITY")
    if as_csv and as_json:
        raise click.UsageError("Choose either --csv or --json.")
    with target.memory() as memory:
        found = _fetch(memory, what, limit + 1 if limit else None, about, history, filters)
    records, listing = found[: limit or None], _LISTINGS[what]
    if as_json:
        print_json([views.as_data(record, "steps", "scope", "score", "follows", "place") for record in records])
    elif as_csv:
        columns = listing.csv_columns.split()
        print_csv(columns, ([getattr(record, column) for column in columns] for record in records))
    elif records:
        width = min(max(len(record.id) for record in records), _ID_WIDTH)
        rows = table(Column("Id", overflow="fold", width=max(width, 2)), what.capitalize(), spaced=True)
        for record in records:
            rows.add_row(cell(record.id, "bold"), lines(listing.words(record), listing.details(record)))
        print_tables(rows)
    else:
        warn(f"No such {what} for {whose(target.scope)}. `hindsight-memory stats` lists the users and agents.")
    if len(found) > len(records):
        warn(f"These are the first {limit:,}. Pass --limit 0 for all.")


def _fetch(
    memory: Memory, what: str, limit: int | None, about: str | None, history: bool, filters: dict[str, Any]
) -> Sequence[Any]:
    match what:
        case "episodes":
            return memory.episodes(**filters, archived=None if history else False, limit=limit)
        case "facts":
            return memory.facts(about=about, history=history, limit=limit)
        case "lessons":
            return memory.lessons(limit=limit)
        case "profile":
            return memory.profile()[::-1]
        case _:
            return memory.sessions()
