"""A conversation: its tokens over the run, and the view that the model gets now."""

from collections.abc import Sequence
from itertools import accumulate

from hindsight_core.model.messages import Message, content_text
from hindsight_core.notebook.markup import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    INK,
    PURPLE,
    RULE,
    Html,
    chip,
    faint,
    heading,
    panel,
    picture,
    rows,
    tag,
)
from hindsight_core.text.sizes import clip, estimate_tokens
from hindsight_core.working import Condensation, Session
from hindsight_core.working.content import message_tokens

_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 820, 200, 50, 12, 36
_ROLE_COLOURS = {"user": BLUE, "assistant": PURPLE, "tool": GREEN}
_LATEST_SHOWN = 6
_MESSAGE_CHARS = 160


def session_html(session: Session) -> Html:
    """Only reads: looking at a conversation never condenses it."""
    messages, condensations, stats = session.messages(), session.condensations(), session.stats()
    title = f"Conversation {session.id}"
    if not messages:
        return panel(title, faint("No messages yet."))
    sizes = [message_tokens(message, estimate_tokens) for message in messages]
    facts = (
        f"{len(messages):,} messages, {sum(sizes):,} tokens in all. After {len(condensations):,} condensations, "
        f"the model sees {stats.view_messages:,} messages, {stats.view_tokens:,} tokens."
    )
    parts = [faint(facts), heading("Tokens in the view"), _chart(sizes, condensations, stats.view_tokens)]
    if condensations and (summary := condensations[-1].summary):
        style = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:19px;max-height:228px;overflow:auto"
        parts += heading("Summary of what left the view"), tag("div", summary, style=style)
    parts += heading("Latest messages"), rows([72, None], map(_message_row, messages[-_LATEST_SHOWN:]))
    return panel(title, *parts)


def _message_row(message: Message) -> list[object]:
    calls = (
        f"{call['function']['name']}({call['function'].get('arguments', '')})"
        for call in message.get("tool_calls") or []
    )
    text = " ".join([content_text(message.get("content")), *calls])
    return [chip(message["role"], _ROLE_COLOURS.get(message["role"], GREY)), clip(text, _MESSAGE_CHARS)]


def _curve(sizes: Sequence[int], condensations: Sequence[Condensation], now: int) -> list[tuple[int, float]]:
    """Exact at each condensation and at the end; in between, the growth is shared out by the messages' sizes."""
    points: list[tuple[int, float]] = [(0, 0)]
    for end, before, after in [
        *((c.through, c.tokens_before, c.tokens_after) for c in condensations),
        (len(sizes), now, now),
    ]:
        start, level = points[-1]
        grown = list(accumulate(sizes[start:end]))
        points += [
            (start + n, level + (before - level) * so_far / max(grown[-1], 1)) for n, so_far in enumerate(grown, 1)
        ]
        points.append((end, after))
    return points


def _chart(sizes: Sequence[int], condensations: Sequence[Condensation], now: int) -> Html:
    points = _curve(sizes, condensations, now)
    highest, floor = max(max(tokens for _, tokens in points), 1), _HEIGHT - _BOTTOM

    def x(message: float) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - 20) * message / len(sizes), 1)

    def y(tokens: float) -> float:
        return round(floor - (floor - _TOP) * tokens / highest, 1)

    line = " ".join(f"{x(message)},{y(tokens)}" for message, tokens in points)
    shapes = [
        tag("polygon", points=f"{line} {x(len(sizes))},{floor}", fill=BLUE, fill_opacity=0.18),
        tag("polyline", points=line, fill="none", stroke=BLUE, stroke_width=1.6),
        *(tag("circle", cx=x(c.through), cy=y(c.tokens_before), r=3.5, fill=AMBER) for c in condensations),
        tag("text", "messages", x=x(len(sizes) / 2), y=_HEIGHT - 4, fill=INK, text_anchor="middle"),
    ]
    if condensations:
        shapes.append(
            tag(
                "text",
                tag("tspan", "● ", fill=AMBER),
                "condensed",
                x=_WIDTH - 20,
                y=_HEIGHT - 4,
                fill=INK,
                text_anchor="end",
            )
        )
    for tokens in _ticks(highest):
        shapes.append(tag("line", x1=_LEFT, x2=x(len(sizes)), y1=y(tokens), y2=y(tokens), stroke=RULE))
        shapes.append(tag("text", f"{tokens:,}", x=_LEFT - 6, y=y(tokens) + 4, fill=INK, text_anchor="end"))
    shapes += (tag("text", f"{n:,}", x=x(n), y=floor + 16, fill=INK, text_anchor="middle") for n in _ticks(len(sizes)))
    return picture(_WIDTH, _HEIGHT, f"Tokens in the view over {len(sizes)} messages", *shapes)


def _ticks(highest: float) -> range:
    step = next(first * 10**power for power in range(20) for first in (1, 2, 5) if first * 10**power >= highest / 6)
    return range(0, int(highest) + 1, step)
