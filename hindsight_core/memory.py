"""One scope's memory, as users hold it. It checks arguments and delegates to the engine."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from inspect import signature
from itertools import islice
from types import EllipsisType
from typing import Any

from hindsight_core.corrections.forgetting import forget, forget_where
from hindsight_core.corrections.records import Correction
from hindsight_core.corrections.retention import prune_when_due
from hindsight_core.corrections.updating import Edit, history, update
from hindsight_core.engine import Engine
from hindsight_core.episodic.records import OUTCOMES, Episode, EpisodeKind, Key, Outcome, Role, Status
from hindsight_core.episodic.sieve import labelled_against
from hindsight_core.episodic.task import Task
from hindsight_core.episodic.validation import NOTE_KEYS, clean_metadata, clean_text, filter_of, note_of, task_of
from hindsight_core.explaining import Diagnosis, explain
from hindsight_core.kind import MemoryFilter, Search
from hindsight_core.model.checks import (
    check_choice,
    check_count,
    check_flag,
    check_keys,
    check_list,
    check_name,
    check_optional_name,
    check_optional_time,
    check_text,
    days_before,
    local_now,
    time_or_now,
    wrong_type,
)
from hindsight_core.model.display import Listing
from hindsight_core.model.errors import InvalidInputError, NotFoundError
from hindsight_core.model.handles import Handle
from hindsight_core.model.messages import check_messages
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.recall.options import Weights
from hindsight_core.recall.query import read_query
from hindsight_core.recall.where import Where, read_where
from hindsight_core.result import Recall, within_budget
from hindsight_core.semantic.facts.listing import fact_near, listed
from hindsight_core.semantic.facts.records import MAX_HOPS, ExtractionFailure, Fact, FactInput, Neighbourhood
from hindsight_core.semantic.facts.validation import MAX_ENTITY_CHARS, claim_of
from hindsight_core.semantic.lessons.records import Lesson
from hindsight_core.semantic.practices.records import Consolidation, Plan
from hindsight_core.semantic.profile.records import ProfileEntry
from hindsight_core.text.redaction import Redactor
from hindsight_core.traces.reading import read_traces, was_shown
from hindsight_core.traces.records import Trace
from hindsight_core.versions import Version
from hindsight_core.working.context_window import ContextWindow
from hindsight_core.working.session import Session
from hindsight_core.working.storage import SessionInfo

_LARGEST_LIMIT = 2**62


class Memory(Handle):
    """What one agent remembers of one user. Made by `Hindsight.scope`; cheap to make, and safe to share by threads."""

    def __init__(self, engine: Engine, scope: Scope, timezone: str | tzinfo | None = None) -> None:
        self._engine = engine
        self._scope = scope
        self._recall_options = engine.recall_options.overridden(timezone=timezone)
        # What an adapter's call adds to every filter, and to the metadata of every write.
        self._where: Where = ()
        self._metadata: Mapping[str, Any] = {}

    @property
    def user_id(self) -> str:
        return self._scope.user_id

    @property
    def agent_id(self) -> str:
        return self._scope.agent_id

    def __repr__(self) -> str:
        return f"Memory(user_id={self.user_id!r}, agent_id={self.agent_id!r})"

    # Recall

    def recall(
        self,
        query: str,
        task_type: str | None = None,
        tools: Iterable[str] | None = None,
        top_k: int | None = None,
        max_tokens: int | None = None,
        now: datetime | None = None,
        *,
        as_of: datetime | None = None,
        strict_type: bool | None = None,
        weights: Weights | str | None = None,
        half_life_days: float | None = None,
        threshold: float | None = None,
        profile: bool = False,
        where: Mapping[str, Any] | None = None,
    ) -> Recall:
        """What is worth knowing for `query`, with no language model. Options left out come from `RecallOptions`.

        `task_type` leaves out episodes of other types. `tools` names what the agent can call now.
        `as_of` asks for the facts that held at that time. A `now` in a zone other than UTC sets the user's zone.
        `profile` adds what stands about the user, whether or not it is relevant. `where` filters by metadata.
        """
        options = {"strict_type": strict_type, "weights": weights, "half_life_days": half_life_days}
        options |= {"threshold": threshold, "top_k": top_k, "max_tokens": max_tokens}
        search = partial(search_of, self, query, task_type, tools, now, as_of, profile, where, **options)
        return within_budget(self._engine.recall(self._scope, search))

    def explain(self, /, query: str, id: str, **options: Any) -> Diagnosis:
        """Why a memory is, or is not, in the prompt of `recall(query, **options)`, and what would change that.

        For a profile entry, `profile` is True unless you say otherwise. Nothing counts as recalled.
        """
        check_keys("explain", options, [name for name in signature(self.recall).parameters if name != "query"])
        options.setdefault("profile", check_text("id", id).startswith("profile-"))
        if diagnosis := explain(self._engine, search_of(self, query, **options), id):
            return diagnosis
        raise NotFoundError(f"There is no memory {id[:200]!r} in any scope. Check the id; it may have been forgotten.")

    def feedback(self, id: str, helpful: bool) -> None:
        """Say that an episode, lesson or fact helped, or did harm. That moves its confidence in this scope's recall."""
        if not self._engine.give_feedback(self._scope, check_text("id", id), check_flag("helpful", helpful)):
            raise self._missing(id)

    def profile(self) -> list[ProfileEntry]:
        """What stands about the user, from this scope and its shared layers, oldest first."""
        entries = self._engine.profile.entries(self._scope, datetime.now(self._recall_options.resolved_timezone))
        out = {id for _, id in self._ruled_out(id for entry in entries for id in entry.sources)} if self._where else ()
        return Listing(entry for entry in entries if not (entry.sources and all(id in out for id in entry.sources)))

    # Episodes

    def task(
        self,
        request: str,
        task_type: str | None = None,
        *,
        id: str | None = None,
        session_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        at: datetime | None = None,
        speaker: str | None = None,
        role: Role | None = None,
    ) -> Task:
        """Start recording a task. Use it in a `with`, which records an exception as a failure and re-raises it.

        `speaker` and `role` say who asked, as in `remember`.
        """
        return _start(self, task_of(id, task_type, session_id, metadata, at, speaker=speaker, role=role), request)

    def resume_task(self, id: str) -> Task:
        """Take up a task that was paused, or whose process died."""
        self._engine.recorder.resume(self._scope, check_text("id", id))
        return Task(self._engine.recorder, self._scope, id)

    def record_run(
        self,
        messages: Iterable[Mapping[str, Any]],
        id: str | None = None,
        task_type: str | None = None,
        status: Outcome | None = None,
        at: datetime | None = None,
        *,
        session_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Episode:
        """Record a finished run, given as OpenAI chat messages, as one task."""
        outcome: Status = "unknown" if status is None else check_choice("status", status, OUTCOMES)
        task = self._labelled(task_of(id, task_type, session_id, metadata, at, status=outcome))
        prune_when_due(self._engine)
        return self._engine.recorder.record_run(self._scope, task, check_messages("messages", messages))

    def remember(
        self,
        text: str,
        id: str | None = None,
        speaker: str | None = None,
        session_id: str | None = None,
        at: datetime | None = None,
        *,
        task_type: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        role: Role | None = None,
        pinned: bool = False,
        expires_at: datetime | None = None,
    ) -> Episode:
        """Store a note or, with a speaker or session, a chat turn.

        `role` says whether a named speaker is the user or a model. A `pinned` text is always in the profile.
        From `expires_at` on, it is no longer recalled or listed.
        """
        return self._write([note_of(text, id, speaker, session_id, at, task_type, metadata, role, pinned, expires_at)])[
            0
        ]

    def remember_many(self, items: Iterable[Mapping[str, Any]]) -> list[Episode]:
        """Store all of the notes or none. Each dict holds `remember`'s arguments."""
        notes = []
        for position, item in enumerate(check_list("items", items, "dicts")):
            try:
                notes.append(note_of(**check_keys("it", item, NOTE_KEYS)))
            except InvalidInputError as error:
                raise InvalidInputError(f"items[{position}]: {error}") from None
        return self._write(notes)

    def get(self, id: str) -> Episode:
        """One episode of this scope, with its steps."""
        self._engine.relearning.begin(self._scope)
        self._engine.recorder.close_abandoned(self._scope)
        episode = self._engine.journal.table.get(self._scope, [check_text("id", id)], with_steps=True).get(id)
        if episode is None:
            raise _not_found("episode", id)
        return episode

    def episodes(
        self,
        *,
        kind: EpisodeKind | None = None,
        task_type: str | None = None,
        status: Status | None = None,
        session_id: str | None = None,
        since: datetime | None = None,
        before: datetime | Episode | None = None,
        archived: bool | None = False,
        where: Mapping[str, Any] | None = None,
        expired: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Episode]:
        """This scope's episodes, newest first, without their steps. `archived=None` lists both sorts.

        To page while others write, pass the last episode of a page as `before`. `expired` lists those too.
        """
        matching = replace(
            filter_of(kind, task_type, status, session_id, since, before, archived),
            where=self._where + read_where(where),
            unexpired_at=None if check_flag("expired", expired) else datetime.now(UTC),
        )
        self._engine.relearning.begin(self._scope)
        self._engine.recorder.close_abandoned(self._scope)
        return Listing(self._engine.journal.table.newest(self._scope, matching, _limit(limit), _offset(offset)))

    # Conversations

    def session(self, id: str, **options: Any) -> Session:
        """A conversation of this scope, new or not. `options` overrule `WorkingOptions`, such as `max_tokens=8000`."""
        return self._engine.conversations.session(self._scope, check_name("id", id), options)

    def sessions(self) -> list[SessionInfo]:
        """This scope's conversations, the most recently written first."""
        return Listing(self._engine.conversations.latest(self._scope))

    def context_window(self, **options: Any) -> ContextWindow:
        """Condensing for messages that you or a framework store. `options` are those of `session`."""
        return self._engine.conversations.context_window(self._scope, options)

    def traces(
        self, session_id: str | None = None, *, memory_id: str | None = None, limit: int | None = None, offset: int = 0
    ) -> list[Trace]:
        """What memory gave the model in each turn, oldest first. `limit` keeps the latest, once `offset` are skipped.

        `memory_id` keeps the turns that were shown that memory, or a fact or profile entry that came from it.
        """
        engine, scope, start = self._engine, self._scope, _offset(offset)
        check_optional_name("session_id", session_id)
        entries_in = partial(engine.profile.said_in, scope)
        read = partial(read_traces, engine.traces, engine.journal.table, partial(texts_of, self), entries_in, scope)
        if memory_id is None:
            return Listing(
                read(engine.traces.latest(scope, MemoryFilter(session_id=session_id), _limit(limit), start)[::-1])
            )
        stored = engine.traces.around(scope, check_text("memory_id", memory_id), session_id)
        if not (stored or texts_of(self, [memory_id])):
            raise _not_found("memory", memory_id)
        shown = [trace for trace in read(stored) if was_shown(trace, memory_id)]
        return Listing(shown[start : start + _limit(limit)][::-1])

    # Facts

    def add_fact(
        self,
        subject: str,
        relation: str,
        object: str,
        *,
        id: str | None = None,
        valid_from: datetime | None = None,
        valid_to: datetime | None = None,
        confidence: float = 1,
        sources: Iterable[str] | None = None,
        at: datetime | None = None,
    ) -> Fact:
        """Store a fact. Saying it again adds to its dates and sources; writing an `id` again replaces that fact.

        `sources` are the ids of episodes: once all of them are forgotten, so is the fact. `at` is when it was said.
        """
        given = {"subject": subject, "relation": relation, "object": object, "id": id, "at": at}
        given_too = {"valid_from": valid_from, "valid_to": valid_to, "confidence": confidence, "sources": sources}
        return self._engine.facts.add(self._scope, [claim_of({**given, **given_too}, datetime.now(UTC))])[0]

    def add_facts(self, facts: Iterable[FactInput]) -> list[Fact]:
        """Store all of the facts or none. Each is (subject, relation, object) or a dict of `add_fact`'s arguments."""
        items = check_list("facts", facts, "(subject, relation, object) tuples or dicts")
        now, claims = datetime.now(UTC), []
        for position, item in enumerate(items):
            try:
                # A later value in the list closes an earlier one.
                claims.append(claim_of(item, now + timedelta(microseconds=position)))
            except InvalidInputError as error:
                raise InvalidInputError(f"facts[{position}]: {error}") from None
        return self._engine.facts.add(self._scope, claims)

    def get_fact(self, id: str) -> Fact:
        """One fact of this scope, whether or not it still holds."""
        for stored in self._engine.facts.graph.table.get(self._scope, [check_text("id", id)]):
            return fact_near(stored, datetime.now(UTC))
        raise _not_found("fact", id)

    def facts(
        self,
        *,
        about: str | None = None,
        hops: int = 1,
        relation: str | None = None,
        as_of: datetime | None = None,
        history: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Fact]:
        """This scope's facts that hold now, or `as_of` a time, newest first. `history` lists those of all times.

        `about` keeps those within `hops` of an entity, nearest first.
        """
        if check_flag("history", history) and as_of is not None:
            raise InvalidInputError("history lists the facts of all times, and as_of those of one. Pass only one.")
        self._engine.relearning.begin(self._scope)
        found = listed(
            self._engine.facts.graph,
            self._scope,
            None if about is None else check_text("about", about, MAX_ENTITY_CHARS),
            check_count("hops", hops, 1, MAX_HOPS),
            check_optional_name("relation", relation),
            None if history else time_or_now("as_of", as_of),
        )
        expired = () if history else self._engine.journal.table.expired([self._scope], time_or_now("as_of", as_of))
        if expired or self._where:
            facts = list(found)
            out = {*expired, *self._ruled_out(id for fact in facts for id in fact.sources)}
            found = iter(self._engine.facts.not_resting_on(facts, out))
        stop = (
            None if limit is None else min(check_count("limit", limit, 1, sys.maxsize) + _offset(offset), sys.maxsize)
        )
        return Listing(islice(found, _offset(offset), stop))

    def graph(self, entity: str, *, hops: int = 2, limit: int = 25) -> Neighbourhood:
        """The facts that hold now around an entity, which Jupyter draws."""
        return Neighbourhood(entity, self.facts(about=entity, hops=hops, limit=limit))

    def add_alias(self, alias: str, entity: str) -> None:
        """Make two names one entity, in queries and in this scope's facts, old and new."""
        self._engine.facts.graph.add_alias(self._scope, alias, entity)

    def remove_alias(self, alias: str) -> None:
        """Erase an alias. The facts that were written with it are an entity of their own again."""
        if not self._engine.facts.graph.remove_alias(self._scope, check_text("alias", alias, MAX_ENTITY_CHARS)):
            raise NotFoundError(f"There is no alias {alias[:200]!r} in this scope. See aliases() for those there are.")
        self._engine.finish_erasure()

    def aliases(self) -> dict[str, str]:
        """This scope's aliases, each with its entity."""
        return self._engine.facts.graph.aliases(self._scope)

    def extraction_failures(self) -> list[ExtractionFailure]:
        """The episodes on which the extractor failed, or gave a malformed answer."""
        return self._engine.facts.extraction.queue.failures(self._scope)

    def retry_extraction(self) -> list[ExtractionFailure]:
        """Extract from those episodes again now, and return the failures that are left."""
        self._engine.background.wait()
        self._engine.facts.extraction.retry(self._scope)
        return self.extraction_failures()

    # Lessons and best practices

    def lessons(self, tool: str | None = None, *, limit: int | None = None, offset: int = 0) -> list[Lesson]:
        """This scope's own lessons, those seen most often and most lately first."""
        tools = None if check_optional_name("tool", tool) is None else [str(tool)]
        self._engine.recorder.close_abandoned(self._scope)
        self._engine.relearning.finish(self._scope)
        return Listing(self._engine.lessons.leading(self._scope, tools, _limit(limit) + _offset(offset))[offset:])

    def mark_shown(self, task_id: str, lessons: Iterable[Lesson | str]) -> None:
        """Note that a task's agent was shown these lessons, so that each can count whether its mistake recurred.

        The task may be under way, finished, or recorded later under this id. Saying it twice counts once.
        """
        check_name("task_id", task_id)
        ids = [
            lesson.id if isinstance(lesson, Lesson) else check_name("Each of lessons", lesson)
            for lesson in check_list("lessons", lessons, "lessons or their ids")
        ]
        if ids:
            self._engine.lessons.mark_shown(self._scope, task_id, ids)

    def consolidate(
        self,
        task_type: str | None = None,
        *,
        older_than_days: float = 30,
        min_tasks: int = 3,
        dry_run: bool = False,
        purge: bool = False,
        now: datetime | None = None,
    ) -> Consolidation:
        """Merge old tasks that were never recalled into a best practice for each type, and archive them.

        A type is left alone until `min_tasks` are due. A dry run changes nothing and calls no model.
        `purge` erases the archive afterwards.
        """
        plan = Plan(task_type, older_than_days, min_tasks, dry_run, purge, time_or_now("now", now))
        return self._engine.consolidate(plan, [self._scope])

    def purge_archive(self, *, dry_run: bool = False) -> int:
        """Erase the archived tasks, and return how many there were. Their practices, lessons and facts stay."""
        return self._engine.purge([self._scope], None, check_flag("dry_run", dry_run))

    # Correcting and forgetting

    def update(
        self,
        id: str,
        text: str | Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        *,
        pinned: bool | None = None,
        expires_at: datetime | EllipsisType | None = ...,
        echoes: bool = True,
        dry_run: bool = False,
    ) -> Correction:
        """Change a note, turn, fact or profile entry. It keeps its id, its date and whatever is not given.

        What was derived from it follows, and what repeats the old text goes, unless `echoes` is False.
        A fact also takes (subject, relation, object). `metadata` is merged in, and None there removes a key.
        `expires_at=None` keeps it for good.
        """
        fields: dict[str, Any] = {} if pinned is None else {"pinned": check_flag("pinned", pinned)}
        if expires_at is not ...:
            fields["expires_at"] = check_optional_time("expires_at", expires_at)
        if text is None and metadata is None and not fields:
            raise InvalidInputError("There is nothing to update. Pass text, metadata, pinned or expires_at.")
        if not isinstance(text, str | tuple | list | None):
            raise wrong_type("text", "a string", text)
        edit = Edit(text=text, metadata=clean_metadata(metadata), fields=fields)
        return _update(self, id, edit, echoes=check_flag("echoes", echoes), dry_run=check_flag("dry_run", dry_run))

    def history(self, id: str) -> list[Version]:
        """What a note, turn, fact or profile entry has said, oldest first. The last is what it says now."""
        if versions := history(self._engine, self._scope, check_text("id", id)):
            return Listing(versions)
        raise self._missing(id)

    def forget(self, id: str, *, echoes: bool = True, dry_run: bool = False) -> Correction:
        """Erase an episode, fact, lesson, profile entry or conversation of this scope, and all derived from it.

        Unless `echoes` is False, so go the request to store it and the answers that repeated it.
        """
        flags = {"echoes": check_flag("echoes", echoes), "dry_run": check_flag("dry_run", dry_run)}
        return self._correct("forget", id, partial(forget, self._engine, self._scope, check_text("id", id), **flags))

    def forget_where(
        self,
        *,
        kind: EpisodeKind | None = None,
        task_type: str | None = None,
        status: Status | None = None,
        session_id: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        older_than_days: float | None = None,
        everything: bool = False,
        dry_run: bool = False,
        now: datetime | None = None,
        where: Mapping[str, Any] | None = None,
        echoes: bool | None = None,
    ) -> int:
        """Erase the episodes that match every filter, archived or not, and return how many memories matched.

        Times alone also match facts and conversations, by when they were last added to. A `session_id` alone also
        matches that conversation. With no filter, `everything=True` must say that this is meant.
        `echoes` also takes out what repeats them, as `forget` does. Unless you say, only a `where` does that.
        """
        if older_than_days is not None:
            if before is not None:
                raise InvalidInputError("before and older_than_days both set the same limit. Pass only one.")
            before = days_before(time_or_now("now", now), "older_than_days", older_than_days)
        matching = filter_of(kind, task_type, status, session_id, since, before, archived=None)
        matching = replace(matching, where=read_where(where))
        echoes = bool(matching.where) if echoes is None else check_flag("echoes", echoes)
        if check_flag("everything", everything) != matching.is_everything:
            raise InvalidInputError("Pass either a filter, such as older_than_days=90, or everything=True.")
        return forget_where(self._engine, self._scope, matching, echoes=echoes, dry_run=check_flag("dry_run", dry_run))

    def forget_session(self, id: str) -> None:
        """Erase a conversation's log, and its summary in long-term memory."""
        if not self._engine.conversations.erase(self._scope, check_name("id", id)):
            raise _not_found("conversation", id)
        self._engine.finish_erasure()

    def _correct(self, operation: str, id: str, work: Callable[[], Correction | None]) -> Correction:
        with self._engine.instruments.observing(operation, self._scope) as seen:
            if (report := work()) is None:
                raise self._missing(id)
            seen.attributes = {"ids": [id], "dry_run": report.dry_run}
            seen.memories = {} if report.dry_run else {"memory": 1, "echo": len(report.removed)}
            seen.texts = {"texts": [report.text]} if report.text else {}
        return report

    def _write(self, notes: Sequence[Episode]) -> list[Episode]:
        labelled = list(map(self._labelled, notes))
        self._engine.journal.write(self._scope, labelled, zone=self._recall_options.resolved_timezone)
        prune_when_due(self._engine)
        return labelled

    def _labelled(self, episode: Episode) -> Episode:
        return replace(episode, metadata={**self._metadata, **episode.metadata}) if self._metadata else episode

    def _ruled_out(self, sources: Iterable[str]) -> set[Key]:
        ids, table = list(sources), self._engine.journal.table
        return labelled_against(table, self._where, [(layer, id) for layer in self._scope.layers() for id in ids])

    def _missing(self, id: str) -> NotFoundError:
        for layer in self._scope.layers():
            if layer != self._scope and self._engine.texts([layer], [id]):
                whom = "everyone" if layer.user_id == EVERY else "agents"
                handle = "shared_by_everyone()" if layer.user_id == EVERY else f"shared_by_agents({layer.user_id!r})"
                return NotFoundError(
                    f"{id[:200]!r} is shared with others. Reach it through hindsight.{handle}, "
                    f"or with the command's --shared {whom} in place of --agent."
                )
        return _not_found("memory", id)


def search_of(
    memory: Memory,
    query: str,
    task_type: str | None = None,
    tools: Iterable[str] | None = None,
    now: datetime | None = None,
    as_of: datetime | None = None,
    profile: bool = False,
    where: object = None,
    **options: Any,
) -> Search:
    """Checks the arguments of `Memory.recall`, and reads its query."""
    check_flag("profile", profile)
    chosen, conditions = memory._recall_options.overridden(**options), memory._where + read_where(where)
    as_of = check_optional_time("as_of", as_of)
    if tools is not None:
        tools = [check_name("Each of tools", tool) for tool in check_list("tools", tools, "tool names")]
    asked = read_query(
        check_text("query", query),
        local_now(now, chosen.resolved_timezone),
        check_optional_name("task_type", task_type),
        memory._engine.embedding,
    )
    return Search(memory._scope, asked, chosen, tools, as_of, profile=profile, where=conditions)


def texts_of(memory: Memory, ids: Sequence[str]) -> dict[str, str]:
    """Of those of the ids that the scope or its shared layers hold."""
    return memory._engine.texts(memory._scope.layers(), ids)


def _start(memory: Memory, task: Episode, request: str) -> Task:
    redactor, recorder = Redactor(), memory._engine.recorder
    prune_when_due(memory._engine)
    recorder.start(memory._scope, replace(memory._labelled(task), request=clean_text("request", request, redactor)))
    recorder.redactor_of(memory._scope, task.id, redactor)
    return Task(recorder, memory._scope, task.id)


def _update(memory: Memory, id: str, edit: Edit, *, echoes: bool, dry_run: bool) -> Correction:
    edit = replace(edit, zone=memory._recall_options.resolved_timezone)
    work = partial(update, memory._engine, memory._scope, check_text("id", id), edit, echoes=echoes, dry_run=dry_run)
    return memory._correct("update", id, work)


def _offset(offset: object) -> int:
    return check_count("offset", offset, 0, _LARGEST_LIMIT - 1)


def _limit(limit: object) -> int:
    return _LARGEST_LIMIT if limit is None else check_count("limit", limit, 1, _LARGEST_LIMIT)


def _not_found(what: str, id: str) -> NotFoundError:
    return NotFoundError(f"There is no {what} {id[:200]!r} in this scope. Check the id, the user and the agent.")
