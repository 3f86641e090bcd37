"""What every stand-in shares: the server, the script, and the record of what was asked."""

import json
import threading
import traceback
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer


@dataclass
class Call:
    """A reply that calls a tool."""

    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Request:
    """An accepted request, in terms that are the same for every provider."""

    head: object
    """The system prompt and the tools, where they are sent apart from the messages."""
    items: list
    """The rest, in order, without what the provider ignores in a prefix."""
    tools: list[str]
    calls: list[Call]
    signatures: list[str]
    """Of the thinking that was sent back."""

    @property
    def text(self):
        return "\n".join(_strings([self.head, self.items]))

    def appends_to(self, earlier):
        return self.head == earlier.head and self.items[: len(earlier.items)] == earlier.items


class Refusal(Exception):
    """The provider's 400."""


def require(condition, rule):
    if not condition:
        raise Refusal(rule)


class StandIn(LoopbackServer):
    """Each of `replies` is text, a `Call`, a list of them, or a function of the `Request` that gives one of those.

    When they run out it says "Noted.". A subclass reads its provider's requests, and writes its answers.
    """

    name: str
    model: str
    path: str
    too_long: str
    """The provider's wording of an overflow."""

    def __init__(self):
        self.replies = []
        self.requests = []
        self.refusals = []
        self.signatures = []
        """All that were given out, in order."""
        self.streams = 0
        self.max_chars = None
        """The context window. What is longer is an overflow, which breaks no rule."""
        self.overflows = 0
        self._count = 0
        self._lock = threading.Lock()
        super().__init__(_Handler)

    def read(self, body):
        """The `Request`, or a `Refusal`."""
        raise NotImplementedError

    def answer(self, request, text, calls):
        """The response's body."""
        raise NotImplementedError

    def events(self, answer):
        """The same, as the events of a stream."""
        raise NotImplementedError

    def error(self, message):
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}

    def number(self):
        self._count += 1
        return self._count

    def serve(self, path, body):
        """The status, and a body or a list of events."""
        with self._lock:
            try:
                require(path.startswith(self.path), f"There is nothing at {path}")
                request = self.read(body)
            except Exception as error:
                self.refusals.append(str(error) if isinstance(error, Refusal) else traceback.format_exc())
                return 400, self.error(self.refusals[-1])
            if self.max_chars and len(request.text) > self.max_chars:
                self.overflows += 1
                return 400, self.error(self.too_long)
            self.requests.append(request)
            reply = self.replies.pop(0) if self.replies else "Noted."
            reply = reply(request) if callable(reply) else reply
            if isinstance(reply, str):
                answer = self.answer(request, reply, [])
            else:
                answer = self.answer(request, "", reply if isinstance(reply, list) else [reply])
            if not (body.get("stream") or "alt=sse" in path):
                return 200, answer
            self.streams += 1
            return 200, list(self.events(answer))


def halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data and isinstance(data, dict) else ""
    return f"{name}data: {data if isinstance(data, str) else json.dumps(data)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, answer = self.server.owner.serve(self.path, body)
        is_stream = isinstance(answer, list)
        content = ("".join(map(_event, answer)) if is_stream else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
