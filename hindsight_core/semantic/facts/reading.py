"""Reads one episode beside what is already known, and decides which of the extractor's changes it has the right to."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple, Protocol

from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.speakers import users_words
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.facts.block import sentence_of
from hindsight_core.semantic.facts.edges import Edge, micros
from hindsight_core.semantic.facts.extractors import Extracted, ModelExtractor, extract, source_text
from hindsight_core.semantic.facts.graph import FactGraph
from hindsight_core.semantic.facts.listing import fact_near
from hindsight_core.semantic.facts.names import entities_named
from hindsight_core.semantic.facts.records import Fact, FactExtractor, Origin, Statement
from hindsight_core.semantic.facts.table import Stored
from hindsight_core.semantic.facts.users import UserFacts
from hindsight_core.semantic.facts.validation import Claim
from hindsight_core.semantic.facts.vectors import Triple
from hindsight_core.text.terms import terms_of

_LATEST_USER_FACTS = 15

FindFacts = Callable[[Scope, str, datetime], list[Fact]]


class ProfileEntries(Protocol):
    """The user's profile, as far as a language model may read and end it."""

    def related(self, scope: Scope, episode: Episode) -> list[tuple[str, str, Sequence[str]]]:
        """Each earlier entry that the episode may change: its id, its text and the ids of the facts that it tells."""

    def end(self, scope: Scope, entry_ids: Sequence[str], by: Episode) -> Set[str]:
        """Called inside the scope's transaction, and only for what the user's own words in `by` have ended.

        Returns the ids of those that it agreed to end.
        """


class Known(NamedTuple):
    """A fact or an entry of the profile, as the model is shown it."""

    id: str
    text: str
    is_users: bool
    """Whether only the user's own words may end it."""
    fact: Stored | None = None
    only_fact: "Known | None" = None
    """Of an entry. It ends with the entry, or else it would come out from behind it."""


class Reading(NamedTuple):
    claims: list[Claim]
    endings: list[tuple[Known, datetime]]
    problem: str | None


