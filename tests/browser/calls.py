"""Model-written calls and results, in the form in which the Playwright MCP server gives them."""

import re
from typing import NamedTuple

SHOP = "https://shop.example"
BLOCK = re.compile(r"<(recalled_\w+)>.*?</\1>", re.DOTALL)


class Exchange(NamedTuple):
    tool: str
    arguments: dict
    result: str


def _ran(*lines):
    return "### Ran Playwright code\n```js\n" + "".join(f"await page.{line};\n" for line in lines) + "```"


def _page(path, status=None, site=SHOP):
    return f"### Page\n- Page URL: {site}{path}\n- Page Title: Shop\n" + f"- HTTP status: {status}\n" * bool(status)


def _action(code, path, status=None, site=SHOP):
    return f"{_ran(code)}\n{_page(path, status, site)}### Snapshot\n- [Snapshot](.playwright-mcp/page.yml)"


def _fill(name, value):
    return f"getByRole('textbox', {{ name: '{name}' }}).fill('{value}')"


def navigate(path="/", status=None, site=SHOP):
    return Exchange("browser_navigate", {"url": site + path}, _action(f"goto('{site}{path}')", path, status, site))


def back(path="/"):
    return Exchange("browser_navigate_back", {}, _action("goBack()", path))


def click(name, path="/", role="button", status=None):
    code = f"getByRole('{role}', {{ name: '{name}' }}).click()"
    return Exchange("browser_click", {"element": f"{name} {role}", "target": "f1e4"}, _action(code, path, status))


def link(name, path, status=None):
    return click(name, path, "link", status)


def blocked(name):
    """The model need not describe the element, and here it does not."""
    log = [f'locator resolved to <a href="/x">{name}</a>', '<div id="consent">…</div> intercepts pointer events']
    error = "### Error\nTimeoutError: browserBackend.callTool: Timeout 5000ms exceeded.\nCall log:\n"
    return Exchange("browser_click", {"target": "e4"}, error + "".join(f"\x1b[2m  - {x}\x1b[22m\n" for x in log))


def type_in(name, text, **arguments):
    return Exchange("browser_type", {"target": "f1e6", "text": text, **arguments}, _ran(_fill(name, text)))


def fill_form(**values):
    fields = [{"name": name, "type": "textbox", "target": "e5", "value": value} for name, value in values.items()]
    return Exchange("browser_fill_form", {"fields": fields}, _ran(*map(_fill, values, values.values())))


def snapshot(path="/", alert=None, status=None, rows=1):
    nodes = ["- generic [ref=e1]:", *(f'  - cell "Kettle model {row}" [ref=e{10 + row}]' for row in range(rows))]
    nodes += [f"  - alert [ref=e9]: {alert}"] * bool(alert)
    return Exchange(
        "browser_snapshot", {}, _page(path, status) + "### Snapshot\n```yaml\n" + "\n".join(nodes) + "\n```"
    )
