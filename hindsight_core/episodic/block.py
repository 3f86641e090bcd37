"""How episodes read in a prompt."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from datetime import UTC, datetime, tzinfo
from types import MappingProxyType

from hindsight_core.episodic.occasions import is_burst, outlook_words, seen_words
from hindsight_core.episodic.records import EpisodeHit, with_speaker
from hindsight_core.recall.blocks import Block
from hindsight_core.text.terms import terms_of

_LABELS = {"practice": "best practice", "conversation": "earlier conversation"}


def episode_block(
    hits: Sequence[EpisodeHit],
    told: Set[str],
    zone: tzinfo = UTC,
    quoted: Mapping[str, Sequence[str]] = MappingProxyType({}),
) -> Block:
    """Nothing is told twice.

    Args:
        told: The ids of the lessons beside the block.
        quoted: By episode id, the sentences that another block shows.
    """
    counts = Counter[str]()
    dates: dict[str, datetime] = {}
    tells: dict[str, dict[str, str]] = {}
    for hit in hits:
        in_burst = is_burst(hit.occasions, hit.count)
        if not (in_burst and hit.lesson_id in told) and not _is_told(hit, quoted.get(hit.id, ())):
            text = _text(hit)
            counts[text] += 1 if in_burst else hit.count
            dates.setdefault(text, hit.at)
            tells.setdefault(text, {})[hit.id] = hit.text
    lines = [
        f"- {dates[text].astimezone(zone).date()} {text}" + (f" ({count} like this)" if count > 1 else "")
        for text, count in counts.items()
    ]
    return Block("episodes", "Past tasks and notes", lines, tells=list(tells.values()))


def _is_told(hit: EpisodeHit, sentences: Sequence[str]) -> bool:
    return bool(sentences) and hit.kind != "task" and set(terms_of(hit.text)) <= set(terms_of(" ".join(sentences)))


def _text(hit: EpisodeHit) -> str:
    text = with_speaker(hit.episode)
    label = hit.status or _LABELS.get(hit.kind)
    if hit.occasions is not None:
        label = f"{label}, {seen_words(hit.occasions, hit.count)}"
        if hit.later_successes or is_burst(hit.occasions, hit.count):
            label += outlook_words(hit.later_successes)
    return f"({label}) {text}" if label else text
