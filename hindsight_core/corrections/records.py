"""The report of an update or an erasure."""

from dataclasses import dataclass, field
from typing import Literal

from hindsight_core.model.display import Displayed
from hindsight_core.text.sizes import clip, one_line

Reason = Literal["said it", "asked to store it", "repeated it", "derived from it", "mentions it"]

LIMITS = (
    "Echoes are found by their words. This cannot find a copy in other words or another language, most tool "
    "calls, or what is outside this store, such as a framework's checkpoints, a provider's logs and backups."
)
_LINE_CHARS = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Echo:
    """Another memory that holds the same words."""

    id: str
    kind: str
    """"fact", "lesson", "profile", or an episode's kind."""
    reason: Reason
    text: str
    """The words that went or, if it was left, that mention the memory."""
    is_whole: bool = False
    """Whether nothing is left of it."""
    user_id: str
    agent_id: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Correction(Displayed):
    """What `update` or `forget` did or, in a dry run, would do. `str()` says it in words."""

    id: str
    before: str = field(repr=False)
    text: str | None = field(repr=False)
    """What it says now. None if it is forgotten."""
    dry_run: bool = False
    removed: list[Echo] = field(default_factory=list, repr=False)
    left: list[Echo] = field(default_factory=list, repr=False)
    """Those that mention it too, but may stand on their own. Forget or update them by their ids."""
    traces: int = 0
    """How many traces were erased."""
    conversations: list[str] = field(default_factory=list)
    """The ids of the stored conversations that its words were cut from."""
    warning: str | None = None

    @property
    def headline(self) -> str:
        verbs = ("Updated", "Would update") if self.text is not None else ("Forgot", "Would forget")
        return f"{verbs[self.dry_run]} {self.id}"

    def __str__(self) -> str:
        lines = [f"{self.headline}: {_short(self.before)}".removesuffix(": ")]
        if self.text not in (None, self.before):
            lines.append(f"Now: {_short(self.text or '')}")
        if self.removed:
            lines += ["Would also go:" if self.dry_run else "Also gone:", *map(_line, self.removed)]
        if self.traces:
            lines.append(f"Traces {'to erase' if self.dry_run else 'erased'}: {self.traces:,}")
        if self.conversations:
            lines.append(f"{'To cut' if self.dry_run else 'Cut'} from conversations: {', '.join(self.conversations)}")
        if self.left:
            lines += [
                "Left, though they mention it. Forget any that is wrong or, unless it is a task, update it:",
                *map(_line, self.left),
            ]
        lines += filter(None, [self.warning])
        return "\n".join(lines if self.text == self.before else [*lines, LIMITS])


def _line(echo: Echo) -> str:
    extent = "" if echo.is_whole or echo.reason == "mentions it" else ", this part"
    reason = "" if echo.reason == "mentions it" else f", {echo.reason}"
    return f"  {echo.id} ({echo.kind}{reason}{extent}): {_short(echo.text)}"


def _short(text: str) -> str:
    return clip(one_line(text[: 4 * _LINE_CHARS]), _LINE_CHARS)
