"""What `recall` returns, and the prompt that is made of it."""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import Any, NamedTuple

from hindsight_core.episodic.block import episode_block
from hindsight_core.episodic.records import EpisodeHit
from hindsight_core.model.checks import check_count
from hindsight_core.model.display import Displayed, frame_of
from hindsight_core.recall.blocks import Block, fit, priced
from hindsight_core.semantic.facts.block import fact_block
from hindsight_core.semantic.facts.records import Fact
from hindsight_core.semantic.lessons.block import lesson_block
from hindsight_core.semantic.lessons.records import Lesson
from hindsight_core.semantic.profile.block import profile_block
from hindsight_core.semantic.profile.records import ProfileEntry
from hindsight_core.text.sizes import estimate_tokens

_PROFILE_SHARE = 1 / 2

# Each tier's kinds in the order of their blocks, with how each block is made of a recall and a budget.
_BLOCKS: dict[str, dict[str, Callable[["Recall", int], Block]]] = {
    "semantic": {
        "profile": lambda found, max_tokens: profile_block(found.profile, max_tokens, found.timezone),
        "lessons": lambda found, max_tokens: lesson_block(found.lessons, max_tokens),
        "facts": lambda found, _: fact_block(found.facts, _told(found), found.timezone),
    },
    "episodic": {
        "episodes": lambda found, _: episode_block(found.episodes, _told(found), found.timezone, _quoted(found)),
    },
}
TIERS = {tier: tuple(kinds) for tier, kinds in _BLOCKS.items()}


class _Blocks(dict[str, str]):
    """A recall without a profile lists no block for one, but may be asked for it."""

    def __missing__(self, name: str) -> str:
        if name != "profile":
            raise KeyError(name)
        return ""


class Prompt(NamedTuple):
    blocks: dict[str, str]
    """By name. An empty one is ""."""
    profile: list[ProfileEntry]
    lessons: list[Lesson]
    """Of both, those that there was room for."""
    fitted: list[Block]
    """With only the lines that there was room for, as they are shown."""


@dataclass(frozen=True, kw_only=True)
class Recall(Displayed):
    """Each list is best first."""

    episodes: list[EpisodeHit] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    profile: list[ProfileEntry] = field(default_factory=list)
    """Empty unless it was asked for."""
    max_tokens: int
    degraded: str | None = None
    """Why this result may be worse than usual, such as an embedder that is down."""
    timezone: tzinfo = UTC
    """The user's, in which the prompt gives its dates. The records' own times are in UTC."""

    def __bool__(self) -> bool:
        return bool(self.profile) or any(block.lines for block in blocks_of(self, self.max_tokens))

    def to_prompt(self, max_tokens: int | None = None) -> str:
        """The blocks as one text within the budget; "" when nothing is relevant."""
        return "\n\n".join(filter(None, self.to_blocks(max_tokens).values()))

    def to_blocks(self, max_tokens: int | None = None) -> dict[str, str]:
        """The same blocks by name, for a prompt of your own. An empty one is ""."""
        budget = self.max_tokens if max_tokens is None else check_count("max_tokens", max_tokens, 0)
        fitted_from, blocks = vars(self).get("_fitted", (None, {}))
        # The caller may have changed the lists since `within_budget`.
        if fitted_from != _contents(self, budget):
            blocks = fit_prompt(self, budget).blocks
        return _Blocks({name: text for name, text in blocks.items() if name != "profile" or self.profile})

    def to_dataframe(self) -> Any:
        """A pandas DataFrame with a row for each episode, fact, lesson and profile entry."""
        return frame_of(self)


def blocks_of(found: Recall, max_tokens: int) -> list[Block]:
    return [block(found, max_tokens) for kinds in _BLOCKS.values() for block in kinds.values()]


def records_of(found: Recall) -> dict[str, list[Any]]:
    """Each kind's list, by name."""
    return {name: getattr(found, name) for names in TIERS.values() for name in names}


def results_of(found: Recall) -> list[tuple[str, str, str, float | None]]:
    """Each record's kind, id, text and score."""
    kinds = records_of(found).items()
    return [(kind, each.id, each.text, getattr(each, "score", None)) for kind, records in kinds for each in records]


def with_records(found: Recall, records: Mapping[str, Any]) -> Recall:
    """A copy with these lists, by name, and with the others empty."""
    return Recall(**records, max_tokens=found.max_tokens, degraded=found.degraded, timezone=found.timezone)


def fit_prompt(found: Recall, max_tokens: int) -> Prompt:
    """The profile has first claim on half of the budget, or on what its pins need. It also gets what is left over."""
    profile = profile_block(found.profile, max_tokens, found.timezone)
    lines, totals = priced(profile, max_tokens)
    pins = sum(entry.kind == "pinned" for entry in found.profile[: len(lines)])
    count = max(pins, bisect_right(totals, max_tokens * _PROFILE_SHARE) - 1)
    beside = replace(found, profile=found.profile[:count])
    lessons, others = _fit_beside_profile(beside, max_tokens - totals[count])
    if count < len(lines):
        spent = sum(estimate_tokens(block.render(block.lines) + "\n\n") for block in others if block.lines)
        count = max(count, bisect_right(totals, max_tokens - spent) - 1)
        told = {id for block in others for tells in block.tells for id in tells}
        if any(told.intersection([e.id, *e.facts, *e.sources]) for e in found.profile[len(beside.profile) : count]):
            beside = replace(found, profile=found.profile[:count])
            lessons, others = _fit_beside_profile(beside, max_tokens - totals[count])
    fitted = [profile.cut_to(lines[:count]), *others]
    return Prompt({block.name: block.render(block.lines) for block in fitted}, found.profile[:count], lessons, fitted)


def within_budget(found: Recall) -> Recall:
    """Without the entries and lessons that the prompt has no room for. It keeps the prompt that showed which."""
    if not (found.lessons or found.profile):
        return found
    prompt = fit_prompt(found, found.max_tokens)
    cut = replace(found, profile=prompt.profile, lessons=prompt.lessons)
    vars(cut)["_fitted"] = _contents(cut, cut.max_tokens), prompt.blocks
    return cut


def _fit_beside_profile(found: Recall, max_tokens: int) -> tuple[list[Lesson], list[Block]]:
    blocks = _blocks_beside_profile(found, max_tokens)
    kept = fit(blocks, max_tokens)
    lessons = found.lessons[: len(kept["lessons"])]
    if (
        len(lessons) < len(found.lessons)
        and _blocks_beside_profile(cut := replace(found, lessons=lessons), max_tokens)[1:] != blocks[1:]
    ):
        return _fit_beside_profile(cut, max_tokens)  # A lesson with no room had stood in for a line of another block.
    return lessons, [block.cut_to(kept[block.name]) for block in blocks]


def _blocks_beside_profile(found: Recall, max_tokens: int) -> list[Block]:
    """Lessons first."""
    return [
        block(found, max_tokens) for kinds in _BLOCKS.values() for name, block in kinds.items() if name != "profile"
    ]


def _told(found: Recall) -> set[str]:
    return {lesson.id for lesson in found.lessons} | {id for e in found.profile for id in (e.id, *e.facts)}


def _quoted(found: Recall) -> dict[str, list[str]]:
    quoted: dict[str, list[str]] = {}
    for entry in found.profile:
        for source in entry.sources:
            quoted.setdefault(source, []).append(entry.text)
    return quoted


def _contents(found: Recall, max_tokens: int) -> tuple[object, ...]:
    return max_tokens, *map(tuple, records_of(found).values())
