"""The options that choose among a scope's episodes."""

from datetime import datetime

import click

from hindsight_core.cli.target import Command
from hindsight_core.model.episodes import KINDS, STATUSES
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.transfer.dates import Dates


class Time(click.ParamType):
    name = "time"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        try:
            return Dates().read("The time", value)
        except InvalidInputError:
            self.fail("Write it as 2024-05-31 or 2024-05-31T14:30:00+02:00.", param, ctx)


_FILTERS = [
    click.option("--kind", type=click.Choice(KINDS), help="Only episodes of this kind."),
    click.option("--type", "task_type", metavar="TYPE", help="Only episodes of this task type."),
    click.option("--status", type=click.Choice(STATUSES), help="Only tasks with this outcome."),
    click.option("--session", "session_id", metavar="ID", help="Only episodes of this session."),
    click.option("--since", type=Time(), help="Only from this time on."),
    click.option("--before", type=Time(), help="Only before this time."),
]


def episode_filters(command: Command) -> Command:
    """Named as the arguments of `Memory.episodes` and `Memory.forget_where`."""
    for option in reversed(_FILTERS):
        command = option(command)
    return command
