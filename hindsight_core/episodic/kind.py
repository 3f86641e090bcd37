"""Episodes as a kind of memory."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, tzinfo

from hindsight_core import forks
from hindsight_core.episodic.exchanges import Exchanges
from hindsight_core.episodic.export import EpisodeSection
from hindsight_core.episodic.finder import EpisodeFinder, Matches
from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.last_time import last_conversation
from hindsight_core.episodic.ranking.candidates import CandidateSearch
from hindsight_core.episodic.records import EpisodeHit, version_of, with_speaker
from hindsight_core.episodic.sieve import Sieve
from hindsight_core.episodic.telling import LaterThan, Telling, Weigh
from hindsight_core.kind import Found, MemoryFilter, MemoryKind, Replacement, Search
from hindsight_core.model.errors import ModelError
from hindsight_core.model.scope import Scope
from hindsight_core.stores.store import Store
from hindsight_core.text.terms import short_hash
from hindsight_core.threads import Background

_SAVE_RECALLED_SECONDS = 30
_PENDING_SECONDS = 5


class Episodes(MemoryKind):
    """The semantic tier lends it three functions.

    Args:
        weigh: Applies what experience says of each hit, and sorts them again.
        with_procedures: Gives the tasks among the final hits the steps that worked.
        erase: Removes episodes, and mends the best practices that were written from them.
    """

    name = "episodes"

    def __init__(
        self,
        store: Store,
        journal: Journal,
        background: Background,
        *,
        weigh: Weigh,
        with_procedures: Weigh,
        erase: Callable[[Scope, Sequence[str]], bool],
    ) -> None:
        self.sections = {"episode": EpisodeSection(journal, store.database)}
        self.later_than: LaterThan | None = None
        self._index = store.index
        self._journal = journal
        self._background = background
        self._weigh = weigh
        self._with_procedures = with_procedures
        self._erase = erase
        self._finder = EpisodeFinder(CandidateSearch(store.index, journal.table, journal.embedding), journal.table)
        self._recalled: defaultdict[Scope, set[str]] = defaultdict(set)
        self._lock = forks.Lock()

    def find(self, search: Search, earlier: Mapping[str, Found]) -> Found:
        found = self._rank(search)
        if found.degraded and not self._journal.embedding.failure:
            self._background.ask(self.embed_pending, at_most_every=_PENDING_SECONDS)
        for hit in () if search.is_trial else found.records:
            if hit.kind == "task" and hit.episode.recalled_at is None:
                with self._lock:
                    self._recalled[hit.scope].add(hit.id)
                self._background.ask(self.save_recalled, at_most_every=_SAVE_RECALLED_SECONDS)
        return found

    def _rank(self, search: Search) -> Found:
        table = self._journal.table
        exchanges, sieve = Exchanges(table), Sieve(table, search)

        def weigh(search: Search, hits: Sequence[EpisodeHit]) -> list[EpisodeHit]:
            """It is also given what is told beside a hit, which the index did not choose."""
            return self._weigh(search, sieve.sift(hits))

        if search.query.asks_of_last_time:
            matches = Matches(last_conversation(table, search))
        else:
            matches = self._finder.find(search, exchanges, sieve)
        telling = Telling(table, search, exchanges, weigh, self._with_procedures, self.later_than)
        return Found(telling.hits(matches) if matches.hits else [], matches.degraded, matches.near)

    def save_recalled(self) -> None:
        """Consolidation spares the tasks that were recalled. They are noted in batches, so that no recall writes."""
        with self._lock:
            recalled = {scope: set(ids) for scope, ids in self._recalled.items()}
        for scope, ids in recalled.items():
            with self._journal.transaction(scope):
                self._journal.table.mark_recalled(scope, sorted(ids), datetime.now(UTC))
            # They wait until they are stored, so that a second caller does not return before then.
            with self._lock:
                self._recalled[scope] -= ids
                if not self._recalled[scope]:
                    del self._recalled[scope]

    def select(self, scope: Scope, matching: MemoryFilter) -> list[str]:
        return self._journal.table.ids(scope, matching)

    def forget(self, scope: Scope, ids: Sequence[str], matching: MemoryFilter | None) -> bool:
        return self._erase(scope, ids)

    def texts(self, scope: Scope, ids: Sequence[str]) -> dict[str, str]:
        return {id: said.text for id, said in self._journal.table.texts(scope, ids).items()}

    def dependents(self, scope: Scope, ids: Sequence[str], matching: MemoryFilter | None) -> list[str]:
        return self._journal.table.children(scope, ids)

    def revise(self, scope: Scope, shown: Mapping[str, str], zone: tzinfo) -> dict[str, list[Replacement]]:
        """One that has expired, gone or been changed. A task that was written again is only fuller, and still true."""
        table, waiting = self._journal.table, dict(shown)
        expired = table.expired(scope.layers(), datetime.now(UTC))
        changed: dict[str, Scope] = {}
        for layer in scope.layers():
            for id, (kind, text, is_updated) in table.texts(layer, list(waiting)).items():
                if (layer, id) in expired:
                    continue
                if (kind in ("note", "turn") and short_hash(text) != waiting[id]) or (kind == "task" and is_updated):
                    changed.setdefault(id, layer)
                else:
                    del waiting[id]
        revised: dict[str, list[Replacement]] = {id: [] for id in waiting}
        for new in (e for id in waiting.keys() & changed for e in table.get(changed[id], [id]).values()):
            # A task that only lent its steps to another's line was shown with no words of its own.
            if waiting[new.id] in (short_hash(version_of(new)), short_hash("")):
                del revised[new.id]
            else:
                line = f"- {new.at.astimezone(zone).date()} {with_speaker(new)}"
                revised[new.id] = [Replacement(new.id, version_of(new), line)]
        return revised

    def erase_user(self, user_id: str) -> None:
        self._index.remove_user(user_id)
        self._journal.table.delete_user(user_id)
        self._journal.outdated.delete_user(user_id)

    def embed_pending(self) -> None:
        self._journal.embed_pending(lambda count: not self._background.is_closing)

    def reembed(self, on_progress: Callable[[int, int], object]) -> int:
        total, done = self._index.count_pending(), 0

        def report(count: int) -> bool:
            nonlocal done
            done += count
            on_progress(done, max(total, done))
            return True

        self._journal.embed_pending(report)
        if left := self._index.count_pending():
            failure = self._journal.embedding.failure or ""
            raise ModelError(f"{left:,} memories are left. {failure} Call reembed again to go on.")
        return done

    def catch_up(self) -> None:
        self.embed_pending()
        self.save_recalled()

    def close(self) -> None:
        self.save_recalled()
