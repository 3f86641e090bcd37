"""A recall, with each hit's score broken down."""

from hindsight_core.episodic.records import EpisodeHit
from hindsight_core.notebook.episode_view import episode_notes, status_chip
from hindsight_core.notebook.listing_view import entry_row, fact_row, lesson_row
from hindsight_core.notebook.markup import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    PURPLE,
    Html,
    chip,
    faint,
    heading,
    noted,
    panel,
    rows,
    short,
    swatch,
    tag,
)
from hindsight_core.result import Recall

_BAR_PIXELS = 130
_COLOURS = {"meaning": BLUE, "keywords": GREEN, "context": GREY, "recency": AMBER, "task type": PURPLE}
_WIDTHS = [175, None]


def recall_html(found: Recall) -> Html:
    parts: list[Html] = []
    if found.degraded:
        parts.append(tag("div", chip("degraded", AMBER), " ", found.degraded))
    if found.profile:
        parts += heading("Profile"), rows(_WIDTHS, map(entry_row, found.profile))
    if found.lessons:
        parts += heading("Lessons"), rows(_WIDTHS, map(lesson_row, found.lessons))
    if found.facts:
        parts += heading("Facts"), rows(_WIDTHS, map(fact_row, found.facts))
    if found.episodes:
        used = {name for hit in found.episodes for name, value in _score_parts(hit).items() if value}
        legend = (
            tag("span", swatch(_COLOURS[name], 10), f" {name}", style="margin-right:12px")
            for name in _COLOURS
            if name in used
        )
        parts += (
            heading("Episodes"),
            rows(_WIDTHS, map(_hit_row, found.episodes)),
            tag("div", faint(tag("small", *legend))),
        )
    return panel("Recalled" if found else "Nothing relevant was recalled", *parts)


def _score_parts(hit: EpisodeHit) -> dict[str, float]:
    why, weights = hit.explanation, hit.explanation.weights
    parts = {name: weights.relevance * why.signals.get(name, 0) for name in ("meaning", "keywords")}
    parts["context"] = round(weights.relevance * why.relevance - sum(parts.values()), 6)
    parts |= {"recency": weights.recency * why.recency, "task type": weights.task_type * why.type_match}
    scale = why.confidence / (weights.relevance + weights.recency + weights.task_type)
    return {name: value * scale for name, value in parts.items()}


def _hit_row(hit: EpisodeHit) -> list[Html]:
    bars = (
        swatch(_COLOURS[name], _BAR_PIXELS * min(value, 1), title=f"{name} {value:.2f}")
        for name, value in _score_parts(hit).items()
    )
    speaker = f"{hit.episode.speaker}: " if hit.episode.speaker else ""
    repeats = f" ({hit.count} like this)" if hit.count > 1 else ""
    words = status_chip(hit.episode), faint(f" {hit.at.date()} "), speaker, short(hit.text), faint(repeats)
    return [
        tag("span", tag("b", f"{hit.score:.2f} "), *bars, title=hit.explanation, style="white-space:nowrap"),
        noted(tag("span", *words), *episode_notes(hit.episode)),
    ]