class EpisodeReader:
    def __init__(self, graph: FactGraph, users: UserFacts, find: FindFacts) -> None:
        self._graph, self._users, self._find = graph, users, find

    def known(self, scope: Scope, episode: Episode, profile: ProfileEntries | None) -> dict[str, Known]:
        """By handle, what held when the episode began and may be changed by it."""
        words, user = users_words(episode, scope), self._user_key(scope)
        facts = self._find(scope, words or source_text(episode) or "", episode.at)
        facts += self._users.at(scope, episode.at)[:_LATEST_USER_FACTS] if words else []
        known = []
        for layer in scope.layers():
            ids = [fact.id for fact in facts if fact.scope == layer and episode.id not in fact.sources]
            for item in sorted(self._graph.table.get(layer, ids), key=lambda item: item.edge.stated_at):
                is_users = _touches(item.edge, user) and self._users.is_vouched_for(item, micros(episode.at))
                if item.edge.stated_at <= micros(episode.at) and (words or not is_users):
                    text = sentence_of(fact_near(item, episode.at), user_id=scope.user_id)
                    known.append(Known(item.record.id, text, is_users, item))
        by_id = {each.id: each for each in known}
        entries = [
            Known(id, text, True, only_fact=by_id.get(told[0]) if len(told) == 1 else None)
            for id, text, told in (profile.related(scope, episode) if profile else ())
        ]
        return {
            f"{letter}{n}": each for letter, some in (("f", known), ("p", entries)) for n, each in enumerate(some, 1)
        }

    def read(self, scope: Scope, episode: Episode, extractor: FactExtractor, known: Mapping[str, Known]) -> Reading:
        """Raises what the extractor raises."""
        if isinstance(extractor, ModelExtractor):
            extractor = extractor.knowing({handle: each.text for handle, each in known.items()})

        def ask(episode: Episode, origin: Origin) -> Reading:
            return _resolved(extract(extractor, episode, origin, known), episode, known)

        words = users_words(episode, scope)
        if words and not episode.steps:
            return ask(episode, "user")
        whole = ask(episode, "extracted")
        endings = [ending for ending in whole.endings if not ending[0].is_users]
        said = set(terms_of(words or ""))
        if len(endings) == len(whole.endings) and not any(
            said.issuperset(terms_of(claim.object)) for claim in self._about_user(scope, whole.claims)
        ):
            return whole
        # No answer can show that a tool's words did not sway it, so the user's are read again by themselves.
        own = ask(replace(episode, steps=()), "user") if words else Reading([], [], None)
        claims = self._about_user(scope, own.claims)
        ids = set(self._graph.ids_of(scope, claims))
        others = [
            c for c, id in zip(whole.claims, self._graph.ids_of(scope, whole.claims), strict=True) if id not in ids
        ]
        return Reading(claims + others, endings + own.endings, whole.problem or own.problem)

    def store(
        self,
        scope: Scope,
        episode: Episode,
        reading: Reading,
        vectors: dict[Triple, bytes],
        profile: ProfileEntries | None,
    ) -> None:
        """Inside the scope's transaction."""
        own = [claim for claim in reading.claims if claim.statements[0].origin == "user"]
        self._graph.add(scope, [self._after_rivals(scope, claim, episode) for claim in own], vectors)
        hearsay = [claim for claim in reading.claims if claim.statements[0].origin != "user"]
        self._graph.add(scope, self._harmless(scope, episode, hearsay), vectors)
        said_again = set(self._graph.ids_of(scope, [c for c in reading.claims if not c.statements[0].valid_to]))
        entries = [known.id for known, when in reading.endings if not known.fact and when <= episode.at]
        ended = profile.end(scope, entries, episode) if profile and entries else set()
        repeats = [(known.only_fact, when) for known, when in reading.endings if known.only_fact and known.id in ended]
        self._end(scope, episode, [each for each in (*repeats, *reading.endings) if each[0].id not in said_again])

    def _end(self, scope: Scope, episode: Episode, ended: Sequence[tuple[Known, datetime]]) -> None:
        endings, denials = {}, {}
        for known, when in ended:
            if known.fact and known.fact.edge.scope == scope:
                endings[known.id] = Statement(at=episode.at, source=episode.id, origin="ending", valid_to=when)
            elif known.fact:
                # A shared fact is not this scope's to change.
                record = known.fact.record
                origin: Origin = "user" if known.is_users else "extracted"
                denial = Statement(at=episode.at, source=episode.id, origin=origin, valid_from=when)
                denials[known.id] = Claim(record.subject, _no_longer(record.relation), record.object, (denial,))
        self._graph.end(scope, endings)
        self._graph.add(scope, list(denials.values()), {})

    def _after_rivals(self, scope: Scope, claim: Claim, episode: Episode) -> Claim:
        """A start before the old value was last said would leave that one standing, as with "since today"."""
        [said] = claim.statements
        if said.valid_from is None or said.valid_to:
            return claim
        [edge] = self._graph.edges_of(scope, [claim])
        rivals = (item.edge for item in self._graph.rivals_of(scope, edge))
        is_late = any(micros(said.valid_from) <= rival.stated_at <= micros(episode.at) for rival in rivals)
        return claim._replace(statements=(replace(said, valid_from=None),)) if is_late else claim

    def _harmless(self, scope: Scope, episode: Episode, claims: Sequence[Claim]) -> list[Claim]:
        """Those that neither end what the user or the application said of the user, nor revive what was ended."""
        user, time, ids = self._user_key(scope), micros(episode.at), self._graph.ids_of(scope, claims)
        stored = {item.record.id: item for item in self._graph.table.get(scope, ids)}
        kept = []
        for claim, id, edge in zip(claims, ids, self._graph.edges_of(scope, claims), strict=True):
            same, ends = stored.get(id), claim.statements[0].valid_to
            # A summary may repeat what was recalled, so it confirms nothing.
            if same and episode.kind == "conversation" and not ends:
                continue
            if same and _touches(edge, user) and same.record.support != list(same.record.statements):
                continue
            changed = [item for layer in scope.layers() for item in self._graph.rivals_of(layer, edge)]
            if not any(
                _touches(item.edge, user) and self._users.is_vouched_for(item, max(time, item.edge.stated_at))
                for item in changed + ([same] if same and ends else [])
            ):
                kept.append(claim)
        return kept

    def _about_user(self, scope: Scope, claims: Sequence[Claim]) -> list[Claim]:
        user = self._user_key(scope)
        return [c for c, edge in zip(claims, self._graph.edges_of(scope, claims), strict=True) if _touches(edge, user)]

    def _user_key(self, scope: Scope) -> str:
        return entities_named(self._graph.alias_table, scope, ["user"])["user"].key


def _touches(edge: Edge, key: str) -> bool:
    return key in (edge.subject_key, edge.object_key)


def _no_longer(relation: str) -> str:
    verb, _, rest = relation.partition(" ")
    return f"{verb} no longer {rest}".strip() if verb in ("am", "is", "are") else f"no longer {relation}"


def _resolved(extracted: Extracted, episode: Episode, known: Mapping[str, Known]) -> Reading:
    """Without the facts whose objects the model took from what it was shown."""
    said = set(terms_of(source_text(episode) or ""))
    shown = [set(terms_of(each.text)) for each in known.values()]

    def is_copied(claim: Claim) -> bool:
        terms = set(terms_of(claim.object)) - {"user"}
        return bool(terms) and said.isdisjoint(terms) and any(terms <= line for line in shown)

    endings = [(known[handle], when) for handle, when in extracted.endings.items()]
    return Reading([claim for claim in extracted.claims if not is_copied(claim)], endings, extracted.problem)
