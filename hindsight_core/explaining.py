"""Why a memory is, or is not, recalled. Each option that is offered as a cure has been tried, and works."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC
from itertools import count
from typing import Any, Literal, NamedTuple

from hindsight_core.engine import Engine
from hindsight_core.episodic.exchanges import is_reply
from hindsight_core.episodic.idle import is_empty
from hindsight_core.episodic.index_entries import searched_text
from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.sieve import ruled_out
from hindsight_core.kind import Search
from hindsight_core.model.display import Displayed
from hindsight_core.model.scope import Scope
from hindsight_core.recall.where import matches
from hindsight_core.result import Recall, fit_prompt, records_of
from hindsight_core.semantic.facts.edges import micros
from hindsight_core.semantic.facts.listing import fact_near
from hindsight_core.semantic.facts.table import Stored
from hindsight_core.semantic.lessons.feedback import Feedback, is_withheld
from hindsight_core.text.sizes import clip, one_line

Reason = Literal[
    "recalled", "scope", "filter", "type", "expired", "replaced", "archived", "running", "feedback", "profile",
    "gate", "rank", "budget",
]  # fmt: skip

_LARGER_TOP_K = 200
_LARGER_BUDGET = 64_000
_TEXT_CHARS = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Diagnosis(Displayed):
    """Whether a memory reaches the prompt for a query, and why. `str()` says it in words."""

    id: str
    query: str
    text: str | None
    """None if it is another user's."""
    reason: Reason
    detail: str
    cure: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """Arguments with which `recall` does show it."""
    score: float | None = None

    @property
    def is_recalled(self) -> bool:
        return self.reason == "recalled"

    def __str__(self) -> str:
        verdict = "is recalled" if self.is_recalled else f"is not recalled ({self.reason})"
        said = self.text and f"It says: {_short(self.text)}"
        return "\n".join(filter(None, [f"{self.id} {verdict} for {self.query!r}.", said, self.detail, self.cure]))


class _Why(NamedTuple):
    reason: Reason
    detail: str
    cure: str | None = None
    options: dict[str, Any] | None = None


class _Outcome(NamedTuple):
    """Of one trial."""

    found: Recall
    line: str | None
    """The one of the prompt that tells the memory."""
    block: str = ""


def explain(engine: Engine, search: Search, id: str) -> Diagnosis | None:
    """None if nothing in the store has the id."""
    search = replace(search, is_trial=True)
    for layer in search.scope.layers():
        engine.profile.read_unread(layer)
    holders = ((layer, engine.texts([layer], [id]).get(id)) for layer in search.scope.layers())
    layer, text = next(((layer, text) for layer, text in holders if text is not None), (search.scope, None))
    case = _Case(engine, search, layer, id)
    if text is None and not case.as_asked.line:
        why = _elsewhere(engine, search.scope, id)
    else:
        why = case.shown() or next(case.barriers(), None) or case.in_ranking()
    if why is None:
        return None
    scores = (getattr(record, "score", None) for record in case.records_in(case.as_asked.found))
    return Diagnosis(
        id=id,
        query=search.query.text,
        text=text,
        score=next(scores, None),
        **why._replace(options=why.options or {})._asdict(),
    )


def _elsewhere(engine: Engine, scope: Scope, id: str) -> _Why | None:
    holders = engine.scopes_holding(id)
    for holder in holders:
        if holder.user_id == scope.user_id:
            return _Why(
                "scope",
                f"It is in another scope: that of this user with the agent {holder.agent_id!r}.",
                f"Ask with agent_id={holder.agent_id!r}, or write it to shared_by_agents() for all of them.",
            )
    cure = "Ask in that user's scope, or write it to shared_by_everyone()."
    return _Why("scope", "It is in another user's scope.", cure) if holders else None


