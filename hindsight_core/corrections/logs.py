"""Takes a forgotten memory's words out of the conversations that Hindsight stores. Every message keeps its place."""

import json
import re
from collections.abc import Callable, Collection, Sequence, Set
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from hindsight_core.corrections.sweep import Sweep
from hindsight_core.episodic.echoes import blanked, reworded, without
from hindsight_core.model.messages import Message, call_arguments, content_text
from hindsight_core.text.inert import BLOCK_PREFIX

FORGOTTEN = "[forgotten]"

# What a provider reads for its form, and not for its words.
_STRUCTURAL = frozenset(
    ["role", "type", "block_type", "id", "name", "tool_call_id", "tool_calls", "signature", "status", "url", "data"]
)
_ARGUMENTS = ("arguments", "args", "input", "tool_kwargs")
_SEARCH_TOOLS = ("memory_recall", "memory_list")
_THINKING = ("thinking", "reasoning", "reasoning_content", "non_standard")
_SUMMARISED = ("summary", "first_answer", "masked")
_LISTED_ID = re.compile(r"\[id ([^\]\n]{1,250})\]")
_STORED_ID = re.compile(r"[\w ]{1,30} with id (\S{1,200})\.")

Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Rewording:
    """Of one scope's logs.

    Args:
        ids: The memories that go, with their echoes.
        sessions: The conversations in which they were said. A person's words are cut only there.
        reach: Which of the other conversations are read: "none", the "answers" in them, or "all", for a note that
            names no conversation.
    """

    sweep: Sweep
    ids: Set[str]
    sessions: Collection[str]
    reach: str

    def __call__(self, id: str, messages: list[Message], records: list[Record]) -> tuple[list[Message], list[Record]]:
        was_said_here = id in self.sessions
        if self.reach == "none" and not was_said_here:
            return messages, records
        gone = [text for cut in self.sweep.cuts if cut.before.session_id == id for text in cut.gone]
        results = (message for message in messages if message["role"] == "tool")
        writes = {m.get("tool_call_id") for m in results if (s := _STORED_ID.match(_text(m))) and s[1] in self.ids}
        new, request = [], ""
        for message in messages:
            request = _text(message) if message["role"] == "user" else request
            message = self._in_calls(message, writes, gone) if message.get("tool_calls") else message
            new.append(_in_words(message, self._rewording(message["role"], request, was_said_here, gone)))
        return new, [record | self._in_record(record, gone) for record in records]

    def _rewording(self, role: str, request: str, was_said_here: bool, gone: list[str]) -> Callable[[str], str]:
        echoes = self.sweep.echoes

        def reword(text: str) -> str:
            if role == "tool" and f"<{BLOCK_PREFIX}" in text:
                text = "\n".join(map(self._in_listing, text.split("\n")))
            if not (gone or echoes.marks_in(text)):
                return text
            if role == "assistant":
                is_reply_to_it = was_said_here and bool(echoes.quoted_in(request))
                text = self._without_echoes(text, request, is_reply_to_it=is_reply_to_it)
            elif role == "user":
                # The rest of it stays, since it may be the very request that the agent is working on.
                text = echoes.with_requests_blanked(text, FORGOTTEN)
            is_reached = was_said_here or self.reach == "all" or role in ("assistant", "tool")
            return blanked(text, [*gone, *echoes.quoted_in(text)], FORGOTTEN) if is_reached else text

        return reword

    def _without_echoes(self, text: str, request: str, **context: bool) -> str:
        echoes, now = self.sweep.echoes, datetime.now(UTC)
        left = without(text, lambda sentence: echoes.repeats(sentence, request, now, **context), [])
        return left or (FORGOTTEN if text.strip() else text)

    def _in_listing(self, line: str) -> str:
        """A line that a memory tool gave."""
        is_gone = not self.ids.isdisjoint(_LISTED_ID.findall(line))
        is_gone = is_gone or any(text in line for cut in self.sweep.cuts for text in cut.gone if line.startswith("- "))
        return f"- {FORGOTTEN}" if is_gone else line

    def _in_calls(self, message: Message, writes: Set[object], gone: list[str]) -> Message:
        """A provider's own copies of the calls, anywhere in the message, change with them."""
        changes = []
        for call in message["tool_calls"]:
            before = call_arguments(call)
            if call.get("id") in writes:
                after = {"content": FORGOTTEN}
            elif call["function"].get("name") in _SEARCH_TOOLS:
                after = reworded(before, partial(self.sweep.echoes.with_marks_blanked, blank=FORGOTTEN))
            else:
                after = reworded(before, lambda text: self._without_quotes(blanked(text, gone, FORGOTTEN)))
            changes += [(before, after)] * (after != before)
        return dict(_with_arguments(message, changes)) if changes else message

    def _in_record(self, record: Record, gone: list[str]) -> Record:
        def reword(text: str) -> str:
            return self._without_echoes(self._without_quotes(blanked(text, gone, FORGOTTEN)), "", is_about_user=True)

        return {key: reworded(record[key], reword) for key in _SUMMARISED if key in record}

    def _without_quotes(self, text: str) -> str:
        return blanked(text, self.sweep.echoes.quoted_in(text), FORGOTTEN)


def _with_arguments(value: Any, changes: Sequence[tuple[Any, Any]], key: str = "") -> Any:
    if key in _ARGUMENTS:
        arguments = call_arguments({"function": {"arguments": value}})
        for after in (after for before, after in changes if before == arguments):
            is_json = isinstance(value, str) and not isinstance(after, str)
            return json.dumps(after, ensure_ascii=False) if is_json else after
    if isinstance(value, dict):
        return {name: _with_arguments(item, changes, name) for name, item in value.items()}
    return [_with_arguments(item, changes) for item in value] if isinstance(value, list) else value


def _in_words(value: Any, reword: Callable[[str], str]) -> Any:
    """Thinking is signed, so it cannot be edited: a block that would change is left out."""
    if isinstance(value, dict):
        return {key: item if key in _STRUCTURAL else _in_words(item, reword) for key, item in value.items()}
    if isinstance(value, list):
        parts = ((old, _in_words(old, reword)) for old in value)
        kept = [new for old, new in parts if new == old or not (isinstance(old, dict) and old.get("type") in _THINKING)]
        return kept or ([{"type": "text", "text": FORGOTTEN}] if value else [])
    return reword(value) if isinstance(value, str) else value


def _text(message: Message) -> str:
    return content_text(message.get("content"))
