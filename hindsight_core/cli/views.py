"""How each kind of record looks, in a table and as JSON."""

from dataclasses import fields
from typing import Any

from rich.text import Text

from hindsight_core.cli.output import cell, counted, details, when
from hindsight_core.episodic.records import Episode
from hindsight_core.semantic.facts.records import Fact
from hindsight_core.semantic.lessons.records import Lesson
from hindsight_core.semantic.profile.records import ProfileEntry


def as_data(record: Any, *left_out: str) -> dict[str, Any]:
    """A dataclass's fields, for JSON."""
    return {
        field.name: getattr(record, field.name) for field in fields(record) if field.name not in (*left_out, "_entries")
    }


def episode_details(episode: Episode) -> Text:
    return details(
        when(episode.at),
        episode.kind,
        episode.task_type,
        episode.status,
        episode.archived_into and "archived",
        f"expires {when(episode.expires_at)}" if episode.expires_at else None,
    )


def fact_words(fact: Fact) -> Text:
    return Text(" ").join([cell(fact.subject), cell(fact.relation, "italic cyan"), cell(fact.object)])


def fact_details(fact: Fact) -> Text:
    return details(
        f"confidence {fact.confidence:.2f}",
        f"from {fact.valid_from.date()}" if fact.valid_from else None,
        f"until {fact.valid_to.date()}" if fact.valid_to else None,
    )


def entry_words(entry: ProfileEntry) -> Text:
    return cell(f"{entry.speaker}: {entry.text}" if entry.speaker else entry.text)


def entry_details(entry: ProfileEntry) -> Text:
    return details(when(entry.at), entry.kind)


def lesson_details(lesson: Lesson) -> Text:
    return details(
        f"confidence {lesson.confidence:.2f}", counted(lesson.count, "error"), f"last {lesson.last_at.date()}"
    )
