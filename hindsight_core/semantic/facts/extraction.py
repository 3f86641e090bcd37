"""Extracts facts from episodes after they are stored. The queue is in the store, so a crash or outage loses none."""

import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.owners import is_abandoned, this_process
from hindsight_core.episodic.records import Episode
from hindsight_core.model.errors import InvalidInputError, ModelError
from hindsight_core.model.scope import Scope
from hindsight_core.providers.embedders import model_error
from hindsight_core.semantic.facts.extractors import ModelExtractor, source_text
from hindsight_core.semantic.facts.graph import FactGraph
from hindsight_core.semantic.facts.reading import EpisodeReader, ProfileEntries
from hindsight_core.semantic.facts.records import ExtractionFailure, FactExtractor
from hindsight_core.stores.database import IN_SCOPE, read_time
from hindsight_core.stores.table import Table
from hindsight_core.text.terms import hash_label

_ONE = f"{IN_SCOPE} AND episode_id = ? AND digest = ? AND attempts = ?"

_log = logging.getLogger("hindsight")

_LEASE = timedelta(minutes=10)
_FIRST_PAUSE = timedelta(seconds=15)
_MOST_DOUBLINGS = 12
_FAILURES_MEANING_DOWN = 3
_BATCH = 50


class Job(NamedTuple):
    scope: Scope
    episode_id: str
    digest: int
    attempts: int
    owner: str | None
    due_at: datetime

    def key(self) -> list[object]:
        """It matches no row once the episode has changed, or another worker has taken the job."""
        return [*self.scope, self.episode_id, self.digest, self.attempts]


class ExtractionQueue(Table):
    def digests(self, scope: Scope, ids: Sequence[str]) -> dict[str, int]:
        sql = f"SELECT episode_id, digest FROM fact_extractions WHERE {IN_SCOPE} AND episode_id IN (...)"
        return dict(self._among(sql, scope, ids))

    def add(self, scope: Scope, digests: Mapping[str, int], due_at: datetime) -> None:
        """They fall due in this order, since an episode can end only what has been read before it."""
        self._database.execute_many(
            "INSERT INTO fact_extractions (user_id, agent_id, episode_id, digest, due_at, attempts) "
            "VALUES (?, ?, ?, ?, ?, 0)",
            [
                (*scope, *job, due_at - timedelta(microseconds=len(digests) - n))
                for n, job in enumerate(digests.items())
            ],
        )

    def delete(self, scope: Scope, ids: Sequence[str]) -> None:
        self._delete_among("fact_extractions", "episode_id", scope, ids)

    def waiting(self, limit: int, scope: Scope | None = None) -> list[Job]:
        """Those that are due first."""
        rows = self._database.query(
            "SELECT user_id, agent_id, episode_id, digest, attempts, owner, due_at FROM fact_extractions "
            f"WHERE due_at IS NOT NULL {f'AND {IN_SCOPE}' if scope else ''} ORDER BY due_at LIMIT ?",
            [*(scope or ()), limit],
        )
        return [Job(Scope(*row[:2]), row[2], row[3], row[4], row[5], read_time(row[6])) for row in rows]

    def take(self, job: Job, owner: str, until: datetime) -> Job | None:
        """None if another worker was quicker."""
        taken = self._database.execute(
            f"UPDATE fact_extractions SET attempts = attempts + 1, owner = ?, due_at = ? WHERE {_ONE} "
            "AND due_at IS NOT NULL",
            [owner, until, *job.key()],
        )
        return job._replace(attempts=job.attempts + 1) if taken else None

    def release(self, job: Job, problem: str | None, due_at: datetime | None) -> bool:
        """Without `due_at`, it is done. False if the job is no longer this worker's."""
        return bool(
            self._database.execute(
                f"UPDATE fact_extractions SET owner = NULL, problem = ?, due_at = ? WHERE {_ONE}",
                [problem, due_at, *job.key()],
            )
        )

    def requeue_failures(self, scope: Scope, due_at: datetime) -> None:
        self._database.execute(
            f"UPDATE fact_extractions SET due_at = ? WHERE {IN_SCOPE} AND problem IS NOT NULL AND owner IS NULL",
            [due_at, *scope],
        )

    def failures(self, scope: Scope) -> list[ExtractionFailure]:
        rows = self._database.query(
            f"SELECT episode_id, problem, due_at FROM fact_extractions WHERE {IN_SCOPE} AND problem IS NOT NULL", scope
        )
        return [
            ExtractionFailure(episode_id=id, reason=problem, will_retry=due_at is not None)
            for id, problem, due_at in sorted(rows)
        ]


