import pytest

from hindsight_core import Hindsight
from hindsight_core.providers import LocalEmbedder, LocalReranker, MultilingualEmbedder
from hindsight_core.settings import read_env
from tests.support.openai_server import OpenAIServer

HELLO = [{"role": "user", "content": "hello"}]


def arguments(**overrides):
    return read_env().arguments(overrides)


def test_the_server_summarises_and_embeds(env, server):
    env(LLM_API_BASE=f"{server.url}/", LLM_API_KEY=" key ", EMBEDDING_MODEL="text-embedding-3-small")
    with Hindsight.from_env() as hindsight:
        with hindsight.scope().task("Refund order 1042") as task:
            task.step("refund", {"order": 1042}, result="done")
        hindsight.catch_up()
    assert {(seen.path, seen.body["model"], seen.authorization) for seen in server.seen} == {
        ("/v1/chat/completions", "gpt-4o-mini", "Bearer key"),
        ("/v1/embeddings", "text-embedding-3-small", "Bearer key"),
    }


def test_one_servers_key_never_goes_to_another(env, server):
    with OpenAIServer() as other:
        env(LLM_API_BASE=server.url, LLM_API_KEY="main-key", OPENAI_API_KEY="ambient-key")
        env(EMBEDDING_MODEL="m", EMBEDDING_API_BASE=other.url, CONDENSER_API_BASE=other.url)
        arguments()["embedder"].embed_query("hello")
        arguments()["working"].llm(HELLO)
    assert [seen.authorization for seen in other.seen] == ["Bearer none"] * 2


def test_the_same_server_named_twice_shares_its_key(env, server):
    env(LLM_API_BASE=server.url, LLM_API_KEY="key", EMBEDDING_MODEL="m", EMBEDDING_API_BASE=f"{server.url}/")
    arguments()["embedder"].embed_query("hello")
    assert server.seen[0].authorization == "Bearer key"


def test_openais_own_variables_serve_a_named_model(write, server):
    write(".env", f"OPENAI_BASE_URL={server.url}\nOPENAI_API_KEY=key\nLLM_MODEL=small")
    arguments()["llm"](HELLO)
    assert (server.seen[0].body["model"], server.seen[0].authorization) == ("small", "Bearer key")


def test_the_chat_model_can_be_turned_off(env, server):
    env(LLM_API_BASE=server.url)
    assert arguments(llm=None)["llm"] is None
    env(LLM_MODEL="none")
    assert arguments()["llm"] is None


def test_an_overridden_model_needs_no_key(env, embedder):
    env(LLM_MODEL="gpt-4o-mini", EMBEDDING_MODEL="text-embedding-3-small")
    assert arguments(llm=str, embedder=embedder)["embedder"] is embedder


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("", LocalEmbedder),
        ("Multilingual", MultilingualEmbedder),
        (MultilingualEmbedder.model_name, MultilingualEmbedder),
    ],
)
def test_local_embedders_by_name(env, server, name, kind):
    env(EMBEDDING_MODEL=name, LLM_API_BASE=server.url)
    assert type(arguments()["embedder"]) is kind


@pytest.mark.parametrize(("name", "kind"), [("local", LocalReranker), ("none", type(None)), ("", type(None))])
def test_the_reranker_by_name(env, name, kind):
    env(MEMORY_RERANKER=name)
    assert type(arguments()["recall"].reranker) is kind


def test_prefixes_keep_their_spaces_and_line_breaks(write, server):
    prefixes = 'EMBEDDING_QUERY_PREFIX="Instruct: Find it\\nQuery: "\nEMBEDDING_DOCUMENT_PREFIX="passage: "'
    write(".env", f"EMBEDDING_MODEL=e5\nEMBEDDING_API_BASE={server.url}\n{prefixes}")
    arguments()["embedder"].embed_query("a")
    arguments()["embedder"].embed_documents(["b"])
    assert [seen.body["input"] for seen in server.seen] == [["Instruct: Find it\nQuery: a"], ["passage: b"]]
