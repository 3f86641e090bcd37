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
)
from hindsight_core.cli.target import Target, in_scope, json_option
from hindsight_core.episodic.records import with_speaker
from hindsight_core.memory import Memory
from hindsight_core.model.scope import Scope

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
@click.argument("what", default="episodes", type=click.Choice([*_LISTINGS, "scopes"]))
@click.option("--limit", "-n", type=click.IntRange(0), default=20, help="How many; 0 for all. Default: 20.")
@click.option("--offset", type=click.IntRange(0), default=0, help="How many to skip.")
@episode_filters
@click.option("--about", metavar="ENTITY", help="Only facts about this entity.")
@click.option("--history", is_flag=True, help="Also archived and expired episodes, and facts that no longer hold.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the result as CSV that is safe in a spreadsheet.")
@json_option
@in_scope
def command(target: Target, what: str, limit: int, as_csv: bool, as_json: bool, **options: Any) -> None:
    """List one scope's episodes, facts, lessons, profile or conversations, or the store's scopes."""
    if what != "episodes" and any(
        options[name] is not None for name in options.keys() - {"about", "history", "offset"}
    ):
        raise click.UsageError(
            "--kind, --type, --status, --session, --since, --before and --where are for episodes only."
        )
    if what != "facts" and options["about"] is not None:
        raise click.UsageError("--about is for facts. Write: list facts --about ENTITY")
    if as_csv and as_json:
        raise click.UsageError("Choose either --csv or --json.")
    if what == "scopes":
        _print_scopes(target, as_csv, as_json)
    else:
        print_listing(target, what, limit, as_csv=as_csv, as_json=as_json, **options)


def print_listing(
    target: Target, what: str, limit: int = 0, offset: int = 0, *, as_csv: bool = False, as_json: bool, **options: Any
) -> None:
    with target.memory() as memory:
        found = _fetch(memory, what, limit + 1 if limit else None, offset, **options)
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
        warn(f"Nothing to list under {what} for {target.whose(memory)}. `list scopes` names the users and agents.")
    if len(found) > len(records):
        shown = f"{offset + 1:,} to {offset + limit:,}" if offset else f"the first {limit:,}"
        warn(f"These are {shown}. Pass --offset {offset + limit} for the next, or --limit 0 for all.")


def _print_scopes(target: Target, as_csv: bool, as_json: bool) -> None:
    with target.open() as engine:
        scopes = engine.scopes(*target.named)
    if as_json:
        print_json([scope._asdict() for scope in scopes])
    elif as_csv:
        print_csv(Scope._fields, scopes)
    else:
        rows = table("User", "Agent")
        for scope in scopes:
            rows.add_row(*(cell(id) if id else cell("(all)", "dim") for id in scope))
        print_tables(rows)


def _fetch(
    memory: Memory,
    what: str,
    limit: int | None,
    offset: int,
    about: str | None = None,
    history: bool = False,
    **filters: Any,
) -> Sequence[Any]:
    match what:
        case "episodes":
            archived = None if history else False
            return memory.episodes(**filters, archived=archived, expired=history, limit=limit, offset=offset)
        case "facts":
            return memory.facts(about=about, history=history, limit=limit, offset=offset)
        case "lessons":
            return memory.lessons(limit=limit, offset=offset)
        case "profile":
            return memory.profile()[::-1][offset:]
        case _:
            return memory.sessions()[offset:]
