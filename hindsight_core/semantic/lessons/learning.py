"""Keeps evidence, lessons and the facts that lessons prove in step with the episodes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hindsight_core.episodic.calls.failures import rejudged
from hindsight_core.episodic.occasions import MOST_OCCASIONS, OCCASION_SECONDS, occasions_among
from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.facts.graph import FactGraph
from hindsight_core.semantic.facts.records import FAILS_WITH, FIXED_BY
from hindsight_core.semantic.facts.validation import MAX_ENTITY_CHARS
from hindsight_core.semantic.lessons.block import time_of
from hindsight_core.semantic.lessons.digest import Fix, digest
from hindsight_core.semantic.lessons.evidence import (
    ERROR,
    FIX,
    WORKED,
    evidence_of,
    lessons_broken,
    links_to,
    topic,
)
from hindsight_core.semantic.lessons.feedback import Feedback, FeedbackTable, Showing, is_withheld
from hindsight_core.semantic.lessons.sequels import Sequels
from hindsight_core.semantic.lessons.table import Evidence, EvidenceTable, LessonRow, LessonTable
from hindsight_core.stores.database import Database
from hindsight_core.text.sizes import clip

_EXAMPLES = 12

_FEWEST_OCCASIONS = 2
# So that a fact which was forgotten for its age comes back while its lesson goes on.
_RESTATE_SECONDS = 30 * 86_400


class Learning:
    """Every method runs inside its caller's transaction."""

    def __init__(self, database: Database, graph: FactGraph, *, rejudges: bool) -> None:
        """`rejudges` is off where the application has its own test of what is an error."""
        self.rejudges = rejudges
        self.episodes = EpisodeTable(database)
        self.evidence = EvidenceTable(database)
        self.lessons = LessonTable(database)
        self.feedback = FeedbackTable(database)
        self.derived_facts = DerivedFacts(graph, self.feedback)

    def learn(self, scope: Scope, episodes: Sequence[Episode]) -> None:
        self.add(scope, self.read(scope, episodes))
        tasks = {episode.id: episode for episode in episodes if episode.kind == "task"}
        self.settle(scope, self.feedback.showings(scope, list(tasks)), tasks)

    def read(self, scope: Scope, episodes: Sequence[Episode]) -> list[Evidence]:
        sequels = Sequels(self.episodes, self.evidence, scope, self.as_read)
        return [row for each in map(self.as_read, episodes) for row in sequels.add_to(each, evidence_of(each))]

    def as_read(self, episode: Episode) -> Episode:
        return (
            replace(episode, steps=tuple(map(rejudged, episode.steps))) if self.rejudges and episode.steps else episode
        )

    def relearn(self, scope: Scope, episodes: Sequence[Episode]) -> None:
        """In one step, so that a lesson which comes out the same keeps its facts."""
        self.add(scope, self.read(scope, episodes), self.evidence.take(scope, [episode.id for episode in episodes]))

    def following(self, scope: Scope, task_ids: Sequence[str]) -> list[Evidence]:
        """What later episodes showed only together with these tasks. It quotes them."""
        links = links_to(self.evidence, scope, task_ids)
        rows = self.evidence.of_episodes(scope, sorted({link.episode_id for link in links}))
        if any(id.startswith("practice-") for id in task_ids):
            rows += self.evidence.inherited(scope)
        ids = set(task_ids)
        return [row for row in rows if row.detail and ids & {row.detail.get("after"), *row.detail.get("joins", ())}]

    def corrected(self, scope: Scope, task_ids: Sequence[str]) -> set[str]:
        """Those of the tasks that the user corrected."""
        return {link.detail["after"] for link in links_to(self.evidence, scope, task_ids) if link.detail["corrects"]}

    def drop(self, scope: Scope, rows: Sequence[Evidence], redigesting: Sequence[Evidence] = ()) -> None:
        """The lessons of the rows in `redigesting` are worded anew too."""
        self.evidence.delete(scope, rows)
        self._redigest(scope, added=redigesting, removed=[*rows, *redigesting])

    def unlearn(self, scope: Scope, episode_ids: Sequence[str]) -> None:
        """Feedback and showings stay, since the episodes may only be getting rewritten."""
        self._redigest(scope, removed=self.evidence.take(scope, episode_ids))
        self.settle(scope, self.feedback.showings(scope, episode_ids), {})

    def add(self, scope: Scope, rows: Sequence[Evidence], removed: Sequence[Evidence] = ()) -> None:
        feedback = self.feedback.get(scope, sorted({row.detail["lesson"] for row in _of_lessons(rows)}))
        rows = [row for row in rows if not _was_forgotten(row, feedback)]
        self.evidence.add(scope, rows)
        self._redigest(scope, added=rows, removed=removed)

    def add_showings(self, scope: Scope, showings: Sequence[Showing]) -> None:
        """Those that are stored already count once."""
        ids = list(dict.fromkeys(showing.episode_id for showing in showings))
        known = {showing[:2] for showing in self.feedback.showings(scope, ids)}
        if new := [showing for showing in showings if showing[:2] not in known]:
            tasks = self.episodes.get(scope, ids, with_steps=True)
            self.settle(scope, new, {id: task for id, task in tasks.items() if task.status != "running"})

    def settle(self, scope: Scope, showings: Sequence[Showing], finished: dict[str, Episode]) -> None:
        """Store the showings with what came of each. Only those of `finished` tasks are counted."""
        shown, recurred, settled = Counter[str](), Counter[str](), []
        broken: dict[tuple[str, int], set[str]] = {}
        for showing in showings:
            outcome = None
            if task := finished.get(showing.episode_id):
                key = task.id, showing.before_step
                if key not in broken:
                    broken[key] = lessons_broken(self.as_read(task), showing.before_step)
                outcome = int(showing.lesson_id in broken[key])
            shown[showing.lesson_id] += (outcome is not None) - (showing.recurred is not None)
            recurred[showing.lesson_id] += (outcome or 0) - (showing.recurred or 0)
            settled.append(showing._replace(recurred=outcome))
        self.feedback.put_showings(scope, settled)
        for id in shown:
            if shown[id] or recurred[id]:
                self.feedback.add(scope, id, Feedback(shown=shown[id], recurred=recurred[id]))

    def bequeath(self, scope: Scope, task_ids: Sequence[str], practice_id: str) -> None:
        """Hand what tasks showed to their practice before they are purged: one row for each topic and occasion."""
        topics: dict[int, list[Evidence]] = {}
        taken = [row for row in self.evidence.take(scope, task_ids) if row.kind in (ERROR, FIX, WORKED)]
        for row in sorted(taken, key=lambda row: row.at, reverse=True):
            topics.setdefault(row.topic, []).append(row)
        kept: list[Evidence] = []
        for rows in topics.values():
            starts = set(occasions_among(row.at for row in rows))
            for row in rows:
                if row.at in starts:
                    starts.remove(row.at)
                    kept.append(row._replace(episode_id=practice_id, inherited=True))
                else:
                    kept[-1] = kept[-1]._replace(times=kept[-1].times + row.times)
        self.evidence.add(scope, kept)
        self._redigest(scope, added=kept, removed=taken)
        self.feedback.delete_episodes(scope, task_ids)
        # A late fix or a correction can no longer be derived. It now goes with its own episode, or with the practice.
        later = self.following(scope, task_ids)
        self.evidence.delete(scope, later)
        held = (row._replace(detail=row.detail | {"after": practice_id}, inherited=True) for row in _of_lessons(later))
        self.evidence.add(scope, list(held))

    def disinherit(self, scope: Scope, practice_ids: Sequence[str]) -> None:
        self._redigest(scope, removed=self.evidence.take(scope, practice_ids, inherited=True))

    def forget_lesson(self, scope: Scope, id: str) -> bool:
        """False if there is no such lesson."""
        lesson = self.lessons.get(scope, id)
        if lesson:
            self.feedback.delete_showings_of(scope, id)
            self.feedback.put(scope, id, Feedback())
            self.forget_through(scope, id, lesson.digest["occasions"][0])
        return lesson is not None

    def forget_through(self, scope: Scope, id: str, at: int) -> None:
        """The lesson's tasks stay, so note that those up to this time are not to teach it again."""
        counts = self.feedback.get(scope, [id]).get(id, Feedback())
        self.feedback.put(scope, id, counts._replace(forgotten_through=at))
        taken = [row for kind in (ERROR, FIX) for row in self.evidence.take_topic(scope, topic(kind, id), at)]
        self._redigest(scope, removed=taken)

    def disinherit_between(self, scope: Scope, since: datetime | None, before: datetime | None) -> None:
        self._redigest(scope, removed=self.evidence.take_inherited(scope, since, before))

    def _redigest(self, scope: Scope, added: Sequence[Evidence] = (), removed: Sequence[Evidence] = ()) -> None:
        more = Counter[str]()
        for sign, rows in (1, added), (-1, removed):
            for row in _of_lessons(rows):
                more[row.detail["lesson"]] += sign * row.times * (row.kind == ERROR)
        for id in more:
            before, after, its_topic = self.lessons.get(scope, id), None, topic(ERROR, id)
            if errors := self.evidence.latest(scope, its_topic, _EXAMPLES):
                after = digest(
                    scope,
                    errors,
                    self.evidence.latest(scope, topic(FIX, id), _EXAMPLES),
                    failures=(before.failures if before else 0) + more[id],
                    occasions=self.evidence.spaced(scope, [its_topic], OCCASION_SECONDS, MOST_OCCASIONS)[its_topic],
                    first_at=self.evidence.first_at(scope, its_topic),
                )
                self.lessons.put(after)
            else:
                self.lessons.delete(scope, id)
            self.derived_facts.restate(scope, id, before, after)


