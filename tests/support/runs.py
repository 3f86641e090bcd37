"""Builders for messages in OpenAI's chat format."""

import json


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def call(tool, arguments=None, id="call"):
    function = {"name": tool, "arguments": json.dumps(arguments or {})}
    return {"role": "assistant", "content": None, "tool_calls": [{"id": id, "type": "function", "function": function}]}


def result(text, id="call", **fields):
    return {"role": "tool", "tool_call_id": id, "content": text, **fields}


def run(request, *calls):
    """Each call is (tool, arguments, result text)."""
    return [user(request), *(m for tool, arguments, text in calls for m in (call(tool, arguments), result(text)))]
