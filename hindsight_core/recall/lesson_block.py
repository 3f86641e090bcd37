"""How lessons read in a prompt."""

from collections.abc import Sequence

from hindsight_core.model.lessons import Lesson
from hindsight_core.recall.blocks import Block


def lesson_block(lessons: Sequence[Lesson]) -> Block:
    return Block("lessons", "Past tool errors", [f"- {lesson.text}" for lesson in lessons])
