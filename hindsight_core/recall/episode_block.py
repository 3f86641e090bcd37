"""How episodes read in a prompt."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from hindsight_core.recall.blocks import Block
from hindsight_core.recall.hits import EpisodeHit

_LABELS = {"practice": "best practice", "conversation": "earlier conversation"}


def episode_block(hits: Sequence[EpisodeHit]) -> Block:
    counts = Counter[str]()
    dates: dict[str, datetime] = {}
    for hit in hits:
        text = f"{hit.episode.speaker}: {hit.text}" if hit.episode.speaker else hit.text
        label = hit.status or _LABELS.get(hit.kind)
        text = f"({label}) {text}" if label else text
        counts[text] += hit.count
        dates.setdefault(text, hit.at)
    lines = [
        f"- {dates[text].date()} {text}" + (f" ({count} like this)" if count > 1 else "")
        for text, count in counts.items()
    ]
    return Block("episodes", "Past tasks and notes", lines)
