"""What `recall` returns."""

from dataclasses import dataclass, field, replace
from typing import Any

from hindsight_core.model.checks import check_count
from hindsight_core.model.displayed import Displayed, notebook
from hindsight_core.model.facts import Fact
from hindsight_core.model.lessons import Lesson
from hindsight_core.recall.blocks import Block, fit, render
from hindsight_core.recall.episode_block import episode_block
from hindsight_core.recall.fact_block import fact_block
from hindsight_core.recall.hits import EpisodeHit
from hindsight_core.recall.lesson_block import lesson_block


@dataclass(frozen=True, slots=True, kw_only=True)
class Recall(Displayed):
    """Each list is best first."""

    episodes: list[EpisodeHit] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    max_tokens: int
    degraded: str | None = None
    """Why this result may be worse than usual, such as an embedder that is down."""

    def __bool__(self) -> bool:
        return any(block.lines for block in self._blocks())

    def to_prompt(self, max_tokens: int | None = None) -> str:
        """The blocks as one text within the budget; "" when nothing is relevant."""
        return "\n\n".join(filter(None, self.to_blocks(max_tokens).values()))

    def to_blocks(self, max_tokens: int | None = None) -> dict[str, str]:
        """The same blocks by name, for a prompt of your own. An empty one is ""."""
        budget = self.max_tokens if max_tokens is None else check_count("max_tokens", max_tokens, 0)
        return render(self._blocks(budget), budget)

    def to_dataframe(self) -> Any:
        """A pandas DataFrame with a row for each episode, fact and lesson."""
        return notebook().to_dataframe(self)

    def _within_budget(self) -> "Recall":
        """Without the lessons that the prompt has no room for."""
        if not self.lessons:
            return self
        return replace(self, lessons=self.lessons[: len(fit(self._blocks(), self.max_tokens)["lessons"])])

    def _blocks(self, max_tokens: int | None = None) -> list[Block]:
        # A lesson that keeps recurring is also a fact, which need not be said twice.
        told = {lesson.id for lesson in self.lessons}
        return [
            lesson_block(self.lessons, self.max_tokens if max_tokens is None else max_tokens),
            fact_block([fact for fact in self.facts if not (fact.sources and told.issuperset(fact.sources))]),
            episode_block(self.episodes, self.lessons),
        ]
