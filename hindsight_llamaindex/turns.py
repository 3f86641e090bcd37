"""What long-term memory keeps of one turn: a chat's words, or an agent's task with its steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.agent.workflow import ToolCallResult

from hindsight_core import Memory, Recall, Task
from hindsight_core.adapting.tools import OWN_TOOL_NAMES
from hindsight_core.model.checks import MAX_NAME_CHARS, MAX_TEXT_CHARS
from hindsight_core.model.episodes import Outcome
from hindsight_core.model.messages import Message, content_text
from hindsight_core.text.inert import without_recalled_blocks
from hindsight_core.text.sizes import clip, shorten_middle

# What an engine answers, without asking the model, when it retrieved nothing.
_NO_ANSWER = "Empty Response"


@dataclass(slots=True)
class Turn:
    """From a user's message to the answer."""

    request: str
    task_type: str | None
    messages: list[Message] = field(default_factory=list)
    task: Task | None = None
    """Only an agent's turn has one."""
    found: Recall | None = None
    has_recalled: bool = False
    new_errors: list[tuple[str, str]] = field(default_factory=list)
    """Each (tool, text) since the last recall."""
    failed_tools: set[str] = field(default_factory=set)

    def add_step(self, result: ToolCallResult) -> None:
        output, tool = result.tool_output, result.tool_name
        if self.task is None or tool in OWN_TOOL_NAMES:
            return
        if tool == "handoff" and not output.is_error:
            self.task.state("agent", result.tool_kwargs.get("to_agent"))
            return
        # LlamaIndex shows the model only an exception's message, which may be empty, or a bare key.
        text = f"{type(output.exception).__name__}: {output.content}" if output.exception else output.content
        message = {"role": "tool", "tool_call_id": result.tool_id, "content": text, "is_error": output.is_error}
        if self.task.tool_result(clip(tool.strip() or "unnamed", MAX_NAME_CHARS), result.tool_kwargs, message):
            self.new_errors.append((tool, text))
            self.failed_tools.add(tool)

    @property
    def answer(self) -> str:
        text = content_text(self.messages[-1]["content"])
        # A ReAct agent stores its whole chain of reasoning as the answer.
        return text.rpartition("\nAnswer:")[2].strip() if text.startswith("Thought:") else text


def as_query(text: str) -> str:
    """A user's words, as far as the core takes them; "" if there are none, as with a picture alone."""
    return without_recalled_blocks(shorten_middle(text, MAX_TEXT_CHARS)).strip()


def record_exchange(
    memory: Memory,
    messages: Sequence[Message],
    session_id: str | None,
    task_type: str | None,
    outcome: Outcome = "unknown",
) -> None:
    """Words alone are kept whole, as chat turns, which never expire. With tool calls or a verdict, it is a task."""
    if outcome != "unknown" or any(message.get("tool_calls") for message in messages):
        memory.record_run(messages, task_type=task_type, status=outcome, session_id=session_id)
        return
    notes: list[dict[str, Any]] = [
        {"text": text, "speaker": message["role"], "session_id": session_id, "task_type": task_type}
        for message in messages
        if message["role"] in ("user", "assistant")
        and (text := as_query(content_text(message["content"]))) not in ("", _NO_ANSWER)
    ]
    if notes:
        memory.remember_many(notes)
