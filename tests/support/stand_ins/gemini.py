"""Google's generateContent, with a Gemini 3 model, which signs the first call of each step."""

from base64 import b64decode, b64encode

from tests.support.stand_ins.server import Call, Request, StandIn, halves, require


class Gemini(StandIn):
    name = "gemini"
    model = "gemini-3-pro-preview"
    path = f"/v1beta/models/{model}:"
    too_long = "The input token count (1048577) exceeds the maximum number of tokens allowed (1048576)."
    gives_ids = True

    def __init__(self):
        super().__init__()
        self._ids = set()
        self._signed = {}
        """The tool whose call bore each signature."""

    def read(self, body):
        contents = body["contents"]
        require(contents and all(content.get("parts") for content in contents), "contents.parts must not be empty")
        require(contents[-1]["role"] == "user", "Requests must end with a user turn or a function response")
        turn = max((at for at, content in enumerate(contents) if _is_request(content)), default=-1)
        asked, calls, signatures = [], [], []
        for at, content in enumerate(contents):
            require(content["role"] in ("user", "model"), "Please use a valid role: user, model")
            require(all(part.get("text", True) for part in content["parts"]), "A text part must not be empty")
            self._check_responses(asked, _of(content, "functionResponse"))
            asked = _of(content, "functionCall")
            if asked:
                require(at and contents[at - 1]["role"] == "user", "A function call turn must come after a user turn")
                first = next(part for part in content["parts"] if "functionCall" in part)
                require(at < turn or first.get("thoughtSignature"), "Function call is missing a thought_signature")
            calls += [Call(call["name"], call.get("args", {})) for call in asked]
            signatures += [self._signature(part) for part in content["parts"] if part.get("thoughtSignature")]
        tools = body.get("tools") or []
        names = [function["name"] for tool in tools for function in tool["functionDeclarations"]]
        return Request([body.get("systemInstruction"), tools], contents, names, calls, signatures)

    def answer(self, request, text, calls):
        parts = [{"functionCall": {"name": call.tool, "args": call.arguments, **self._id()}} for call in calls]
        if calls:
            # Not text in any encoding, as the real ones are not.
            signature = b64encode(b"\x12\xff\xfe\x00\xfb" + self.number().to_bytes(4)).decode()
            parts[0]["thoughtSignature"] = signature
            self._signed[signature] = calls[0].tool
            self.signatures.append(signature)
        parts = [{"text": f"Thought {self.number()}.", "thought": True}, *(parts or [{"text": text}])]
        return {
            "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "modelVersion": self.model,
            "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
        }

    def events(self, answer):
        thought, *rest = answer["candidates"][0]["content"]["parts"]
        pieces = [[thought], *([[{"text": half}] for half in halves(rest[0]["text"])] if "text" in rest[0] else [rest])]
        for parts in pieces:
            end = {"finishReason": "STOP"} if parts is pieces[-1] else {}
            yield answer | {"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, **end}]}

    def error(self, message):
        return {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}

    def _id(self):
        if not self.gives_ids:
            return {}
        self._ids.add(id := f"fc-{self.number()}")
        return {"id": id}

    def _check_responses(self, calls, responses):
        require(len(calls) == len(responses), "The number of function responses must equal that of the calls before")
        require(sorted(c["name"] for c in calls) == sorted(r["name"] for r in responses), "A response names no call")
        require({each["id"] for each in calls + responses if "id" in each} <= self._ids, 'Unknown "id"')

    def _signature(self, part):
        # Google's JSON takes either alphabet of base64.
        signature = b64encode(b64decode(part["thoughtSignature"], altchars="-_")).decode()
        is_given = signature in self._signed and self._signed[signature] == part.get("functionCall", {}).get("name")
        require(is_given, "Corrupted thought signature")
        return signature


class GeminiWithoutIds(Gemini):
    """As on Vertex AI, whose calls have no ids, and which takes none."""

    name = "gemini-without-ids"
    gives_ids = False


def _of(content, kind):
    return [part[kind] for part in content["parts"] if kind in part]


def _is_request(content):
    return content["role"] == "user" and not _of(content, "functionResponse")
