"""One open store with its models and its kinds of memory, and the work that spans the kinds."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

from hindsight_core.episodic.calls.failures import is_tool_error
from hindsight_core.episodic.erasures import Erasures
from hindsight_core.episodic.index_entries import stored_text
from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.kind import Episodes
from hindsight_core.episodic.recorder import Recorder
from hindsight_core.episodic.records import WRITE_STRATEGIES, WriteStrategy
from hindsight_core.episodic.runs import ErrorTest
from hindsight_core.episodic.summary import SUMMARY_PROMPT
from hindsight_core.instruments import Instruments
from hindsight_core.items.kind import Items
from hindsight_core.kind import Found, MemoryFilter, MemoryKind, Search, Section
from hindsight_core.model.checks import check_choice, check_flag, check_text, days_before, wrong_type
from hindsight_core.model.errors import StoreError
from hindsight_core.model.retention import RetentionOptions
from hindsight_core.model.scope import EVERY, Scope, is_index_scope
from hindsight_core.providers.chat import as_chat_model
from hindsight_core.providers.embedders import as_embedder
from hindsight_core.providers.local import LocalEmbedder
from hindsight_core.recall.embedding import Embedding
from hindsight_core.recall.foreign import LanguageHint, past_small_words
from hindsight_core.recall.options import RecallOptions
from hindsight_core.result import Recall, records_of
from hindsight_core.semantic.facts.kind import Facts
from hindsight_core.semantic.facts.records import FactOptions
from hindsight_core.semantic.lessons.kind import Lessons
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.lessons.records import LessonOptions
from hindsight_core.semantic.practices.consolidator import Consolidator
from hindsight_core.semantic.practices.procedures import Procedures
from hindsight_core.semantic.practices.records import Consolidation, Plan
from hindsight_core.semantic.profile.kind import Profile
from hindsight_core.semantic.profile.reading import shorten_around_statements
from hindsight_core.semantic.profile.table import ProfileTable
from hindsight_core.semantic.relearning import STILL_RELEARNING, Relearning
from hindsight_core.stores.properties import PropertyTable
from hindsight_core.stores.store import open_store
from hindsight_core.stores.table import holders_of
from hindsight_core.text.terms import hash_label
from hindsight_core.threads import Background, Workers
from hindsight_core.traces.export import TraceSection
from hindsight_core.traces.table import TraceTable
from hindsight_core.versions import VersionTable
from hindsight_core.working.conversations import Conversations
from hindsight_core.working.options import WorkingOptions
from hindsight_core.working.view import Setup

_log = logging.getLogger("hindsight")

T = TypeVar("T")

# An episode is queued for extraction unless it is known, facts cite episodes and items, and experience adds to facts.
_FIRST_SECTIONS = ("extraction", "episode", "item", "graph")


class Engine:
    """Behind `Hindsight` and `Memory`, whose arguments it takes. The command and the MCP server open their own."""

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        embedder: object = None,
        llm: object = None,
        recall: RecallOptions | None = None,
        working: WorkingOptions | None = None,
        facts: FactOptions | None = None,
        lessons: LessonOptions | None = None,
        write_strategy: WriteStrategy = "task_level",
        is_error: ErrorTest = is_tool_error,
        summary_prompt: str = SUMMARY_PROMPT,
        profile: bool = True,
        traces: bool = True,
        retention: RetentionOptions | None = None,
        span_text: bool = False,
    ) -> None:
        # All are checked first, so that a bad one leaves no file behind.
        if not callable(is_error):
            raise wrong_type("is_error", "a function from a tool message to True or False", is_error)
        embedding_model = as_embedder(LocalEmbedder() if embedder is None else embedder)
        chat_model = None if llm is None else as_chat_model(llm)
        self.recall_options = _options("recall", recall, RecallOptions)
        working = _options("working", working, WorkingOptions)
        facts = _options("facts", facts, FactOptions)
        lessons = _options("lessons", lessons, LessonOptions)
        check_choice("write_strategy", write_strategy, WRITE_STRATEGIES)
        check_text("summary_prompt", summary_prompt)
        check_flag("profile", profile)
        self.keeps_traces = check_flag("traces", traces)
        self.retention = _options("retention", retention, RetentionOptions)
        self.instruments = Instruments(check_flag("span_text", span_text))

        self.store = store = open_store(location)
        self.erasures = Erasures(store.database)
        self.traces = TraceTable(store.database)
        self.versions = VersionTable(store.database)
        self.background = Background()
        self.workers = Workers()
        self.kinds: list[MemoryKind] = []
        self.embedding = Embedding(embedding_model, store, self._indexed_text)
        self.journal = journal = Journal(store, self.embedding, self.kinds, self.instruments)
        self.recorder = Recorder(
            journal, chat_model, summary_prompt, write_strategy, is_error, shorten_around_statements
        )
        self.next_looks: dict[str, float] = {}
        """When this process next asks whether the store is due to be pruned."""
        self._is_closed = False

        with ExitStack() as on_failure:  # Redis or Neo4j may refuse.
            on_failure.callback(store.database.close)
            journal.table.labels.label_older()
            setup = Setup(working, chat_model, is_error, self.instruments)
            self.conversations = Conversations(store.database, journal, setup)
            on_failure.callback(self.conversations.close)
            self.facts = Facts(store.database, journal, self.background, chat_model, facts)
            on_failure.pop_all()
        learning = Learning(store.database, self.facts.graph, rejudges=is_error is is_tool_error)
        self.lessons = Lessons(store.database, learning, lessons, journal.outdated)
        self.consolidator = Consolidator(store, journal, learning, chat_model)
        self.relearning = Relearning(journal, learning, self.consolidator, self.background)
        self.episodes = Episodes(
            store,
            journal,
            self.background,
            weigh=lambda search, hits: self.lessons.weigher.weigh(search, self.relearning.meanwhile(hits)),
            with_procedures=Procedures(learning).add_to,
            erase=self.consolidator.erase,
        )
        self.profile = Profile(
            ProfileTable(store.database),
            journal,
            self.background,
            self.facts,
            erase=self.consolidator.erase,
            is_on=profile,
        )
        self._language_hint = LanguageHint()
        self.episodes.later_than = self.profile.later_than
        self.facts.extraction.profile = self.profile
        self.items = Items(store, journal, self.background, self._erasing_notes)
        journal.embed_items, journal.is_an_items = self.items.writer.embed_again, self.items.holds
        # Episodes come first, since the others are learnt from them and ranked by them.
        self.kinds += [self.episodes, self.lessons, self.facts, self.profile, self.items]

    def recall(self, scope: Scope, search_of: Callable[[], Search]) -> Recall:
        """`find`, observed together with the reading of the query, which embeds it."""
        with self.instruments.observing("recall", scope) as seen:
            found = self.find(search := search_of())
            kinds = records_of(found)
            records = [record for each in kinds.values() for record in each]
            seen.memories = {name: len(each) for name, each in kinds.items()}
            seen.attributes = {"ids": [record.id for record in records], "degraded": bool(found.degraded)}
            seen.texts = {"query": search.query.text, "texts": [record.text for record in records]}
        return found

    def find(self, search: Search) -> Recall:
        """All that is relevant, before any of it is cut for room."""
        degraded = self.embedding.failure and f"Recall was by keyword only. {self.embedding.failure}"
        if not self.relearning.begin(search.scope):
            degraded = degraded or STILL_RELEARNING
        self.recorder.close_abandoned(search.scope)
        self._language_hint.consider(search.query)
        expired = self.journal.table.expired(search.scope.layers(), search.query.now)
        search = replace(search, query=past_small_words(search.query), expired=expired)
        found: dict[str, Found] = {}
        for kind in (kind for kind in self.kinds if kind.is_recalled):
            found[kind.name] = kind.find(search, found)
            degraded = degraded or found[kind.name].degraded
        records = {name: each.records for name, each in found.items()}
        zone = search.query.now.tzinfo or UTC
        return Recall(**records, max_tokens=search.options.max_tokens, degraded=degraded, timezone=zone)

    def texts(self, layers: Sequence[Scope], ids: Sequence[str]) -> dict[str, str]:
        """What each of the memories says, from the first of the layers that holds it."""
        return {
            id: text
            for layer in layers[::-1]
            for kind in self.kinds[::-1]
            for id, text in kind.texts(layer, ids).items()
        }

    def sections(self) -> dict[str, Section]:
        """The parts of an export, in the order of restoring."""
        sections = {tag: section for kind in self.kinds for tag, section in kind.sections.items()}
        last: dict[str, Section] = {"conversation": self.conversations, "trace": TraceSection(self.traces)}
        return {"version": self.versions} | {tag: sections[tag] for tag in _FIRST_SECTIONS} | sections | last

    def scopes(self, user_id: str | None = None, agent_id: str | None = None) -> list[Scope]:
        """Those that hold anything. None matches any id, and the shared layers."""
        scopes = {scope for section in self.sections().values() for scope in section.scopes()}
        return sorted(s for s in scopes if user_id in (None, s.user_id) and agent_id in (None, s.agent_id))

    def scopes_holding(self, id: str) -> list[Scope]:
        return holders_of(self.store.database, id, ("episodes", "facts", "lessons", "profile_statements"))

    def give_feedback(self, scope: Scope, id: str, helpful: bool) -> bool:
        self.relearning.finish(scope)
        return any(kind.give_feedback(scope, id, helpful) for kind in self.kinds)

    def erase(self, scope: Scope, ids: Sequence[str]) -> bool:
        """Within `forgetting`. False if nothing has any of the ids."""
        reached = self.with_dependents(scope, ids, None)
        erased = [*(kind.forget(scope, ids, None) for kind in self.kinds), bool(self.traces.get(scope, ids))]
        if any(erased):
            self.erase_records_of(scope, reached)
        return any(erased)

    def erase_records_of(self, scope: Scope, ids: Sequence[str]) -> None:
        """What else holds these memories' words: the traces that quote them, and their earlier versions."""
        self.traces.erase_quoting(scope, ids)
        self.traces.note_erasure(scope)
        self.versions.erase(scope, ids)

    def forget_where(self, scope: Scope, matching: MemoryFilter, dry_run: bool, *, scrubs: bool = True) -> int:
        """Without `scrubs`, the caller owes a `finish_forgetting`."""
        conversations = self.conversations.select(scope, matching)
        with self.journal.transaction(_writers_of(scope)):
            # All are selected first: erasing one kind's records changes what was learnt from them.
            selected = {kind: kind.select(scope, matching) for kind in self.kinds}
            if not dry_run:
                self._erase_selected(scope, selected, matching)
                self.erasures.note(scope, matching)  # It erases nothing, so it owes no scrub.
        if not dry_run:
            for id in conversations:
                self.conversations.erase(scope, id)
            if scrubs:
                self.finish_forgetting()
        return len(conversations) + sum(map(len, selected.values()))

    def forget_user(self, user_id: str) -> None:
        with self.store.database.erasing():
            for kind in self.kinds:
                kind.erase_user(user_id)
            self.conversations.erase_user(user_id)
            self.traces.erase_user(user_id)
            self.versions.erase_user(user_id)
            self.erasures.note_user(user_id)
        self.finish_erasure()

    def erase_trace(self, scope: Scope, id: str) -> None:
        with self.forgetting(scope):
            was_there = self.traces.erase_quoting(scope, [id])
        if was_there:
            self.finish_erasure()

    def finish_erasure(self) -> None:
        """To be called once any erasure has committed."""
        self.store.database.scrub()
        for kind in self.kinds:
            kind.finish_erasure()

    def consolidate(self, plan: Plan, scopes: Sequence[Scope]) -> Consolidation:
        self.episodes.save_recalled()
        report = Consolidation(dry_run=plan.dry_run)
        for scope in scopes:
            self.relearning.finish(scope)
            self.consolidator.consolidate(scope, plan, report)
        if not plan.purge:
            return report
        # A dry run has archived nothing, so what it would have archived is counted apart.
        return replace(report, purged=self.purge(scopes, plan.task_type, plan.dry_run) + report.archived * plan.dry_run)

    def consolidate_all(self, plan: Plan, every_days: float | None = None) -> Consolidation:
        """With `every_days`, it does nothing until that long after the last such run, by any process."""
        properties, key = PropertyTable(self.store.database), f"consolidated {hash_label(plan.task_type)}"
        if every_days is not None:
            due_from, last = days_before(plan.now, "every_days", every_days), properties.get(key)
            if last and due_from < datetime.fromisoformat(last) <= plan.now:
                return Consolidation(dry_run=plan.dry_run)
        report = self.consolidate(plan, self.journal.table.scopes())
        if every_days is not None and not plan.dry_run:
            properties.set(key, plan.now.isoformat())
        return report

    def purge(self, scopes: Sequence[Scope], task_type: str | None, dry_run: bool) -> int:
        for scope in () if dry_run else scopes:
            self.relearning.finish(scope)
            self.profile.read_unread(scope)  # What the user said in a task outlives it.
            with self.forgetting(scope):
                archived = self.consolidator.table.practices_of(scope, task_type)
                self.traces.erase_quoting(scope, [id for id, _ in archived])
        purged = sum(self.consolidator.purge(scope, task_type, dry_run=dry_run) for scope in scopes)
        if purged and not dry_run:
            self.finish_erasure()
        return purged

    def reembed(self, on_progress: Callable[[int, int], object]) -> int:
        self.embedding.adopt()
        return sum(kind.reembed(on_progress) for kind in self.kinds)

    def catch_up(self) -> None:
        self.background.wait()
        self.store.database.scrub()
        self.relearning.finish_all()
        for kind in self.kinds:
            kind.catch_up()

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self.background.close()
            for kind in self.kinds:
                with _warning_of_store_errors():
                    kind.close()
            with _warning_of_store_errors():
                self.store.database.scrub()
            self.conversations.close()
            self.workers.close()
        self.store.database.close()

    def forgetting(self, scope: Scope) -> AbstractContextManager[None]:
        return self.store.database.erasing(_writers_of(scope))

    def _indexed_text(self, scope: Scope, id: str) -> str | None:
        if is_index_scope(scope):
            return self.items.writer.entry_texts([id]).get(id)
        return stored_text(self.journal.table, scope, id)

    @contextmanager
    def _erasing_notes(self, scope: Scope) -> Iterator[Callable[[Sequence[str]], object]]:
        with self.forgetting(scope):
            yield partial(self.erase, scope)
        self.finish_erasure()

    def _erase_selected(self, scope: Scope, selected: dict[MemoryKind, list[str]], matching: MemoryFilter) -> None:
        with self.forgetting(scope):
            matched = [id for ids in selected.values() for id in ids]
            reached = self.with_dependents(scope, matched, matching)
            self.traces.erase_quoting(scope, reached)
            self.versions.erase(scope, reached)
            if matching.is_everything:
                self.versions.erase_all(scope)
            if matching.reaches_conversations:
                self.traces.erase_where(scope, matching)
            if any(selected.values()):
                self.traces.note_erasure(scope)
            for kind, ids in selected.items():
                kind.forget(scope, ids, matching)

    def with_dependents(self, scope: Scope, ids: Sequence[str], matching: MemoryFilter | None) -> list[str]:
        """These memories, and any that will go or change with them."""
        reached, latest = set(ids), set(ids)
        while latest := {id for kind in self.kinds for id in kind.dependents(scope, [*latest], matching)} - reached:
            reached |= latest
        return sorted(reached)

    def finish_forgetting(self) -> None:
        self.finish_erasure()
        # Tasks whose best practice was forgotten are back in recall, and need their vectors.
        self.background.ask(self.episodes.embed_pending)


def _writers_of(scope: Scope) -> Scope | None:
    """Whom an erasure holds up. Turns of other scopes quote a shared layer, so none may write while it is erased."""
    return None if EVERY in scope else scope


@contextmanager
def _warning_of_store_errors() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        _log.warning("While closing: %s", error)


def _options(name: str, given: object, kind: type[T]) -> T:
    if given is None:
        return kind()
    if not isinstance(given, kind):
        raise wrong_type(name, f"a {kind.__name__}", given)
    return given
