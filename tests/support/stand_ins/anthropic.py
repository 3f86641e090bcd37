"""Anthropic's Messages API, with a model that binds each thinking block to all that came before it."""

import json
import re
from itertools import groupby
from typing import NamedTuple

from tests.support.stand_ins.server import Call, Request, StandIn, halves, require


class _Thought(NamedTuple):
    text: str
    prefix: list
    previous: str | None
    """The signature of the last thinking block in the request that it answered."""


class Anthropic(StandIn):
    name = "anthropic"
    model = "claude-opus-5-5"
    path = "/v1/messages"
    too_long = "prompt is too long: 200001 tokens > 200000 maximum"

    def __init__(self):
        super().__init__()
        self._thoughts = {}

    def read(self, body):
        head = [_blocks(body.get("system")), [_without_caching(tool) for tool in body.get("tools") or []]]
        items = []
        for message in body["messages"]:
            require(message["role"] in ("user", "assistant"), f"Unexpected role {message['role']}")
            require(message["content"], "All messages must have non-empty content")
            items += [(message["role"], block) for block in _blocks(message["content"])]
        require(items and items[-1][0] == "user", "The conversation must end with a user message")
        require(all(b["text"].strip() for _, b in items if b["type"] == "text"), "Text blocks must be non-empty")
        _check_pairs(items)
        calls = [Call(block["name"], block["input"]) for _, block in items if block["type"] == "tool_use"]
        return Request(head, items, [tool["name"] for tool in head[1]], calls, self._check_thinking(head, items))

    def answer(self, request, text, calls):
        number = self.number()
        thinking = {"type": "thinking", "thinking": f"Thought {number}.", "signature": f"EqMBCkYI+{number:04}/xIM=="}
        previous = request.signatures[-1] if request.signatures else None
        prefix = _prefix(request.head, request.items)
        self._thoughts[thinking["signature"]] = _Thought(thinking["thinking"], prefix, previous)
        self.signatures.append(thinking["signature"])
        uses = [
            {"type": "tool_use", "id": f"toolu_{self.number()}", "name": call.tool, "input": call.arguments}
            for call in calls
        ]
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [thinking, *(uses or [{"type": "text", "text": text}])],
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    def events(self, answer):
        yield {"type": "message_start", "message": answer | {"content": [], "stop_reason": None}}
        for index, block in enumerate(answer["content"]):
            empty, deltas = _in_pieces(block)
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        stop = {"stop_reason": answer["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": stop, "usage": answer["usage"]}
        yield {"type": "message_stop"}

    def error(self, message):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    def _check_thinking(self, head, items):
        """Blocks may be left out at the start or the end of the thread, but not between others."""
        signatures = []
        for at, (_, block) in enumerate(items):
            if block["type"] == "thinking":
                thought = self._thoughts.get(block.get("signature"))
                require(thought and thought.text == block["thinking"], "Invalid signature in thinking block")
                require(thought.prefix == _prefix(head, items[:at]), "The block is bound to a different conversation")
                require(signatures[-1:] in ([], [thought.previous]), "A thinking block was left out or moved")
                signatures.append(block["signature"])
        return signatures


def _prefix(head, items):
    return [head, *(item for item in items if item[1]["type"] != "thinking")]


def _blocks(content):
    """A string is short for one text block."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    blocks = map(_without_caching, content or [])
    return [b | {"content": _blocks(b.get("content"))} if b["type"] == "tool_result" else b for b in blocks]


def _without_caching(block):
    return {key: value for key, value in block.items() if key != "cache_control"}


def _check_pairs(items):
    """Neighbouring messages of one role count as one."""
    waiting, seen = [], set()
    for _, turn in groupby(items, key=lambda item: item[0]):
        blocks = [block for _, block in turn]
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(set(results) <= set(waiting), "Each tool_result must have a tool_use in the previous message")
        require(sorted(results) == sorted(waiting), "Each tool_use must have one tool_result immediately after")
        require(all(b["type"] == "tool_result" for b in blocks[: len(results)]), "tool_result blocks must come first")
        waiting = []
        for use in (block for block in blocks if block["type"] == "tool_use"):
            require(re.fullmatch(r"[\w-]+", use["id"]) and use["id"] not in seen, "tool_use ids must be unique")
            require(isinstance(use["input"], dict), "A tool_use's input must be an object")
            seen.add(use["id"])
            waiting.append(use["id"])


def _in_pieces(block):
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": half} for half in halves(block["text"])]
    if block["type"] == "tool_use":
        pieces = halves(json.dumps(block["input"]))
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": half} for half in pieces]
    deltas = [{"type": "thinking_delta", "thinking": half} for half in halves(block["thinking"])]
    return {"thinking": "", "signature": ""}, [*deltas, {"type": "signature_delta", "signature": block["signature"]}]
