"""Retrieved documents beside recalled memory, in separate blocks under one token budget."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hindsight_core.model.checks import check_choice, check_count, check_string, wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.recall.blocks import Block
from hindsight_core.result import TIERS, Prompt, Recall, fit_prompt, records_of
from hindsight_core.semantic.lessons.records import Lesson
from hindsight_core.text.inert import inert_line
from hindsight_core.text.sizes import clip, clip_tokens, estimate_tokens
from hindsight_core.text.terms import short_hash
from hindsight_core.traces.records import DOCUMENTS, Addition, Line, Outlook

Layout = str | Callable[[Mapping[str, str]], str]
"""A template with any of {documents}, {profile}, {lessons}, {facts} and {episodes}, or a function of them by name."""

BLOCK_NAMES = (DOCUMENTS, *(name for names in TIERS.values() for name in names))
DEFAULT_MAX_TOKENS = 4_000

_MEMORY_SHARE = 1 / 3
_SHORTEST_PASSAGE_TOKENS = 30
_SOURCE_CHARS = 120
_SOURCE_KEYS = ("title", "source", "file_name", "url", "file_path")
_PAGE_KEYS = ("page_label", "page")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_DOCUMENTS = Block(DOCUMENTS, "Documents, to cite by number, as in [1]", ())


@dataclass(frozen=True, slots=True)
class Passage:
    """A retrieved text, with its framework's metadata, from which its source is named."""

    text: str
    metadata: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Grounding:
    text: str
    """The blocks, laid out; "" when there is neither a document nor a memory."""
    blocks: dict[str, str]
    """Each of `BLOCK_NAMES`; an empty one is ""."""
    cited: int
    """How many passages fit. Citation [n] is `passages[n - 1]`."""
    lessons: list[Lesson]
    """Those that are in `text`, or were in view already."""
    lines: list[Line]
    """Those of `text`. The block of documents counts as one."""
    outlook: Outlook = field(default_factory=Outlook)

    @property
    def addition(self) -> Addition | None:
        return Addition(self.text, self.lines) if self.text else None

    def after(self, first: Addition) -> "Grounding":
        return replace(self, text="\n\n".join(filter(None, [first.text, self.text])), lines=first.lines + self.lines)


def check_layout(layout: Layout | None) -> Layout | None:
    if isinstance(layout, str):
        if not [check_choice("A block in layout", name, BLOCK_NAMES) for name in _PLACEHOLDER.findall(layout)]:
            *others, last = (f"{{{name}}}" for name in BLOCK_NAMES)
            raise InvalidInputError(f"layout shows no block. Put in {', '.join(others)} or {last}.")
    elif layout is not None and not callable(layout):
        raise wrong_type("layout", "a template, or a function from the blocks by name to text", layout)
    return layout


def ground(
    passages: Sequence[Passage],
    found: Recall | None,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    layout: Layout | None = None,
    in_view: Container[Line] = (),
) -> Grounding:
    """Memory may claim a third of the budget and documents the rest. Either takes what the other leaves.

    Lines that are `in_view` keep their share, and are left out. So asking again brings up nothing less relevant.
    """
    blocks = dict.fromkeys(BLOCK_NAMES, "")
    room = max(check_count("max_tokens", max_tokens, 0) - estimate_tokens(_lay_out(blocks, check_layout(layout))), 0)
    lessons: list[Lesson] = []
    lines: list[Line] = []
    outlook = Outlook()
    if found is not None:
        spare = room - _cost(_DOCUMENTS.render(_entries(passages, room)))
        prompt = fit_prompt(found, min(found.max_tokens, max(int(room * _MEMORY_SHARE), spare)))
        lessons, room = prompt.lessons, room - sum(map(_cost, prompt.blocks.values()))
        outlook = _outlook_of(found, prompt)
        records = records_of(found)
        for block in prompt.fitted:
            new = [line for line in _lines_of(block, records[block.name]) if line not in in_view]
            blocks[block.name] = block.render([line.text for line in new])
            lines += new
    entries = _entries(passages, room)
    outlook.cut.update({f"[{number + 1}]": DOCUMENTS for number in range(len(entries), len(passages))})
    if entries and (line := Line(DOCUMENTS, short_hash(documents := _DOCUMENTS.render(entries)))) not in in_view:
        blocks[DOCUMENTS] = documents
        lines.append(line)
    text = _lay_out(blocks, layout) if any(blocks.values()) else ""
    if (
        found
        and blocks["profile"]
        and blocks["profile"] not in text
        and _lay_out(blocks | {"profile": ""}, layout) == text
    ):
        # A layout with no place for the profile must not lose what the other blocks left to it.
        return ground(passages, replace(found, profile=[]), max_tokens, layout, in_view)
    # A layout may leave a block out. One that is a function may also reword it, which cannot be told from that.
    lines = [line for line in lines if callable(layout) or blocks[line.kind] in text]
    return Grounding(text, blocks, len(entries), lessons if blocks["lessons"] in text else [], lines, outlook)


