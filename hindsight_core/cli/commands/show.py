"""`hindsight-memory show`."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import click
from rich.table import Column, Table

from hindsight_core.cli import views
from hindsight_core.cli.output import cell, lines, number_column, print_json, print_tables, table, when
from hindsight_core.cli.target import Target, in_scope, json_option
from hindsight_core.memory import Memory
from hindsight_core.model.errors import NotFoundError
from hindsight_core.model.messages import content_text
from hindsight_core.model.plain import as_text
from hindsight_core.text.sizes import shorten_middle

_VALUE_CHARS = 400


@click.command("show")
@click.argument("id")
@click.option("--full", is_flag=True, help="Do not shorten long steps and messages.")
@json_option
@in_scope
def command(target: Target, id: str, full: bool, as_json: bool) -> None:
    """Show one episode, fact, lesson, profile entry or conversation."""
    with target.memory() as memory:
        record = _find(memory, id)
        with suppress(NotFoundError):
            if record and (earlier := memory.history(id)[:-1]):
                record["history"] = [views.as_data(version, "id") for version in earlier]
    if record is None:
        raise NotFoundError(f"Nothing has the id {id!r} for {target.whose(memory)}. Check it, --user and --agent.")
    if as_json:
        print_json(record)
        return
    steps, messages = record.pop("steps", []), record.pop("messages", [])
    if "condensations" in record:
        record["condensations"] = len(record["condensations"])
    history = table(Column("Since", no_wrap=True), "Earlier versions")
    for version in record.pop("history", []):
        history.add_row(when(version["at"]), cell(_short(version["text"], full)))
    print_tables(_fields(record), history, _steps(steps, full), _messages(messages, full))


def _find(memory: Memory, id: str) -> dict[str, Any] | None:
    with suppress(NotFoundError):
        episode = memory.get(id)
        return views.as_data(episode) | {"steps": [views.as_data(step) for step in episode.steps]}
    with suppress(NotFoundError):
        return views.as_data(memory.get_fact(id), "scope", "score", "follows")
    for lesson in memory.lessons():
        if lesson.id == id:
            return views.as_data(lesson, "score")
    for entry in memory.profile():
        if entry.id == id:
            return views.as_data(entry, "place")
    return memory.session(id).export()


def _fields(record: dict[str, Any]) -> Table:
    rows = table(Column(style="dim", no_wrap=True), "")
    rows.show_header = False
    for name, value in record.items():
        if value not in (None, (), {}):
            text = f"{value:%Y-%m-%d %H:%M:%S} UTC" if isinstance(value, datetime) else as_text(value)
            rows.add_row(name.replace("_", " "), cell(f"{value:.2f}" if isinstance(value, float) else text))
    return rows


def _steps(steps: list[dict[str, Any]], full: bool) -> Table:
    rows = table(number_column("#"), "Steps", spaced=True)
    for number, step in enumerate(steps, 1):
        call = cell(step["name"], "bold") + cell(f" {_short(step['arguments'], full)}")
        if step["error"]:
            ending = cell(f"failed: {_short(step['error'], full)}", "red")
        else:
            ending = cell(_short(step["result"], full), "dim")
        rows.add_row(str(number), lines(call, ending))
    return rows


def _messages(messages: list[dict[str, Any]], full: bool) -> Table:
    rows = table(number_column("#"), Column("Role", no_wrap=True), "Message", spaced=True)
    for number, message in enumerate(messages, 1):
        calls = [
            cell(call["function"]["name"], "bold") + cell(f" {_short(call['function'].get('arguments'), full)}")
            for call in message.get("tool_calls") or []
        ]
        words = cell(_short(content_text(message.get("content")), full))
        rows.add_row(str(number), cell(message["role"]), lines(words, *calls))
    return rows


def _short(value: object, full: bool) -> str:
    text = "" if value is None else as_text(value)
    return text if full else shorten_middle(text, _VALUE_CHARS)
