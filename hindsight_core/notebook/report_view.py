"""The reports of `explain`, `update` and `forget`."""

from collections.abc import Sequence

from hindsight_core.corrections.records import LIMITS, Correction, Echo
from hindsight_core.explaining import Diagnosis
from hindsight_core.notebook.markup import (
    AMBER,
    BLUE,
    GREEN,
    MOST_ROWS,
    Html,
    chip,
    copyable,
    faint,
    heading,
    labelled_ids,
    left_out,
    noted,
    panel,
    rows,
    short,
    tag,
)

_WIDTHS = [110, None]


def diagnosis_html(diagnosis: Diagnosis) -> Html:
    score = "" if diagnosis.score is None else faint(f" score {diagnosis.score:.2f}")
    outcome = (
        (chip("recalled", GREEN),) if diagnosis.is_recalled else (chip("not recalled", AMBER), f" {diagnosis.reason}")
    )
    verdict = tag("div", *outcome, score, style="margin:4px 0")
    said = faint("Its text is not this scope's to read.") if diagnosis.text is None else short(diagnosis.text)
    lines: list[list[object]] = [
        [faint("Query"), short(diagnosis.query)],
        [faint("Memory"), noted(said, copyable(diagnosis.id))],
        [faint("Why"), tag("div", diagnosis.detail, style="white-space:pre-wrap")],
    ]
    if diagnosis.cure:
        lines.append([faint("What to do"), tag("div", diagnosis.cure, style="white-space:pre-wrap")])
    return panel("Diagnosis", verdict, rows(_WIDTHS, lines))


def correction_html(correction: Correction) -> Html:
    is_dry, is_reworded = correction.dry_run, correction.text != correction.before
    state = (chip("dry run", BLUE), faint(" Nothing has changed.")) if is_dry else ()
    before = noted(short(correction.before), copyable(correction.id))
    lines: list[list[object]] = [[faint("Said" if is_reworded and not is_dry else "Says"), before]]
    if is_reworded and correction.text is not None:
        lines.append([faint("Would say" if is_dry else "Says now"), short(correction.text)])
    if correction.traces:
        lines.append([faint("Traces"), f"{correction.traces:,} {'to erase' if is_dry else 'erased'}"])
    if correction.conversations:
        cut = labelled_ids("To cut from" if is_dry else "Cut from", correction.conversations, MOST_ROWS)
        lines.append([faint("Conversations"), cut])
    if correction.warning:
        lines.append([faint("Note"), correction.warning])
    parts = [
        tag("div", *state, style="margin:4px 0"),
        rows(_WIDTHS, lines),
        *_echoes("Would also go" if is_dry else "Also gone", correction.removed),
        *_echoes("Left, though they mention it: forget or update any that is wrong", correction.left),
    ]
    if is_reworded:
        parts.append(tag("div", faint(LIMITS), style="margin-top:10px"))
    return panel(correction.headline.removesuffix(f" {correction.id}"), *parts)


def _echoes(title: str, echoes: Sequence[Echo]) -> list[Html]:
    if not echoes:
        return []
    return [heading(title), rows(_WIDTHS, map(_echo_row, echoes[:MOST_ROWS])), left_out(len(echoes) - MOST_ROWS)]


def _echo_row(echo: Echo) -> list[object]:
    extent = echo.reason != "mentions it" and ("all of it" if echo.is_whole else "only this part")
    return [faint(echo.reason), noted(short(echo.text), copyable(echo.id), echo.kind, extent)]
