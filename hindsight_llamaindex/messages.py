"""Converts between LlamaIndex's messages and OpenAI's chat format, and back without loss."""

from collections.abc import Mapping
from typing import Any

from llama_index.core.base.llms.types import ChatMessage, ContentBlock, ImageBlock, TextBlock, ToolCallBlock
from pydantic import TypeAdapter

from hindsight_core.model.checks import wrong_type
from hindsight_core.model.messages import Message, call_arguments
from hindsight_core.model.plain import as_text, plain
from hindsight_core.text.reasoning import said_in

# What OpenAI's format has no place for travels under this key.
_EXTRA = "llamaindex"
_ROLES = {"model": "assistant", "chatbot": "assistant", "function": "tool"}
_BLOCK: TypeAdapter[ContentBlock] = TypeAdapter(ContentBlock)


class LiteralMessage(ChatMessage):
    """Context engines make a template of the history. This message stays as it is in one."""

    def get_template_vars(self) -> list[str]:
        return []

    def format_vars(self, **kwargs: Any) -> Any:
        return ChatMessage(role=self.role, blocks=self.blocks, additional_kwargs=self.additional_kwargs)


def to_openai(message: object, name: str = "message") -> Message:
    if not isinstance(message, ChatMessage):
        raise wrong_type(name, "a LlamaIndex ChatMessage", message)
    role = message.role.value
    converted: Message = {"role": _ROLES.get(role, role), "content": _content(message.blocks)}
    extra: dict[str, Any] = {"role": role} if role in _ROLES else {}
    # "images" became blocks when the message was made, and would again.
    kwargs = plain({key: value for key, value in message.additional_kwargs.items() if key != "images"})
    if converted["role"] == "tool":
        converted["tool_call_id"] = str(kwargs.pop("tool_call_id", None) or "")
    elif converted["role"] == "assistant":
        calls = [_call(block.model_dump()) for block in message.blocks if isinstance(block, ToolCallBlock)]
        if not calls and isinstance(kwargs.get("tool_calls"), list):
            calls = [_call(call) for call in kwargs["tool_calls"] if isinstance(call, Mapping)]
            extra["calls_in_kwargs"] = True
        if calls:
            converted["tool_calls"] = calls
    if kwargs:
        extra["additional_kwargs"] = kwargs
    return converted | {_EXTRA: extra} if extra else converted


def from_openai(message: Message, kind: type[ChatMessage] = ChatMessage) -> ChatMessage:
    """A new message each time: agents edit what they are given."""
    extra = plain(message.get(_EXTRA, {}))
    kwargs = extra.get("additional_kwargs", {})
    content = message.get("content")
    parts = content if isinstance(content, list) else [content] if content or not message.get("tool_calls") else []
    blocks = [block for part in parts if (block := _block(part)) is not None]
    if "tool_call_id" in message and not extra.get("in_words"):
        kwargs["tool_call_id"] = message["tool_call_id"]
    if not (extra.get("calls_in_kwargs") or extra.get("in_words")):
        blocks += [_call_block(call) for call in message.get("tool_calls") or []]
    return kind(role=extra.get("role", message["role"]), blocks=blocks, additional_kwargs=kwargs)


def worded_call(text: str, id: str, tool: str, arguments: Mapping[str, Any]) -> Message:
    """A ReAct agent's action. It is condensed as a call, and comes back as its text alone."""
    call = _call({"id": id, "name": tool, "arguments": arguments})
    return {"role": "assistant", "content": text, "tool_calls": [call], _EXTRA: {"in_words": True}}


def worded_result(text: str, id: str, role: str) -> Message:
    """Its observation, which comes back under `role`."""
    return {"role": "tool", "tool_call_id": id, "content": text, _EXTRA: {"in_words": True, "role": role}}


def words_of(message: Message) -> str:
    """A ReAct agent stores its reasoning in front of its answer."""
    text = said_in(message)
    return (text.rpartition("\nAnswer:")[2] if text.startswith("Thought:") else text).strip()


def _content(blocks: list[ContentBlock]) -> str | list[dict[str, Any]]:
    parts = [
        {"type": "text", "text": block.text}
        if isinstance(block, TextBlock)
        else {"type": block.block_type, _EXTRA: block.model_dump(mode="json")}
        for block in blocks
        if not isinstance(block, ToolCallBlock)
    ]
    if len(parts) == 1 and parts[0]["type"] == "text":
        return str(parts[0]["text"])
    return parts or ""


def _block(part: Any) -> ContentBlock | None:
    if not isinstance(part, Mapping):
        return None if part is None else TextBlock(text=part)
    if _EXTRA in part:
        return _BLOCK.validate_python(plain(part[_EXTRA]))
    if part.get("type") == "image_url":
        return ImageBlock(url=part["image_url"]["url"])
    return TextBlock(text=part["text"]) if isinstance(part.get("text"), str) else None


def _call(call: Mapping[str, Any]) -> dict[str, Any]:
    """Each provider's integration names the fields of a call its own way, and some give no id."""
    fields = {**call, **(call.get("function") or {})}

    def first(*keys: str) -> Any:
        return next((fields[key] for key in keys if fields.get(key)), None)

    name = str(first("tool_name", "name") or "tool")
    arguments = as_text(plain(first("tool_kwargs", "arguments", "input", "args") or {}))
    id = str(first("tool_call_id", "tool_id", "toolUseId", "call_id", "id") or name)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _call_block(call: Mapping[str, Any]) -> ToolCallBlock:
    arguments = call_arguments(call) or {}
    return ToolCallBlock(
        tool_call_id=call["id"],
        tool_name=call["function"]["name"],
        tool_kwargs=arguments if isinstance(arguments, dict) else as_text(arguments),
    )
