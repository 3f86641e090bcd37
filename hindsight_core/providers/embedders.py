"""One shape for every embedder that users may pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from hindsight_core.model.checks import check_list, check_string, wrong_type
from hindsight_core.model.errors import HindsightError, ModelError
from hindsight_core.model.search import Vector
from hindsight_core.text.inert import visible
from hindsight_core.text.redaction import redact
from hindsight_core.text.sizes import clip

# The opening of a text says what it is about, and models read little more.
MAX_EMBEDDED_CHARS = 2_000
_METHOD_PAIRS = [("embed_documents", "embed_query"), ("get_text_embedding_batch", "get_query_embedding")]


@dataclass(frozen=True, slots=True)
class Embedder:
    """Gives unit vectors, or raises `ModelError`."""

    name: str
    dimension: int | None
    """Where it is known without a call."""
    source: object = field(repr=False)
    _documents: Callable[[list[str]], Any] = field(repr=False)
    _query: Callable[[str], Any] = field(repr=False)

    def prefix(self, of: Literal["query", "document"]) -> str:
        """What the embedder says that it puts before each text."""
        prefix = getattr(self.source, f"{of}_prefix", None)
        return prefix if isinstance(prefix, str) else ""

    def documents(self, texts: Sequence[str]) -> Vector:
        return self._checked(lambda: list(self._documents([readable(text) for text in texts])), len(texts))

    def query(self, text: str) -> Vector:
        vector: Vector = self._checked(lambda: [self._query(readable(text))], 1)[0]
        return vector

    def _checked(self, embed: Callable[[], Any], count: int) -> Vector:
        try:
            vectors = np.array(embed(), np.float32)
        except HindsightError:
            raise
        except Exception as error:
            raise model_error(f"The embedder {self.name}", error) from None
        if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
            raise ModelError(f"The embedder {self.name} must give one list of finite numbers for each text.")
        vectors /= np.maximum(np.sqrt(np.vecdot(vectors, vectors))[:, None], 1e-12)
        return vectors


def as_embedder(source: Any) -> Embedder:
    """Accepts LangChain's and LlamaIndex's embeddings, or a function from a list of texts to their vectors."""
    declared = (getattr(source, name, None) for name in ("model_name", "model", "model_id"))
    name = next((value for value in declared if isinstance(value, str) and value != "unknown"), None)
    name = name or getattr(source, "__qualname__", type(source).__qualname__)
    dimension = getattr(source, "dimension", None)
    dimension = dimension if isinstance(dimension, int) else None
    if not isinstance(source, type):
        for documents, query in _METHOD_PAIRS:
            if hasattr(source, documents) and hasattr(source, query):
                return Embedder(name, dimension, source, getattr(source, documents), getattr(source, query))
        if callable(source):
            return Embedder(name, dimension, source, source, lambda text: next(iter(source([text]))))
    raise wrong_type("embedder", "an object with embed_documents and embed_query, or a function of texts", source)


def model_error(what: str, cause: BaseException) -> ModelError:
    """Raise it `from None`: providers quote keys in their errors."""
    return ModelError(f"{what} failed: {type(cause).__name__}: {clip(redact(str(cause)), 300)}")


def readable(text: str) -> str:
    return visible(text[:MAX_EMBEDDED_CHARS]).strip() or "(blank)"


def check_texts(texts: object, max_chars: int) -> list[str]:
    """The start of each text, never empty and always encodable."""
    listed = check_list("texts", texts, "strings")
    for text in listed:
        check_string("Each text", text)
    return [visible(text[:max_chars]).strip() or "(blank)" for text in listed]
