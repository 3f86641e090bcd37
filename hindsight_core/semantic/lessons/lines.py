"""Puts a stored lesson into words."""

from datetime import UTC, datetime, timedelta

from hindsight_core.model.lessons import Lesson
from hindsight_core.semantic.confidence import MOST_OCCASIONS, confidence
from hindsight_core.semantic.lessons.sharing import is_shared
from hindsight_core.stores.tables.lessons import LessonRow
from hindsight_core.stores.tables.tallies import Tally

BURST = 10
"""So many failures on one occasion are worth a word, lest they be read as that many separate ones."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def lesson_of(row: LessonRow, later_successes: int, tally: Tally, score: float = 0) -> Lesson:
    occasions, error = len(row.digest["occasions"]), row.digest["error"]
    fix = row.digest["fix"] and row.digest["fix"]["words"]
    seen = seen_words(occasions, row.failures)
    if is_burst(occasions, row.failures) and not fix:
        seen += outlook_words(later_successes)
    elif occasions == 1 and 1 < row.failures < BURST:
        seen += f", in {row.failures} calls"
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


def seen_words(occasions: int, failures: int) -> str:
    if occasions > 1:
        return f"{occasions}{'+' * (occasions >= MOST_OCCASIONS)} occasions"
    return f"seen once, in a burst of {failures:,}" if is_burst(occasions, failures) else "seen once"


def outlook_words(later_successes: int) -> str:
    return "; has worked since" if later_successes else "; may have passed"


def time_of(seconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)
