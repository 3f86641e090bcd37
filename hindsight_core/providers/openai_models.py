"""A chat model and an embedding model on an OpenAI-compatible server."""

import json
import re
from array import array
from collections.abc import Iterator, Mapping
from typing import Any

from hindsight_core.model.checks import check_count, check_list, check_name, check_number, check_string
from hindsight_core.model.errors import InvalidInputError, ModelError
from hindsight_core.model.handles import Handle
from hindsight_core.model.messages import Message, content_text
from hindsight_core.model.plain import as_text, plain
from hindsight_core.providers.embedders import check_texts
from hindsight_core.providers.openai_endpoint import Endpoint, RefusedError

# OpenAI's limits are in tokens. No token is shorter than a byte, so these hold for any language.
_MAX_TEXT_BYTES = 8_000
_MAX_BATCH_BYTES = 290_000
_MAX_BATCH_TEXTS = 2_048
_SHORTEST_CUT_CHARS = 64
_MAX_PREFIX_CHARS = 500
# Someone is waiting for a recall, which can go by keyword instead.
_QUERY_SECONDS = 10


class OpenAIChat(Handle):
    """A function from messages to text, for `Hindsight(llm=...)`.

    Args:
        base_url: Such as http://localhost:8000/v1. The default is OPENAI_BASE_URL, or OpenAI's own.
        api_key: Without `base_url`, the default is OPENAI_API_KEY.
        timeout: Seconds for one answer, retries included.
    """

    def __init__(
        self,
        model: str = "gpt-4o-mini",
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        temperature: float | None = 0.0,
        max_output_tokens: int | None = 2_048,
        timeout: float = 60,
        max_retries: int = 3,
    ) -> None:
        self.model_name = check_name("model", model).strip()
        self._options: dict[str, Any] = {}
        if temperature is not None:
            self._options["temperature"] = check_number("temperature", temperature, 0, 2)
        if max_output_tokens is not None:
            self._options["max_tokens"] = check_count("max_output_tokens", max_output_tokens)
        self._endpoint = Endpoint(self.model_name, base_url, api_key, timeout, max_retries)

    def __repr__(self) -> str:
        return f"OpenAIChat({self.model_name!r}, base_url={self._endpoint.shown_url!r})"

    def __call__(self, messages: list[Message]) -> str:
        # A lone surrogate, such as half an emoji, cannot be sent as UTF-8.
        sent = json.loads(as_text(plain(check_list("messages", messages, "messages"))).encode(errors="replace"))
        options = self._options
        while True:
            try:
                answer = self._endpoint.call(
                    "/chat/completions", {"model": self.model_name, "messages": sent, **options}
                )
            except RefusedError as error:
                if (accepted := _without_refused(options, error)) == options:
                    raise
                options = accepted
            else:
                self._options = options
                return self._text(answer)

    def _text(self, answer: Mapping[str, Any]) -> str:
        match answer:
            case {"choices": [{"message": {"content": content}}, *_]} if text := _words(content):
                return text
            case {"choices": [{"finish_reason": "length"}, *_]}:
                problem = "used up its tokens before it answered. Raise max_output_tokens."
            case {"choices": [{"finish_reason": "content_filter"} | {"message": {"refusal": str()}}, *_]}:
                problem = "declined to answer."
            case _:
                problem = "gave no text. Check that it is a chat model."
        raise ModelError(self._endpoint.failure(problem))


def _words(content: object) -> str:
    parts = content if isinstance(content, list) else [content]
    return content_text([part for part in parts if isinstance(part, str | dict)]).strip()


def _without_refused(options: dict[str, Any], error: RefusedError) -> dict[str, Any]:
    """Reasoning models take no temperature, and know the limit on tokens by another name."""
    options = dict(options)
    if "max_tokens" in options and "max_completion_tokens" in str(error) and not error.is_too_large:
        options["max_completion_tokens"] = options.pop("max_tokens")
    elif "temperature" in str(error):
        options.pop("temperature", None)
    return options


