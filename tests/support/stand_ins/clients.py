"""Each framework's real client for a stand-in, with its address and a dummy key. Imports wait, since they are slow."""

from tests.support.stand_ins import STAND_INS

_KEY = "stand-in"


def langchain_model(name, url):
    given = {"model": STAND_INS[name].model, "api_key": _KEY, "max_retries": 0}
    if name == "anthropic":
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(base_url=url, max_tokens=1_000, thinking={"type": "adaptive"}, **given)
    if name.startswith("gemini"):
        from langchain_google_genai import ChatGoogleGenerativeAI

        return ChatGoogleGenerativeAI(base_url=url, vertexai=False, **given)
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(base_url=f"{url}/v1", use_responses_api=name == "openai-responses", **given)


def llamaindex_llm(name, url):
    given = {"model": STAND_INS[name].model, "api_key": _KEY, "max_retries": 0}
    if name == "anthropic":
        from llama_index.llms.anthropic import Anthropic

        return Anthropic(base_url=url, thinking_dict={"type": "adaptive"}, **given)
    if name.startswith("gemini"):
        from llama_index.llms.google_genai import GoogleGenAI

        # With both sizes given, it does not ask for the model's description.
        return GoogleGenAI(http_options={"base_url": url}, max_tokens=1_000, context_window=100_000, **given)
    from llama_index.llms.openai import OpenAI, OpenAIResponses

    if name == "openai-responses":
        # It sends reasoning back only if that is stored.
        return OpenAIResponses(api_base=f"{url}/v1", store=True, **given)
    return OpenAI(api_base=f"{url}/v1", **given)
