"""The knobs of recall."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import tzinfo
from typing import Any, Self

from hindsight_core.model.checks import (
    MAX_TOP_K,
    check_choice,
    check_count,
    check_flag,
    check_number,
    check_timezone,
    wrong_type,
)
from hindsight_core.model.errors import InvalidInputError

Reranker = Callable[[str, list[str]], Sequence[float]]
"""Scores each text for the query, higher for better. With a `scripts` attribute, it is asked only in those."""


@dataclass(frozen=True, slots=True)
class Weights:
    """How much each part counts in a hit's score."""

    relevance: float = 0.9
    recency: float = 0.02
    task_type: float = 0.08

    def __post_init__(self) -> None:
        if not sum(check_number(f"The {f.name} weight", getattr(self, f.name), 0, 1_000) for f in fields(self)):
            raise InvalidInputError("All three weights are 0. Make at least one positive.")


PRESETS = {"default": Weights(), "classic": Weights(0.5, 0.3, 0.2), "task_focused": Weights(0.4, 0.3, 0.3)}


@dataclass(frozen=True, slots=True, kw_only=True)
class RecallOptions:
    """Defaults for every `recall`, which takes the same names to override them for one call."""

    top_k: int = 5
    max_tokens: int = 1_000
    weights: Weights | str = "default"
    """Or a preset's name: "default", "classic" or "task_focused"."""
    half_life_days: float = 30
    threshold: float | None = None
    """The cosine that counts as on topic. None uses the embedder's calibration."""
    strict_type: bool = True
    reranker: Reranker | None = None
    """Such as `hindsight_core.providers.LocalReranker()`. It is far slower, and ranks a little better."""
    timezone: str | tzinfo = "UTC"
    """The user's, such as "Europe/Berlin". It sets which day "yesterday" is, and the dates in a prompt."""

    def __post_init__(self) -> None:
        check_count("top_k", self.top_k, 1, MAX_TOP_K)
        check_count("max_tokens", self.max_tokens, 0)
        check_number("half_life_days", self.half_life_days, 0.001)
        check_flag("strict_type", self.strict_type)
        check_timezone("timezone", self.timezone)
        if self.reranker is not None and not callable(self.reranker):
            raise wrong_type("reranker", "a function from a query and texts to their scores", self.reranker)
        if self.threshold is not None:
            check_number("threshold", self.threshold, 0, 1)
        if isinstance(self.weights, str):
            check_choice("weights", self.weights, PRESETS)
        elif not isinstance(self.weights, Weights):
            raise wrong_type("weights", "a Weights or a preset's name", self.weights)

    @property
    def resolved_weights(self) -> Weights:
        return PRESETS[self.weights] if isinstance(self.weights, str) else self.weights

    @property
    def resolved_timezone(self) -> tzinfo:
        return check_timezone("timezone", self.timezone)

    def overridden(self, **values: Any) -> Self:
        given = {name: value for name, value in values.items() if value is not None}
        return replace(self, **given) if given else self
