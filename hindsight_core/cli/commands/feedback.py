"""`hindsight-memory feedback`."""

import click

from hindsight_core.cli.output import print_json, say
from hindsight_core.cli.target import Target, in_scope, json_option


@click.command("feedback")
@click.argument("id")
@click.option("--helpful/--harmful", default=None, help="Whether it helped, or did harm. One is needed.")
@json_option
@in_scope
def command(target: Target, id: str, helpful: bool | None, as_json: bool) -> None:
    """Say that an episode, lesson or fact helped, or did harm. That moves it up or down in this scope's recall."""
    if helpful is None:
        raise click.UsageError("Pass --helpful or --harmful.")
    with target.memory() as memory:
        memory.feedback(id, helpful)
    if as_json:
        print_json({"id": id, "helpful": helpful})
    else:
        say(f"Noted that {id} {'helped' if helpful else 'did harm'}.")
