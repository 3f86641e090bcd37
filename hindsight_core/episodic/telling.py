"""From the best matches to what is told: each after whatever changes it, and with the talk that belongs to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from hindsight_core.episodic.changes import Claim
from hindsight_core.episodic.exchanges import Exchange, Exchanges, is_reply, says_nothing
from hindsight_core.episodic.finder import Matches
from hindsight_core.episodic.idle import asks_again, is_in_view
from hindsight_core.episodic.records import Episode, EpisodeHit, Key, Part, Purpose, key_of
from hindsight_core.episodic.results import Result
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.episodic.wording import BESIDE, HIT, wordings
from hindsight_core.kind import Search
from hindsight_core.model.scope import Scope
from hindsight_core.text.excerpts import Focus, may_hold
from hindsight_core.text.utterances import asks

LaterThan = Callable[[Scope, Sequence[Episode]], Mapping[str, Sequence[tuple[Scope, str]]]]
"""For each episode's id, the layer and id of later episodes that change something said in it."""
Weigh = Callable[[Search, Sequence[EpisodeHit]], list[EpisodeHit]]

_MOST_CHANGES = 2
_LONGEST_BARE_REQUEST, _LONGEST_SINGLE_REQUEST = 80, 200
_LONGEST_WHOLE_REPLY = 400
# Every pair is compared, so past this many hits only the profile's links count.
_MOST_COMPARED = 30


