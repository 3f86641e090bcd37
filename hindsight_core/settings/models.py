"""Makes the chat models and the embedder that the settings name."""

from collections.abc import Mapping
from difflib import get_close_matches

from hindsight_core.model.checks import check_choice
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.providers import LocalEmbedder, LocalReranker, MultilingualEmbedder, OpenAIChat, OpenAIEmbedder
from hindsight_core.settings.entries import Entry, Group, blaming, values_of

_LOCAL: dict[str, type[LocalEmbedder | MultilingualEmbedder]] = {
    "local": LocalEmbedder,
    "multilingual": MultilingualEmbedder,
}
_SERVER = ("base_url", "api_key")


def chat_model(groups: Mapping[str, Group], name: str) -> OpenAIChat | None:
    """The condenser's model takes from [llm] whatever it does not set."""
    own = groups[name]
    if not (own if name == "condenser" else own.keys() & {"model", *_SERVER}):
        return None
    group = _without_server(groups["llm"]) | _without_server(own) | _server(own, groups["llm"], groups["openai"])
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
    group = _without_server(own) | _server(own, groups["llm"], groups["openai"])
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


def _without_server(group: Group) -> dict[str, Entry]:
    return {argument: entry for argument, entry in group.items() if argument not in _SERVER}


def _server(*groups: Group) -> dict[str, Entry]:
    """The first URL, and a key given at or before it: one server's key never goes to another."""
    found: dict[str, Entry] = {}
    for group in groups:
        url = group.get("base_url")
        if "base_url" not in found or (url and url.value.rstrip("/") == found["base_url"].value.rstrip("/")):
            found = {argument: group[argument] for argument in _SERVER if argument in group} | found
    return found
