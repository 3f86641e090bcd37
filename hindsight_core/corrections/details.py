"""Finds a user's details, such as an address or an account's number, in the tool calls that were made with them."""

import re
from collections.abc import Sequence

from hindsight_core.episodic.echoes import blanked, reworded, with_steps_reworded
from hindsight_core.episodic.gists import Gist, details_of
from hindsight_core.episodic.records import Episode, Step

_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_AROUND_CHARS = 60


class Details:
    """Those of some gists."""

    def __init__(self, gists: Sequence[Gist]) -> None:
        self._by_word: dict[str, list[tuple[str, Gist]]] = {}
        for gist in gists:
            for detail in details_of(gist):
                if word := max(_ASCII_WORD.findall(detail), key=lambda word: (word.isdigit(), len(word)), default=""):
                    self._by_word.setdefault(word, []).append((detail, gist))

    @property
    def words(self) -> list[str]:
        """A text that has a detail has one of these."""
        return sorted(self._by_word)

    def cut(self, task: Episode, *, is_origin: bool) -> tuple[Episode, list[str]]:
        """The task, and what went from its steps. A detail that its own request gave did not come from the memory."""
        found = {detail for step in task.steps for detail in self._in(step, task)}
        going = sorted(detail for detail in found if is_origin or detail not in (task.request or ""))
        if not going:
            return task, []
        widest = [detail for detail in going if not any(detail in other for other in going if other != detail)]
        return with_steps_reworded(task, lambda text: blanked(text, going, "…")), widest

    def call_in(self, task: Episode) -> str | None:
        """The words around the first detail in its steps."""
        for step in task.steps:
            for detail in self._in(step, task):
                before, _, after = next(text for text in _strings_of(step) if detail in text).partition(detail)
                return f"{step.name}: {before[-_AROUND_CHARS:]}{detail}{after[:_AROUND_CHARS]}"
        return None

    def _in(self, step: Step, task: Episode) -> list[str]:
        text = "\n".join(_strings_of(step)) if self._by_word else ""
        return [
            detail
            for word in sorted(self._by_word.keys() & _ASCII_WORD.findall(text))
            for detail, gist in self._by_word[word]
            if not (gist.until and task.at > gist.until) and blanked(text, [detail], "") != text
        ]


def _strings_of(step: Step) -> list[str]:
    strings: list[str] = []
    reworded([step.result, step.error, step.arguments], strings.append)
    return strings
