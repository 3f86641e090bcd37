"""`hindsight-memory update`."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

import click

from hindsight_core.cli.options import echoes_option, metadata_option, time_option
from hindsight_core.cli.output import print_json, say
from hindsight_core.cli.target import Target, in_scope, json_option


@click.command("update")
@click.argument("id")
@click.argument("text", required=False)
@metadata_option
@click.option("--pin/--unpin", "pinned", default=None, help="Always have it in the profile, or no longer.")
@time_option("--expires", "Stop recalling it at this time.")
@click.option("--never-expires", is_flag=True, help="Take its expiry away.")
@echoes_option
@click.option("--dry-run", is_flag=True, help="Say what would change.")
@json_option
@in_scope
def command(
    target: Target, id: str, text: str | None, expires: datetime | None, never_expires: bool, as_json: bool, **rest: Any
) -> None:
    """Give a note, turn, fact or profile entry a new TEXT, and take out what repeats the old.

    It keeps its id and whatever is not given. `show ID` lists its earlier versions.
    """
    if expires and never_expires:
        raise click.UsageError("Choose either --expires or --never-expires.")
    if expires or never_expires:
        rest["expires_at"] = expires
    with target.memory() as memory:
        report = memory.update(id, text, **rest)
    if as_json:
        print_json(asdict(report))
    else:
        say(str(report))
