"""The wordings are those that providers and servers are publicly reported to use, and variations on them."""

import pytest

from hindsight_core.working import is_context_overflow

OVERFLOWS = {
    "OpenAI": "This model's maximum context length is 8192 tokens. However, your messages resulted in 8545 tokens.",
    "OpenAI Responses": "Your input exceeds the context window of this model.",
    "OpenAI, configured": "Input tokens exceed the configured limit of 272000 tokens.",
    "Anthropic": "prompt is too long: 213462 tokens > 200000 maximum",
    "Anthropic, with output": "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000",
    "Anthropic, in bytes": "{'type': 'request_too_large', 'message': 'Request exceeds the maximum size'}",
    "Bedrock": "ValidationException: Input is too long for requested model.",
    "Bedrock, in bytes": "ValidationException: too many total text bytes: 9000001 > 9000000",
    "Google": "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
    "xAI": "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
    "Groq": "Please reduce the length of the messages or completion",
    "Mistral": "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
    "Cohere": "too many tokens: total number of tokens in the prompt cannot exceed 4081",
    "Together": "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
    "OpenRouter": "Input length 9000 exceeds the maximum allowed input length of 8192 tokens.",
    "Copilot": "prompt token count of 70000 exceeds the limit of 64000",
    "MiniMax": "invalid params, context window exceeds limit (2013)",
    "Kimi": "Your request exceeded model token limit: 262144 (requested: 270000)",
    "Qwen": "Range of input length should be [1, 30720]",
    "Z.ai": "Prompt exceeds max length",
    "Z.ai, tokens": "tokens in request more than max tokens allowed",
    "Z.ai, Chinese": "Prompt 超长",
    "Doubao": "Total tokens of image and text exceed max message tokens.",
    "LM Studio": "The number of tokens to keep from the initial prompt is greater than the context length.",
    "LM Studio, rolling": "Trying to keep the first 9000 tokens when context the overflows. However, the model is "
    "loaded with context length of only 4096 tokens, which is not enough.",
    "llama.cpp": "the request exceeds the available context size, try increasing it",
    "llama.cpp, midway": "Context size has been exceeded.",
    "Ollama": "prompt too long; exceeded max context length by 12 tokens",
    "vLLM": "The decoder prompt (length 5000) is longer than the maximum model length of 4096.",
    "TGI": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.",
    "DS4": "Prompt has 9000 tokens, but the configured context size is 8192 tokens",
}
OTHERS = [
    "ThrottlingException: Too many tokens, please wait before trying again.",
    "Request too large for gpt-4o on tokens per min (TPM): Limit 30000. The input or output tokens must be reduced.",
    "This request would exceed the rate limit of 40,000 input tokens per minute. Reduce the length of the prompt.",
    "RESOURCE_EXHAUSTED: input token count exceeded the quota",
    "Tokens per minute limit exceeded - too many tokens processed.",
    "Daily token limit exceeded",
    "context deadline exceeded",
    "max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens",
    "The number of tools exceeds the limit of 128",
    "Invalid 'tools[0].function.name': string too long.",
    "messages: roles must alternate",
]


@pytest.mark.parametrize("source", OVERFLOWS)
def test_each_providers_wording_is_an_overflow(source):
    assert is_context_overflow(ValueError(f"Error code: 400 - {OVERFLOWS[source]}"))


@pytest.mark.parametrize("words", OTHERS)
def test_rate_limits_and_other_refusals_are_not(words):
    assert not is_context_overflow(ValueError(words))


@pytest.mark.parametrize("attribute", ["status_code", "code"])
def test_status_429_is_no_overflow_whatever_it_says(attribute):
    error = ValueError("Too many input tokens")
    assert is_context_overflow(error)
    setattr(error, attribute, 429)
    assert not is_context_overflow(error)
