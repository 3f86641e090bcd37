"""How the profile reads in a prompt."""

from collections.abc import Sequence
from datetime import UTC, tzinfo

from hindsight_core.recall.blocks import Block, corrected
from hindsight_core.semantic.profile.records import ProfileEntry

_HEADING = "About the user, mostly in their own words, oldest first"
_CAUTION = "keep to their standing requests; where lines differ, the later holds"
# No statement is longer, even in Chinese. A cut one could lose its "except".
_LINE_TOKENS = 450


def profile_block(entries: Sequence[ProfileEntry], max_tokens: int, zone: tzinfo = UTC) -> Block:
    return Block(
        "profile",
        _HEADING,
        [line_of(entry, zone) for entry in entries],
        line_tokens=max(_LINE_TOKENS, max_tokens * 3 // 4),
        tells=[{entry.id: version_of(entry)} for entry in entries],
        order=[entry.place for entry in entries],
        caution=_CAUTION,
    )


def version_of(entry: ProfileEntry) -> str:
    """It has the time: said again, an entry may take back what was said in between."""
    return f"{int(entry.at.timestamp() * 1000)} {entry.text}"


def line_of(entry: ProfileEntry, zone: tzinfo) -> str:
    label = "(pinned) " if entry.kind == "pinned" else ""
    speaker = f"{entry.speaker}: " if entry.speaker else ""
    ending = corrected(entry.at, entry.updated_at, zone)
    return f"- {entry.at.astimezone(zone).date().isoformat()} {label}{speaker}{entry.text}{ending}"
