"""`hindsight-memory prune`."""

from dataclasses import asdict, replace
from datetime import UTC, datetime

import click

from hindsight_core.cli.output import confirm_erasure, counted, print_json, say
from hindsight_core.cli.target import Target, in_store, json_option, yes_option
from hindsight_core.corrections.retention import Pruning, prune


@click.command("prune")
@click.option("--older-than", type=click.FloatRange(0), metavar="DAYS", help="Also every memory older than this.")
@click.option("--dry-run", is_flag=True, help="Count what would be erased.")
@yes_option
@json_option
@in_store
def command(target: Target, older_than: float | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Erase, for every user, what is past its time under the retention settings."""
    with target.open() as engine:
        if older_than is not None:
            engine.retention = replace(engine.retention, max_age_days=older_than)
        now = datetime.now(UTC)
        report = prune(engine, now, dry_run=True)
        if not dry_run:
            if report.expired or report.old or report.traces:
                confirm_erasure(f"{_words(report)}, across all users,", yes)
            report = prune(engine, now, dry_run=False)
    if as_json:
        print_json(asdict(report))
    else:
        say(f"{'Would erase' if dry_run else 'Erased'} {_words(report)}.")


def _words(report: Pruning) -> str:
    old = counted(report.old, "old memory", "old memories")
    return (
        f"{counted(report.expired, 'expired memory', 'expired memories')}, {old} and {counted(report.traces, 'trace')}"
    )
