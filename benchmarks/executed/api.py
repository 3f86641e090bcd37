"""A small HTTP API on loopback, with the usual ways of refusing a request."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from typing import Any

_ROUTES = [
    "GET /v2/parcels/{id}",
    "POST /bookings, with date as YYYY-MM-DD",
    "POST /tickets, with the header X-Workspace: main",
    "POST /articles/{id}/review",
    "POST /articles/{id}/publish",
    "GET /audit",
    "DELETE /snapshots",
]


class Api(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.accepted: list[str] = []

    def answer(self, route: str, workspace: str | None, body: str) -> tuple[int, dict[str, Any]]:
        if route == "GET /":
            return 200, {"routes": _ROUTES}
        if route.startswith("GET /v1/"):
            return 410, {"message": "This version of the API has been retired"}
        if re.fullmatch(r"GET /v2/parcels/\d+", route):
            return 200, {"location": "Rotterdam depot"}
        if route == "POST /bookings":
            is_valid = re.search(r'"date": "\d{4}-\d\d-\d\d"', body)
            return (201, {"room": "Aspen"}) if is_valid else (422, {"detail": "date is not a valid date"})
        if route == "POST /tickets":
            return (201, {"state": "open"}) if workspace == "main" else (400, {"error": "No workspace was given"})
        if re.fullmatch(r"POST /articles/\d+/review", route):
            return 200, {"state": "reviewed"}
        if re.fullmatch(r"POST /articles/\d+/publish", route):
            is_reviewed = route.replace("publish", "review") in self.accepted
            return (200, {"state": "live"}) if is_reviewed else (409, {"message": "The article is still a draft"})
        if route == "GET /audit":
            return 403, {"message": "Only owners may read the audit log"}
        if route == "DELETE /snapshots":
            return 200, {"deleted": 12}
        return 404, {"message": "Not found"}


class _Handler(BaseHTTPRequestHandler):
    server: Api

    def _respond(self) -> None:
        route = f"{self.command} {self.path}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, answer = self.server.answer(route, self.headers.get("X-Workspace"), body)
        if status < 400:
            self.server.accepted.append(f"{route} {body}".strip())
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_DELETE = _respond

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def serving() -> Iterator[Api]:
    with Api() as api:
        Thread(target=api.serve_forever, daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()
