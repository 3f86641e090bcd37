"""`hindsight-memory forget`."""

import sys
from dataclasses import asdict
from typing import Any

import click

from hindsight_core.cli.options import echoes_option, episode_filters
from hindsight_core.cli.output import confirm_erasure, counted, print_json, say, warn, whose
from hindsight_core.cli.target import Target, in_scope, json_option, yes_option
from hindsight_core.corrections.records import Correction
from hindsight_core.model.errors import NotFoundError


@click.command("forget")
@click.argument("ids", nargs=-1)
@episode_filters
@click.option("--older-than", "older_than_days", type=click.FloatRange(0), metavar="DAYS", help="Only what is older.")
@click.option("--all", "everything", is_flag=True, help="All of this user's memory with this agent.")
@click.option("--whole-user", is_flag=True, help="All that any agent holds on --user.")
@click.option("--dry-run", is_flag=True, help="Say what would be erased.")
@echoes_option
@yes_option
@json_option
@in_scope
def command(
    target: Target,
    ids: list[str],
    everything: bool,
    whole_user: bool,
    dry_run: bool,
    echoes: bool,
    yes: bool,
    as_json: bool,
    **filters: Any,
) -> None:
    """Erase memories for good, with all that was derived from them and, by id or --where, what repeats them.

    Name them by id, or choose them with filters, --all or --whole-user, which ask first.
    """
    is_filtered = any(value is not None for value in filters.values())
    if [bool(ids), is_filtered, everything, whole_user].count(True) != 1:
        raise click.UsageError("Pass one of: ids, filters such as --before, --all, or --whole-user.")
    if dry_run and whole_user:
        raise click.UsageError("--dry-run is not for --whole-user. Use stats to look first.")
    if whole_user:
        _forget_user(target, yes, as_json)
    elif ids:
        _forget_ids(target, list(dict.fromkeys(ids)), echoes, dry_run, as_json)
    else:
        _forget_where(
            target, filters | {"everything": everything, "echoes": None if echoes else False}, dry_run, yes, as_json
        )


def _forget_ids(target: Target, ids: list[str], echoes: bool, dry_run: bool, as_json: bool) -> None:
    missing, reports = [], []
    with target.memory() as memory:
        # An id may go as an echo of one before it.
        gone: set[str] = set()
        for id in ids:
            try:
                reports.append(memory.forget(id, echoes=echoes, dry_run=dry_run))
                gone.update(echo.id for echo in reports[-1].removed)
            except NotFoundError:
                if id not in gone:
                    missing.append(id)
                    warn(f"Nothing has the id {id!r} for {target.whose(memory)}. Check it, --user and --agent.")
    told = [report for report in reports if dry_run or _has_echoes(report)]
    for report in told:
        (warn if as_json else say)(str(report))
    more = {"dry_run": True, "reports": list(map(asdict, told))} if dry_run else {}
    _report(len(ids) - len(missing), as_json, not_found=missing, **more)
    if missing:
        sys.exit(1)


def _has_echoes(report: Correction) -> bool:
    return bool(
        report.left
        or report.conversations
        or report.warning
        or any(echo.reason != "derived from it" for echo in report.removed)
    )


def _forget_where(target: Target, filters: dict[str, Any], dry_run: bool, yes: bool, as_json: bool) -> None:
    with target.memory(is_sweeping=True) as memory:
        count = memory.forget_where(**filters, dry_run=True)
        if count and not dry_run:
            confirm_erasure(f"{counted(count, 'memory', 'memories')} of {whose(target.scope)}", yes)
            count = memory.forget_where(**filters)
    _report(count, as_json, dry_run=dry_run)


def _forget_user(target: Target, yes: bool, as_json: bool) -> None:
    if target.user is None or target.agent or target.shared:
        raise click.UsageError("--whole-user needs --user, and neither --agent nor --shared.")
    with target.open() as engine:
        scopes = len(engine.scopes(target.user))
        if not scopes:
            raise NotFoundError(f"Nothing is stored on {target.user!r}. `hindsight-memory stats` lists the users.")
        what = f"all that is stored on {target.user!r}, in {counted(scopes, 'scope')}"
        confirm_erasure(f"{what},", yes)
        engine.forget_user(target.user)
    if as_json:
        print_json({"user_id": target.user, "scopes": scopes})
    else:
        say(f"Erased {what}.")


def _report(count: int, as_json: bool, **more: object) -> None:
    if as_json:
        print_json({"erased": count, **more})
    else:
        say(f"{'Would erase' if more.get('dry_run') else 'Erased'} {counted(count, 'memory', 'memories')}.")
