"""Forgetting memories together with their echoes."""

import logging
from collections.abc import Sequence, Set
from datetime import UTC, datetime
from typing import NamedTuple

from hindsight_core.corrections.logs import Rewording
from hindsight_core.corrections.records import Correction, Echo
from hindsight_core.corrections.sweep import Sought, Sweep, echo_of, gists_of_fact, sweeps_for
from hindsight_core.engine import Engine
from hindsight_core.episodic.gists import gists_in, gists_of
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.errors import StoreError
from hindsight_core.model.scope import Scope
from hindsight_core.recall.where import Where
from hindsight_core.semantic.facts.listing import fact_near
from hindsight_core.semantic.profile.records import Saying

_log = logging.getLogger("hindsight")


class _Manner(NamedTuple):
    echoes: bool = True
    dry_run: bool = False
    erases: bool = True
    """False leaves the memories themselves to the caller."""
    is_bulk: bool = False
    """Nobody reads a report of it, so it stays out of conversations in which the memories were not said."""
    have_expired: bool = False
    where: Where = ()


class _Gone(NamedTuple):
    sweeps: list[Sweep]
    traces: int
    conversations: list[str]
    problem: str | None


def forget(engine: Engine, scope: Scope, id: str, *, echoes: bool, dry_run: bool) -> Correction | None:
    """None if nothing has the id. A conversation goes only if nothing else has it."""
    if id.startswith("lesson-"):
        engine.relearning.finish(scope)
    elif id.startswith("profile-"):
        engine.profile.read_unread(scope)
    text = engine.texts([scope], [id]).get(id)
    if text is None:
        return _forget_other(engine, scope, id, dry_run)
    ids = [id, *engine.profile.facts_told_by(scope, id)] if echoes else [id]
    sayings = engine.profile.table.of_entries(scope, [id])
    said = [echo_of(scope, saying.source, _kind(engine, scope, saying), "said it", saying.text) for saying in sayings]
    derived = _derived(engine, scope, ids)
    gone = _with_echoes(engine, scope, ids, _Manner(echoes, dry_run))
    found = {(echo.agent_id, echo.id): echo for sweep in gone.sweeps for echo in sweep.removed()}
    return Correction(
        id=id,
        before=text,
        text=None,
        dry_run=dry_run,
        removed=[*said, *found.values(), *(echo for echo in derived if (echo.agent_id, echo.id) not in found)],
        left=[echo for sweep in gone.sweeps for echo in sweep.left],
        traces=gone.traces,
        conversations=gone.conversations,
        warning=gone.problem,
    )


def forget_where(engine: Engine, scope: Scope, matching: MemoryFilter, *, echoes: bool, dry_run: bool) -> int:
    if echoes and not dry_run:
        ids = [id for kind in engine.kinds for id in kind.select(scope, matching)]
        # Conversations may be in Redis, so the rest of the erasure is no part of the echoes' transaction.
        _with_echoes(engine, scope, ids, _Manner(where=matching.where, is_bulk=True, erases=False))
    return engine.forget_where(scope, matching, dry_run)


def forget_expired(engine: Engine, scope: Scope, ids: Sequence[str]) -> None:
    _with_echoes(engine, scope, ids, _Manner(is_bulk=True, have_expired=True))


def _with_echoes(engine: Engine, scope: Scope, ids: Sequence[str], manner: _Manner) -> _Gone:
    while True:
        sought, sessions = _sought(engine, scope, ids, manner)
        sweeps = sweeps_for(engine, scope, sought) if manner.echoes else []
        going = [(scope, ids), *((sweep.scope, sweep.ids) for sweep in sweeps)]
        reached = [(its_scope, engine.with_dependents(its_scope, its_ids, None)) for its_scope, its_ids in going]
        traces = {trace for its_scope, its_ids in reached for trace in engine.traces.quoting(its_scope, its_ids)}
        # First, so that if the process dies the memory is still there to be forgotten again.
        logs, problem = _reword_logs(engine, sweeps, sought, sessions, manner)
        if manner.dry_run or _erase(engine, scope, ids if manner.erases else (), sweeps):
            return _Gone(sweeps, len(traces), logs, problem)


