"""A small shop on a loopback port, with three traps: a cookie banner, a dead link and a fussy date field."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

BANNER = """
<div id="consent" role="dialog" aria-label="Cookies" style="position: fixed; inset: 0; background: #eeee">
  We use cookies.
  <button onclick="document.cookie = 'consent=yes; path=/'; this.parentNode.remove()">Accept cookies</button>
</div>"""
HOME = """
<nav><a href="/account/orders">Order status</a> <a href="/orders">My orders</a> <a href="/help">Help</a></nav>"""
FORM = """
<form method="post">
  <p>One kettle, on its way.</p>
  <label>Delivery date <input name="date"></label> <button>Reschedule</button>
</form>"""


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        pages = {"/": HOME, "/orders": FORM, "/help": "<p>Write to us.</p>"}
        page = pages.get(urlsplit(self.path).path)
        self.send_page(page or "<p>There is no such page.</p>", 200 if page else 404)

    def do_POST(self):
        date = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode()).get("date", [""])[0]
        try:
            day = datetime.strptime(date, "%d.%m.%Y").date()
        except ValueError:
            self.send_page(f'{FORM}<p role="alert">The date must be DD.MM.YYYY</p>')
        else:
            self.server.deliveries.append(day)
            self.send_page(f'<p role="status">Your delivery is now due on {day:%d.%m.%Y}.</p>')

    def send_page(self, body, status=200):
        banner = "" if "consent=yes" in self.headers.get("Cookie", "") else BANNER
        head = f'<!doctype html><title>{self.server.title}</title><link rel="icon" href="data:,">'
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(f"{head}<h1>{self.server.title}</h1>{body}{banner}".encode())

    def log_message(self, *_):
        pass


@contextmanager
def shop(title: str) -> Iterator[ThreadingHTTPServer]:
    """The server has the shop's `url`, and the `deliveries` that were booked."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        server.title, server.url, server.deliveries = title, f"http://127.0.0.1:{server.server_port}/", []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
