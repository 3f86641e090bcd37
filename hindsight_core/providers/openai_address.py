"""Where an OpenAI-compatible server is and how it takes a key. Azure differs in both."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from hindsight_core.model.checks import check_text
from hindsight_core.model.errors import InvalidInputError

_ROUTE = re.compile(r"(?:/+(?:chat/completions|embeddings|responses))?/*\Z")
# Any other query may hold a secret, and the address is shown in errors.
_QUERY = re.compile(r"(?:api-version=([\w.-]+))?")
_AZURE_RESOURCE = re.compile(r"(?:/openai(?:/responses)?)?/*")
_DEPLOYMENT = re.compile(r"(?<=/openai/deployments/)[^/?]+")
_ENTRA_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")


@dataclass(frozen=True, slots=True, repr=False)
class Address:
    base: str
    api_version: str | None
    """Only Azure's addresses have one."""

    @property
    def shown(self) -> str:
        return re.sub(r"//.*@", "//", self.base) + (f"?api-version={self.api_version}" if self.api_version else "")

    @property
    def query(self) -> dict[str, str]:
        return {"api-version": self.api_version} if self.api_version else {}

    def key_headers(self, key: str | None) -> dict[str, str]:
        """Beside `Authorization`, where Azure's versioned API looks for an Entra token but not for a key."""
        return {"api-key": key} if key and self.api_version and not _ENTRA_TOKEN.fullmatch(key) else {}


def read_address(url: object, model: str) -> Address:
    text = check_text("base_url", url, 2_000).strip()
    with suppress(ValueError):
        parts = urlsplit(text)
        is_plain = not re.search(r"[\s#]", text) and text.isprintable() and "@" not in parts.path
        query = _QUERY.fullmatch(parts.query)
        if is_plain and query and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            path = _ROUTE.sub("", parts.path, count=1)
            if query[1] and _AZURE_RESOURCE.fullmatch(parts.path):
                path = f"/openai/deployments/{quote(model, safe='')}"
            return Address(f"{parts.scheme}://{parts.netloc}{path}", query[1])
    raise InvalidInputError(
        "base_url must be an http(s) URL such as http://localhost:8000/v1, with no query but Azure's api-version."
    )


def for_deployment(url: str, model: str) -> str:
    """Azure goes by the deployment in the URL, and ignores the model that a request names."""
    return _DEPLOYMENT.sub(quote(model, safe=""), url, count=1)