def _reword_logs(
    engine: Engine, sweeps: Sequence[Sweep], sought: Sought, sessions: Set[str], manner: _Manner
) -> tuple[list[str], str | None]:
    """Those that changed, and why some could not be read. A Redis that is down must not keep the memory alive."""
    changed, problem = [], None
    reach = "none" if manner.is_bulk else "answers" if sessions else "all"
    for sweep in (sweep for sweep in sweeps if sought.gists or sweep.cuts):
        said_in = {*sessions, *(cut.before.session_id or "" for cut in sweep.cuts)}
        rewording = Rewording(sweep, {*sought.ids, *sweep.ids}, said_in, reach)
        try:
            changed += engine.conversations.reword(sweep.scope, rewording, dry_run=manner.dry_run)
        except StoreError as error:
            problem = f"Stored conversations may still hold its words; erase them with forget_session. {error}"
            _log.warning("While forgetting a memory: %s", problem)
    return changed, problem


def _erase(engine: Engine, scope: Scope, ids: Sequence[str], sweeps: Sequence[Sweep]) -> bool:
    """False, with nothing erased, if an echo has changed since it was found."""
    with engine.forgetting(scope):
        if not all(sweep.is_current(engine) for sweep in sweeps):
            return False
        for its_scope, its_ids in (scope, ids), *((sweep.scope, sweep.ids) for sweep in sweeps):
            if its_ids:
                engine.erase_records_of(its_scope, engine.with_dependents(its_scope, its_ids, None))
        for sweep in (sweep for sweep in sweeps if sweep.ids):
            sweep.apply(engine)
        for kind in engine.kinds if ids else ():
            kind.forget(scope, ids, None)
    engine.finish_forgetting()
    return True


def _sought(engine: Engine, scope: Scope, ids: Sequence[str], manner: _Manner) -> tuple[Sought, set[str]]:
    """What the memories say and ever said, and the conversations in which they were said."""
    profile, now = engine.profile.table, datetime.now(UTC)
    episodes, sayings = engine.journal.table.get(scope, ids), profile.of_entries(scope, ids)
    in_tasks = profile.of_sources(scope, [id for id, episode in episodes.items() if episode.kind == "task"])
    holders = engine.journal.table.get(scope, [saying.source for saying in sayings])
    gists = [gist for episode in episodes.values() for gist in gists_of(episode, has_expired=manner.have_expired)]
    gists += [gist for saying in (*sayings, *in_tasks) for gist in gists_in(saying.text, saying.at)]
    for item in engine.facts.graph.table.get(scope, ids):
        gists += gists_of_fact(fact_near(item, now), scope.user_id)
    for old in () if manner.have_expired else engine.versions.of(scope, [*ids, *holders]):
        staying = holders[old.id].text if old.id in holders else ""
        if old.id in holders or old.holder not in holders or old.id in ids:
            gists += [gist for gist in gists_in(old.text, old.at) if gist.text not in staying]
    origins = {*episodes, *(saying.source for saying in sayings)}
    sessions = {said.session_id for said in (*episodes.values(), *holders.values()) if said.session_id}
    return Sought({*ids}, gists, origins, where=manner.where), sessions


def _derived(engine: Engine, scope: Scope, ids: Sequence[str]) -> list[Echo]:
    """The facts and profile entries that nothing else says. The first of the ids is not among them."""
    profile, going = engine.profile.table, set(ids)
    entries = {saying.id: saying.text for saying in profile.of_sources(scope, ids)}
    elsewhere = {saying.id for saying in profile.of_entries(scope, list(entries)) if saying.source not in going}
    facts = engine.facts.graph.table
    return [
        *(
            echo_of(scope, id, "profile", "derived from it", t, True)
            for id, t in entries.items()
            if id not in elsewhere
        ),
        *(
            echo_of(scope, item.record.id, "fact", "derived from it", fact_near(item, datetime.now(UTC)).text, True)
            for item in (*facts.get(scope, ids[1:]), *facts.citing(scope, ids))
            if item.record.id in going or all(statement.source in going for statement in item.record.support)
        ),
    ]


def _kind(engine: Engine, scope: Scope, saying: Saying) -> str:
    """Only tasks are purged."""
    return next((said.kind for said in engine.journal.table.texts(scope, [saying.source]).values()), "task")


def _forget_other(engine: Engine, scope: Scope, id: str, dry_run: bool) -> Correction | None:
    """A trace, a conversation, or what is left of a purged task."""
    if dry_run:
        is_there = bool(engine.traces.get(scope, [id])) or any(s.id == id for s in engine.conversations.latest(scope))
        is_there = is_there or engine.with_dependents(scope, [id], None) != [id]
    else:
        with engine.forgetting(scope):
            is_there = engine.erase(scope, [id])
        if is_there := is_there or engine.conversations.erase(scope, id):
            engine.finish_forgetting()
    return Correction(id=id, before="", text=None, dry_run=dry_run) if is_there else None
