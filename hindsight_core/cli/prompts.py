"""Asks before erasing."""

import sys

import click

from hindsight_core.cli.output import shown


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
