"""How lessons are put into words, one by one and in a prompt."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from hindsight_core.episodic.occasions import BURST, is_burst, outlook_words, seen_words
from hindsight_core.recall.blocks import Block
from hindsight_core.semantic.lessons.feedback import Feedback, confidence
from hindsight_core.semantic.lessons.records import Lesson
from hindsight_core.semantic.lessons.sharing import is_shared
from hindsight_core.semantic.lessons.table import LessonRow
from hindsight_core.text.sizes import estimate_tokens

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# A lesson says in one line what many episodes would, so lessons get the larger part of a tight budget.
_SHARE = 4
_LINE_TOKENS = 120
_SHARE_IN_FULL = 1 / 3


def lesson_of(row: LessonRow, later_successes: int, counts: Feedback, score: float = 0) -> Lesson:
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
        shown=counts.shown,
        recurred=counts.recurred,
        helpful=counts.helpful,
        harmful=counts.harmful,
        confidence=confidence(occasions, later_successes, counts),
        is_shared=is_shared(row),
        score=score,
    )


def warning_words(lesson: Lesson) -> str:
    """The lesson's text without its fix."""
    return lesson.text.removesuffix(f"; worked {lesson.fix}")


def time_of(seconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


def lesson_block(lessons: Sequence[Lesson], max_tokens: int) -> Block:
    """Once a third of the budget is spent, lessons come without their fixes, which leaves room for more."""
    spent_before = accumulate((estimate_tokens(lesson.text) for lesson in lessons), initial=0)
    lines, tells = [], []
    for lesson, spent in zip(lessons, spent_before, strict=False):
        is_in_full = spent <= _SHARE_IN_FULL * max_tokens
        lines.append(f"- {lesson.text if is_in_full else warning_words(lesson)}")
        # That an error has happened once more is no news. Another fix is.
        tells.append({lesson.id: (is_in_full and lesson.fix) or ""})
    return Block("lessons", "Past tool errors", lines, _SHARE, _LINE_TOKENS, tells)
