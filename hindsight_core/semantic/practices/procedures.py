"""Gives recalled tasks their procedure: the steps that last worked for such a request, told once for all repeats."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hindsight_core.episodic.calls.procedure import asks_to_destroy, describe_steps, merged, shape_of
from hindsight_core.episodic.records import EpisodeHit, Key, Procedure, key_of
from hindsight_core.kind import Search
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.lessons.evidence import RUN, sources_of
from hindsight_core.semantic.lessons.feedback import Feedback, is_withheld
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.lessons.table import Evidence
from hindsight_core.text.scripts import is_chinese
from hindsight_core.text.terms import terms_of

_MOST_PROCEDURES = 3
_MOST_TYPED = 1
_MOST_RUNS = 8


@dataclass(frozen=True, slots=True)
class Procedures:
    learning: Learning

    def add_to(self, search: Search, hits: Sequence[EpisodeHit]) -> list[EpisodeHit]:
        """The same hits, but for a repeat that another now stands for."""
        changed: dict[Key, EpisodeHit | None] = {}
        tasks = [hit for hit in hits if hit.kind == "task"]
        for scope in dict.fromkeys(hit.scope for hit in tasks):
            changed |= self._of_layer(search, scope, [hit for hit in tasks if hit.scope == scope])
        changed |= {key_of(hit): None for hit in hits if hit.kind == "practice" and self._is_overruled(hit, tasks)}
        return [kept for hit in hits if (kept := changed.get(key_of(hit), hit))]

    def _is_overruled(self, practice: EpisodeHit, tasks: Sequence[EpisodeHit]) -> bool:
        """Whether the user has since corrected a task that went by its steps."""
        evidence, scope = self.learning.evidence, practice.scope
        ids = [*sources_of(practice.episode)[:1], *(hit.id for hit in tasks if hit.scope == scope)]
        topics = {row.topic for row in evidence.of_episodes(scope, ids) if row.kind == RUN}
        [text] = shape_of([practice.text])
        later = [
            run.episode_id
            for topic in topics
            for run in evidence.latest(scope, topic, _MOST_RUNS)
            if run.detail["at"] > practice.at.timestamp() and run.detail["steps"]
            if all(step in text for step in shape_of(run.detail["steps"]))
        ]
        return bool(self.learning.corrected(scope, later))

    def _of_layer(self, search: Search, scope: Scope, hits: list[EpisodeHit]) -> dict[Key, EpisodeHit | None]:
        by_id = {hit.id: hit for hit in hits}
        runs = {
            row.episode_id: row for row in self.learning.evidence.of_episodes(scope, list(by_id)) if row.kind == RUN
        }
        changed: dict[Key, EpisodeHit | None] = {}
        told: set[str] = set()
        count = 0
        for hit in hits:
            run = runs.get(hit.id)
            if not run or hit.id in told or count >= (_MOST_PROCEDURES if run.detail["is_general"] else _MOST_TYPED):
                continue
            if _destroys(hit.episode.request or "") and not asks_to_destroy(search.query.text):
                continue
            history = self._history(scope, run, list(runs.values()))
            told.update(each.episode_id for each in history)
            if not (models := self._models(search.scope, scope, history)):
                continue
            latest = models[0]
            if not latest.detail["is_general"] and len(latest.detail["steps"]) == 1:
                continue  # The summary names the tool, and a lesson has any argument that it needs.
            count += 1
            speaker = by_id.get(latest.episode_id, hit)
            repeats = [
                by_id[each.episode_id]
                for each in models[1:]
                if each.episode_id in by_id.keys() - {speaker.id} and latest.detail["is_general"]
                if not _is_sought(by_id[each.episode_id], search)
            ]
            others = [row for row in runs.values() if row not in history]
            procedure = _procedure(speaker, models, [*history, *others], search)
            changed |= dict.fromkeys(map(key_of, repeats))
            changed[key_of(speaker)] = replace(
                speaker, procedure=procedure, count=speaker.count + sum(each.count for each in repeats)
            )
        return changed

    def _history(self, scope: Scope, run: Evidence, recalled: Sequence[Evidence]) -> list[Evidence]:
        """The runs for the same request, and recalled ones that were worded otherwise and done alike. Latest first."""
        shape = shape_of(run.detail["steps"])
        alike = [each for each in recalled if shape and shape_of(each.detail["steps"]) == shape]
        topics = dict.fromkeys(each.topic for each in (run, *alike))
        asked = [row for topic in topics for row in self.learning.evidence.latest(scope, topic, _MOST_RUNS)]
        rows = {each.episode_id: each for each in (run, *alike, *asked)}
        return sorted(rows.values(), key=lambda row: (row.detail["at"], row.episode_id), reverse=True)

    def _models(self, asker: Scope, scope: Scope, history: Sequence[Evidence]) -> list[Evidence]:
        """A correction ends a way of doing it, for every run that did the same."""
        if not (done := [run for run in history if run.detail["steps"]]):
            return []
        ids = [run.episode_id for run in history]
        feedback, corrected = self.learning.feedback.get(asker, ids), self.learning.corrected(scope, ids)
        ended = max((run.detail["at"] for run in history if run.episode_id in corrected), default=float("-inf"))
        return [r for r in done if r.detail["at"] > ended and not is_withheld(feedback.get(r.episode_id, Feedback()))]


def _procedure(speaker: EpisodeHit, models: Sequence[Evidence], runs: Sequence[Evidence], search: Search) -> Procedure:
    latest = models[0]
    steps = merged(latest.detail["steps"], [each.detail["steps"] for each in models[1:]])
    chinese = is_chinese(speaker.episode.request or "")
    basis = "" if latest.episode_id == speaker.id else f"on {_day(latest, search)}, for a like request"
    words, sources = describe_steps(steps, chinese=chinese, basis=basis), [latest.episode_id]
    for run in runs:
        if run.detail["at"] > latest.detail["at"] and (failure := run.detail.get("failure")):
            what, cause = failure
            step = next((n for n, step in enumerate(steps, 1) if what and re.search(re.escape(what), step, re.I)), None)
            if step or run.topic == latest.topic:
                where = f" at step {step}" if step and len(steps) > 1 else ""
                words += f"; but a later try, on {_day(run, search)}, failed{where}" + f': "{cause}"' * bool(cause)
                sources.append(run.episode_id)
                break
    return Procedure(words, latest.detail["is_general"], tuple(sources))


def _destroys(request: str) -> bool:
    """Deleting a database is near in meaning to backing it up, and its steps must not be taken for those."""
    return asks_to_destroy(" ".join(request.split()[:3]))


def _day(run: Evidence, search: Search) -> str:
    return str(datetime.fromtimestamp(run.at, search.query.now.tzinfo).date())


def _is_sought(hit: EpisodeHit, search: Search) -> bool:
    """Whether the query asks about that very task, and not how to do another."""
    query = search.query
    references = {term for term, is_one in zip(query.terms, query.identifiers, strict=True) if is_one}
    return query.looks_back or bool(query.periods) or not references.isdisjoint(terms_of(hit.episode.request or ""))
