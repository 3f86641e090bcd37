"""Embedders, chat models and a reranker. The names exported here are public, and each is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hindsight_core.providers.local import LocalEmbedder
    from hindsight_core.providers.multilingual import MultilingualEmbedder
    from hindsight_core.providers.openai_chat import OpenAIChat
    from hindsight_core.providers.openai_embedder import OpenAIEmbedder
    from hindsight_core.providers.reranker import LocalReranker

__all__ = ["LocalEmbedder", "LocalReranker", "MultilingualEmbedder", "OpenAIChat", "OpenAIEmbedder"]

_MODULES = {
    "LocalEmbedder": "local",
    "LocalReranker": "reranker",
    "MultilingualEmbedder": "multilingual",
    "OpenAIChat": "openai_chat",
    "OpenAIEmbedder": "openai_embedder",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
