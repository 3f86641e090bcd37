"""How lessons read in a prompt."""

from collections.abc import Sequence
from itertools import accumulate

from hindsight_core.model.lessons import Lesson
from hindsight_core.recall.blocks import Block
from hindsight_core.semantic.lessons.lines import warning_words
from hindsight_core.text.sizes import estimate_tokens

# A lesson says in one line what many episodes would, so lessons get the larger part of a tight budget.
_SHARE = 4
_LINE_TOKENS = 120
_SHARE_IN_FULL = 1 / 3


def lesson_block(lessons: Sequence[Lesson], max_tokens: int) -> Block:
    """Once a third of the budget is spent, lessons come without their fixes, which leaves room for more."""
    spent_before = accumulate((estimate_tokens(lesson.text) for lesson in lessons), initial=0)
    lines = [
        f"- {lesson.text if spent <= _SHARE_IN_FULL * max_tokens else warning_words(lesson)}"
        for lesson, spent in zip(lessons, spent_before, strict=False)
    ]
    return Block("lessons", "Past tool errors", lines, _SHARE, _LINE_TOKENS)
