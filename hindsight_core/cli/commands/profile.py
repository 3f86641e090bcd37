"""`hindsight-memory profile`."""

import click

from hindsight_core.cli.commands import list_
from hindsight_core.cli.target import Target, in_scope, json_option


@click.command("profile")
@json_option
@in_scope
def command(target: Target, as_json: bool) -> None:
    """Show all that stands about the user, with ids, the latest first."""
    list_.print_listing(target, "profile", as_json=as_json)
