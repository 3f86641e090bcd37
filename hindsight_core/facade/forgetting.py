"""`Memory`'s methods for erasing."""

from datetime import UTC, datetime

from hindsight_core.facade.lessons import no_such_memory
from hindsight_core.facade.scoped import Scoped
from hindsight_core.model.checks import (
    check_choice,
    check_flag,
    check_optional_name,
    check_optional_time,
    check_text,
    time_or_now,
)
from hindsight_core.model.episodes import KINDS, STATUSES, Kind, Status
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.semantic.consolidation.ages import days_before
from hindsight_core.stores.tables.episodes import EpisodeFilter

_END_OF_TIME = datetime.max.replace(tzinfo=UTC)


class ForgettingMemory(Scoped):
    def forget(self, id: str) -> None:
        """Erase an episode, fact, lesson or conversation of this scope, and all that was derived from it."""
        check_text("id", id)
        engine, scope = self._engine, self._scope
        with engine.journal.transaction(scope):
            erased = [
                engine.lessons.consolidator.erase(scope, [id]),
                engine.lessons.learning.forget_lesson(scope, id),
                engine.facts.graph.forget(scope, [id]),
            ]
        if not (any(erased) or engine.working.erase(scope, id)):
            raise no_such_memory(id)
        self._finish()

    def forget_where(
        self,
        *,
        kind: Kind | None = None,
        task_type: str | None = None,
        status: Status | None = None,
        session_id: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        older_than_days: float | None = None,
        everything: bool = False,
        dry_run: bool = False,
        now: datetime | None = None,
    ) -> int:
        """Erase the episodes that match every filter, archived or not, and return how many memories matched.

        Times alone also match facts and conversations, by when they were last added to. A `session_id` alone also
        matches that conversation. With no filter, `everything=True` must say that this is meant.
        """
        if older_than_days is not None:
            if before is not None:
                raise InvalidInputError("before and older_than_days both set the same limit. Pass only one.")
            before = days_before(time_or_now("now", now), "older_than_days", older_than_days)
        matching = EpisodeFilter(
            kind=None if kind is None else check_choice("kind", kind, KINDS),
            task_type=check_optional_name("task_type", task_type),
            status=None if status is None else check_choice("status", status, STATUSES),
            session_id=check_optional_name("session_id", session_id),
            since=check_optional_time("since", since),
            before=check_optional_time("before", before),
        )
        if check_flag("everything", everything) != (matching == EpisodeFilter()):
            raise InvalidInputError("Pass either a filter, such as older_than_days=90, or everything=True.")
        check_flag("dry_run", dry_run)
        engine, scope = self._engine, self._scope
        by_time_alone = matching == EpisodeFilter(since=matching.since, before=matching.before)
        conversations = self._conversations(matching, by_time_alone)
        with engine.journal.transaction(scope):
            episodes = engine.lessons.consolidator.table.ids(scope, matching)
            facts = self._facts_between(matching.since, matching.before) if by_time_alone else []
            if not dry_run:
                engine.lessons.consolidator.erase(scope, episodes)
                if by_time_alone:
                    engine.lessons.learning.disinherit_between(scope, matching.since, matching.before)
                engine.facts.graph.forget(scope, facts)
                if everything:
                    engine.lessons.learning.tallies.delete_scope(scope)
                    for alias in engine.facts.graph.aliases(scope):
                        engine.facts.graph.remove_alias(scope, alias)
        if not dry_run:
            for id in conversations:
                engine.working.erase(scope, id)
            self._finish()
        return len(episodes) + len(facts) + len(conversations)

    def _facts_between(self, since: datetime | None, before: datetime | None) -> list[str]:
        graph = self._engine.facts.graph
        earlier = set(graph.ids_before(self._scope, since)) if since else set()
        return [id for id in graph.ids_before(self._scope, before or _END_OF_TIME) if id not in earlier]

    def _conversations(self, matching: EpisodeFilter, by_time_alone: bool) -> list[str]:
        if not (by_time_alone or matching == EpisodeFilter(session_id=matching.session_id)):
            return []
        return [
            info.id
            for info in self._engine.working.conversations(self._scope)
            if matching.session_id in (None, info.id)
            and (matching.since or info.updated_at) <= info.updated_at < (matching.before or _END_OF_TIME)
        ]

    def _finish(self) -> None:
        self._engine.finish_erasure()
        # Tasks whose best practice was forgotten are back in recall, and need their vectors.
        self._engine.background.ask(self._engine.embed_pending)
