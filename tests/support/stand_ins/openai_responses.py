"""OpenAI's Responses API, with a model that reasons before each answer."""

import json

from tests.support.stand_ins.server import Call, Request, StandIn, halves, require


class OpenAIResponses(StandIn):
    name = "openai-responses"
    model = "gpt-5"
    path = "/v1/responses"
    too_long = "Your input exceeds the context window of this model. Please adjust your input and try again."

    def __init__(self):
        super().__init__()
        self._reasoned = {}
        """By id, each reasoning item and the item that followed it."""

    def read(self, body):
        items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        require(items, "input must not be empty")
        ids = [item["id"] for item in items if item.get("id")]
        require(len(set(ids)) == len(ids), "Duplicate item found")
        waiting, calls = [], []
        for item in items:
            if item.get("type") == "function_call":
                waiting.append(item["call_id"])
                calls.append(Call(item["name"], json.loads(item["arguments"])))
            elif item.get("type") == "function_call_output":
                require(item["call_id"] in waiting, "No tool call found for function call output")
                waiting.remove(item["call_id"])
            elif isinstance(item.get("content"), list) and item.get("role") == "assistant":
                kinds = {part["type"] for part in item["content"]}
                require(kinds <= {"output_text", "refusal"}, "An assistant's content must be output_text or refusal")
        require(not waiting, "No tool output found for function call")
        tools = body.get("tools") or []
        names = [tool["name"] for tool in tools]
        return Request([body.get("instructions"), tools], items, names, calls, self._check_reasoning(items))

    def answer(self, request, text, calls):
        number = self.number()
        reasoning = {
            "type": "reasoning",
            "id": f"rs_{number}",
            "summary": [{"type": "summary_text", "text": f"Thought {number}."}],
            "encrypted_content": f"gAAAAAB-{number:04}_x==",
        }
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items = [self._call(call) for call in calls] or [
            {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": content}
        ]
        self._reasoned[reasoning["id"]] = reasoning, items[0]
        self.signatures.append(reasoning["id"])
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 1,
            "model": self.model,
            "status": "completed",
            "output": [reasoning, *items],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": 1,
                "output_tokens": 1,
                "total_tokens": 2,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 1},
            },
        }

    def events(self, answer):
        events = [("created", {"response": answer | {"status": "in_progress", "output": [], "usage": None}})]
        for index, item in enumerate(answer["output"]):
            empty, pieces = _in_pieces(item)
            events.append(("output_item.added", {"output_index": index, "item": item | empty}))
            events += [(kind, {"output_index": index, "item_id": item["id"], **fields}) for kind, fields in pieces]
            events.append(("output_item.done", {"output_index": index, "item": item}))
        events.append(("completed", {"response": answer}))
        return ({"type": f"response.{kind}", "sequence_number": n, **fields} for n, (kind, fields) in enumerate(events))

    def _call(self, call):
        number = self.number()
        return {
            "type": "function_call",
            "id": f"fc_{number}",
            "call_id": f"call_{number}",
            "name": call.tool,
            "arguments": json.dumps(call.arguments, separators=(",", ":")),
            "status": "completed",
        }

    def _check_reasoning(self, items):
        led_by = {following["id"]: id for id, (_, following) in self._reasoned.items()}
        for before, item, after in zip([{}, *items], items, [*items[1:], {}], strict=False):
            if item.get("type") == "reasoning":
                require(item.get("id") in self._reasoned, "Reasoning item not found")
                given, following = self._reasoned[item["id"]]
                is_intact = item.get("encrypted_content") in (None, given["encrypted_content"])
                require(is_intact, "The encrypted content could not be verified")
                require(_is_same(after, following), "A reasoning item was provided without its required following item")
            elif item.get("id") in led_by:
                require(before.get("id") == led_by[item["id"]], "An item was provided without its required reasoning")
        return [item["id"] for item in items if item.get("type") == "reasoning"]


def _is_same(sent, given):
    """Clients may leave an item's own id out."""
    key = "call_id" if given["type"] == "function_call" else "role"
    return sent.get(key) == given[key] and sent.get("id", given["id"]) == given["id"]


def _in_pieces(item):
    if item["type"] == "function_call":
        deltas = [("function_call_arguments.delta", {"delta": half}) for half in halves(item["arguments"])]
        done = ("function_call_arguments.done", {"arguments": item["arguments"], "name": item["name"]})
        return {"arguments": "", "status": "in_progress"}, [*deltas, done]
    if item["type"] == "reasoning":
        key, parts, texts, at = "summary", "reasoning_summary_part", "reasoning_summary_text", {"summary_index": 0}
    else:
        key, parts, texts, at = "content", "content_part", "output_text", {"content_index": 0, "logprobs": []}
    [part] = item[key]
    return {key: []} | ({"encrypted_content": None} if key == "summary" else {}), [
        (f"{parts}.added", at | {"part": part | {"text": ""}}),
        *((f"{texts}.delta", at | {"delta": half}) for half in halves(part["text"])),
        (f"{texts}.done", at | {"text": part["text"]}),
        (f"{parts}.done", at | {"part": part}),
    ]
