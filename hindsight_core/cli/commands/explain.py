"""`hindsight-memory explain`."""

from dataclasses import asdict
from typing import Any

import click

from hindsight_core.cli.options import recall_options
from hindsight_core.cli.output import print_json, say
from hindsight_core.cli.target import Target, in_scope, json_option
from hindsight_core.explaining import Diagnosis
from hindsight_core.model.plain import plain


@click.command("explain")
@click.argument("query")
@click.argument("id")
@recall_options
@click.option("--profile/--no-profile", default=True, help="With the profile, as in an agent's turn. Default: with.")
@json_option
@in_scope
def command(target: Target, query: str, id: str, tools: list[str], as_json: bool, **options: Any) -> None:
    """Say why the memory ID is, or is not, recalled for QUERY, and which option would change that."""
    with target.memory() as memory:
        diagnosis = memory.explain(query, id, tools=tools or None, **options)
    if as_json:
        print_json(asdict(diagnosis) | {"is_recalled": diagnosis.is_recalled})
    else:
        say(str(diagnosis))
        if flags := _as_flags(diagnosis):
            say(f"With this command: {flags}")


def _as_flags(diagnosis: Diagnosis) -> str:
    if diagnosis.reason == "expired" and not diagnosis.options:
        return "update ID --never-expires" * ("expires_at" in (diagnosis.cure or ""))
    words = {"where": "no --where", "strict_type": "no --type", "profile": "--profile"}
    flags = (
        words.get(name) or (f"--tool {value[0]}" if name == "tools" else f"--{name.replace('_', '-')} {plain(value)}")
        for name, value in diagnosis.options.items()
    )
    return ", ".join(flags)
