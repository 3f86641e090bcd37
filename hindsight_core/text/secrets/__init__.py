"""Finds where a text holds secrets. Each pattern reads a bounded stretch, or reads it once, so time is linear."""

from collections.abc import Iterable
from itertools import chain

from hindsight_core.text.secrets.commands import in_commands
from hindsight_core.text.secrets.labelled import after_names
from hindsight_core.text.secrets.layouts import in_layouts
from hindsight_core.text.secrets.shapes import of_known_shapes
from hindsight_core.text.secrets.values import Span

_SHORTEST_TEXT = 6


def find_secrets(text: str) -> list[Span]:
    if len(text) < _SHORTEST_TEXT:
        return []
    # The dotted capital I is the one letter that grows in lower case, which would shift the places.
    lowered = text.replace("İ", "I").lower()
    finders = of_known_shapes, after_names, in_commands, in_layouts
    return merged(chain.from_iterable(find(text, lowered) for find in finders))


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch made one."""
    apart: list[Span] = []
    for start, end in sorted(spans):
        if apart and start <= apart[-1][1]:
            apart[-1] = apart[-1][0], max(apart[-1][1], end)
        else:
            apart.append((start, end))
    return apart
