"""Against a stand-in that keeps to Azure's addresses and its header for a key."""

import re

import pytest

from hindsight_core import InvalidInputError, ModelError
from hindsight_core.providers import OpenAIChat, OpenAIEmbedder
from hindsight_core.settings import read_env
from tests.support.openai_server import OpenAIServer, Reply, refusal

HELLO = [{"role": "user", "content": "hello"}]
VERSION = "?api-version=2025-01-01-preview"
KEY = "plain-looking-words"


class Azure(OpenAIServer):
    def route(self, seen):
        match = re.fullmatch(rf"/openai/deployments/[\w-]+(/.+){re.escape(VERSION)}", seen.path)
        return match and match[1]


@pytest.fixture
def azure():
    with Azure() as running:
        running.url = running.url.removesuffix("/v1")
        yield running


@pytest.mark.parametrize(
    ("path", "deployment"),
    [
        ("/openai/deployments/ours", "ours"),
        ("/openai/deployments/ours/chat/completions", "ours"),
        ("/openai/deployments/ours/embeddings", "ours"),
        ("", "model"),
        ("/openai/", "model"),
        ("/openai/responses", "model"),
    ],
)
def test_each_form_of_address_serves_chat_and_embeddings(azure, path, deployment):
    url = azure.url + path + VERSION
    assert OpenAIChat("model", base_url=url, api_key=KEY)(HELLO) == "Fine."
    assert len(OpenAIEmbedder("model", base_url=url, api_key=KEY).embed_query("hello")) == 64
    assert [(seen.path, seen.headers["api-key"]) for seen in azure.seen] == [
        (f"/openai/deployments/{deployment}/{route}{VERSION}", KEY) for route in ("chat/completions", "embeddings")
    ]


def test_an_entra_token_is_not_sent_as_a_key(azure):
    OpenAIChat(base_url=azure.url + VERSION, api_key="eyJhbGc.claims.signature")(HELLO)
    assert (azure.seen[0].authorization, azure.seen[0].headers["api-key"]) == ("Bearer eyJhbGc.claims.signature", None)


def test_a_redirect_does_not_take_the_key_elsewhere(azure, server):
    azure.replies = [Reply(307, b"", {"Location": f"{server.url}/chat/completions"})]
    with pytest.raises(ModelError, match="307"):
        OpenAIChat(base_url=azure.url + VERSION, api_key=KEY)(HELLO)
    assert not server.seen


def test_an_error_shows_the_version_and_not_the_key(azure):
    azure.replies = [refusal(404, f"Resource not found for {KEY}")]
    with pytest.raises(ModelError, match="api-version=2025") as caught:
        OpenAIChat(base_url=azure.url + VERSION, api_key=KEY)(HELLO)
    assert KEY not in str(caught.value)


def test_a_key_in_the_query_is_refused(azure):
    with pytest.raises(InvalidInputError, match="no query but") as caught:
        OpenAIChat(base_url=f"{azure.url}{VERSION}&api-key={KEY}")
    assert KEY not in str(caught.value)


def test_models_that_inherit_the_chat_models_address_use_their_own_deployments(azure, tmp_path):
    settings = tmp_path / "azure.env"
    settings.write_text(
        f"LLM_API_BASE={azure.url}/openai/deployments/ours/chat/completions{VERSION}\nLLM_API_KEY={KEY}\n"
        "LLM_MODEL=large\nCONDENSER_MODEL=small\nEMBEDDING_MODEL=vectors\n"
    )
    arguments = read_env(settings).arguments({})
    arguments["llm"](HELLO)
    arguments["working"].llm(HELLO)
    arguments["embedder"].embed_query("hello")
    assert [seen.path.split("/")[3] for seen in azure.seen] == ["ours", "small", "vectors"]
    assert {seen.headers["api-key"] for seen in azure.seen} == {KEY}
