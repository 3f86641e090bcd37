"""Puts a stored lesson into words."""

from datetime import UTC, datetime, timedelta

from hindsight_core.episodic.recoveries import Change, Recovery, describe_fix
from hindsight_core.model.episodes import Step
from hindsight_core.model.lessons import Lesson
from hindsight_core.semantic.confidence import MOST_OCCASIONS, confidence
from hindsight_core.semantic.lessons.sharing import is_shared
from hindsight_core.stores.tables.lessons import LessonRow
from hindsight_core.stores.tables.tallies import Tally

BURST = 10
"""So many failures on one occasion are worth a word, lest they be read as that many separate ones."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def lesson_of(row: LessonRow, later_successes: int, tally: Tally, score: float = 0) -> Lesson:
    occasions, error, fix = len(row.digest["occasions"]), row.digest["error"], fix_words(row)
    # That the tool works at times says little of a mistake in calling it, but much of an outage.
    has_passed = later_successes > 0 and is_burst(occasions, row.failures)
    seen = seen_words(occasions, row.failures, has_worked_since=has_passed)
    return Lesson(
        id=row.id,
        text=f'{row.tool}: "{error}" ({seen})' + (f"; worked {fix}" if fix else ""),
        tool=row.tool,
        error=error,
        fix=fix,
        count=row.failures,
        occasions=occasions,
        first_at=time_of(row.digest["first_at"]),
        last_at=time_of(row.digest["occasions"][0]),
        later_successes=later_successes,
        shown=tally.shown,
        recurred=tally.recurred,
        helpful=tally.helpful,
        harmful=tally.harmful,
        confidence=confidence(occasions, later_successes, tally),
        is_shared=is_shared(row),
        score=score,
    )


def warning_words(lesson: Lesson) -> str:
    """The lesson's text without its fix."""
    return lesson.text.removesuffix(f"; worked {lesson.fix}")


def is_burst(occasions: int | None, failures: int) -> bool:
    return occasions == 1 and failures >= BURST


def seen_words(occasions: int, failures: int, *, has_worked_since: bool) -> str:
    seen = f"{occasions}{'+' * (occasions >= MOST_OCCASIONS)} occasions" if occasions > 1 else "seen once"
    if is_burst(occasions, failures):
        return f"{seen}, in a burst of {failures:,}; {'has worked since' if has_worked_since else 'may have passed'}"
    return f"{seen}; has worked since" if has_worked_since else seen


def fix_words(row: LessonRow) -> str | None:
    fix = row.digest["fix"]
    if fix is None:
        return None
    call = Step(name=row.tool, at=_EPOCH)
    changes = tuple(Change(*change) for change in fix["changes"])
    return describe_fix(Recovery(0, call, call, changes, tuple(fix["first"]), fix["waited"]))


def time_of(seconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)
