"""Measuring and shortening one message. A message that needs no change comes back as the same object."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from hindsight_core.model.messages import Message, call_arguments
from hindsight_core.model.plain import as_text, plain
from hindsight_core.text.sizes import clip, shorten_middle
from hindsight_core.working.attachments import IMAGE_PARTS, MEDIA_PARTS
from hindsight_core.working.identifiers import is_guessable, names_in
from hindsight_core.working.inline_calls import inline_calls, with_calls

TokenCounter = Callable[[str], int]

FRAME_TOKENS = 4
"""What providers add around each message and each call."""
_MEDIA_TOKENS = 1_000
_LEAST_FOR_NAMES = 1_000
_SCANNED_CHARS = 100_000
_IMAGE_NOTE = "[An image was left out here.]"
_TEXTS = ("text", "input_text", "output_text")
_THINKING_FIELDS = ("reasoning_content", "reasoning", "thinking_blocks")
_ONLY_WORDS = {"role", "content", "id", "name", "tool_call_id", "status"}
_OPAQUE = ("type", "signature", "thought_signature", "encrypted_content", "extras")
_KEPT_NOTES = 4_096

_notes: dict[tuple[int, int, int], str] = {}


def message_tokens(message: Message, count: TokenCounter) -> int:
    content = message.get("content")
    if isinstance(content, str) and message.keys() <= _ONLY_WORDS:
        return FRAME_TOKENS + (count(content) if content else 0)
    if inline := inline_calls(message):
        content = [part for position, part in enumerate(message["content"]) if position not in inline]
    tokens = FRAME_TOKENS + _content_tokens(content, count)
    for call in message.get("tool_calls") or ():
        tokens += FRAME_TOKENS + count(f"{call['function']['name']} {_arguments_text(call)}")
    return tokens + sum(_content_tokens(message[key], count) for key in _THINKING_FIELDS if key in message)


def shorten_text(message: Message, max_chars: int) -> Message:
    """Text parts share the room. Images, thinking and every other part stay as they are."""
    content = message.get("content")
    if isinstance(content, str):
        return message if len(content) <= max_chars else message | {"content": shorten_with_names(content, max_chars)}
    lengths = [len(_text_of(part)) for part in content or ()]
    if sum(lengths) <= max_chars:
        return message
    longest = _fair_share(lengths, max_chars)
    return message | {"content": [_shorten_part(part, longest) for part in content or ()]}


def shorten_with_names(text: str, max_chars: int) -> str:
    """Keeps both ends, and names what the middle held, so that the agent knows what there is to look up."""
    if len(text) <= max_chars or max_chars < _LEAST_FOR_NAMES:
        return shorten_middle(text, max_chars)
    # Each step shortens every long message in view again. The key is a hash, so that no such text is kept alive.
    if (note := _notes.get(key := (hash(text), len(text), max_chars))) is None:
        if len(_notes) >= _KEPT_NOTES:
            _notes.clear()
        note = _notes[key] = _names_note(text, max_chars)
    short = shorten_middle(text, max_chars - len(note))
    middle = short.index(" …]\n", len(short) // 2 - 30) + 4
    return short[:middle] + note + short[middle:]


def shorten_arguments(message: Message, max_chars: int) -> Message:
    """The arguments stay valid JSON, which some providers insist on."""
    calls = message.get("tool_calls") or ()
    if all(len(_arguments_text(call)) <= max_chars for call in calls):
        return message
    return with_calls(message, [_shorten_call(call, max_chars) for call in calls])


def without_images(message: Message) -> Message:
    content = message.get("content")
    if not (isinstance(content, list) and any(map(_is_image, content))):
        return message
    return message | {"content": [{"type": "text", "text": _IMAGE_NOTE} if _is_image(p) else p for p in content]}


def _names_note(text: str, max_chars: int) -> str:
    edge = max_chars // 3
    shown = set(names_in(f"{text[:edge]} {text[-edge:]}"))
    hidden = names_in(text[edge : min(len(text) - edge, edge + _SCANNED_CHARS)])
    names = [name for name in hidden if name not in shown and not is_guessable(name)]
    return f"[Names in that part: {clip(', '.join(names), max_chars // 4)}]\n" if names else ""


def _content_tokens(content: Any, count: TokenCounter) -> int:
    if not content:
        return 0
    if isinstance(content, list):
        return sum(_content_tokens(part, count) for part in content)
    if text := _text_of(content):
        return count(text)
    if isinstance(content, Mapping):
        if content.get("type") in MEDIA_PARTS:
            return _MEDIA_TOKENS
        content = list(_readable(plain(content)).values())
    return count(as_text(plain(content)))


def _readable(part: dict[str, Any]) -> dict[str, Any]:
    """Without signatures, however deep a framework keeps them: they are long, and no text to the model."""
    return {k: _readable(v) if isinstance(v, dict) else v for k, v in part.items() if k not in _OPAQUE}


def _is_image(part: Any) -> bool:
    return isinstance(part, Mapping) and part.get("type") in IMAGE_PARTS


def _text_of(part: Any) -> str:
    text = part.get("text") if isinstance(part, Mapping) and part.get("type") in _TEXTS else part
    return text if isinstance(text, str) else ""


def _fair_share(lengths: list[int], room: int) -> int:
    """The length to which the longest are cut so that all fit, leaving the short ones whole."""
    for index, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - index)):
            return max(share, 1)
        room -= length
    return max(lengths)


def _shorten_part(part: Any, max_chars: int) -> Any:
    text = _text_of(part)
    if len(text) <= max_chars:
        return part
    short = shorten_with_names(text, max_chars)
    return short if isinstance(part, str) else {**part, "text": short}


def _arguments_text(call: Mapping[str, Any]) -> str:
    return as_text(plain(call["function"].get("arguments") or ""))


def _shorten_call(call: Mapping[str, Any], max_chars: int) -> Mapping[str, Any]:
    text = _arguments_text(call)
    if len(text) <= max_chars:
        return call
    arguments, short = plain(call_arguments(call)), {"shortened": shorten_middle(text, max_chars)}
    if isinstance(arguments, dict) and 0 < len(arguments) < max_chars // 8:
        longest = _fair_share([len(as_text(value)) for value in arguments.values()], max_chars)
        short = {
            key: value if len(as_text(value)) <= longest else shorten_middle(as_text(value), longest)
            for key, value in arguments.items()
        }
    short_text = json.dumps(short, ensure_ascii=False)
    if len(short_text) >= len(text):
        return call
    is_text = isinstance(call["function"]["arguments"], str)
    return {**call, "function": {**call["function"], "arguments": short_text if is_text else short}}
