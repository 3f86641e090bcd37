"""Finds a user's details, such as an address or an account's number, in the tool calls that were made with them."""

import re
from collections.abc import Sequence

from hindsight_core.episodic.echoes import blanked, with_steps_reworded
from hindsight_core.episodic.gists import Gist, details_of
from hindsight_core.episodic.records import Episode, Step
from hindsight_core.model.plain import leaves_of

_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_AROUND_CHARS = 60
_COMMON_DIGITS = 5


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
        """The task, and what went from its steps. Nothing does that it had before the memory, or from its request."""
        going = {
            detail
            for step in task.steps
            for detail, gist in self._in(step, task)
            if is_origin or (task.at >= gist.at and detail not in (task.request or "") and not _is_common(detail))
        }
        if not going:
            return task, []
        widest = [detail for detail in sorted(going) if not any(detail in other for other in going if other != detail)]
        return with_steps_reworded(task, lambda text: blanked(text, going, "…")), widest

    def call_in(self, task: Episode) -> str | None:
        """The words around the first detail in its steps."""
        for step in task.steps:
            for detail, _ in self._in(step, task):
                before, _, after = next(text for text in _strings_of(step) if detail in text).partition(detail)
                return f"{step.name}: {before[-_AROUND_CHARS:]}{detail}{after[:_AROUND_CHARS]}"
        return None

    def _in(self, step: Step, task: Episode) -> list[tuple[str, Gist]]:
        text = "\n".join(_strings_of(step)) if self._by_word else ""
        return [
            (detail, gist)
            for word in sorted(self._by_word.keys() & _ASCII_WORD.findall(text))
            for detail, gist in self._by_word[word]
            if not (gist.until and task.at > gist.until) and blanked(text, [detail], "") != text
        ]


def _is_common(detail: str) -> bool:
    """5000 may be a salary here, and a timeout there."""
    return detail.isdigit() and len(detail) <= _COMMON_DIGITS


def _strings_of(step: Step) -> list[str]:
    return [leaf for leaf in leaves_of([step.result, step.error, step.arguments]) if isinstance(leaf, str)]
