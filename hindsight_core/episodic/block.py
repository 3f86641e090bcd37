"""How episodes read in a prompt."""

from collections import Counter
from collections.abc import Sequence, Set
from datetime import UTC, datetime, tzinfo

from hindsight_core.episodic.occasions import is_burst, outlook_words, seen_words
from hindsight_core.episodic.records import EpisodeHit, with_speaker
from hindsight_core.recall.blocks import Block

_LABELS = {"practice": "best practice", "conversation": "earlier conversation"}


def episode_block(hits: Sequence[EpisodeHit], told: Set[str], zone: tzinfo = UTC) -> Block:
    """A burst is not told twice. `told` has the ids of the lessons beside the block."""
    counts = Counter[str]()
    dates: dict[str, datetime] = {}
    tells: dict[str, dict[str, str]] = {}
    for hit in hits:
        in_burst = is_burst(hit.occasions, hit.count)
        if not (in_burst and hit.lesson_id in told):
            text = _text(hit)
            counts[text] += 1 if in_burst else hit.count
            dates.setdefault(text, hit.at)
            tells.setdefault(text, {})[hit.id] = hit.text
    lines = [
        f"- {dates[text].astimezone(zone).date()} {text}" + (f" ({count} like this)" if count > 1 else "")
        for text, count in counts.items()
    ]
    return Block("episodes", "Past tasks and notes", lines, tells=list(tells.values()))


def _text(hit: EpisodeHit) -> str:
    text = with_speaker(hit.episode)
    label = hit.status or _LABELS.get(hit.kind)
    if hit.occasions is not None:
        label = f"{label}, {seen_words(hit.occasions, hit.count)}"
        if hit.later_successes or is_burst(hit.occasions, hit.count):
            label += outlook_words(hit.later_successes)
    return f"({label}) {text}" if label else text
