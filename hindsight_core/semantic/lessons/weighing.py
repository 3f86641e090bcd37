"""Applies confidence to recalled episodes, so that one bad day does not outweigh the good ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hindsight_core.episodic.calls.pages import is_among, sites_named
from hindsight_core.episodic.occasions import BURST, MOST_OCCASIONS, OCCASION_SECONDS, count_later
from hindsight_core.episodic.records import EpisodeHit, by_scope, key_of
from hindsight_core.kind import Search
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.lessons.evidence import FAILED, LOST, RUN
from hindsight_core.semantic.lessons.feedback import Feedback, confidence, is_withheld
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.lessons.records import LessonOptions
from hindsight_core.semantic.lessons.table import Evidence

_LARGEST_BURST = 1_000
_HELPFUL_BONUS = 0.25
_CORRECTED = 0.5


@dataclass(frozen=True, slots=True)
class Weigher:
    learning: Learning
    options: LessonOptions

    def weigh(self, search: Search, hits: Sequence[EpisodeHit]) -> list[EpisodeHit]:
        """The hits with their confidence applied, best first."""
        if named := sites_named(search.query.text):
            hits = self._without_other_sites(hits, named)
        feedback = self.learning.feedback.get(search.scope, [hit.id for hit in hits])
        weighed = []
        for hit in self._with_corrections(self._with_occasions(hits)):
            counts = feedback.get(hit.id, Feedback())
            if is_withheld(counts) or (self.options.hide_isolated and hit.occasions == 1):
                continue
            if (weight := _weight(hit, counts)) != 1:
                explanation = replace(hit.explanation, confidence=weight)
                hit = replace(hit, explanation=explanation, score=explanation.score)
            weighed.append(hit)
        return sorted(weighed, key=lambda hit: -round(hit.score, 6))

    def _without_other_sites(self, hits: Sequence[EpisodeHit], named: set[str]) -> list[EpisodeHit]:
        """The way around one site would only mislead on another."""
        visited = {key_of(hit): hit.episode.metadata.get("sites") for hit in hits if hit.kind == "practice"}
        tasks = [hit for hit in hits if hit.kind == "task" and not sites_named(hit.episode.request or "") >= named]
        for scope, ids in by_scope(map(key_of, tasks)).items():
            rows = self.learning.evidence.of_episodes(scope, ids)
            visited |= {(scope, row.episode_id): row.detail["sites"] for row in rows if row.kind == RUN}
        elsewhere = {
            key
            for key, sites in visited.items()
            if isinstance(sites, list) and sites and not any(is_among(str(site), named) for site in sites)
        }
        return [hit for hit in hits if key_of(hit) not in elsewhere]

    def _with_corrections(self, hits: Sequence[EpisodeHit]) -> list[EpisodeHit]:
        tasks = by_scope(key_of(hit) for hit in hits if hit.kind == "task" and hit.episode.session_id)
        corrected = {(scope, id) for scope, ids in tasks.items() for id in self.learning.corrected(scope, ids)}
        return [replace(hit, is_corrected=True) if key_of(hit) in corrected else hit for hit in hits]

    def _with_occasions(self, hits: Sequence[EpisodeHit]) -> list[EpisodeHit]:
        doubtful = [hit for hit in hits if hit.kind == "task" and hit.status != "success"]
        judged: dict[tuple[Scope, str], EpisodeHit | None] = {}
        for scope in {hit.scope for hit in doubtful}:
            its_hits = [hit for hit in doubtful if hit.scope == scope]
            judged |= {(scope, id): hit for id, hit in self._judge(scope, its_hits).items()}
        return [kept for hit in hits if (kept := judged.get((hit.scope, hit.id), hit))]

    def _judge(self, scope: Scope, hits: Sequence[EpisodeHit]) -> dict[str, EpisodeHit | None]:
        """The hits that are failures, by id. None for one that a better hit of the same burst stands for."""
        evidence = self.learning.evidence
        rows = evidence.of_episodes(scope, [hit.id for hit in hits])
        failed = {row.episode_id: row for row in rows if row.kind == FAILED}
        lost = {row.episode_id: row for row in rows if row.kind == LOST}
        topics = {topic for row in failed.values() for topic in (row.topic, row.detail["against"])}
        times = evidence.spaced(scope, topics, OCCASION_SECONDS, MOST_OCCASIONS)
        judged: dict[str, EpisodeHit | None] = {}
        bursts: list[Evidence] = []
        for hit in hits:
            if not ((row := failed.get(hit.id)) and (occasions := times[row.topic])):
                continue
            count = hit.count
            # Failures with no error and no request in common are still one burst, if many fall together.
            if len(occasions) == 1 and (loss := lost.get(hit.id)):
                if any(loss.topic == burst.topic and abs(loss.at - burst.at) < OCCASION_SECONDS for burst in bursts):
                    judged[hit.id] = None
                    continue
                around = loss.at - OCCASION_SECONDS, loss.at + OCCASION_SECONDS
                if (together := evidence.count_between(scope, loss.topic, *around, _LARGEST_BURST)) >= BURST:
                    bursts.append(loss)
                    count = max(count, together)
            judged[hit.id] = replace(
                hit,
                count=count,
                occasions=len(occasions),
                later_successes=count_later(times[row.detail["against"]], occasions[0]),
                lesson_id=row.detail["cause"],
            )
        return judged


def _weight(hit: EpisodeHit, counts: Feedback) -> float:
    """A failure did happen, however little it proves, so doubt takes half of its score at most."""
    belief = 1 if hit.occasions is None else (1 + confidence(hit.occasions, hit.later_successes, Feedback())) / 2
    belief *= _CORRECTED if hit.is_corrected else 1
    return belief * (1 + _HELPFUL_BONUS * counts.helpful / (counts.helpful + 1)) / (1 + counts.harmful)
