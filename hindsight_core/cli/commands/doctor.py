"""`hindsight-memory doctor`."""

import sys

import click
from rich.table import Column

from hindsight_core.cli.checkups import examine
from hindsight_core.cli.output import cell, print_json, print_tables, table
from hindsight_core.cli.target import Target, in_store, json_option

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


@click.command("doctor")
@json_option
@in_store
def command(target: Target, as_json: bool) -> None:
    """Check the settings, servers, models and pending work.

    Each fault comes with its cure. A chat model, if one is set, is sent one short message.
    """
    findings = list(examine(target))
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        rows = table(Column("Check", no_wrap=True), Column("Status", no_wrap=True), "Detail")
        for check, status, detail in findings:
            rows.add_row(check, cell(status, _STYLES[status]), cell(detail))
        print_tables(rows)
    if any(finding.status == "failed" for finding in findings):
        sys.exit(1)
