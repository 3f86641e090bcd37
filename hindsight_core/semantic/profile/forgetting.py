"""Takes a forgotten entry's words out of their episodes, so that they are neither recalled nor read again."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.summary import derive_summary
from hindsight_core.kind import MemoryFilter
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.profile.records import Saying

_TRAILING = r"[\s.,;:!?。，；：！？、]*"
_WORD = re.compile(r"\w")


def cut_out(
    journal: Journal,
    erase: Callable[[Scope, Sequence[str]], bool],
    scope: Scope,
    sayings: Sequence[Saying],
    beside: Iterable[str],
) -> None:
    """An episode that said nothing else is erased. So is an archived or purged task, which a practice may quote.

    `beside` are the other statements in those episodes, which may begin with the same words.
    """
    texts = {saying.text for saying in sayings}
    kept_whole = {text for text in beside if any(gone in text for gone in texts)} - texts
    pattern = re.compile(f"({_any_of(kept_whole)})|(?<![A-Za-z0-9])(?:{_any_of(texts)})(?![A-Za-z0-9]){_TRAILING}")
    sources = sorted({saying.source for saying in sayings})
    summaries = [
        id
        for session in sorted({saying.session_id for saying in sayings if saying.session_id})
        for id in journal.table.ids(scope, MemoryFilter(kind="conversation", session_id=session))
    ]
    stored = journal.table.get(scope, [*sources, *journal.table.children(scope, sources), *summaries], with_steps=True)
    pins = {saying.source for saying in sayings if saying.kind == "pinned"}
    cut = {id: None if id in pins else _without(pattern, episode) for id, episode in stored.items()}
    erase(scope, [id for id in dict.fromkeys([*sources, *cut]) if cut.get(id) is None])
    kept = [episode for episode in cut.values() if episode and cut.get(episode.parent_id or episode.id)]
    # A task's turns are removed with it, and so are written again with it, changed or not.
    if rewritten := [episode for episode in kept if episode.parent_id or episode != stored[episode.id]]:
        journal.write(scope, rewritten, is_erasure=True)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _without(pattern: re.Pattern[str], episode: Episode) -> Episode | None:
    def rest(text: str | None) -> str | None:
        left = pattern.sub(r"\1", text or "")
        return text if left == text else left.strip() if _WORD.search(left) else None

    if episode.archived_into:
        return None
    if episode.kind == "task":
        # Recall shows what a tool returned, which may repeat what it was told.
        steps = tuple(
            replace(s, arguments=_cut(pattern, s.arguments), result=_cut(pattern, s.result)) for s in episode.steps
        )
        task = replace(episode, request=rest(episode.request), answer=rest(episode.answer), steps=steps)
        return replace(task, text=derive_summary(task, task.answer))
    text = rest(episode.text)
    return replace(episode, text=text) if text else None


def _cut(pattern: re.Pattern[str], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cut(pattern, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_cut(pattern, item) for item in value]
    return pattern.sub(r"\1", value) if isinstance(value, str) else value
