"""Bearer tokens, each of which stands for one scope."""

import hashlib
import ipaddress
import re
import tomllib
from pathlib import Path

from hindsight_core.model.checks import check_list, check_name, wrong_type
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.scope import Scope
from hindsight_core.settings.files import read_text

_TOKEN = re.compile(r"[!-~]{16,512}")
_MAKE_ONE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe(32))"'


class Tokens:
    """Holds digests only, so that no log shows a token and the time of a look-up tells nothing."""

    def __init__(self) -> None:
        self._scopes: dict[bytes, Scope] = {}

    def __bool__(self) -> bool:
        return bool(self._scopes)

    def add(self, name: str, token: object, scope: Scope) -> None:
        """`name` says where the token was given."""
        if not isinstance(token, str):
            raise wrong_type(name, "a string", token)
        if not _TOKEN.fullmatch(token):
            raise InvalidInputError(f"{name} must have 16 to 512 ASCII characters and no spaces. {_MAKE_ONE}")
        if self.scope_of(token):
            raise InvalidInputError(f"{name} is given twice. Each scope needs a token of its own. {_MAKE_ONE}")
        self._scopes[_digest(token)] = scope

    def add_file(self, path: Path, default_agent: str) -> None:
        text = read_text(path)
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            # Only the place is quoted: the rest of the parser's message may hold a token.
            place = re.search(r" \(at line \d+", str(error))
            raise InvalidInputError(
                f"{path} is not valid TOML{f'{place[0]})' if place else ''}. Put each value in straight quotes."
            ) from None
        if not document.get("tokens") or len(document) > 1:
            raise InvalidInputError(f"{path} must hold [[tokens]] tables only, each with a token and a user.")
        for number, entry in enumerate(check_list(f"tokens in {path}", document["tokens"], "[[tokens]] tables"), 1):
            where = f"entry {number} of {path}"
            if not isinstance(entry, dict) or entry.keys() - {"agent"} != {"token", "user"}:
                raise InvalidInputError(f"The {where} must have a token and a user, may have an agent, and no more.")
            user = check_name(f"The user in {where}", entry["user"])
            agent = check_name(f"The agent in {where}", entry.get("agent", default_agent))
            self.add(f"The token in {where}", entry["token"], Scope(user, agent))

    def scope_of(self, token: str) -> Scope | None:
        return self._scopes.get(_digest(token))

    def require_for(self, host: str) -> None:
        if not self and not _is_loopback(host):
            raise InvalidInputError(
                f"Other machines could reach {host!r}, so it needs a bearer token. Set HINDSIGHT_MCP_TOKEN, "
                f"or pass --tokens FILE. {_MAKE_ONE}"
            )


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