class OpenAIEmbedder(Handle):
    """For `Hindsight(embedder=...)`. `base_url`, `api_key`, `timeout` and `max_retries` are as for `OpenAIChat`.

    Args:
        dimensions: Asks for shorter vectors, from a model that can give them.
        batch_size: The most texts in a request. A batch that the server refuses is split, and later ones are smaller.
        query_prefix: Put before each query, for a model that was trained so, such as E5's "query: ".
        document_prefix: Put before each stored text. A store keeps to one, as it does to one model.
    """

    def __init__(
        self,
        model: str = "text-embedding-3-small",
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        dimensions: int | None = None,
        batch_size: int = 256,
        query_prefix: str = "",
        document_prefix: str = "",
        timeout: float = 30,
        max_retries: int = 3,
    ) -> None:
        self.model_name = check_name("model", model).strip()
        self.dimension = None if dimensions is None else check_count("dimensions", dimensions)
        self._batch_size = check_count("batch_size", batch_size, 1, _MAX_BATCH_TEXTS)
        self.query_prefix = _checked_prefix("query_prefix", query_prefix)
        self.document_prefix = _checked_prefix("document_prefix", document_prefix)
        self._batch_bytes = _MAX_BATCH_BYTES
        self._most_accepted = self._cuts = 0
        self._endpoint = Endpoint(self.model_name, base_url, api_key, timeout, max_retries)

    def __repr__(self) -> str:
        return f"OpenAIEmbedder({self.model_name!r}, base_url={self._endpoint.shown_url!r})"

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._embed(check_texts(texts, _MAX_TEXT_BYTES), self.document_prefix, None)

    def embed_query(self, text: str) -> list[float]:
        return self._embed(check_texts([text], _MAX_TEXT_BYTES), self.query_prefix, _QUERY_SECONDS)[0]

    def _embed(self, texts: list[str], prefix: str, timeout: float | None) -> list[list[float]]:
        room = _MAX_TEXT_BYTES - len(prefix.encode())
        batches = self._batches([text.encode()[:room].decode(errors="ignore") for text in texts], prefix)
        return [vector for batch in batches for vector in self._embed_batch(batch, prefix, timeout)]

    def _batches(self, texts: list[str], prefix: str) -> Iterator[list[str]]:
        """Lazily, since the limits may fall between one batch and the next."""
        batch: list[str] = []
        size = 0
        for text in texts:
            length = len((prefix + text).encode())
            if len(batch) >= self._batch_size or size + length > self._batch_bytes:
                yield batch
                batch, size = [], 0
            batch.append(text)
            size += length
        if batch:
            yield batch

    def _embed_batch(self, texts: list[str], prefix: str, timeout: float | None) -> list[list[float]]:
        """Other servers have lower limits than OpenAI, and tell of them only by refusing."""
        sent = [prefix + text for text in texts]
        body: dict[str, Any] = {"model": self.model_name, "input": sent, "encoding_format": "float"}
        if self.dimension:
            body["dimensions"] = self.dimension
        try:
            answer = self._endpoint.call("/embeddings", body, timeout)
        except RefusedError as error:
            if half := len(texts) // 2:
                cuts = self._cuts
                vectors = self._embed(texts[:half], prefix, timeout) + self._embed(texts[half:], prefix, timeout)
                if self._cuts == cuts:  # No text was at fault, so the batch was.
                    self._keep_below(sent, error.reason)
                return vectors
            if error.is_too_large and len(texts[0]) > _SHORTEST_CUT_CHARS:
                self._cuts += 1
                return self._embed([texts[0][: len(texts[0]) // 2]], prefix, timeout)
            raise
        self._most_accepted = max(self._most_accepted, len(texts))
        return self._vectors(answer, len(texts))

    def _keep_below(self, refused: list[str], reason: str) -> None:
        if len(refused) <= self._most_accepted:  # It has taken as many texts, so the limit is on their total length.
            size = len("".join(refused).encode())
            self._batch_bytes = min(self._batch_bytes, max(size // 2, _MAX_TEXT_BYTES))
        elif len(refused) <= self._batch_size:
            stated = [int(n) for n in re.findall(r"\b\d{1,4}\b", reason) if int(n) < len(refused)]
            self._batch_size = max([self._most_accepted, *stated])

    def _vectors(self, answer: Mapping[str, Any], count: int) -> list[list[float]]:
        try:
            # Answers may come in any order. Some servers leave the index out.
            placed = {item.get("index", place): item["embedding"] for place, item in enumerate(answer["data"])}
            vectors = [array("d", placed[place]).tolist() for place in range(count)]
            (size,) = {len(vector) for vector in vectors}
            is_whole = size > 0 and len(answer["data"]) == count
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            is_whole = False
        if not is_whole:
            problem = "did not give one vector for each text. Check that it is an embedding model."
        elif self.dimension not in (None, size):
            problem = f"gave {size} dimensions, not the {self.dimension} asked for. Leave dimensions out."
        else:
            return vectors
        raise ModelError(self._endpoint.failure(problem))


def _checked_prefix(name: str, prefix: str) -> str:
    check_string(name, prefix)
    if len(prefix) > _MAX_PREFIX_CHARS or not "".join(prefix.split()).isprintable():
        raise InvalidInputError(f"{name} must be plain text of {_MAX_PREFIX_CHARS} characters at most.")
    return prefix
