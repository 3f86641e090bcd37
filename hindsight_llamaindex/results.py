"""Reads how an agent's tool fared, which LlamaIndex's messages do not say."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from llama_index.core.agent.workflow import ToolCallResult

from hindsight_core.model.messages import Message, content_text
from hindsight_core.model.plain import as_text, plain


def result_message(result: ToolCallResult) -> Message:
    """The result as a step records it."""
    output = result.tool_output
    text = output.content
    if output.exception:
        # LlamaIndex shows the model only an exception's message, which may be empty, or a bare key.
        text = f"{type(output.exception).__name__}: {text}"
    elif (answer := _mcp_answer(output.raw_output)) and text == str(output.raw_output):
        text = _mcp_text(answer)
    return {"role": "tool", "tool_call_id": result.tool_id, "content": text, "is_error": _has_failed(result)}


def mark_failures(messages: Sequence[Message], results: Collection[ToolCallResult]) -> None:
    """Flags those of a round's messages that hold a failed result."""
    answers = [message for message in messages if message["role"] == "tool"]
    # With its text, since calls that came with no id all go by their tool's name.
    failed = {(result.tool_id, result.tool_output.content) for result in results if _has_failed(result)}
    # A ReAct agent makes one call a round, and keeps no id for it.
    is_the_one = bool(failed) and len(answers) == len(results) == 1
    for answer in answers:
        if is_the_one or (answer["tool_call_id"], content_text(answer["content"])) in failed:
            answer["is_error"] = True


def _has_failed(result: ToolCallResult) -> bool:
    answer = _mcp_answer(result.tool_output.raw_output)
    return result.tool_output.is_error or bool(answer.get("is_error") or answer.get("isError"))


def _mcp_answer(raw: object) -> Mapping[str, Any]:
    """The fields of MCP's `CallToolResult`, which LlamaIndex passes on as a success, in its repr. Else none."""
    fields = raw if isinstance(raw, Mapping) else getattr(raw, "__dict__", {})
    # Version 2 of the MCP package renamed its fields.
    is_mcp = isinstance(fields.get("content"), list) and ("is_error" in fields or "isError" in fields)
    return fields if is_mcp else {}


def _mcp_text(answer: Mapping[str, Any]) -> str:
    parts = [part if isinstance(part, dict) else {"text": as_text(part)} for part in plain(answer["content"])]
    text = content_text([part["resource"] if isinstance(part.get("resource"), dict) else part for part in parts])
    data = answer.get("structured_content") or answer.get("structuredContent")
    return text or (as_text(plain(data)) if data else " ".join(f"[{part.get('type')}]" for part in parts))
