"""Builds conversations in OpenAI's chat format, and checks them as a provider would."""

import json


def system(text="You are a careful agent."):
    return {"role": "system", "content": text}


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def calling(*ids, tool="run", **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    calls = [{"id": id, "type": "function", "function": dict(function)} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(id, content="ok"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def rounds(count, first=0, tool="run", padding=0):
    """Each is a call that names a file of its own, and its result."""
    return [
        message
        for n in range(first, first + count)
        for message in (
            calling(f"call-{n}", tool=tool, path=f"src/part_{n}.py"),
            result(f"call-{n}", f"output of step {n}. {'filler words ' * padding}"),
        )
    ]


def text_of(messages):
    return json.dumps(messages, ensure_ascii=False)


def summary_in(view):
    summaries = [m["content"] for m in view if str(m["content"]).startswith("<conversation_summary>")]
    assert len(summaries) <= 1
    return summaries[0] if summaries else None


def unanswered_at_end(view):
    """Fails unless each call has one result straight after it. Returns the ids of the last calls that have none."""
    waiting = []
    for message in view:
        if message["role"] == "tool":
            assert message["tool_call_id"] in waiting, "a result without a call"
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting, "a call without a result"
            waiting = [call["id"] for call in message.get("tool_calls") or []]
            assert len(set(waiting)) == len(waiting)
            for call in message.get("tool_calls") or []:
                json.loads(call["function"]["arguments"])
    return waiting


def rough_tokens(view):
    """A count that owes nothing to Hindsight's, for ASCII text."""
    calls = (call["function"]["arguments"] for m in view for call in m.get("tool_calls") or [])
    return (sum(len(m["content"] or "") for m in view) + sum(map(len, calls))) / 4
