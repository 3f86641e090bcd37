"""What `recall` returns."""

from dataclasses import dataclass, field

from hindsight_core.model.checks import check_count
from hindsight_core.recall.blocks import Block, render
from hindsight_core.recall.episode_block import episode_block
from hindsight_core.recall.hits import EpisodeHit


@dataclass(frozen=True, slots=True, kw_only=True)
class Recall:
    """Each list is best first."""

    episodes: list[EpisodeHit] = field(default_factory=list)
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
        return render(
            self._blocks(), self.max_tokens if max_tokens is None else check_count("max_tokens", max_tokens, 0)
        )

    def _blocks(self) -> list[Block]:
        return [episode_block(self.episodes)]