class _Case:
    def __init__(self, engine: Engine, search: Search, layer: Scope, id: str) -> None:
        self._engine, self._search, self._layer, self._id = engine, search, layer, id
        self._episode = engine.journal.table.get(layer, [id]).get(id)
        self._fact = next(iter(engine.facts.graph.table.get(layer, [id])), None)
        self._sayings = engine.profile.table.of_entries(layer, [id])
        self.as_asked = self._trial()

    def records_in(self, found: Recall) -> list[Any]:
        return [record for records in records_of(found).values() for record in records if record.id == self._id]

    def shown(self) -> _Why | None:
        found, line, block = self.as_asked
        if line is None:
            return None
        detail = f"The <recalled_{block}> block has: {line}"
        for rank, hit in enumerate(found.episodes, 1):
            if hit.id == self._id and block == "episodes":
                detail += f"\nIts rank is {rank} of {len(found.episodes)}, with the score {hit.explanation}."
        return _Why("recalled", detail)

    def barriers(self) -> Iterator[_Why]:
        """What keeps it out whatever the query."""
        engine, search, id = self._engine, self._search, self._id
        episode, now = self._episode, search.query.now
        sources = [id] if episode else [saying.source for saying in self._sayings]
        if self._fact:
            sources = [statement.source or "" for statement in self._fact.record.support]
        keys, expired = [(self._layer, source) for source in sources], engine.journal.table.expired([self._layer], now)
        if keys and all(key in expired for key in keys):
            whose = "It" if episode else f"What it came from, {sources[0]},"
            cure = f"To bring it back: update({sources[0]!r}, expires_at=None), or a later time."
            yield _Why("expired", f"{whose} expired at {expired[keys[0]]:%Y-%m-%d %H:%M} UTC.", cure)
        if episode and not matches(search.where, episode.metadata):
            detail = f"The filter leaves it out. Its metadata is {_short(str(episode.metadata))}."
            yield self._cured("filter", detail, where=None)
        elif keys and ruled_out(engine.journal.table, search, keys) == {*keys}:
            yield self._cured("filter", f"The filter leaves out what it came from, {sources[0]}.", where=None)
        if is_withheld(counts := engine.lessons.learning.feedback.get(search.scope, [id]).get(id, Feedback())):
            votes = next(n for n in count(1) if not is_withheld(counts._replace(helpful=counts.helpful + n)))
            times = f", {votes} times" * (votes > 1)
            detail = f"Feedback withholds it: {counts.harmful} harmful to {counts.helpful} helpful."
            yield _Why("feedback", detail, f"To bring it back: feedback({id!r}, helpful=True){times}.")
        if episode:
            yield from self._barriers_to_episode(episode)
        elif self._fact:
            yield from self._barriers_to_fact(self._fact)
        elif self._sayings and not engine.profile.is_on:
            yield _Why("profile", "The profile is turned off.", "Open the store with profile=True.")
        elif self._sayings and (later := engine.profile.successor_of(search.scope, id, now)):
            yield _Why("replaced", f"It was replaced by {later[0]}: {_short(later[1])}", "If that is wrong, forget it.")
        elif self._sayings and not search.profile:
            yield self._cured("profile", "It is a profile entry, and the profile was not asked for.", profile=True)

    def in_ranking(self) -> _Why:
        options, wide = self._search.options, {"top_k": _LARGER_TOP_K, "max_tokens": _LARGER_BUDGET}
        wide = {name: max(value, getattr(options, name)) for name, value in wide.items()}
        if self._trial(max_tokens=wide["max_tokens"]).line:
            detail = f"It is found, but cut for room: the budget of {options.max_tokens:,} tokens went to others."
            return self._cured("budget", detail)
        if (wider := self._trial(**wide)).line:
            rank = self._least("top_k", wide["top_k"], max_tokens=wide["max_tokens"])
            detail = f"It is on topic, but its rank is {rank}, and top_k is {options.top_k}."
            return self._cured("rank", detail, top_k=rank)
        if self._episode and (twin := self._twin(self._episode, wider.found)):
            detail = f"It is replaced by {twin}, which is nearly the same and takes its place in the prompt."
            return _Why("replaced", detail)
        return self._at_the_gate()

    def _barriers_to_episode(self, episode: Episode) -> Iterator[_Why]:
        asked_type = self._search.query.task_type
        if episode.archived_into:
            detail = f"It is archived, and was replaced by the best practice {episode.archived_into}."
            yield _Why("archived", detail, "Forget that practice to bring its tasks back.")
        if episode.status == "running":
            yield _Why("running", "The task has not finished.", "Finish or abandon it.")
        if asked_type and self._search.options.strict_type and episode.task_type not in (None, asked_type):
            detail = f"Its task type is {episode.task_type!r}, and {asked_type!r} was asked for."
            yield self._cured("type", detail, strict_type=False)

    def _barriers_to_fact(self, fact: Stored) -> Iterator[_Why]:
        time = self._search.as_of or self._search.query.now
        if fact.edge.period_at(micros(time)):
            return
        held = fact_near(fact, time)
        rivals = self._engine.facts.graph.rivals_of(self._layer, fact.edge)
        reason: Reason = "expired"
        if heirs := [fact_near(rival, time) for rival in rivals if rival.edge.period_at(micros(time))]:
            reason, detail = "replaced", f"It was replaced by {heirs[0].id}: {_short(heirs[0].text)}"
        elif held.valid_to and held.valid_to <= time:
            detail = f"It expired: it held until {held.valid_to:%Y-%m-%d %H:%M} UTC."
        else:
            detail = f"It does not hold yet: it begins at {held.valid_from:%Y-%m-%d %H:%M} UTC."
        then = held.valid_from or (held.valid_to and held.valid_to - held.valid_to.resolution)
        yield self._cured(reason, detail, as_of=then and then.astimezone(UTC))

    def _at_the_gate(self) -> _Why:
        episode, query, threshold = self._episode, self._search.query, self._search.options.threshold
        if self._sayings:
            detail = (
                "It did not pass the gate: it is a passing remark, which is shown only where it bears on the query."
            )
            return _Why("gate", detail, f"To have it always shown: update({self._id!r}, pinned=True).")
        if self._fact:
            detail = (
                "It did not pass the gate: the query names nothing that leads to it, and is not near it in meaning."
            )
            return _Why("gate", detail, "Name its subject or object in the query, or teach a name with add_alias.")
        if episode is None:
            detail = (
                "It did not pass the gate: a lesson needs its tool at hand or, if seen once, a request like its own."
            )
            lesson = self._engine.lessons.learning.lessons.get(self._layer, self._id)
            return self._cured("gate", detail, tools=[lesson.tool] if lesson else None)
        pin = f"To have it in every turn's profile: update({self._id!r}, pinned=True)." * (episode.kind == "note")
        if is_empty(episode):
            return _Why(
                "gate", f"It did not pass the gate: the {'reply' if is_reply(episode) else 'turn'} tells nothing."
            )
        [vector] = self._engine.embedding.documents([searched_text(episode)]) if query.vector is not None else [None]
        if vector is None or query.vector is None:
            detail = "It did not pass the gate: only words could be compared, and it has too few of the query's."
            return _Why("gate", detail, self.as_asked.found.degraded or pin or None)
        cosine = float(vector @ query.vector)
        bar = f"the threshold is {threshold:.2f}" if threshold else f"{query.calibration.threshold:.2f} is on topic"
        detail = f"It did not pass the relevance gate: its cosine with the query is {cosine:.2f}, where {bar}."
        if not self._search.profile and self._trial(profile=True).line:
            return self._cured("gate", f"{detail} An agent's turn is shown it anyway, in the profile.", profile=True)
        why = self._cured("gate", detail, threshold=max(int(cosine * 100 - 0.1) / 100, 0))
        return why._replace(cure=" ".join(filter(None, [why.cure if why.options else None, pin])) or None)

    def _twin(self, episode: Episode, found: Recall) -> str | None:
        [filed] = self._engine.journal.table.filed(self._layer, [episode.id])
        return next((hit.id for hit in found.episodes if hit.likeness == filed.likeness and hit.id != episode.id), None)

    def _cured(self, reason: Reason, detail: str, **options: Any) -> _Why:
        """With these options, and no more room than it then needs."""
        given = self._search.options
        top_k, budget = max(given.top_k, _LARGER_TOP_K), max(given.max_tokens, _LARGER_BUDGET)
        if not self._trial(**options).line:
            if not self._trial(**{"top_k": top_k, **options, "max_tokens": budget}).line:
                return _Why(reason, detail, "Even without that, this query would not recall it.")
            if not self._trial(**options, max_tokens=budget).line:
                options["top_k"] = self._least("top_k", top_k, **options, max_tokens=budget)
            if not self._trial(**options).line:
                options["max_tokens"] = self._least("max_tokens", budget, **options)
        words = (f"{name}={value.isoformat() if name == 'as_of' else repr(value)}" for name, value in options.items())
        return _Why(reason, detail, f"It is recalled with {', '.join(words)}.", options)

    def _least(self, name: str, enough: int, **options: Any) -> int:
        """A value of the option that works, where one less does not."""
        too_few = getattr(self._search.options, name)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (too_few, middle) if self._trial(**options, **{name: middle}).line else (middle, enough)
        return enough

    def _trial(self, **changes: Any) -> _Outcome:
        of_search = {name: changes.pop(name) for name in ("where", "profile", "as_of", "tools") if name in changes}
        if "where" in of_search:
            of_search["where"] = ()
        search = replace(self._search, options=self._search.options.overridden(**changes), **of_search)
        found = self._engine.find(search)
        prompt = fit_prompt(found, found.max_tokens)
        # The same words may be told by another kind of record.
        tellers = {entry.id for entry in found.profile if self._id in (*entry.sources, *entry.facts)}
        tellers |= {lesson.id for lesson in found.lessons if self._fact and lesson.id in self._fact_sources}
        for ids in {self._id}, tellers:
            for block in prompt.fitted:
                for line, tells in zip(block.lines, block.tells, strict=False):
                    if not ids.isdisjoint(tells):
                        return _Outcome(found, line, block.name)
        return _Outcome(found, None)

    @property
    def _fact_sources(self) -> set[str | None]:
        return {statement.source for statement in self._fact.record.statements} if self._fact else set()


def _short(text: str) -> str:
    return clip(one_line(text[: 4 * _TEXT_CHARS]), _TEXT_CHARS)
