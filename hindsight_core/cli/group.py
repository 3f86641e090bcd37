"""Gathers the subcommands, and turns errors into messages and exit codes."""

import io
import logging
import sys
from typing import Any

import click

from hindsight_core.cli.commands import (
    consolidate,
    doctor,
    explain,
    export,
    feedback,
    forget,
    import_,
    list_,
    mcp,
    profile,
    prune,
    recall,
    reembed,
    show,
    stats,
    trace,
    update,
)
from hindsight_core.cli.output import shown
from hindsight_core.model.errors import HindsightError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # A legacy code page must not make a Chinese memory a crash.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        handler = logging.StreamHandler()
        handler.setFormatter(_InertFormatter())
        logging.root.addHandler(handler)
        try:
            return super().invoke(ctx)
        except HindsightError as error:
            raise click.ClickException(shown(str(error))) from None
        finally:
            logging.root.removeHandler(handler)


class _InertFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return shown(super().format(record))


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="hindsight-memory")
def main() -> None:
    """Look into, fill, move and serve a Hindsight memory.

    Exits with 0 on success, 1 if any of the work failed, and 2 if the command line is wrong.
    """


_LOOKING = (recall, list_, show, profile, trace, explain, stats)
_CHANGING = (update, feedback, forget, prune, consolidate, reembed)
for _module in (import_, export, *_LOOKING, *_CHANGING, doctor, mcp):
    main.add_command(_module.command)
