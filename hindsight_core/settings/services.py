"""Makes the models, and the addresses of the servers, that the settings name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from urllib.parse import quote, unquote

from hindsight_core.model.checks import check_choice
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.providers import LocalEmbedder, LocalReranker, MultilingualEmbedder, OpenAIChat, OpenAIEmbedder
from hindsight_core.providers.openai_address import for_deployment
from hindsight_core.settings.catalogue import Entry, Group, blaming, values_of

_LOCAL: dict[str, type[LocalEmbedder | MultilingualEmbedder]] = {
    "local": LocalEmbedder,
    "multilingual": MultilingualEmbedder,
}
_ENDPOINT = ("base_url", "api_key")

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


def chat_model(groups: Mapping[str, Group], name: str) -> OpenAIChat | None:
    """The condenser's model takes from [llm] whatever it does not set."""
    own = groups[name]
    if not (own if name == "condenser" else own.keys() & {"model", *_ENDPOINT}):
        return None
    group = _without_endpoint(groups["llm"]) | _without_endpoint(own) | _endpoint(own, groups["llm"], groups["openai"])
    if "model" in group and group["model"].value.lower() == "none":
        return None
    with blaming(group):
        return OpenAIChat(**values_of(group))


def embedder(groups: Mapping[str, Group]) -> object:
    own = groups["embedding"]
    if local := local_embedder(own):
        return local(values_of(own).get("folder"))
    if close := get_close_matches(own["model"].value.lower()[:100], list(_LOCAL), cutoff=0.8):
        raise InvalidInputError(f"{own['model']} is not a local model's name. Did you mean {close[0]!r}?")
    group = _without_endpoint(own) | _endpoint(own, groups["llm"], groups["openai"])
    group.pop("folder", None)
    with blaming(group):
        return OpenAIEmbedder(**values_of(group))


def local_embedder(own: Group) -> type[LocalEmbedder | MultilingualEmbedder] | None:
    """A local model goes by its short name, or by its full one where no server is given for it."""
    if "model" not in own:
        return LocalEmbedder
    name = own["model"].value
    by_full_name = {} if "base_url" in own else {kind.model_name: kind for kind in _LOCAL.values()}
    return _LOCAL.get(name.lower()) or by_full_name.get(name)


def reranker(own: Group) -> LocalReranker | None:
    if "model" not in own or check_choice(str(own["model"]), own["model"].value.lower(), ("local", "none")) == "none":
        return None
    return LocalReranker(values_of(own).get("folder"))


def _without_endpoint(group: Group) -> dict[str, Entry]:
    return {argument: entry for argument, entry in group.items() if argument not in _ENDPOINT}


def _endpoint(*groups: Group) -> dict[str, Entry]:
    """The first URL, and a key given at or before it: one server's key never goes to another."""
    found: dict[str, Entry] = {}
    for group in groups:
        url = group.get("base_url")
        if "base_url" not in found or (url and url.value.rstrip("/") == found["base_url"].value.rstrip("/")):
            found = {argument: group[argument] for argument in _ENDPOINT if argument in group} | found
    own = groups[0]
    # The chat model's deployment is not another model's.
    if "model" in own and own is not groups[1] and "base_url" not in own and (url := found.get("base_url")):
        found["base_url"] = replace(url, value=for_deployment(url.value, own["model"].value))
    return found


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
