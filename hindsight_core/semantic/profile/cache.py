"""Keeps the profiles in use in memory. One small query shows that one is current, and an added entry is read alone."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from hindsight_core import forks
from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.records import Key
from hindsight_core.model.scope import Scope
from hindsight_core.providers.calibration import Calibration
from hindsight_core.semantic.facts.block import sentence_of
from hindsight_core.semantic.facts.kind import Facts
from hindsight_core.semantic.facts.records import Fact
from hindsight_core.semantic.facts.vectors import pack
from hindsight_core.semantic.profile.analysis import Analysed, analysed
from hindsight_core.semantic.profile.changes import Changes
from hindsight_core.semantic.profile.reading import digest_of
from hindsight_core.semantic.profile.records import Ending, EntryKind, Saying, State
from hindsight_core.semantic.profile.standing import AboutUser, Standing, gist_of
from hindsight_core.semantic.profile.statements import find_statements
from hindsight_core.semantic.profile.table import ProfileTable
from hindsight_core.text.sentences import sentence_spans
from hindsight_core.text.terms import is_telling, terms_of

_MOST_CACHED = 40_000
# Older and doubtful facts are still recalled as facts, when they bear on a request.
_LATEST_FACTS = 2_000
_LEAST_FACT_CONFIDENCE = 0.5
_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


class _Layer(NamedTuple):
    state: State
    said: list[Analysed]
    endings: list[Ending]


class Snapshot(NamedTuple):
    standing: Standing
    changes: Changes
    layers: dict[Scope, _Layer]
    facts: list[Fact]
    about_user: dict[tuple[object, ...], AboutUser]
    setting: tuple[Calibration, tzinfo]
    expired: Collection[Key]

    def is_of(self, states: dict[Scope, State]) -> bool:
        return {scope: layer.state for scope, layer in self.layers.items()} == states


class ProfileCache:
    def __init__(self, table: ProfileTable, journal: Journal, facts: Facts) -> None:
        self._table = table
        self._episodes = journal.table
        self._facts = facts
        self._snapshots: dict[Scope, Snapshot] = {}
        self._size = 0
        self._lock = forks.Lock(on_torn=self._drop_all)

    def current(
        self,
        scope: Scope,
        states: dict[Scope, State],
        now: datetime,
        calibration: Calibration,
        expired: Collection[Key] | None = None,
    ) -> Snapshot:
        expired = frozenset(self._episodes.expired(scope.layers(), now) if expired is None else expired)
        snapshot, facts = self._snapshots.get(scope), self._facts.about_the_user(scope, now)
        setting = calibration, now.tzinfo or UTC
        is_current = snapshot and snapshot.is_of(states) and snapshot.facts is facts
        if not (snapshot and is_current and (snapshot.setting, snapshot.expired) == (setting, expired)):
            snapshot = self._read(scope, states, facts, setting, expired, snapshot)
        with self._lock:
            self._drop(scope)
            self._snapshots[scope] = snapshot
            self._size += len(snapshot.standing) + 1
            while self._size > _MOST_CACHED and len(self._snapshots) > 1:
                self._drop(next(iter(self._snapshots)))
        return snapshot

    def latest(self, scope: Scope, states: dict[Scope, State], calibration: Calibration) -> Snapshot:
        """For a caller that reads only the statements, and so can do with the facts as they last were."""
        snapshot = self._snapshots.get(scope)
        if snapshot and snapshot.is_of(states) and snapshot.setting[0] == calibration:
            return snapshot
        return self.current(scope, states, datetime.now(self.zone_of(scope)), calibration)

    def zone_of(self, scope: Scope) -> tzinfo:
        """The one last asked in. Asking in another would have the profile read again."""
        snapshot = self._snapshots.get(scope)
        return snapshot.setting[1] if snapshot else UTC

    def clear(self) -> None:
        with self._lock:
            self._drop_all()

    def _read(
        self,
        scope: Scope,
        states: dict[Scope, State],
        facts: list[Fact],
        setting: tuple[Calibration, tzinfo],
        expired: Collection[Key],
        old: Snapshot | None,
    ) -> Snapshot:
        # The widest first, so that of two things said at once, the user's own counts as the later.
        layers = {
            layer: self._read_layer(layer, states[layer], old.layers.get(layer) if old else None)
            for layer in reversed(scope.layers())
            if layer in states
        }
        about_user = self._read_facts(
            scope, self._facts.not_resting_on(facts, expired), setting[1], old.about_user if old else {}
        )
        ended = {e.id: e.at for e in sorted((e for each in layers.values() for e in each.endings), key=lambda e: e.at)}
        said = (
            saying
            for each in layers.values()
            for saying in each.said
            if (saying.layer, saying.saying.source) not in expired
        )
        standing = Standing(said, ended, about_user.values(), setting[0])
        return Snapshot(standing, Changes(standing), layers, facts, about_user, setting, expired)

    def _read_layer(self, layer: Scope, state: State, old: _Layer | None) -> _Layer:
        if old is None or old.state.token != state.token or old.state.revision > state.revision:
            old = _Layer(state._replace(revision=0), [], self._endings(layer))
        if old.state.revision == state.revision:
            return old._replace(state=state)
        added = self._table.numbered(layer, old.state.revision, state.revision, self._facts.graph.vectors.embedder())
        updates = self._table.updates(layer)
        said = [_with_updates(analysed(saying, layer), updates) for saying in added]
        return _Layer(state, old.said + said, old.endings)

    def _endings(self, layer: Scope) -> list[Ending]:
        """An episode that was written again in other words ends nothing. One that was purged still does."""
        endings = self._table.endings(layer)
        sources = self._episodes.get(layer, [ending.source for ending in endings])
        return [e for e in endings if e.source not in sources or digest_of(sources[e.source]) == e.digest]

    def _read_facts(
        self, scope: Scope, facts: list[Fact], zone: tzinfo, old: dict[tuple[object, ...], AboutUser]
    ) -> dict[tuple[object, ...], AboutUser]:
        trusted = [fact for fact in facts if fact.confidence >= _LEAST_FACT_CONFIDENCE][:_LATEST_FACTS]
        keyed = {(f.id, sentence_of(f, zone, scope.user_id), f.at, f.sources): f for f in reversed(trusted)}
        new = [key for key in keyed if key not in old or old[key].analysed.saying.vector is None]
        read = {}
        for key, vector in zip(new, self._facts.vectors_of([keyed[key] for key in new]) if new else (), strict=True):
            fact, text = keyed[key], key[1]
            kind: EntryKind = next((statement.sort for statement in find_statements(text)), "circumstance")
            packed = None if vector is None else pack(vector)
            saying = Saying(fact.id, "", text, kind, fact.confidence, None, None, fact.at or _LONG_AGO, packed)
            value = frozenset(filter(is_telling, terms_of(fact.object)))
            read[key] = AboutUser(analysed(saying, fact.scope or scope), value, fact.sources, gist_of(text))
        return {key: read.get(key) or old[key] for key in keyed}

    def _drop_all(self) -> None:
        self._snapshots, self._size = {}, 0

    def _drop(self, scope: Scope) -> None:
        if dropped := self._snapshots.pop(scope, None):
            self._size -= len(dropped.standing) + 1


def _with_updates(said: Analysed, updates: Mapping[str, list[tuple[datetime, str]]]) -> Analysed:
    """By the last version that did not say it."""
    saying = said.saying
    earlier = updates.get(saying.id) or updates.get(saying.source, [])
    if not (last := max((version for version in earlier if saying.text not in version[1]), default=None)):
        return said
    sentences = (frozenset(terms_of(last[1][start:end])) for start, end in sentence_spans(last[1]))
    was = max(sentences, key=lambda terms: len(terms & said.terms), default=frozenset())
    return said._replace(updated_at=last[0], corrected=frozenset(filter(is_telling, was)) - said.terms)
