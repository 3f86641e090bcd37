"""OpenAI's Chat Completions API, and a compatible server whose model has a strict chat template."""

import json
import re
from itertools import pairwise

from tests.support.stand_ins.server import Call, Request, StandIn, halves, require


class OpenAIChat(StandIn):
    name = "openai-chat"
    model = "gpt-4.1"
    path = "/v1/chat/completions"
    too_long = "This model's maximum context length is 128000 tokens. Please reduce the length of the messages."

    def read(self, body):
        require(body["messages"], "messages must not be empty")
        require(body.get("tools") != [], "tools must not be an empty array")
        waiting, calls = [], []
        for message in body["messages"]:
            made = message.get("tool_calls")
            require(made != [], "tool_calls must not be an empty array")
            require(made or message.get("content") is not None, "content must not be null")
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "A tool message must answer a preceding tool call")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "Each tool call must be followed by a tool message")
            waiting = [call["id"] for call in made or []]
            require(len(set(waiting)) == len(waiting), "Tool call ids must be unique")
            calls += [Call(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in made or []]
        require(not waiting, "Each tool call must be followed by a tool message")
        tools = body.get("tools") or []
        return Request(tools, body["messages"], [tool["function"]["name"] for tool in tools], calls, [])

    def answer(self, request, text, calls):
        message = {"role": "assistant", "content": text or None}
        if calls:
            functions = [{"name": call.tool, "arguments": json.dumps(call.arguments)} for call in calls]
            message["tool_calls"] = [
                {"id": f"call{self.number():05}", "type": "function", "function": function} for function in functions
            ]
        return {
            "id": f"chatcmpl-{self.number()}",
            "object": "chat.completion",
            "created": 1,
            "model": self.model,
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }

    def events(self, answer):
        def chunk(delta, finish_reason=None):
            choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
            return answer | {"object": "chat.completion.chunk", "choices": choices, "usage": None}

        [choice] = answer["choices"]
        yield chunk({"role": "assistant", "content": ""})
        yield from (chunk({"content": half}) for half in halves(choice["message"]["content"] or ""))
        for index, call in enumerate(choice["message"].get("tool_calls", [])):
            yield chunk({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
            for half in halves(call["function"]["arguments"]):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
        yield chunk({}, choice["finish_reason"])
        yield "[DONE]"


class AlternatingTemplate(OpenAIChat):
    """As Gemma's and Mistral's templates under vLLM. Mistral's passes over calls and results when it counts."""

    name = "alternating"

    def read(self, body):
        request = super().read(body)
        messages = request.items[request.items[0]["role"] == "system" :]
        roles = [message["role"] for message in messages if message["role"] != "tool" and not message.get("tool_calls")]
        require(
            roles == ["user", "assistant"] * (len(roles) // 2) + ["user"] and messages[0]["role"] == "user",
            "After the optional system message, conversation roles must alternate user/assistant/user/assistant/...",
        )
        for before, message in pairwise(messages):
            is_answered = before["role"] == "assistant" and not before.get("tool_calls")
            require(not is_answered or message["role"] == "user", "Only the user may speak after an answer")
            for call in message.get("tool_calls") or []:
                require(re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]), "Tool call ids must be 9 letters and digits")
        return request
