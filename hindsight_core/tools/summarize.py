"""The `memory_summarize` tool."""

from hindsight_core.access import defaults_of
from hindsight_core.memory import Memory
from hindsight_core.model.errors import InvalidInputError, NotFoundError
from hindsight_core.model.plain import as_text
from hindsight_core.recall.blocks import Block, render
from hindsight_core.text.sizes import clip
from hindsight_core.tools.tool import Call, MemoryTool, label, record

_MAX_TOKENS = 2_000
_VALUE_CHARS = 200


def _summarize(call: Call) -> str:
    given = call.arguments or ({"session_id": call.session_id} if call.session_id else {})
    if len(given) != 1:
        raise InvalidInputError("memory_summarize needs exactly one of task_id, session_id and task_type.")
    [(name, value)] = given.items()
    return {"task_id": _task, "session_id": _conversation, "task_type": _consolidate}[name](call.memory, value)


def _task(memory: Memory, id: str) -> str:
    try:
        task = memory.get(id)
    except NotFoundError:
        raise NotFoundError("No task has this id. Call memory_recall and copy the id from its answer.") from None
    lines = [f"{task.at.astimezone(defaults_of(memory).recall.resolved_timezone).date()} {task.text}"]
    for number, step in enumerate(task.steps, 1):
        arguments = "" if step.arguments is None else _short(step.arguments)
        ending = (
            f"failed: {_short(step.error)}" if step.error else "done" if step.result is None else _short(step.result)
        )
        lines.append(f"{number}. {step.name}({arguments}) → {ending}")
    return _block("Summary and steps", lines)


def _conversation(memory: Memory, session_id: str) -> str:
    summary = memory.session(session_id).remember()
    if summary is None:
        raise NotFoundError(
            "No stored conversation has this session_id. To keep a summary of your own, call memory_write."
        )
    return f"Saved the summary with id {summary.id}.\n{_block('Summary', summary.text.splitlines())}"


def _consolidate(memory: Memory, task_type: str) -> str:
    report = memory.consolidate(task_type)
    if not report.merges:
        return "Nothing was merged. That takes several old tasks of this type that were never recalled."
    practices = [f"[id {merge.practice.id}] {merge.practice.text}" for merge in report.merges]
    return f"Merged and archived {report.archived:,} tasks.\n{_block('Best practice', practices)}"


def _short(value: object) -> str:
    return clip(as_text(value), _VALUE_CHARS)


def _block(heading: str, lines: list[str]) -> str:
    return render([Block("summary", heading, lines, line_tokens=_MAX_TOKENS)], _MAX_TOKENS)["summary"]


SUMMARIZE = MemoryTool(
    name="memory_summarize",
    description=(
        "Summarise stored memory. Pass one of: task_id, to read a past task's summary and steps; session_id, to "
        "summarise a stored conversation and keep the summary for later ones; task_type, to merge old tasks of that "
        "type into a best practice and archive them. With no argument it summarises this conversation, if that is "
        "being stored. Call it when a recalled task needs more detail, or as a long conversation ends. Do not call it "
        "to search (use memory_recall) or to save text of your own (use memory_write)."
    ),
    schema=record(
        task_id=label("The id of a task, from memory_recall."),
        session_id=label("The id of a stored conversation."),
        task_type=label("The type of the tasks to merge, such as 'refund'."),
    ),
    act=_summarize,
)
