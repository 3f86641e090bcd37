"""What a listing method returns, with a row for each record."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from hindsight_core.episodic.records import Episode, with_speaker
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.notebook.episode_view import episode_notes, status_chip
from hindsight_core.notebook.markup import (
    AMBER,
    GREY,
    MOST_ROWS,
    PURPLE,
    Html,
    chip,
    copyable,
    counted,
    faint,
    labelled_ids,
    left_out,
    noted,
    panel,
    rows,
    short,
    tag,
    when,
)
from hindsight_core.notebook.trace_view import trace_row
from hindsight_core.semantic.facts.records import Fact
from hindsight_core.semantic.lessons.records import Lesson
from hindsight_core.semantic.profile.records import ProfileEntry
from hindsight_core.traces.records import Trace
from hindsight_core.versions import Version
from hindsight_core.working.storage import SessionInfo


class _Sort(NamedTuple):
    one: str
    many: str
    row: Callable[[Any], Sequence[object]]
    is_oldest_first: bool = False


def listing_html(records: Sequence[object]) -> Html:
    if not records:
        return panel("Nothing to list")
    sorts = set(map(_sort_of, records))
    sort = sorts.pop() if len(sorts) == 1 else _OTHER
    kept = records[-MOST_ROWS:] if sort.is_oldest_first else records[:MOST_ROWS]
    table = tag("div", rows([155, None], (_sort_of(each).row(each) for each in kept)), style="margin-top:6px")
    rest = left_out(len(records) - len(kept), "earlier" if sort.is_oldest_first else "more")
    return panel(
        counted(len(records), sort.one, sort.many), *((rest, table) if sort.is_oldest_first else (table, rest))
    )


def entry_row(entry: ProfileEntry) -> list[object]:
    words = f"{entry.speaker}: {entry.text}" if entry.speaker else entry.text
    return [
        faint(when(entry.at)),
        noted(
            tag("span", chip(entry.kind, PURPLE if entry.kind == "pinned" else GREY), " ", short(words)),
            copyable(entry.id),
            labelled_ids("from", entry.sources),
        ),
    ]


def fact_row(fact: Fact) -> list[object]:
    has_ended = fact.valid_to is not None and fact.valid_to <= datetime.now(UTC)
    words = "↳ " * bool(fact.follows), short(fact.subject), " ", faint(fact.relation), " ", short(fact.object)
    return [
        _confidence(fact.confidence),
        noted(
            tag("span", *((chip("ended", AMBER), " ") if has_ended else ()), *words),
            copyable(fact.id),
            fact.valid_from and f"since {when(fact.valid_from)}",
            fact.valid_to and f"until {when(fact.valid_to)}",
            labelled_ids("from", fact.sources),
        ),
    ]


def lesson_row(lesson: Lesson) -> list[object]:
    record = lesson.shown and f"shown in {counted(lesson.shown, 'task')}, recurred in {lesson.recurred:,}"
    return [_confidence(lesson.confidence), noted(short(lesson.text), copyable(lesson.id), record)]


def _episode_row(episode: Episode) -> list[object]:
    words = tag("span", status_chip(episode), " ", short(with_speaker(episode)))
    return [faint(when(episode.at)), noted(words, *episode_notes(episode))]


def _version_row(version: Version) -> list[object]:
    return [faint(when(version.at)), noted(short(version.text), copyable(version.id))]


def _session_row(session: SessionInfo) -> list[object]:
    size = f"{counted(session.messages, 'message')} since {when(session.created_at)}"
    return [faint(when(session.updated_at)), noted(size, copyable(session.id))]


def _scope_row(scope: Scope) -> list[object]:
    user, agent = (
        f"every {whose}" if id == EVERY else labelled_ids(whose, [id])
        for whose, id in zip(("user", "agent"), scope, strict=True)
    )
    return [faint("shared" if EVERY in scope else "scope"), tag("span", user, faint(" · "), agent)]


def _other_row(item: object) -> list[object]:
    text = object.__repr__(item)
    with suppress(Exception):  # The list is the user's, and may hold anything.
        text = repr(item)
    return [faint(type(item).__name__), short(text)]


def _confidence(value: float) -> Html:
    return faint(f"confidence {value:.2f}")


_OTHER = _Sort("item", "items", _other_row)
_SORTS: dict[type, _Sort] = {
    Episode: _Sort("episode", "episodes", _episode_row),
    Fact: _Sort("fact", "facts", fact_row),
    Lesson: _Sort("lesson", "lessons", lesson_row),
    ProfileEntry: _Sort("profile entry", "profile entries", entry_row, is_oldest_first=True),
    Trace: _Sort("turn", "turns", trace_row, is_oldest_first=True),
    Version: _Sort("version", "versions", _version_row, is_oldest_first=True),
    SessionInfo: _Sort("conversation", "conversations", _session_row),
    Scope: _Sort("scope", "scopes", _scope_row),
}


def _sort_of(record: object) -> _Sort:
    return _SORTS.get(type(record), _OTHER)
