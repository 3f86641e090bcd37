"""The profile as a kind of memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo

import numpy as np

from hindsight_core.episodic.exchanges import Exchanges
from hindsight_core.episodic.journal import DerivedKind, Journal, Prepared
from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.sieve import ruled_out
from hindsight_core.episodic.speakers import users_words
from hindsight_core.kind import Found, MemoryFilter, Replacement, Search
from hindsight_core.model.errors import ModelError
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.providers.calibration import Calibration
from hindsight_core.recall.query import read_query
from hindsight_core.semantic.facts.kind import Facts
from hindsight_core.semantic.facts.names import THE_USER, key_of
from hindsight_core.semantic.profile.block import line_of, version_of
from hindsight_core.semantic.profile.cache import ProfileCache, Snapshot
from hindsight_core.semantic.profile.export import ProfileSection
from hindsight_core.semantic.profile.finder import choose, relevance
from hindsight_core.semantic.profile.forgetting import cut_out
from hindsight_core.semantic.profile.reading import Reader, digest_of, entry_id
from hindsight_core.semantic.profile.records import Ending, ProfileEntry, Saying
from hindsight_core.semantic.profile.standing import Standing
from hindsight_core.semantic.profile.table import ProfileTable
from hindsight_core.text.terms import short_hash
from hindsight_core.threads import Background

_PENDING_SECONDS = 5
# A recall waits for this many unread episodes to be read, once. More are read in the background.
_READ_AT_ONCE = 5_000
_RELATED_ENTRIES = 12
_STILL_READING = "The profile is still being read from older episodes, and may lack some. catch_up() waits for it."


class Profile(DerivedKind):
    """When it is off, it reads and shows nothing, but what is forgotten still leaves it.

    Args:
        erase: Removes episodes, and mends the best practices that were written from them.
    """

    name = "profile"

    def __init__(
        self,
        table: ProfileTable,
        journal: Journal,
        background: Background,
        facts: Facts,
        *,
        erase: Callable[[Scope, Sequence[str]], bool],
        is_on: bool,
    ) -> None:
        self.table = table
        self._journal = journal
        self._background = background
        self._erase = erase
        self.is_on = is_on
        self._reader = Reader(table, journal, facts.graph.vectors)
        self._cache = ProfileCache(table, journal, facts)
        self._unread: set[Scope] = set()
        self.sections = {"profile": ProfileSection(table, self._reader, journal)}

    def entries(self, scope: Scope, now: datetime) -> list[ProfileEntry]:
        """Oldest first."""
        if not self.is_on:
            return []
        for layer in scope.layers():
            self.read_unread(layer)
        standing = self._snapshot(scope, now).standing
        return [standing.entry(row) for row in np.flatnonzero(~standing.is_remark).tolist()]

    def find(self, search: Search, earlier: Mapping[str, Found]) -> Found:
        if not (self.is_on and search.profile):
            return Found([])
        scope, query = search.scope, search.query
        states, degraded = self.table.states(scope), None
        if unread := [layer for layer, state in states.items() if state.unread]:
            degraded = None if self._read_for_recall(unread) else _STILL_READING
            states = self.table.states(scope)
        standing, changes, *_ = self._cache.current(scope, states, query.now, self._calibration, search.expired)
        if standing.lacks_vectors and not self._journal.embedding.failure:
            self._background.ask(self._embed, at_most_every=_PENDING_SECONDS)
        in_view = {
            row
            for row in standing.said_during(search.session_id)
            if any(standing.rows[row].saying.text in message for message in search.in_view)
        }
        # An episode that is recalled tells more than a remark in it does.
        in_view |= {
            row for hit in earlier["episodes"].records for row in standing.said_in(hit.id) if standing.is_remark[row]
        }
        in_view |= self._ruled_out(standing, search) if search.where else set()
        rows = choose(standing, changes, query, search.options.max_tokens, in_view) if len(standing) else []
        entries = [standing.entry(row) for row in self._past_corrected_remarks(standing, rows)]
        user = {*THE_USER, key_of(scope.user_id)}
        if facts := [fact for fact in earlier["facts"].records if key_of(fact.subject) in user]:
            entries = [changes.with_outdated(entry, facts) for entry in entries]
        return Found(entries, degraded)

    def _past_corrected_remarks(self, standing: Standing, rows: list[int]) -> list[int]:
        """What corrected a remark is seldom in the profile itself. Their episodes are recalled together."""
        remarks = {row: each for row in rows if (each := standing.rows[row]).is_remark and each.saying.session_id}
        sources = {row: (each.layer, each.saying.source) for row, each in remarks.items()}
        corrected = Exchanges(self._journal.table).corrected_among(list(sources.values()))
        return [row for row in rows if sources.get(row) not in corrected]

    def _ruled_out(self, standing: Standing, search: Search) -> set[int]:
        """The rows that were said only in episodes whose metadata is against the filter."""
        sources = [[(each.layer, id) for id in standing.entry(row).sources] for row, each in enumerate(standing.rows)]
        out = ruled_out(self._journal.table, search, [key for keys in sources for key in keys])
        return {row for row, keys in enumerate(sources) if keys and out.issuperset(keys)}

    def texts(self, scope: Scope, ids: Sequence[str]) -> dict[str, str]:
        return {s.id: s.text for s in sorted(self.table.of_entries(scope, ids), key=lambda saying: saying.at)}

    def said_in(self, scope: Scope, sources: Sequence[str]) -> list[tuple[str, str]]:
        """The source and id of each entry that was said in these episodes, remarks too."""
        return [(saying.source, saying.id) for saying in self.table.of_sources(scope, sources)]

    def later_than(self, scope: Scope, episodes: Sequence[Episode]) -> dict[str, list[tuple[Scope, str]]]:
        """For each episode, the later ones in which the user changed something that they said in it."""
        if not (self.is_on and any(e.parent_id or users_words(e, scope) for e in episodes)):
            return {}
        if not (states := self.table.states(scope)):
            return {}
        standing, changes, *_ = self._cache.latest(scope, states, self._calibration)
        later: dict[str, list[tuple[Scope, str]]] = {}
        for episode in episodes:
            said_in = (
                episode.parent_id if users_words(replace(episode, parent_id=None), scope) else None
            ) or episode.id
            rows = {new for row in standing.said_in(said_in) for new in changes.later_than(row).changed}
            changers = [standing.rows[row] for row in sorted(rows, reverse=True) if not standing.is_remark[row]]
            sources = [(each.layer, each.saying.source) for each in changers if each.saying.source not in ("", said_in)]
            if sources:
                later[episode.id] = list(dict.fromkeys(sources))
        return later

    def revise(self, scope: Scope, shown: Mapping[str, str], zone: tzinfo) -> dict[str, list[Replacement]]:
        """An entry that was updated, or has gone. What took the place of one that has gone is recalled itself."""
        standing = self._snapshot(scope, datetime.now(zone)).standing
        entries = (standing.entry(standing.row_of[id]) for id in shown if id in standing.row_of)
        return {id: [] for id in shown if not standing.holds(id)} | {
            e.id: [Replacement(e.id, version_of(e), line_of(e, zone), e.sources)]
            for e in entries
            if short_hash(version_of(e)) != shown[e.id] and e.id != entry_id(e.text, e.speaker, e.kind)
        }

    def successor_of(self, scope: Scope, id: str, now: datetime) -> tuple[str, str] | None:
        """The id and text of what has replaced an entry, if anything has."""
        standing, changes, layers, *_ = self._snapshot(scope, now)
        if id in standing.row_of:
            later = changes.later_than(standing.row_of[id])
            return (entry.id, entry.text) if later.is_outdated and (entry := standing.entry(later.changed[0])) else None
        for layer, source in ((layer, e.source) for layer, its in layers.items() for e in its.endings if e.id == id):
            return source, "".join(said.text for said in self._journal.table.texts(layer, [source]).values())
        return None

    # Extraction with a language model

    def related(self, scope: Scope, episode: Episode) -> list[tuple[str, str, Sequence[str]]]:
        if not (self.is_on and (words := users_words(episode, scope))):
            return []
        standing = self._snapshot(scope, datetime.now(self._cache.zone_of(scope))).standing
        rows = [
            row
            for row, (saying, layer, *_) in enumerate(standing.rows)
            if saying.at <= episode.at
            and saying.source not in ("", episode.id)
            and saying.kind != "pinned"
            and layer.user_id != EVERY
        ]
        if len(rows) > _RELATED_ENTRIES:
            scores = relevance(standing, read_query(words, episode.at, None, self._journal.embedding))[rows]
            rows = [rows[at] for at in np.argsort(-scores, kind="stable")[:_RELATED_ENTRIES]]
        return [(entry.id, entry.text, entry.facts) for entry in map(standing.entry, rows)]

    def end(self, scope: Scope, entry_ids: Sequence[str], by: Episode) -> set[str]:
        """A model may err, so what protects health ends only where another line on health takes its place."""
        sayings = [saying for layer in scope.layers() for saying in self.table.of_entries(layer, entry_ids)]
        said = self.table.of_sources(scope, [by.id])
        is_on_health = any(saying.kind == "health" for saying in said)
        ids = {saying.id for saying in sayings if saying.kind != "health" or is_on_health} - {s.id for s in said}
        if ids:
            self.table.add_endings(scope, [Ending(by.id, id, digest_of(by), by.at) for id in sorted(ids)])
        return ids

    # Writing

    def prepare(self, scope: Scope, episodes: Sequence[Episode]) -> Prepared:
        if self.is_on:
            return self._reader.prepare(scope, episodes)
        return super().prepare(scope, episodes)

    def learn(self, scope: Scope, episodes: Sequence[Episode]) -> None:
        """Reached only when it is off. They are read once it is on again."""
        if episodes:
            self.table.mark_unread(scope)

    def unlearn(self, scope: Scope, ids: Sequence[str], gone: Sequence[str]) -> None:
        self.table.delete_sources(scope, ids, gone)

    def read_unread(self, scope: Scope) -> None:
        if self.is_on:
            self._reader.read_unread(scope)

    # Forgetting

    def select(self, scope: Scope, matching: MemoryFilter) -> list[str]:
        """None: an entry goes with the episodes in which it was said."""
        return []

    def dependents(self, scope: Scope, ids: Sequence[str], matching: MemoryFilter | None) -> list[str]:
        return [*(saying.source for saying in self.table.of_entries(scope, ids)), *self._orphans(scope, matching)]

    def forget(self, scope: Scope, ids: Sequence[str], matching: MemoryFilter | None) -> bool:
        if sayings := self.table.of_entries(scope, ids):
            self.cut_out(scope, sayings)
        sources = [*ids, *self._orphans(scope, matching)]
        had_sources = self.table.delete_sources(scope, sources, sources)
        self.table.delete_if_empty(scope)
        return bool(sayings) or had_sources

    def cut_out(self, scope: Scope, sayings: Sequence[Saying]) -> None:
        """Takes them out of their episodes, and their entries out of the profile."""
        if sayings:
            beside = self.table.of_sources(scope, sorted({saying.source for saying in sayings}))
            cut_out(self._journal, self._erase, scope, sayings, [saying.text for saying in beside])
            self.table.delete_entries(scope, sorted({saying.id for saying in sayings}))

    def facts_told_by(self, scope: Scope, id: str) -> list[str]:
        """The facts that say no more than this entry, and would come in its place."""
        if not (self.is_on and id.startswith("profile-")):
            return []
        standing = self._snapshot(scope, datetime.now(self._cache.zone_of(scope))).standing
        return list(standing.entry(standing.row_of[id]).facts) if id in standing.row_of else []

    def erase_user(self, user_id: str) -> None:
        self.table.delete_user(user_id)

    def finish_erasure(self) -> None:
        self._cache.clear()

    # Upkeep

    def reembed(self, on_progress: Callable[[int, int], object]) -> int:
        """Entries are parts of episodes, which are counted already."""
        if not self._reader.embed_pending():
            failure = self._journal.embedding.failure or ""
            raise ModelError(f"Some of the profile is left. {failure} Call reembed again to go on.")
        return 0

    def catch_up(self) -> None:
        if self.is_on:
            for scope in self.table.unread_scopes():
                self._reader.read_unread(scope)
            self._reader.embed_pending()

    @property
    def _calibration(self) -> Calibration:
        return self._journal.embedding.known_calibration or Calibration()

    def _snapshot(self, scope: Scope, now: datetime) -> Snapshot:
        return self._cache.current(scope, self.table.states(scope), now, self._calibration)

    def _orphans(self, scope: Scope, matching: MemoryFilter | None) -> list[str]:
        return self.table.orphans_matching(scope, matching) if matching and matching.reaches_conversations else []

    def _read_for_recall(self, layers: Sequence[Scope]) -> bool:
        left = [
            layer
            for layer in layers
            if layer in self._unread or not self._reader.read_unread(layer, at_most=_READ_AT_ONCE)
        ]
        if left:
            self._unread.update(left)
            self._background.ask(self._read)
        return not left

    def _read(self) -> None:
        for layer in list(self._unread):
            self._reader.read_unread(layer, may_go_on=self._may_go_on)
            self._unread.discard(layer)

    def _embed(self) -> None:
        self._reader.embed_pending(self._may_go_on)

    def _may_go_on(self) -> bool:
        return not self._background.is_closing
