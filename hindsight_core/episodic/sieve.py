"""What a recall's filter, and expiry, keep from it."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from hindsight_core.episodic.echoes import Echoes
from hindsight_core.episodic.gists import gists_of
from hindsight_core.episodic.records import Episode, EpisodeHit, Key, by_scope
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.kind import MemoryFilter, Search
from hindsight_core.model.scope import Scope
from hindsight_core.recall.where import Where, contradicts, matches

# Listing more ids than this costs more than searching without them, and sifting what is found.
_MOST_LISTED = 3_000
_MOST_EXPIRED_READ = 200


class Sieve:
    """Of one recall."""

    def __init__(self, table: EpisodeTable, search: Search) -> None:
        self._table = table
        self._search = search
        self.is_needed = bool(search.where or search.expired)

    def admits(self, scope: Scope, episode: Episode) -> bool:
        return (scope, episode.id) not in self._search.expired and matches(self._search.where, episode.metadata)

    def sift(self, hits: Sequence[EpisodeHit]) -> Sequence[EpisodeHit]:
        """The hits that are admitted, without what a model repeated of an expired memory."""
        if not self.is_needed:
            return hits
        admitted = [hit for hit in hits if self.admits(hit.scope, hit.episode)]
        if not (admitted and self._search.expired):
            return admitted
        cut = ((hit, self._echoes.cut(hit.episode, self._table.request_of(hit.scope, hit.episode))) for hit in admitted)
        return [replace(hit, episode=left, text=left.text) for hit, (left, _) in cut if left]

    def admitted_among(self, scope: Scope, ids: Sequence[str]) -> set[str]:
        if self._search.where:
            ids = self._table.ids_among(scope, MemoryFilter(where=self._search.where), ids)
        return {id for id in ids if (scope, id) not in self._search.expired}

    @cached_property
    def few(self) -> dict[Scope, list[str]] | None:
        """All the ids that are admitted. None if they are too many to list quickly."""
        return self._listed(_MOST_LISTED)

    @cached_property
    def all(self) -> dict[Scope, list[str]]:
        matching = MemoryFilter(where=self._search.where, unexpired_at=self._search.query.now)
        layers = self._search.scope.layers()
        return self._listed(sys.maxsize - 1) or {layer: self._table.ids(layer, matching) for layer in layers}

    def _listed(self, most: int) -> dict[Scope, list[str]] | None:
        """By way of the first condition that so few meet."""
        where, layers = self._search.where, self._search.scope.layers()
        for condition in (condition for condition in where if not condition.is_negated):
            found = self._table.labels.having(layers, condition, most + 1)
            if sum(map(len, found.values())) <= most:
                is_all = len(where) == 1 and not self._search.expired
                return found if is_all else {layer: [*self.admitted_among(layer, ids)] for layer, ids in found.items()}
        return None

    @cached_property
    def _echoes(self) -> Echoes:
        expired = self._table.load(list(self._search.expired)[:_MOST_EXPIRED_READ])
        return Echoes([gist for episode in expired.values() for gist in gists_of(episode)])


def ruled_out(table: EpisodeTable, search: Search, sources: Sequence[Key]) -> set[Key]:
    """The episodes whose facts and profile entries a recall leaves out: expired, or labelled against its filter."""
    return {key for key in sources if key in search.expired} | labelled_against(table, search.where, sources)


def labelled_against(table: EpisodeTable, where: Where, episodes: Sequence[Key]) -> set[Key]:
    return {
        (scope, id)
        for scope, ids in by_scope(episodes if where else ()).items()
        for id, metadata in table.metadata(scope, ids).items()
        if contradicts(where, metadata)
    }
