"""A local server that speaks OpenAI's protocol and misbehaves on request. Its chat answers are scripted."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.embedders import WordEmbedder
from tests.support.loopback import LoopbackServer


@dataclass
class Reply:
    status: int = 200
    body: object = None
    """JSON, or bytes to send as they are."""
    headers: dict = field(default_factory=dict)
    delay: float = 0
    """Seconds before the headers."""
    drip: float = 0
    """Seconds between the body's bytes."""
    cut: bool = False
    """Hang up halfway through the body."""


@dataclass
class Seen:
    path: str
    authorization: str
    body: dict
    at: float
    headers: dict


def refusal(status, message="no", headers=None, **fields):
    return Reply(status, {"error": {"message": message, **fields}}, headers or {})


def said(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    return Reply(body={"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})


class OpenAIServer(LoopbackServer):
    """Serves `replies` first, then what `rule` returns for a request's body, and else a good answer."""

    def __init__(self):
        self.replies = []
        self.rule = lambda body: None
        self.answer = "Fine."
        self.seen = []
        super().__init__(_Handler, "/v1")

    def route(self, seen):
        return seen.path[3:] if seen.path.startswith("/v1/") else None

    def reply_to(self, seen):
        self.seen.append(seen)
        if reply := self.replies.pop(0) if self.replies else self.rule(seen.body):
            return reply
        route = self.route(seen)
        if route == "/chat/completions":
            return said(self.answer)
        if route != "/embeddings":
            return refusal(404, "File Not Found")
        texts = seen.body["input"]
        sizes = [len(text.encode()) for text in texts]
        if not 0 < len(texts) <= 2_048 or not 0 < min(sizes) <= max(sizes) <= 8_192 or sum(sizes) > 300_000:
            return refusal(400, "Past the limits of the API, if each byte is a token")
        vectors = WordEmbedder(seen.body.get("dimensions", 64), seen.body["model"]).embed_documents(texts)
        return Reply(body={"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)][::-1]})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        seen = Seen(self.path, self.headers["Authorization"], body, time.monotonic(), self.headers)
        reply = self.server.owner.reply_to(seen)
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        time.sleep(reply.delay)
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(content),
                **reply.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            content = content[: len(content) // 2] if reply.cut else content
            for piece in [bytes([byte]) for byte in content] if reply.drip else [content]:
                self.wfile.write(piece)
                time.sleep(reply.drip)

    def log_message(self, *_):
        pass
