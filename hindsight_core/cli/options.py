"""Options that several commands share, and the variables that stand in for options."""

import json
import os
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from hindsight_core.episodic.records import KINDS, STATUSES
from hindsight_core.model.checks import MAX_TOP_K
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.settings.files import read_dotenv, read_text
from hindsight_core.settings.sources import refuse_misspelt
from hindsight_core.transfer.dates import Dates

Command = Callable[..., None]

_PAIR = re.compile(r"([^=<>!]+?)\s*(!=|<=|>=|==?|<|>)\s*(?![=<>~])(.*)", re.DOTALL)
_OPERATORS = {"=": "$in", "==": "$in", "!=": "$nin", "<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte"}

# A slip in one of these would open another scope, or leave the server without its token.
_GUARDED = (
    "HINDSIGHT_USER",
    "HINDSIGHT_AGENT",
    "HINDSIGHT_MCP_TOKEN",
    "HINDSIGHT_MCP_TOKEN_FILE",
    "HINDSIGHT_MCP_TOKENS_FILE",
)


def time_option(name: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, type=_time, metavar="TIME", help=help)


def _time(value: str) -> datetime:
    try:
        return Dates().read("The time", value)
    except InvalidInputError:
        raise click.BadParameter("Write it as 2024-05-31 or 2024-05-31T14:30:00+02:00.") from None


def _pairs(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, Any] | None:
    """Each is a JSON object, or KEY=VALUE. A filter's may also compare, as in `priority>=3`."""
    merged: dict[str, Any] = {}
    for text in given:
        if text.lstrip().startswith("{"):
            if not isinstance(pairs := _value(text), dict):
                raise click.BadParameter('It is not valid JSON. Write it as \'{"project": "loom"}\' or project=loom.')
            merged |= pairs
        elif (pair := _PAIR.fullmatch(text)) and option.name == "where":
            earlier, operator = merged.get(pair[1], {}), _OPERATORS[pair[2]]
            if not isinstance(earlier, dict) or operator in earlier:
                raise click.BadParameter(
                    f'{pair[1]} is given twice. For either value, write {{"KEY": {{"$in": [...]}}}}.'
                )
            # A shell has no types, so ticket=7 is the number or the string.
            value = _value(pair[3])
            merged[pair[1]] = earlier | {operator: [value, pair[3]] if operator.endswith("in") else value}
        elif pair and pair[2] == "=":
            merged[pair[1]] = _value(pair[3])
        else:
            raise click.BadParameter("Write it as KEY=VALUE, or as a JSON object.")
    return merged if given else None


def _value(text: str) -> Any:
    """What is not JSON is a string."""
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


where_option = click.option(
    "--where",
    metavar="FILTER",
    multiple=True,
    callback=_pairs,
    help="Only with this metadata: project=loom, 'priority>=3', or JSON. Can be repeated.",
)
metadata_option = click.option(
    "--metadata",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_pairs,
    help="Set a key; null removes it. Can be repeated.",
)
echoes_option = click.option(
    "--echoes/--keep-echoes", default=True, help="Take out, or leave, what asked to store it or repeated it."
)

_RECALL_OPTIONS = [
    click.option("--top-k", "-k", type=click.IntRange(1, MAX_TOP_K), help="The most episodes, and the most facts."),
    click.option("--max-tokens", type=click.IntRange(0), help="The budget of the prompt."),
    click.option("--threshold", type=click.FloatRange(0, 1), help="The cosine that counts as on topic."),
    click.option("--type", "task_type", metavar="TYPE", help="Leave out episodes of other task types."),
    click.option("--tool", "tools", metavar="NAME", multiple=True, help="Recall this tool's lessons. Can be repeated."),
    time_option("--as-of", "The facts that held at this time."),
    where_option,
]
_FILTERS = [
    click.option("--kind", type=click.Choice(KINDS), help="Only episodes of this kind."),
    click.option("--type", "task_type", metavar="TYPE", help="Only episodes of this task type."),
    click.option("--status", type=click.Choice(STATUSES), help="Only tasks with this outcome."),
    click.option("--session", "session_id", metavar="ID", help="Only episodes of this session."),
    time_option("--since", "Only from this time on."),
    time_option("--before", "Only before this time."),
    where_option,
]


def episode_filters(command: Command) -> Command:
    """Named as the arguments of `Memory.episodes` and `Memory.forget_where`."""
    return with_options(command, _FILTERS)


def recall_options(command: Command) -> Command:
    """Named as the arguments of `Memory.recall`."""
    return with_options(command, _RECALL_OPTIONS)


def with_options(command: Command, options: Sequence[Any]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def variable(name: str, env_file: Path | None) -> str | None:
    """From the environment, or else from `env_file` or ./.env."""
    path = env_file or Path(".env")
    in_file = read_dotenv(path, [name], os.environ) if path.is_file() else {}
    if name in _GUARDED:
        present = {*os.environ, *in_file}
        refuse_misspelt(os.environ, None, present, _GUARDED)
        refuse_misspelt(in_file, path, present, _GUARDED)
    return os.environ.get(name, "").strip() or in_file.get(name, "").strip() or None


def secret(name: str, env_file: Path | None) -> str | None:
    """Also from the file that NAME_FILE names, as Docker passes secrets."""
    value = variable(name, env_file)
    if value is None and (path := variable(f"{name}_FILE", env_file)):
        return read_text(Path(path), f"the file that {name}_FILE names").strip()
    return value


class VariableOption(click.Option):
    """An option whose `envvar` may also stand in the file of variables."""

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        env_file = ctx.params.get("env_file")
        value = variable(str(self.envvar), env_file if isinstance(env_file, Path) else None)
        # Kubernetes sets HINDSIGHT_MCP_PORT=tcp://10.0.0.5:80 for a service named hindsight-mcp.
        return None if value and value.startswith("tcp://") else value
