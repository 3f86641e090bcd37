"""Results go to standard output and the rest to standard error. Stored text is never anything but text."""

import csv
import os
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

import click
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.text.inert import visible
from hindsight_core.text.sizes import clip, one_line
from hindsight_core.transfer.csv_reader import FORMULA_STARTS
from hindsight_core.transfer.json_io import json_text

_PIPE_WIDTH = 160
_STATUS_STYLES = {"success": "green", "failure": "red", "partial": "yellow", "abandoned": "yellow", "running": "cyan"}


def shown(text: str) -> str:
    """Control codes are spelt out, as `\\x1b`, so that they are seen and not obeyed."""
    if text.isprintable():
        return text
    text = text.replace("\r\n", "\n")
    return "".join(c if visible(c) and c not in "\r\v\f" else ascii(c)[1:-1] for c in text)


def cell(text: str, style: str = "") -> Text:
    return Text(shown(text), style)


def excerpt(text: str, max_chars: int) -> Text:
    return cell(clip(one_line(text[: max_chars * 4]), max_chars))


def lines(*parts: Text | None) -> Text:
    return Text("\n").join(part for part in parts if part)


def details(*parts: str | None) -> Text:
    """Small print. An outcome gets its colour."""
    return Text(" · ", "dim").join(cell(part, _STATUS_STYLES.get(part, "dim")) for part in parts if part)


def when(time: datetime) -> str:
    return time.strftime("%Y-%m-%d %H:%M")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def whose(scope: Scope) -> str:
    if scope.user_id == EVERY:
        return "what everyone shares"
    agent = "all agents" if scope.agent_id == EVERY else f"agent {scope.agent_id!r}"
    return f"user {scope.user_id!r} with {agent}"


def table(*columns: str | Column, title: str | None = None, spaced: bool = False) -> Table:
    """Cells wrap, so that nothing is cut off in a narrow terminal."""
    return Table(
        *(Column(column, overflow="fold") if isinstance(column, str) else column for column in columns),
        title=title,
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        show_lines=spaced,
    )


def number_column(header: str) -> Column:
    return Column(header, justify="right", no_wrap=True)


def print_tables(*tables: Table) -> None:
    console = _console()
    for position, one in enumerate(one for one in tables if one.row_count):
        console.line(int(position > 0))
        console.print(one)


def print_json(value: object) -> None:
    _use_utf8()
    click.echo(json_text(value, indent=2))


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    _use_utf8()
    writer = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(header)
    writer.writerows([_spreadsheet_text(value) for value in row] for row in rows)


def say(text: str) -> None:
    click.echo(shown(text))


def warn(text: str) -> None:
    # Looked up at each call: a progress bar replaces the stream, to keep messages above itself.
    print(shown(text), file=sys.stderr, flush=True)


def progress_bar() -> Progress:
    """Drawn only on a terminal."""
    console = _console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        # Before 14.3, a disabled bar still prints a blank line.
        console=console if console.is_terminal else Console(quiet=True),
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal and "COLUMNS" not in os.environ:
        console.width = _PIPE_WIDTH
    return console


def _use_utf8() -> None:
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8")


def _spreadsheet_text(value: object) -> str:
    text = "" if value is None else value.isoformat() if isinstance(value, datetime) else shown(str(value))
    return f"'{text}" if text.startswith(FORMULA_STARTS) or text.lstrip().startswith(FORMULA_STARTS) else text


def confirm_erasure(what: str, yes: bool) -> None:
    if yes:
        return
    try:
        is_confirmed = click.confirm(shown(f"Erase {what} for good?"), err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
        raise click.ClickException("Nobody answered, so nothing was erased. Pass --yes to go ahead.") from None
    if not is_confirmed:
        raise click.ClickException("Nothing was erased.")
