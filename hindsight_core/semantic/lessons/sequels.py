"""What an episode shows only together with the tasks before it in its conversation: a late fix, or a correction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta

from hindsight_core.episodic.calls.procedure import MOST_STEPS
from hindsight_core.episodic.calls.recoveries import recoveries_across
from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.speakers import users_words
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.checks import time_before
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.lessons.corrections import CORRECTION, correction_of, may_correct, rule_within
from hindsight_core.semantic.lessons.evidence import (
    ERROR,
    FIX,
    FOLLOWS,
    RUN,
    Finding,
    asked_terms,
    fixes_among,
    lesson_id,
    rows_of,
)
from hindsight_core.semantic.lessons.table import Evidence, EvidenceTable
from hindsight_core.text.sizes import clip, one_line
from hindsight_core.text.utterances import asks, says_yes, subject_terms

_EARLIER_EPISODES = 8
_MOST_ERRANDS = 50
_EARLIER_TASKS = 2
_LONGEST_PAUSE = timedelta(days=1)
_ASKED_CHARS = 100


@dataclass(frozen=True, slots=True)
class Sequels:
    """For one write, whose episodes are stored already and whose evidence is not."""

    episodes: EpisodeTable
    evidence: EvidenceTable
    scope: Scope
    as_read: Callable[[Episode], Episode]
    _unstored: dict[str, list[Evidence]] = field(default_factory=dict)

    def add_to(self, episode: Episode, own: list[Evidence]) -> list[Evidence]:
        words = users_words(episode, self.scope) or ""
        findings: list[Finding] = []
        if episode.steps and (rule := rule_within(words)):
            findings.append(_rule(episode, rule, words.partition("\n")[0]))
        might_correct = bool(episode.session_id and words) and may_correct(words)
        if might_correct or (episode.session_id and episode.steps):
            earlier = self._earlier(episode, _EARLIER_EPISODES + _MOST_ERRANDS * might_correct)
            corrected, rules = self._correction(episode, earlier, words) if might_correct else ([], [])
            fixes = list(self._late_fixes(episode, earlier))
            links = {detail["after"]: False for *_, detail in fixes} | dict.fromkeys(corrected, True)
            findings += *rules, *fixes, *(_link(id, corrects=corrects) for id, corrects in links.items())
            if earlier and not findings and _is_a_go_ahead(words, earlier[0]):
                own = self._going_on(episode, own, earlier[0])
        if any(kind == ERROR or detail.get("corrects") for kind, _, _, detail in findings):
            # Its steps also take back what was done wrongly, which no later request will need.
            own = [row._replace(detail=row.detail | {"steps": []}) if row.kind == RUN else row for row in own]
        rows = {row.topic: row for row in (*rows_of(episode, findings), *own)}
        self._unstored[episode.id] = list(rows.values())
        return self._unstored[episode.id]

    def _earlier(self, episode: Episode, most: int) -> list[Episode]:
        """Latest first."""
        since = time_before(episode.at, _LONGEST_PAUSE)
        recent = MemoryFilter(session_id=episode.session_id, since=since, before=episode.at)
        return [each for each in self.episodes.newest(self.scope, recent, most) if not each.parent_id]

    def _correction(self, episode: Episode, earlier: list[Episode], words: str) -> tuple[list[str], list[Finding]]:
        """The ids of the tasks that the words correct, and the rule that they state, if they state one."""
        # A subagent's errands fall between the user's requests.
        last = next((each for each in earlier if each.kind != "task" or users_words(each, self.scope)), None)
        if not (last and last.kind == "task" and (task := self._loaded(last)).steps):
            return [], []
        errands = [self._loaded(each) for each in earlier[: earlier.index(last)]]
        delegated = [step for errand in reversed(errands) for step in errand.steps]
        correction = correction_of(replace(task, steps=(*task.steps, *delegated)), words, episode.steps)
        if correction is None:
            return [], []
        meant = [each for each in errands if len(errands) == 1 or subject_terms(each.text) & subject_terms(words)]
        rules = [_rule(task, correction.rule, task.request or "", after=task.id)] if correction.rule else []
        return [each.id for each in (task, *meant)], rules

    def _late_fixes(self, episode: Episode, earlier: list[Episode]) -> Iterator[Finding]:
        for task in [each for each in earlier if each.kind == "task" and episode.steps][:_EARLIER_TASKS]:
            if self._has_open_lesson(task):
                for lesson, fix in fixes_among(recoveries_across(self._loaded(task), episode)).items():
                    yield FIX, lesson, 1, fix | {"after": task.id}

    def _going_on(self, episode: Episode, own: list[Evidence], task: Episode) -> list[Evidence]:
        """A task that stopped to ask is done only with what the "yes" led to."""
        runs = [row for rows in (self._rows_of(task), own) for row in rows if row.kind == RUN and row.detail["steps"]]
        if len(runs) < 2:
            return own
        first, rest = runs
        if len(steps := first.detail["steps"] + rest.detail["steps"]) > MOST_STEPS:
            return own
        joined = [*first.detail.get("joins", ()), task.id]
        whole = rest._replace(topic=first.topic, detail=rest.detail | {"steps": steps, "joins": joined})
        links = rows_of(episode, [_link(id, corrects=False) for id in joined])
        return [*(row for row in own if row is not rest), whole, *links]

    def _rows_of(self, task: Episode) -> list[Evidence]:
        return self._unstored.get(task.id) or self.evidence.of_episodes(self.scope, [task.id])

    def _has_open_lesson(self, task: Episode) -> bool:
        rows = self._rows_of(task)
        errors, fixes = ({row.detail["lesson"] for row in rows if row.kind == kind} for kind in (ERROR, FIX))
        return bool(errors - fixes)

    def _loaded(self, task: Episode) -> Episode:
        return self.as_read(self.episodes.get(self.scope, [task.id], with_steps=True).get(task.id, task))


def _is_a_go_ahead(words: str, task: Episode) -> bool:
    return asks(task.answer or "") and says_yes(words) and not subject_terms(words)


def _link(task_id: str, *, corrects: bool) -> Finding:
    return FOLLOWS, task_id, 1, {"after": task_id, "corrects": corrects}


def _rule(task: Episode, rule: str, request: str, **more: str) -> Finding:
    """It is filed under no tool of the task's, since a subagent with other tools must keep to it too."""
    lesson = lesson_id(CORRECTION, [rule], CORRECTION)
    detail = {
        "lesson": lesson,
        "tool": CORRECTION,
        "parts": [rule],
        "type": task.task_type,
        "terms": asked_terms(request),
    }
    asked = clip(one_line(request[: 4 * _ASKED_CHARS]), _ASKED_CHARS)
    return ERROR, lesson, 1, detail | {"subject": CORRECTION, "sort": CORRECTION, "asked": asked} | more
