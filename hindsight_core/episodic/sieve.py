"""What a recall's filter, and expiry, keep from it."""

import heapq
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from hindsight_core.episodic.echoes import Echoes
from hindsight_core.episodic.gists import gists_of
from hindsight_core.episodic.records import Episode, EpisodeHit, Key, by_scope
from hindsight_core.episodic.speakers import is_by_model
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.kind import MemoryFilter, Search
from hindsight_core.model.scope import Scope
from hindsight_core.recall.where import Where, contradicts, matches
from hindsight_core.text.terms import STOP_WORDS
from hindsight_core.text.utterances import words_of

# Listing more ids than this costs more than searching without them, and sifting what is found.
_MOST_LISTED = 3_000
_MOST_EXPIRED_READ = 50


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
        by_models = [hit for hit in admitted if hit.episode.answer or is_by_model(hit.episode)]
        if not (by_models and self._search.expired):
            return admitted
        echoes = self._echoes_in(by_models)
        cut = ((hit, echoes.cut(hit.episode, self._table.request_of(hit.scope, hit.episode))) for hit in admitted)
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

    def _echoes_in(self, hits: Sequence[EpisodeHit]) -> Echoes:
        """Those of the expired memories that share most words with what a model said in the hits."""
        said = {word for hit in hits for word in words_of(hit.episode.answer or hit.text)} - STOP_WORDS
        nearest = heapq.nlargest(_MOST_EXPIRED_READ, self._expired_words, key=lambda pair: len(said & pair[1]))
        expired = self._table.load([key for key, _ in nearest]).values()
        return Echoes([gist for episode in expired for gist in gists_of(episode, has_expired=True)])

    @cached_property
    def _expired_words(self) -> list[tuple[Key, set[str]]]:
        return [
            ((scope, id), set(words_of(said.text)))
            for scope, ids in by_scope(self._search.expired).items()
            for id, said in self._table.texts(scope, ids).items()
        ]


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