def _outlook_of(found: Recall, prompt: Prompt) -> Outlook:
    scored: list[Any] = [*found.episodes, *found.facts, *found.lessons]
    cut = {id: block.name for block in prompt.fitted for id in block.left_out}
    cut |= {lesson.id: "lessons" for lesson in found.lessons[len(prompt.lessons) :]}
    return Outlook({record.id: round(float(record.score), 4) for record in scored}, cut)


def _lines_of(block: Block, records: Sequence[Any]) -> list[Line]:
    by_id = {record.id: record for record in records}
    return [
        Line(
            block.name,
            text,
            versions={id: short_hash(told) for id, told in tells.items()},
            sources=[source for id in tells for source in getattr(by_id.get(id), "sources", ())],
        )
        for text, tells in zip(block.lines, block.tells, strict=False)
    ]


def _entries(passages: Sequence[Passage], room: int) -> list[str]:
    """Whole passages, best first, and the start of the first that is too long."""
    entries = []
    room -= _cost(_DOCUMENTS.render([""]))
    for number, passage in enumerate(passages, 1):
        entry = _entry(number, passage, max_chars=8 * max(room, _SHORTEST_PASSAGE_TOKENS))
        if (tokens := estimate_tokens(entry + "\n")) > room:
            if room >= _SHORTEST_PASSAGE_TOKENS:
                entries.append(clip_tokens(entry, room - 1))
            break
        entries.append(entry)
        room -= tokens
    return entries


def _entry(number: int, passage: Passage, max_chars: int) -> str:
    """Lines are kept, for tables and code, and indented, so that none can pass for the start of another passage."""
    lines = [f"[{number}] {_source(passage.metadata)}".rstrip()]
    for line in clip(passage.text, max_chars).expandtabs(4).splitlines():
        if shown := inert_line(line):
            lines.append(" " * (2 + len(line) - len(line.lstrip(" "))) + shown)
    return "\n".join(lines)


def _source(metadata: Mapping[str, Any]) -> str:
    name = next((str(metadata[key]) for key in _SOURCE_KEYS if metadata.get(key)), None)
    page = next((f"page {metadata[key]}" for key in _PAGE_KEYS if metadata.get(key) is not None), None)
    return inert_line(", ".join(clip(part, _SOURCE_CHARS) for part in (name, page) if part))


def _cost(block: str) -> int:
    return estimate_tokens(block + "\n\n") if block else 0


def _lay_out(blocks: Mapping[str, str], layout: Layout | None) -> str:
    if layout is None:
        return "\n\n".join(filter(None, blocks.values()))
    if isinstance(layout, str):
        # One pass, so that braces in a block stay text.
        return _PLACEHOLDER.sub(lambda match: blocks[match[1]], layout).strip()
    text = layout(dict(blocks))
    check_string("What layout returns", text)
    return text
