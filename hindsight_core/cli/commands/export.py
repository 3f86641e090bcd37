"""`hindsight-memory export`."""

import gzip
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from hindsight_core.cli.output import counted, print_json, progress_bar, warn
from hindsight_core.cli.target import Target, in_scope, json_option
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.transfer.exporting import FRAME_LINES, export_lines


@click.command("export")
@click.argument("file", default="-", type=click.Path(dir_okay=False, allow_dash=True))
@json_option
@in_scope
def command(target: Target, file: str, as_json: bool) -> None:
    """Write the store as JSON Lines, without loss.

    It covers every user and agent, unless --user or --agent narrows it. FILE is gzipped if it ends in .gz; without
    it, the export goes to standard output.
    """
    with target.open() as engine:
        _refuse_a_database(Path(file))
        scopes = engine.scopes(*target.named)
        records = -FRAME_LINES
        with _written(file) as stream, progress_bar() as bar:
            bar.disable |= file == "-"
            for line in export_lines(engine, bar.track(scopes, description="Exporting")):
                stream.write(line.encode())
                records += 1
    if as_json and file != "-":
        print_json({"records": records, "scopes": len(scopes), "file": file})
    else:
        warn(f"Exported {counted(records, 'record')} from {counted(len(scopes), 'scope')}.")


def _refuse_a_database(path: Path) -> None:
    if path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as existing:
            if existing.read(6) == b"SQLite":
                raise InvalidInputError(f"{path} is a database, which the export would replace. Did you mean --db?")


@contextmanager
def _written(name: str) -> Iterator[Any]:
    """A file appears whole or not at all, and only its owner can read it."""
    if name == "-":
        yield sys.stdout.buffer
        return
    path = Path(name)
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as pipe:
                yield pipe
            return
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".export-") as folder:
            draft = Path(folder, path.name)
            draft.touch(0o600)
            with (gzip.open if path.suffix == ".gz" else open)(draft, "wb") as stream:
                yield stream
            draft.replace(path.resolve())
    except OSError as error:
        raise InvalidInputError(f"Cannot write {name}: {error.strerror}. Choose another path.") from None