class Extraction:
    def __init__(
        self,
        queue: ExtractionQueue,
        journal: Journal,
        graph: FactGraph,
        reader: EpisodeReader,
        extractor: FactExtractor | None,
        on_queued: Callable[[Scope], object],
    ) -> None:
        self.queue = queue
        self.extractor = extractor
        self.profile: ProfileEntries | None = None
        self._journal = journal
        self._graph = graph
        self._reader = reader
        self._on_queued = on_queued

    def learn(self, scope: Scope, episodes: Sequence[Episode]) -> None:
        """An episode that is written again with the same words keeps its facts, and costs no second call."""
        known = self.queue.digests(scope, [episode.id for episode in episodes])
        # A task's turns repeat its request.
        episodes = [e for e in episodes if e.id in known or (self.extractor and not e.parent_id)]
        digests = {episode.id: hash_label(source_text(episode)) for episode in sorted(episodes, key=lambda e: e.at)}
        if changed := [id for id, digest in known.items() if digests[id] != digest]:
            self.queue.delete(scope, changed)
            self._graph.withdraw(scope, changed, ("user", "extracted", "ending"))
        if new := {id: digest for id, digest in digests.items() if digest and digest != known.get(id)}:
            self.queue.add(scope, new, datetime.now(UTC))
            self._on_queued(scope)

    def forget(self, scope: Scope, episode_ids: Sequence[str]) -> None:
        self.queue.delete(scope, episode_ids)
        self._graph.withdraw(scope, episode_ids)

    def retry(self, scope: Scope) -> None:
        if self.extractor is None:
            raise InvalidInputError("Nothing can extract facts. Pass llm= or FactOptions(extractor=) to Hindsight.")
        with self._journal.transaction(scope):
            self.queue.requeue_failures(scope, datetime.now(UTC))
        self.work(scope=scope)

    def work(
        self, *, only_due: bool = False, scope: Scope | None = None, may_go_on: Callable[[], bool] = lambda: True
    ) -> bool:
        """Tries each waiting job once, unless the extractor seems down. True if `may_go_on` ended it."""
        passed: set[tuple[Scope, str]] = set()
        failures = 0
        while self.extractor:
            jobs = [job for job in self.queue.waiting(_BATCH + len(passed), scope) if job[:2] not in passed]
            if not jobs:
                break
            for job in jobs:
                now = datetime.now(UTC)
                if job.due_at > now and only_due:
                    return False
                if job.due_at > now and job.owner and not is_abandoned(job.owner, now, now):
                    passed.add(job[:2])
                elif self._attempt(job, self.extractor):
                    failures = 0
                else:
                    passed.add(job[:2])
                    failures += 1
                if failures == _FAILURES_MEANING_DOWN:
                    return False
                if not may_go_on():
                    return True
        return False

    def _attempt(self, waiting: Job, extractor: FactExtractor) -> bool:
        """False if the extractor failed."""
        scope, id = waiting[:2]
        with self._journal.transaction(scope):
            job = self.queue.take(waiting, this_process(), datetime.now(UTC) + _LEASE)
            episode = self._journal.table.get(scope, [id], with_steps=True).get(id)
            if job and (episode is None or episode.status == "running"):
                self.queue.delete(scope, [id])
                return True
        if job is None or episode is None:
            return True
        known = self._reader.known(scope, episode, self.profile) if isinstance(extractor, ModelExtractor) else {}
        try:
            reading = self._reader.read(scope, episode, extractor, known)
        except Exception as error:
            reason = str(error if isinstance(error, ModelError) else model_error("The fact extractor", error))
            _log.warning("%s The episode %r is kept, and its facts will be extracted later.", reason, id)
            with self._journal.transaction(scope):
                pause = _FIRST_PAUSE * 2 ** min(waiting.attempts, _MOST_DOUBLINGS)
                self.queue.release(job, reason, datetime.now(UTC) + pause)
            return False
        if reading.problem:
            _log.warning("Some facts of the episode %r could not be read; it is kept. %s", id, reading.problem)
        vectors = self._graph.vectors.embed(scope, [claim[:3] for claim in reading.claims])
        with self._journal.transaction(scope):
            # The episode may have been forgotten or replaced while the extractor worked.
            if self.queue.release(job, reading.problem, None):
                self._reader.store(scope, episode, reading, vectors, self.profile)
        return True
