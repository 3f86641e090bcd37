"""Reads a postgresql:// URL, keeping its password out of everything that people may see."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from psycopg import ProgrammingError, pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from hindsight_core.model.errors import InvalidInputError

# Not "hindsight": a schema named after a role comes first in its search path, and would hide that role's own tables.
DEFAULT_SCHEMA = "hindsight_memory"
_WAIT_SECONDS = "10"
_OWN_OPTIONS = ("schema", "wait")
_OPTIONS = frozenset([*_OWN_OPTIONS, *(option.keyword.decode() for option in pq.Conninfo.get_defaults())])
_QUERY = re.compile(rf"\?(?=(?:{'|'.join(_OPTIONS)})=)")
# Without these, a server that vanishes without closing its sockets would hold a request for many minutes.
_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
    "fallback_application_name": "hindsight",
}


@dataclass(frozen=True, slots=True)
class Address:
    conninfo: str = field(repr=False)
    name: str
    """The URL without its password and options."""
    schema: str
    wait: float
    """How many seconds opening waits for the server."""


def read_url(url: str) -> Address:
    """Unlike libpq, this takes a password whose `@`, `/` or `%` is not percent-encoded."""
    location, *query = _QUERY.split(url.strip().partition("://")[2], maxsplit=1)
    credentials, _, server = location.rpartition("@")
    user, _, password = credentials.partition(":")
    options = _server(server) | {
        key: unquote(value) for key, value in [("user", user), ("password", password)] if value
    }
    for pair in filter(None, "".join(query).split("&")):
        key, _, value = pair.partition("=")
        if key not in _OPTIONS:
            raise _malformed("an option that is neither libpq's nor `schema` or `wait`")
        options[key] = unquote(value)
    schema, wait = options.pop("schema", DEFAULT_SCHEMA), options.pop("wait", _WAIT_SECONDS)
    if not re.fullmatch(r"(?!pg_)[a-z_][a-z0-9_]{0,62}", schema):
        raise _malformed("a `schema` that is not up to 63 lower-case letters, digits and underscores")
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait):
        raise _malformed("a `wait` that is not a number of seconds")
    if not re.fullmatch(r"[0-9,]*", options.get("port", "")):
        raise _malformed("a port that is not a number")
    if re.search("[\x00\ud800-\udfff]", "".join(options.values())):
        raise _malformed("a NUL or a character that is not valid Unicode")
    conninfo = make_conninfo("", **_DEFAULTS | options | {"client_encoding": "UTF8"})
    return Address(conninfo, _name(options, schema), schema, float(wait))


def _server(text: str) -> dict[str, str]:
    try:
        return {key: str(value) for key, value in conninfo_to_dict(f"postgresql://{text}").items()}
    except (ProgrammingError, UnicodeError):
        # libpq's own message quotes the text, which may be a misplaced password.
        raise _malformed("a host, database or option that cannot be read") from None


def _name(options: dict[str, str], schema: str) -> str:
    user = f"{options['user']}@" if "user" in options else ""
    port = f":{options['port']}" if "port" in options else ""
    query = "" if schema == DEFAULT_SCHEMA else f"?schema={schema}"
    return f"postgresql://{user}{options.get('host', '')}{port}/{options.get('dbname', '')}{query}"


def _malformed(fault: str) -> InvalidInputError:
    return InvalidInputError(
        f"The Postgres URL has {fault}. Write it as postgresql://user:password@host:5432/database?option=value."
    )