def _of_lessons(rows: Iterable[Evidence]) -> list[Evidence]:
    return [row for row in rows if row.kind in (ERROR, FIX)]


def _was_forgotten(row: Evidence, feedback: dict[str, Feedback]) -> bool:
    counts = feedback.get(row.detail["lesson"]) if row.kind in (ERROR, FIX) else None
    return counts is not None and counts.forgotten_through is not None and row.at <= counts.forgotten_through


@dataclass(frozen=True, slots=True)
class DerivedFacts:
    """The facts name the lesson as their source, and hold no values, so they seldom change."""

    graph: FactGraph
    feedback: FeedbackTable

    def restate(self, scope: Scope, id: str, before: LessonRow | None, after: LessonRow | None) -> None:
        old, new = _triples(before), _triples(after)
        if not set(old) <= set(new):
            self.graph.withdraw(scope, [id], ["lesson"])
        if after and new and (old, _period(before)) != (new, _period(after)):
            self.state(after)

    def state(self, lesson: LessonRow) -> None:
        scope, id = lesson.scope, lesson.id
        if is_withheld(self.feedback.get(scope, [id]).get(id, Feedback())):
            self.graph.withdraw(scope, [id], ["lesson"])
            return
        for triple in _triples(lesson):
            self.graph.derive(scope, triple, {id: time_of(lesson.digest["occasions"][0])})


def _period(lesson: LessonRow | None) -> int | None:
    return lesson and lesson.digest["occasions"][0] // _RESTATE_SECONDS


def _triples(lesson: LessonRow | None) -> list[tuple[str, str, str]]:
    # What holds for one command or site would be false as a fact about its tool.
    if lesson is None or len(lesson.digest["occasions"]) < _FEWEST_OCCASIONS or "subject" in lesson.digest:
        return []
    error, fix = lesson.digest["wording"], lesson.digest["fix"]
    if not all(any(map(str.isalnum, name)) for name in (lesson.tool, error)):
        return []
    triples = [(lesson.tool, FAILS_WITH, error)]
    if fix:
        triples.append((error, FIXED_BY, " and ".join(_remedy_words(fix)) or "retrying"))
    return [(clip(a, MAX_ENTITY_CHARS), relation, clip(b, MAX_ENTITY_CHARS)) for a, relation, b in triples]


def _remedy_words(fix: Fix) -> Iterator[str]:
    if fix["first"]:
        yield f"calling {', '.join(sorted(fix['first']))} first"
    if fix["changes"]:
        yield f"changing {', '.join(sorted(path for path, _, _ in fix['changes']))}"
