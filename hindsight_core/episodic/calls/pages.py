"""Reads what a browser tool answers, as Playwright's MCP server words it, and tells which site an address is on."""

import re

from hindsight_core.episodic.calls.output import lines_of
from hindsight_core.text.sizes import one_line

_HEADER_CHARS = 4_000
_ERROR_SECTION = re.compile(r"\A### (?:Error|Result(?=\n\w*Error:))\n(?P<body>.*?)(?=^### |\Z)", re.DOTALL | re.M)
_PAGE_URL = re.compile(r"^\W{0,3}(?:page|current) url: (\S+)", re.IGNORECASE | re.MULTILINE)
_BAD_STATUS = re.compile(r"^- HTTP status: ([45]\d\d)\b", re.MULTILINE)
_COVERED = re.compile(r"<(?P<tag>\w+)(?:[^>]*?\bid=\"(?P<id>[^\"]+)\")?.* intercepts pointer events")
_OBSTACLE = re.compile(r"element is (?:not (?:visible|enabled|editable|stable)|outside of the viewport)")
_INTERNAL = re.compile(r"\A(?:\w*Error: )+(?:\w+\.\w+: )?")
_ALERT = re.compile(r"^( *)- '?alert(?:dialog)?\b.*(?:\n\1 +- .*){0,20}", re.MULTILINE)
_DIALOG = re.compile(r'^- \["alert" dialog with message "(.*)"\]', re.MULTILINE)
_NODE = re.compile(r""" *- '?\w+(?: "(?P<name>(?:[^"\\]|\\.)*)")?(?: \[[^\]]*\])*'?(?:: "?(?P<text>.*?)"?|:)?""")
_LINE_CHARS = 1_000
_RECEIPT = ("### Ran Playwright code", "### Page\n")
_REFUSAL = re.compile(
    r"\b(?:error|invalid|incorrect|must|required|not (?:a )?(?:valid|allowed|accepted)|cannot|can't|failed|too \w+"
    r"|please (?:enter|use|choose|select)|should be|wrong|ungültig|inválid[oa]|invalide)\b|错误|无效|必须",
    re.IGNORECASE,
)
_FILLED = re.compile(
    r"'(?P<name>[^'\n]{1,80})'[^'\n]{0,30}\.(?:fill|pressSequentially)\('(?P<value>(?:[^'\\\n]|\\.)+)'"
)
_HOST = r"(?:www\.)?(?P<host>[\w.-]*\w(?::\d{2,5})?)"
_ADDRESS = re.compile(rf"https?://(?:[^/@\s]*@)?{_HOST}", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"(?<![\w@./-])(?:www\.)?(?P<host>(?:[a-z\d-]{1,63}\.){1,5}(?:com|org|net|edu|gov|io|dev|app|ai|co|shop|store|info"
    r"|de|fr|es|it|nl|uk|eu|ch|cn|jp|br|ca|au|example|test|internal)(?::\d{2,5})?"
    r"|(?:localhost|\d{1,3}(?:\.\d{1,3}){3}):\d{2,5})(?![\w@-]|\.\w)",
    re.IGNORECASE,
)


def page_failure(output: str) -> str | None:
    """The cause, if the action failed or led to an error page."""
    if not output.startswith("### "):
        return None
    if section := _ERROR_SECTION.match(output):
        return browser_cause(section["body"])
    header = output[:_HEADER_CHARS].partition("### Snapshot")[0]
    status = bad_status(header) if "### Ran " in header else None
    return f"{status} for {path_of(page_url(header))}" if status else None


def browser_cause(error: str) -> str:
    """A timeout only says that something was in the way. The log after it says what."""
    if covered := next(filter(None, map(_COVERED.search, lines_of(error))), None):
        return f"{covered['tag']}{'#' + covered['id'] if covered['id'] else ''} intercepts pointer events"
    if obstacle := _OBSTACLE.search(error):
        return obstacle[0]
    return _INTERNAL.sub("", next(iter(lines_of(error)), "failed"))


def page_url(output: str) -> str:
    return found[1] if (found := _PAGE_URL.search(output[:_HEADER_CHARS])) else ""


def refusal_on(output: str) -> str | None:
    """What an alert on the page says is wrong."""
    return next(iter(refusals_on(output)), None)


def refusals_on(output: str) -> list[str]:
    alerts = [*(_text_of(alert[0]) for alert in _ALERT.finditer(output)), *_DIALOG.findall(output[:_HEADER_CHARS])]
    return [alert for alert in alerts if _REFUSAL.search(alert)]


def _text_of(nodes: str) -> str:
    """The words of a part of a snapshot, without its roles and refs."""
    found = filter(None, (_NODE.fullmatch(line[:_LINE_CHARS]) for line in nodes.splitlines()))
    words = " ".join(part for node in found for part in (node["name"], node["text"]) if part)
    return one_line(words.replace('\\"', '"'))


def filled_fields(output: str) -> list[dict[str, str]]:
    """The name and value of each field that the server says it filled. The call itself may only have had a ref."""
    return [each.groupdict() for each in _FILLED.finditer(output[:_HEADER_CHARS])] if output.startswith("### ") else []


def page_words(output: str) -> str:
    """What a page said, without the refs and code, which are of no use later. Any other result is left as it is."""
    if not output.startswith(_RECEIPT) or "\n### Result" in output:
        return output
    # What stands in a field is left out, since it may be a password.
    nodes = (line for line in output.partition("```yaml\n")[2].splitlines() if "- textbox" not in line)
    return "\n".join(filter(None, map(_text_of, nodes)))


def has_snapshot(output: str) -> bool:
    return "[ref=" in output


def is_receipt(output: str) -> bool:
    """Whether it only confirms an action. The server then saves the page to a file, and does not send it."""
    return output.startswith(_RECEIPT) and "```yaml" not in output and "\n### Result" not in output


def bad_status(output: str) -> str | None:
    found = _BAD_STATUS.search(output[:_HEADER_CHARS].partition("### Snapshot")[0])
    return f"HTTP {found[1]}" if found else None


def site_of(address: str) -> str:
    return found["host"].lower() if (found := _ADDRESS.match(address)) else ""


def path_of(address: str) -> str:
    """Without the query, which may hold a session's key."""
    return re.split("[?#]", _ADDRESS.sub("", address, count=1))[0] or "/"


def sites_named(text: str) -> set[str]:
    return {found["host"].lower() for pattern in (_ADDRESS, _BARE_HOST) for found in pattern.finditer(text)}


def is_among(site: str, named: set[str]) -> bool:
    """Someone who names example.com also means api.example.com."""
    return any(site == name or site.endswith(f".{name}") for name in named)
