"""A chat model on an OpenAI-compatible server."""

import json
from collections.abc import Mapping
from typing import Any

from hindsight_core.model.checks import check_count, check_list, check_name, check_number
from hindsight_core.model.errors import ModelError
from hindsight_core.model.messages import Message, content_text
from hindsight_core.model.plain import as_text, plain
from hindsight_core.providers.openai_endpoint import Endpoint, RefusedError


class OpenAIChat:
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
                answer = self._ask(sent, options)
            except RefusedError as error:
                if (accepted := _without_refused(options, error)) == options:
                    raise
                options = accepted
            else:
                self._options = options
                return self._text(answer)

    def _ask(self, messages: Any, options: dict[str, Any]) -> Mapping[str, Any]:
        return self._endpoint.call(
            lambda client, seconds: client.chat.completions.with_streaming_response.create(
                model=self.model_name, messages=messages, timeout=seconds, **options
            )
        )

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
