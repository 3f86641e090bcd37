"""What is stored about lessons that the episodes cannot give back, as plain records for export and import."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hindsight_core.episodic.outdated import Outdated
from hindsight_core.model.checks import check_choice, check_count, check_keys, check_list, check_name, wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.lessons.digest import PLACE_KEYS, digest
from hindsight_core.semantic.lessons.evidence import ERROR, FIX, WORKED, lesson_id, topic
from hindsight_core.semantic.lessons.feedback import Feedback, Showing
from hindsight_core.semantic.lessons.learning import Learning
from hindsight_core.semantic.lessons.table import Evidence
from hindsight_core.stores.database import Database
from hindsight_core.text.redaction import redact_value

_KEYS = {
    "feedback": ("record", "id", "helpful", "harmful", "forgotten_through"),
    "showing": ("record", "episode_id", "lesson_id", "before_step"),
    "evidence": ("record", "practice_id", "topic", "at", "kind", "times", "detail"),
}
_LARGEST = 2**31 - 1
# The years 2 to 9998, in seconds since 1970.
_TIMES = -62_104_060_800, 253_370_764_799


class ExperienceSection:
    def __init__(self, database: Database, learning: Learning, outdated: Outdated) -> None:
        self._outdated = outdated
        self._database = database
        self._learning = learning

    def scopes(self) -> list[Scope]:
        return self._learning.feedback.scopes()

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]:
        for id, counts in sorted(self._learning.feedback.all(scope).items()):
            if counts.helpful or counts.harmful or counts.forgotten_through is not None:
                yield _record("feedback", id, counts.helpful, counts.harmful, counts.forgotten_through)
        for showing in sorted(self._learning.feedback.all_showings(scope)):
            yield _record("showing", *showing[:3])
        for row in sorted(self._learning.evidence.inherited(scope), key=lambda row: row[:3]):
            # As text, because JSON readers in other languages round 63-bit numbers.
            yield _record("evidence", row.episode_id, str(row.topic), row.at, row.kind, row.times, row.detail)

    def restore(self, scope: Scope, records: Sequence[Mapping[str, Any]]) -> None:
        feedback, showings, evidence = _read(records)
        learning = self._learning
        with self._database.transaction(scope):
            for id, counts in feedback.items():
                if counts.forgotten_through is not None:
                    learning.forget_through(scope, id, counts.forgotten_through)
            stored = learning.feedback.get(scope, list(feedback))
            for id, counts in feedback.items():
                before = stored.get(id, Feedback())
                learning.feedback.put(scope, id, before._replace(helpful=counts.helpful, harmful=counts.harmful))
            learning.add_showings(scope, showings)
            learning.disinherit(scope, sorted({row.episode_id for row in evidence}))
            learning.add(scope, evidence)
            # An earlier release knew some lessons by other ids, and drew fixes that are not believed now.
            if evidence or any(id.startswith("lesson-") and not learning.lessons.get(scope, id) for id in feedback):
                self._outdated.mark(scope)


def _read(records: Iterable[Mapping[str, Any]]) -> tuple[dict[str, Feedback], list[Showing], list[Evidence]]:
    feedback, showings, evidence = {}, {}, []
    for position, record in enumerate(check_list("records", records, "dicts")):
        try:
            if not isinstance(record, Mapping):
                raise wrong_type("It", "a dict", record)
            sort = check_choice("record", record.get("record"), _KEYS)
            get = check_keys("It", record, _KEYS[sort]).get
            if sort == "feedback":
                through = get("forgotten_through")
                feedback[check_name("id", get("id"))] = Feedback(
                    helpful=check_count("helpful", get("helpful"), 0, _LARGEST),
                    harmful=check_count("harmful", get("harmful"), 0, _LARGEST),
                    forgotten_through=None if through is None else check_count("forgotten_through", through, *_TIMES),
                )
            elif sort == "showing":
                key = check_name("episode_id", get("episode_id")), check_name("lesson_id", get("lesson_id"))
                showings[key] = Showing(*key, check_count("before_step", get("before_step"), 0, _LARGEST))
            else:
                evidence.append(_evidence(record))
        except InvalidInputError as error:
            raise InvalidInputError(f"Lesson record {position + 1}: {error}") from None
    return feedback, list(showings.values()), evidence


def _record(sort: str, *values: object) -> dict[str, Any]:
    return dict(zip(_KEYS[sort], (sort, *values), strict=True))


def _evidence(record: Mapping[str, Any]) -> Evidence:
    row = Evidence(
        episode_id=check_name("practice_id", record.get("practice_id")),
        topic=0,
        at=check_count("at", record.get("at"), *_TIMES),
        kind=check_choice("kind", record.get("kind"), (ERROR, FIX, WORKED)),
        times=check_count("times", record.get("times"), 1, _LARGEST),
        detail=redact_value(record.get("detail")),
        inherited=True,
    )
    try:
        row = row._replace(topic=int(record["topic"], 10))
        is_sound = 0 < row.topic < 2**63 and (row.detail is None if row.kind == WORKED else _reads_as_lesson(row))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        is_sound = False
    if not is_sound:
        raise InvalidInputError("Its topic or detail is damaged. Export it again.")
    return row


def _reads_as_lesson(row: Evidence) -> bool:
    """Tries all that will be done with the row, so that a bad one fails now and not in a later recall."""
    error, fixes = row, []
    if row.kind == FIX:
        error = row._replace(detail={"lesson": "", "tool": "tool", "parts": [""], "type": None, "terms": []})
        fixes = [row]
        float(row.detail["waited"] + 0)
    elif row.detail["lesson"] != lesson_id(
        check_name("tool", row.detail["tool"]), row.detail["parts"], row.detail.get("subject", "")
    ):
        return False
    if not all(isinstance(row.detail.get(key, ""), str) for key in (*PLACE_KEYS, "words", "example", "after")):
        return False
    digest(Scope("", ""), [error], fixes, failures=1, occasions=[row.at], first_at=row.at)
    return row.topic == topic(row.kind, check_name("lesson", row.detail["lesson"]))