class Telling:
    """Of one recall."""

    def __init__(
        self,
        table: EpisodeTable,
        search: Search,
        exchanges: Exchanges,
        weigh: Weigh,
        with_procedures: Weigh,
        later_than: LaterThan | None,
    ) -> None:
        self._table = table
        self._search = search
        self._exchanges = exchanges
        self._weigh = weigh
        self._with_procedures = with_procedures
        self._later_than = later_than
        self._outdated: set[str] = set()
        self._changed_terms: dict[Key, set[str]] = {}

    def hits(self, matches: Matches) -> list[EpisodeHit]:
        top_k = self._search.options.top_k
        weighed = self._weigh(self._search, matches.hits)
        best = self._answers(weighed, top_k)
        ordered = self._after_changes(best, [*weighed, *matches.later], matches.focus)
        known = {key_of(hit): hit for hit in weighed}
        if new := [hit for hit in ordered if key_of(hit) not in known]:
            known |= {key_of(hit): hit for hit in self._weigh(self._search, new)}
        # One that was brought up in the place of another has that one's score.
        hits = [
            kept if (kept := known[key_of(hit)]).score >= hit.score else replace(kept, score=hit.score)
            for hit in ordered
            if key_of(hit) in known and not is_in_view(hit.episode, self._search)
        ]
        return self._worded(self._with_procedures(self._search, hits[:top_k]), matches)

    def _answers(self, hits: Sequence[EpisodeHit], count: int) -> list[EpisodeHit]:
        """An earlier asking of the query gives its place to its answer."""
        known = {key_of(hit): hit for hit in hits}
        chosen: dict[Key, EpisodeHit] = {}
        self._exchanges.of(hits[:count])
        for hit in hits:
            if asks_again(hit, self._search):
                [exchange] = self._exchanges.of([hit])
                if (reply := exchange.reply) and not says_nothing(reply.text):
                    hit = replace(known.get((hit.scope, reply.id)) or _moved(hit, hit.scope, reply), score=hit.score)
            chosen.setdefault(key_of(hit), hit)
            if len(chosen) == count:
                break
        return list(chosen.values())

    def _after_changes(self, hits: list[EpisodeHit], others: Sequence[EpisodeHit], focus: Focus) -> list[EpisodeHit]:
        exchanges = self._exchanges.of(hits)
        linked = self._linked(exchanges)
        rivals = {key_of(hit): hit for hit in (*hits[:_MOST_COMPARED], *others[-_MOST_COMPARED:])}
        claims = {key: Claim(hit.episode, focus) for key, hit in rivals.items()}
        latest_first = sorted((key for key in rivals if claims[key].may_change), key=lambda key: rivals[key].at)[::-1]
        ordered: dict[Key, EpisodeHit] = {}
        for hit, exchange in zip(hits, exchanges, strict=True):
            later = [*linked.get(hit.id, ()), *(linked.get(exchange.request.id, ()) if exchange.request else ())]
            if correction := exchange.correction:
                later.append((hit.scope, correction))
            if claim := claims.get(key_of(hit)):
                changers = [key for key in latest_first if claims[key].changes(claim)][:_MOST_CHANGES]
                later += [(key[0], rivals[key].episode) for key in changers]
            if later and self._stays_first(hit):
                ordered.setdefault(key_of(hit), hit)
            for layer, episode in sorted(later, key=lambda pair: pair[1].at, reverse=True):
                key = layer, episode.id
                new = replace(rivals[key], score=hit.score) if key in rivals else _moved(hit, layer, episode)
                if key not in ordered:
                    ordered[key] = new
                    self._changed_terms[key] = claim.terms if claim else set()
            ordered.setdefault(key_of(hit), hit)
        return list(ordered.values())

    def _stays_first(self, hit: EpisodeHit) -> bool:
        """It was asked for word for word, or feedback vouches for it. What changes it then comes next."""
        query = self._search.query.text
        return hit.explanation.confidence > 1 or (hit.text == query and not asks(query))

    def _linked(self, exchanges: Sequence[Exchange]) -> dict[str, list[tuple[Scope, Episode]]]:
        """What the profile knows to change each of these episodes, or those beside them."""
        # What came after a hit is shown for the hit's sake, and needs no such check.
        episodes = {e.id: e for each in exchanges for e in each.episodes[: each.at + 1] if not is_reply(e)}
        later = self._later_than(self._search.scope, list(episodes.values())) if self._later_than and episodes else {}
        self._outdated.update(later)
        wanted = {e.id for exchange in exchanges for e in (exchange.own, exchange.request) if e and e.id in later}
        loaded = self._table.load([key for id in wanted for key in later[id]])
        return {id: [(key[0], loaded[key]) for key in later[id] if key in loaded] for id in wanted}

    def _worded(self, hits: list[EpisodeHit], matches: Matches) -> list[EpisodeHit]:
        beside = [self._beside(exchange, matches.focus) for exchange in self._exchanges.of(hits)]
        keys = {key_of(hit) for hit in hits}
        others = {
            (hit.scope, episode.id): _moved(hit, hit.scope, episode)
            for hit, pairs in zip(hits, beside, strict=True)
            for episode, _ in pairs
            if (hit.scope, episode.id) not in keys
        }
        # What feedback has withheld does not come back as a neighbour.
        allowed = [*hits, *(self._weigh(self._search, list(others.values())) if others else ())]
        results = self._table.results([key_of(hit) for hit in allowed if hit.kind == "task"])
        parts = {
            key_of(hit): self._part(hit, key_of(hit) in keys, matches, results.get(key_of(hit), ())) for hit in allowed
        }
        return [
            replace(
                hit,
                parts=(
                    parts[key_of(hit)],
                    *(parts[key]._replace(purpose=why) for e, why in pairs if (key := (hit.scope, e.id)) in parts),
                ),
            )
            for hit, pairs in zip(hits, beside, strict=True)
        ]

    def _beside(self, exchange: Exchange, focus: Focus) -> list[tuple[Episode, Purpose]]:
        outcome = exchange.outcome()
        pairs: list[tuple[Episode, Purpose]] = [(episode, "outcome") for episode in outcome]
        pairs += [(episode, "background") for episode in exchange.background() if episode.id not in self._outdated]
        if (reply := exchange.reply) and reply not in outcome and exchange.own.id not in self._outdated:
            # A bare "Yes" is all the answer that some questions have.
            is_answer = asks(exchange.own.text) and not is_reply(reply)
            # A long message has several subjects, and the reply may be about another.
            is_apt = len(exchange.own.text) <= _LONGEST_SINGLE_REQUEST or may_hold(reply.text, focus)
            # A few lines of a long reply are worth their room only where the hit is nothing without them.
            is_apt &= len(reply.text) <= _LONGEST_WHOLE_REPLY or len(exchange.own.text) <= _LONGEST_BARE_REQUEST
            if is_apt and (is_answer or not (says_nothing(reply.text) or exchange.around(reply).is_echo)):
                pairs.append((reply, "reply"))
        return [(episode, why) for episode, why in pairs if not is_in_view(episode, self._search)]

    def _part(self, hit: EpisodeHit, is_hit: bool, matches: Matches, results: Sequence[Result]) -> Part:
        focus = matches.focus
        if terms := self._changed_terms.get(key_of(hit)):
            focus = dict.fromkeys(sorted(terms), max(focus.values(), default=1) / 2) | dict(focus)
        text, fuller = wordings(
            hit.episode, focus, HIT if is_hit or hit.kind == "task" else BESIDE, results, hit.procedure
        )
        position = self._exchanges.positions.get(key_of(hit), matches.order.get(key_of(hit), 0))
        purpose: Purpose = "last conversation" if self._search.query.asks_of_last_time else "match"
        return Part(hit.episode, text, fuller, purpose, (hit.at, hit.episode.session_id or "", position))


def _moved(hit: EpisodeHit, scope: Scope, episode: Episode) -> EpisodeHit:
    """A hit for an episode that is recalled for the sake of another."""
    return EpisodeHit(
        id=episode.id,
        text=episode.text,
        score=hit.score,
        explanation=replace(hit.explanation, confidence=1),
        episode=episode,
        scope=scope,
        likeness=0,
    )
