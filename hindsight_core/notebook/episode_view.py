"""An episode, with a task's steps as a timeline."""

from datetime import UTC, datetime

from hindsight_core.episodic.records import Episode, Step
from hindsight_core.model.plain import as_text
from hindsight_core.notebook.markup import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    RED,
    Html,
    chip,
    copyable,
    faint,
    heading,
    labelled_ids,
    notes,
    panel,
    rows,
    short,
    tag,
    when,
)
from hindsight_core.text.sizes import clip

_STATUS_COLOURS = {"success": GREEN, "failure": RED, "partial": AMBER, "running": BLUE}
_MOST_STEPS = 60
_VALUE_CHARS = 200


def status_chip(episode: Episode) -> Html:
    return chip(episode.status or episode.kind, _STATUS_COLOURS.get(episode.status or "", GREY))


def episode_notes(episode: Episode) -> list[object]:
    expiry = episode.expires_at
    return [
        copyable(episode.id),
        episode.session_id and labelled_ids("conversation", [episode.session_id]),
        episode.archived_into and labelled_ids("archived into", [episode.archived_into]),
        episode.pinned and "pinned",
        expiry
        and (chip(f"expired {when(expiry)}", AMBER) if expiry <= datetime.now(UTC) else f"expires {when(expiry)}"),
        episode.metadata and short(as_text(episode.metadata)),
    ]


def episode_html(episode: Episode) -> Html:
    parts = [
        tag("div", status_chip(episode), faint(f" {when(episode.at)}"), style="margin:4px 0"),
        tag("div", short(episode.text), style="overflow-wrap:anywhere"),
        notes(*episode_notes(episode)),
    ]
    if episode.steps:
        lines = [_step_row(step, episode) for step in episode.steps[-_MOST_STEPS:]]
        title = (
            "Timeline" if len(lines) == len(episode.steps) else f"The last {len(lines)} of {len(episode.steps)} steps"
        )
        parts += heading(title), rows([64, 72, None], lines)
    return panel(clip(episode.request or episode.speaker or episode.kind.capitalize(), 120), *parts)


def _step_row(step: Step, task: Episode) -> list[Html]:
    label, colour = ("error", RED) if step.error else ("ok", GREEN)
    if step.kind != "call":
        label, colour = step.kind, RED if step.error else BLUE
    arguments = "" if step.arguments is None else f" {clip(as_text(step.arguments), _VALUE_CHARS)}"
    ending = step.error or ("" if step.result is None else as_text(step.result))
    return [
        faint(f"{(step.at - task.at).total_seconds():+.2f} s"),
        chip(label, colour),
        tag("div", tag("b", step.name), faint(arguments), tag("div", clip(ending, _VALUE_CHARS))),
    ]
