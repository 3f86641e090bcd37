"""The `look_up_history` tool, for a conversation that Hindsight stores."""

from hindsight_core.adapting.tools.arguments import record, text
from hindsight_core.adapting.tools.tool import Call, MemoryTool
from hindsight_core.model.checks import check_name
from hindsight_core.working import LOOK_UP_DESCRIPTION


def _look_up(call: Call) -> str:
    return call.memory.session(check_name("session_id", call.session_id)).look_up(call.arguments["query"])


LOOK_UP = MemoryTool(
    name="look_up_history",
    description=LOOK_UP_DESCRIPTION,
    schema=record(["query"], query=text("Words, a name or an id to search for, or '#12' to read message 12.")),
    act=_look_up,
    read_only=True,
)
