"""Puts a server's address together from a URL or a host, and the settings beside it."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from hindsight_core.model.errors import InvalidInputError
from hindsight_core.settings.entries import Entry, Group, values_of

_SCHEMES = {
    "postgres": ("postgresql", "postgres"),
    "redis": ("redis", "rediss", "unix"),
    "neo4j": ("bolt", "neo4j"),
}
_HOST = r"(?:\[[0-9a-fA-F:.]+\]|[\w.%-]*)(?::\d{1,5})?"
_SERVER = rf"(?P<host>{_HOST}(?:,{_HOST})*)(?P<path>/[^?@]*)?(?P<query>\?\w+=.*)?"
_STRICT = re.compile(rf"(?:(?P<credentials>[^@/?]*)@)?{_SERVER}")
# People leave the @ and / in a password unencoded.
_LENIENT = re.compile(rf"(?P<credentials>.*)@{_SERVER}")
_HAS_QUERY = re.compile(r"\?\w+=")
_MAX_CHARS = 5_000


@dataclass(frozen=True, slots=True, repr=False)
class Server:
    scheme: str
    user: str
    password: str
    host: str
    """With its port."""
    database: str
    query: str

    def url(self) -> str:
        credentials = quote(self.user, safe="") + (f":{quote(self.password, safe='')}" if self.password else "")
        path = f"/{quote(self.database)}" if self.database else ""
        return f"{self.scheme}://{credentials}{'@' * bool(credentials)}{self.host}{path}{self.query}"


def read_server(where: Entry, group: Group) -> Server:
    """What the URL or host in `where` says wins; the rest of the group fills in what it leaves out."""
    schemes = _SCHEMES[where.setting.group]
    scheme, rest = _split(where.value, schemes)
    parts = len(rest) <= _MAX_CHARS and (_STRICT.fullmatch(rest) or _LENIENT.fullmatch(rest))
    if not parts or scheme.partition("+")[0] not in schemes:
        raise InvalidInputError(f"{where} must be a host, or a URL such as {schemes[0]}://user:password@host:port.")
    given = values_of(group)
    user, _, password = map(unquote, (parts["credentials"] or "").partition(":"))
    host = parts["host"]
    if host and "port" in given and not re.search(r":\d+\Z", host):
        host += f":{given['port']}"
    query = parts["query"] or ""
    if scheme == "unix" and "db" in given and "db=" not in query:  # Its path is the socket's
        query = with_option(query, "db", given["db"])
    return Server(
        scheme,
        user or given.get("user", ""),
        password or given.get("password", ""),
        host,
        unquote(parts["path"] or "/")[1:] or str(given.get("db", "")),
        query,
    )


def with_option(url: str, name: str, value: object) -> str:
    return f"{url}{'&' if _HAS_QUERY.search(url) else '?'}{name}={value}"


def _split(address: str, schemes: tuple[str, ...]) -> tuple[str, str]:
    if url := re.fullmatch(r"([\w+]+)://(.*)", address):
        return url[1].lower(), url[2]
    if address.startswith("/"):  # A socket
        return ("unix", address) if "unix" in schemes else (schemes[0], quote(address, safe=""))
    is_ipv6 = address.count(":") > 1 and re.fullmatch(r"[0-9a-fA-F:.]+", address)
    return schemes[0], f"[{address}]" if is_ipv6 else address
