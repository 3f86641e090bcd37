"""What `recall` returns, and the prompt that is made of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import Any, NamedTuple

from hindsight_core.episodic.block import episode_block
from hindsight_core.episodic.records import EpisodeHit
from hindsight_core.model.checks import check_count
from hindsight_core.model.display import Displayed, frame_of
from hindsight_core.recall.blocks import Block, fit
from hindsight_core.semantic.facts.block import fact_block
from hindsight_core.semantic.facts.records import Fact
from hindsight_core.semantic.lessons.block import lesson_block
from hindsight_core.semantic.lessons.records import Lesson

# Each tier's kinds in the order of their blocks, with how each block is made of a recall and a budget.
_BLOCKS: dict[str, dict[str, Callable[["Recall", int], Block]]] = {
    "semantic": {
        "lessons": lambda found, max_tokens: lesson_block(found.lessons, max_tokens),
        "facts": lambda found, _: fact_block(found.facts, _told(found), found.timezone),
    },
    "episodic": {
        "episodes": lambda found, _: episode_block(found.episodes, _told(found), found.timezone),
    },
}
TIERS = {tier: tuple(kinds) for tier, kinds in _BLOCKS.items()}


class Prompt(NamedTuple):
    blocks: dict[str, str]
    """By name. An empty one is ""."""
    lessons: list[Lesson]
    """Those that there was room for."""
    fitted: list[Block]
    """With only the lines that there was room for, as they are shown."""


@dataclass(frozen=True, kw_only=True)
class Recall(Displayed):
    """Each list is best first."""

    episodes: list[EpisodeHit] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    max_tokens: int
    degraded: str | None = None
    """Why this result may be worse than usual, such as an embedder that is down."""
    timezone: tzinfo = UTC
    """The user's, in which the prompt gives its dates. The records' own times are in UTC."""

    def __bool__(self) -> bool:
        return any(block.lines for block in blocks_of(self, self.max_tokens))

    def to_prompt(self, max_tokens: int | None = None) -> str:
        """The blocks as one text within the budget; "" when nothing is relevant."""
        return "\n\n".join(filter(None, self.to_blocks(max_tokens).values()))

    def to_blocks(self, max_tokens: int | None = None) -> dict[str, str]:
        """The same blocks by name, for a prompt of your own. An empty one is ""."""
        budget = self.max_tokens if max_tokens is None else check_count("max_tokens", max_tokens, 0)
        fitted_from, blocks = vars(self).get("_fitted", (None, {}))
        # The caller may have changed the lists since `within_budget`.
        return dict(blocks) if fitted_from == _contents(self, budget) else fit_prompt(self, budget).blocks

    def to_dataframe(self) -> Any:
        """A pandas DataFrame with a row for each episode, fact and lesson."""
        return frame_of(self)


def blocks_of(found: Recall, max_tokens: int) -> list[Block]:
    return [block(found, max_tokens) for kinds in _BLOCKS.values() for block in kinds.values()]


def records_of(found: Recall) -> dict[str, list[Any]]:
    """Each kind's list, by name."""
    return {name: getattr(found, name) for names in TIERS.values() for name in names}


def with_records(found: Recall, records: Mapping[str, Any]) -> Recall:
    """A copy with these lists, by name, and with the others empty."""
    return Recall(**records, max_tokens=found.max_tokens, degraded=found.degraded, timezone=found.timezone)


def fit_prompt(found: Recall, max_tokens: int) -> Prompt:
    blocks = blocks_of(found, max_tokens)
    kept = fit(blocks, max_tokens)
    lessons = found.lessons[: len(kept["lessons"])]
    if (
        len(lessons) < len(found.lessons)
        and blocks_of(cut := replace(found, lessons=lessons), max_tokens)[1:] != blocks[1:]
    ):
        return fit_prompt(cut, max_tokens)  # A lesson with no room had stood in for a line of another block.
    fitted = [block.cut_to(kept[block.name]) for block in blocks]
    return Prompt({block.name: block.render(block.lines) for block in fitted}, lessons, fitted)


def within_budget(found: Recall) -> Recall:
    """Without the lessons that the prompt has no room for. It keeps the prompt that showed which those are."""
    if not found.lessons:
        return found
    prompt = fit_prompt(found, found.max_tokens)
    cut = replace(found, lessons=prompt.lessons)
    vars(cut)["_fitted"] = _contents(cut, cut.max_tokens), prompt.blocks
    return cut


def _told(found: Recall) -> set[str]:
    return {lesson.id for lesson in found.lessons}


def _contents(found: Recall, max_tokens: int) -> tuple[object, ...]:
    return max_tokens, *map(tuple, records_of(found).values())
