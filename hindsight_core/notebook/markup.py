"""Small HTML and SVG parts. Whatever is not `Html` already is escaped.

Styles are inline and colours are mid-tones or see-through, so that one output suits a light and a dark page.
"""

import html
from base64 import b64encode
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from hindsight_core.text.inert import visible
from hindsight_core.text.scripts import count_unspaced
from hindsight_core.text.sizes import clip

BLUE, GREEN, RED, AMBER, PURPLE, GREY = "#3572c6", "#23834b", "#c8423b", "#a86a0c", "#8256c7", "#6b7480"
INK = "#7f8893"
RULE = "rgba(128,128,128,0.3)"
MOST_ROWS = 50
_LONGEST_TEXT = 600
_MOST_IDS = 6


class Html(str):
    """Markup that this package made."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    listed = "".join(f' {key.rstrip("_").replace("_", "-")}="{_escaped(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{listed}>{''.join(map(_escaped, children))}</{name}>")


def panel(title: str, *children: object) -> Html:
    style = (
        f"border:1px solid {RULE};border-radius:8px;padding:10px 14px;max-width:900px;font-size:13px;line-height:1.45"
    )
    # The classes keep MathJax from reading prices as formulas.
    return tag("div", tag("div", tag("b", title)), *children, style=style, class_="tex2jax_ignore mathjax_ignore")


def heading(text: str) -> Html:
    return tag("div", text.upper(), style=f"margin:12px 0 4px;font-size:11px;font-weight:600;color:{INK}")


def faint(text: object) -> Html:
    return tag("span", text, style=f"color:{INK}")


def chip(text: str, colour: str) -> Html:
    style = f"background-color:{colour};color:#fff;border-radius:9px;padding:1px 8px;font-size:11px;white-space:nowrap"
    return tag("span", text, style=style)


def swatch(colour: str, width: float, **attributes: object) -> Html:
    style = f"display:inline-block;height:10px;width:{max(width, 0):.1f}px;background-color:{colour}"
    return tag("span", style=style, **attributes)


def short(text: str) -> str:
    return clip(text, _LONGEST_TEXT)


def when(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def copyable(id: str) -> Html:
    """Never cut short, and one click selects it. An id that a page cannot show is written as a Python literal."""
    style = "font-family:monospace;font-size:12px;white-space:pre-wrap;user-select:all;-webkit-user-select:all"
    # As a block of its own, it moves to the next line whole and does not break at a hyphen.
    return tag(
        "span",
        id if id.isprintable() else repr(id),
        style=f"display:inline-block;max-width:100%;word-wrap:break-word;{style}",
    )


def labelled_ids(label: str, ids: Sequence[str], most: int = _MOST_IDS) -> Html:
    """Empty if there are none."""
    if not ids:
        return Html()
    rest = f" and {len(ids) - most:,} more" if len(ids) > most else ""
    return tag("span", f"{label} ", Html(", ".join(map(copyable, ids[:most]))), rest)


def notes(*parts: object) -> Html:
    """A line of small print, of the parts that are not empty."""
    line = Html(" · ".join(_escaped(part) for part in parts if part))
    return tag("div", line, style=f"color:{INK};font-size:12px;overflow-wrap:anywhere")


def noted(text: object, *parts: object) -> Html:
    return tag("div", tag("div", text), notes(*parts))


def left_out(count: int, which: str = "more") -> Html:
    return tag("div", faint(f"{count:,} {which} not shown"), style="margin-top:4px") if count > 0 else Html()


def verbatim(text: str) -> Html:
    style = f"font-family:monospace;font-size:12px;margin-top:6px;padding:8px;border:1px solid {RULE};border-radius:4px"
    return tag("div", text, style=f"white-space:pre-wrap;overflow-wrap:anywhere;{style}")


def rows(widths: Sequence[int | None], lines: Iterable[Sequence[object]], *, is_ruled: bool = True) -> Html:
    """A table of divs, which the page's own table styles leave alone. A width of None takes the room that is left."""
    styles = [f"flex:0 0 {width}px" if width else "flex:1 1 0;min-width:0;overflow-wrap:anywhere" for width in widths]
    row_style = "display:flex;gap:12px" + f";padding:5px 0;border-top:1px solid {RULE}" * is_ruled
    return tag(
        "div",
        *(
            tag(
                "div",
                *(tag("div", cell, style=style) for cell, style in zip(line, styles, strict=True)),
                style=row_style,
            )
            for line in lines
        ),
    )


def picture(width: float, height: float, description: str, *shapes: Html) -> Html:
    """An image rather than inline SVG, which Jupyter removes from a notebook that it has not run itself."""
    size = {"width": round(width), "height": round(height)}
    svg = tag("svg", *shapes, xmlns="http://www.w3.org/2000/svg", font_family="sans-serif", font_size=12, **size)
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return Html(f'<img src="{source}" alt="{_escaped(description)}" style="max-width:100%;margin-top:8px">')


def text_width(text: str) -> float:
    return 6.6 * len(text) + 5.6 * count_unspaced(text)


def _escaped(value: object) -> str:
    # XML refuses these four, which are harmless elsewhere.
    unfit = dict.fromkeys(map(ord, "\x0b\x0c\ufffe\uffff"), " ")
    return value if isinstance(value, Html) else html.escape(visible(str(value)).translate(unfit))
