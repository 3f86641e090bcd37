"""`hindsight-memory import`."""

import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import click
from rich.progress import Progress, TaskID

from hindsight_core.cli.output import counted, print_json, progress_bar, say, shown, warn
from hindsight_core.cli.target import Target, in_scope, json_option
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.transfer.dates import DateOrder
from hindsight_core.transfer.importing import Importer
from hindsight_core.transfer.mapping import Destination
from hindsight_core.transfer.records import Problem
from hindsight_core.transfer.source import Source

_NOUNS = {"graph": "graph record", "experience": "feedback record", "extraction": "extraction record"}
_PROBLEMS_IN_JSON = 1_000


def _zone(context: click.Context, parameter: click.Parameter, name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise click.BadParameter("Name a zone such as Europe/Berlin or Asia/Shanghai.") from None


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 01/02/2024.")
@click.option(
    "--timezone", "zone", metavar="ZONE", default="UTC", callback=_zone, help="For times that name none. Default: UTC."
)
@click.option("--encoding", metavar="NAME", help="Of a file that is not Unicode, such as gb18030.")
@json_option
@in_scope
def command(
    target: Target, files: list[str], date_order: DateOrder | None, zone: tzinfo, encoding: str | None, as_json: bool
) -> None:
    """Read runs, notes, facts or an export into the store.

    FILES are JSON, JSON Lines or CSV, gzipped or not; - is standard input. Bad records are named by line and left
    out. Importing a file again adds nothing twice.
    """
    report = _Report()
    with target.open(create=True) as engine, progress_bar() as bar:
        target.warn_if_new(engine)
        destination = Destination(target.scope, target.user, target.agent)
        for name in files:
            with _on_disk(name) as path:
                task = bar.add_task(shown(Path(name).name), total=path.stat().st_size)
                try:
                    source = Source(path, encoding)
                    if source.notice:
                        warn(f"{name}: {source.notice}")
                    on_problem = partial(report.add, name)
                    importer = Importer(engine, source, destination, report.imported, on_problem)
                    for notice in importer.run(date_order, zone, partial(_advance, bar, task)):
                        warn(f"{name}: {notice}")
                except InvalidInputError as error:
                    report.add(name, Problem(0, str(error)))
                bar.remove_task(task)
        bar.add_task("Finishing", total=None)
        engine.catch_up()
    report.print(as_json)
    if report.problem_count:
        sys.exit(1)


def _advance(bar: Progress, task: TaskID, position: int) -> None:
    bar.update(task, completed=position)


@dataclass(slots=True)
class _Report:
    imported: Counter[str] = field(default_factory=Counter)
    problems: list[dict[str, object]] = field(default_factory=list)
    problem_count: int = 0

    def add(self, file: str, problem: Problem) -> None:
        """Line 0 stands for the whole file."""
        place = [
            f"{noun} {number}" for noun, number in [("line", problem.line), ("record", problem.position)] if number
        ]
        warn(f"{', '.join([file, *place])}: {problem.reason}")
        self.problem_count += 1
        if len(self.problems) < _PROBLEMS_IN_JSON:
            self.problems.append(
                {"file": file, "line": problem.line or None, "record": problem.position, "reason": problem.reason}
            )

    def print(self, as_json: bool) -> None:
        if as_json:
            print_json({"imported": self.imported, "problem_count": self.problem_count, "problems": self.problems})
            return
        kinds = ", ".join(counted(count, _NOUNS.get(kind, kind)) for kind, count in self.imported.items())
        advice = f" Mend the {counted(self.problem_count, 'problem')} above, and import again."
        say(f"Imported {kinds or 'nothing'}.{advice if self.problem_count else ''}")


@contextmanager
def _on_disk(name: str) -> Iterator[Path]:
    """A pipe is copied to a private file, since a source is read more than once."""
    if name != "-" and Path(name).is_file():
        yield Path(name)
        return
    with tempfile.TemporaryDirectory() as folder, click.open_file(name, "rb") as pipe:
        with (path := Path(folder, "input")).open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        yield path
