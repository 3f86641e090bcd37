"""What the search index holds of an episode."""

import re
from datetime import UTC, tzinfo

from hindsight_core.episodic.error_signature import cause_of
from hindsight_core.episodic.records import Episode, with_speaker
from hindsight_core.episodic.results import references_in, result_terms, results_of
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.model.checks import local_time
from hindsight_core.model.scope import Scope
from hindsight_core.model.search import (
    ASKS,
    FIRST_PERSON,
    HAS_REFERENCE,
    IS_TASK,
    POSITION_BITS,
    SCRIPT_FLAGS,
    Entry,
    Traits,
    Vector,
)
from hindsight_core.text.periods import split_periods
from hindsight_core.text.scripts import main_script
from hindsight_core.text.terms import hash_label, hash_term, hash_terms, terms_of

_VALUE = re.compile(r"(?<![\w.@-])[\w.@-]*\d[\w.@-]*", re.ASCII)
_FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our)\b|我", re.IGNORECASE)
_REQUEST_CHARS = 600
_DATED_CHARS = 2_000


def searched_text(episode: Episode) -> str:
    """What is embedded and split into terms. A task is found by what was asked, as well as by what happened."""
    if episode.request:
        return f"{episode.request[:_REQUEST_CHARS]}\n{episode.text}"
    return with_speaker(episode)


def stored_text(table: EpisodeTable, scope: Scope, id: str) -> str | None:
    """The text that an entry's vector was made from."""
    episode = table.get(scope, [id]).get(id)
    return searched_text(episode) if episode else None


def likeness_of(episode: Episode) -> int:
    """Equal for the same words, for tasks that ended on one error, and for tasks that differ only in their values."""
    if episode.kind != "task":
        return hash_label(f"{episode.speaker}\n{' '.join(episode.text.casefold().split())}")
    if cause := cause_of(episode):
        return hash_label(f"{episode.task_type}\n{episode.status}\n{cause}")
    request = " ".join((episode.request or episode.text).casefold().split())
    chain = dict.fromkeys(f"{step.name} {(step.error or '')[:_REQUEST_CHARS]}" for step in episode.steps)
    story = _VALUE.sub("#", "\n".join([request, *chain])) if chain else f"{request}\n{episode.text}"
    return hash_label(f"{episode.task_type}\n{episode.status}\n{story}")


def entry_of(episode: Episode, position: int | None, likeness: int, vector: Vector | None, zone: tzinfo = UTC) -> Entry:
    """A task must carry its steps."""
    text = searched_text(episode)
    terms = terms_of(text)
    if episode.request:
        terms += terms_of(episode.request[_REQUEST_CHARS:])
    results = results_of(episode.steps)
    if episode.kind == "task":
        # Each once, so that a long answer or result does not outweigh what was asked.
        said = [*terms_of(episode.answer or "", or_any=False), *result_terms(results)]
        known = set(terms)
        terms += [term for term in dict.fromkeys(said) if term not in known]
    said_at = local_time(episode.at, zone)
    periods = split_periods(episode.text[:_DATED_CHARS], said_at)[0] if episode.kind != "task" else []
    session = hash_label(episode.session_id) >> POSITION_BITS << POSITION_BITS
    asks = episode.kind == "turn" and ("?" in episode.text or "？" in episode.text)
    traits = Traits(
        at=int(episode.at.timestamp()),
        about_from=int(periods[0][0].timestamp()) if periods else 0,
        about_to=int(periods[0][1].timestamp()) if periods else 0,
        place=0 if position is None else session + position,
        task_type=hash_label(episode.task_type),
        likeness=likeness,
        speaker=speaker_hash(episode.speaker) if episode.speaker else 0,
        length=len(terms),
        flags=IS_TASK * (episode.kind == "task")
        | ASKS * asks
        | HAS_REFERENCE * bool(references_in(episode.answer or "") or (results and references_in(results[0].text)))
        | FIRST_PERSON * (episode.kind == "turn" and bool(_FIRST_PERSON.search(episode.text)))
        | SCRIPT_FLAGS[main_script(episode.request or episode.text)],
    )
    return Entry(episode.id, vector, hash_terms(terms), traits)


def speaker_hash(speaker: str) -> int:
    """Of the term by which a query would name this speaker: the first of two characters or more."""
    terms = terms_of(speaker)
    return hash_term(next((term for term in terms if len(term) > 1), terms[0]))
