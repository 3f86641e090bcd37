import pytest

from hindsight_core import EmbedderMismatchError, Hindsight, InvalidInputError
from hindsight_core.providers import OpenAIEmbedder
from tests.support.openai_server import refusal

E5 = {"query_prefix": "query: ", "document_prefix": "passage: "}
# So long that a prefix hardly moves its vector.
NOTE = "The boiler was serviced. " * 40


def sent(server):
    return [text for seen in server.seen for text in seen.body["input"]]


def test_notes_and_queries_each_get_their_prefix(server, location):
    with Hindsight(location, embedder=OpenAIEmbedder(base_url=server.url, **E5)) as hindsight:
        hindsight.scope().remember("The boiler was serviced")
        assert hindsight.scope().recall("Was the boiler serviced?").episodes[0].text == "The boiler was serviced"
    assert {"passage: The boiler was serviced", "query: Was the boiler serviced?"} <= set(sent(server))
    assert {"query: Which pet does she own?", "passage: Her puppy sleeps beside the sofa"} <= set(sent(server))


def test_a_text_that_is_cut_keeps_its_prefix_once(server):
    server.rule = lambda body: refusal(413) if max(map(len, body["input"])) > 150 else None
    OpenAIEmbedder(base_url=server.url, **E5).embed_documents(["a", "b" * 400])
    assert sent(server)[-1] == "passage: " + "b" * 100


@pytest.mark.parametrize(("first", "second"), [("", "passage: "), ("passage: ", ""), ("passage: ", "text: ")])
def test_a_store_keeps_to_one_document_prefix_until_it_is_reembedded(server, location, first, second):
    with Hindsight(location, embedder=OpenAIEmbedder(base_url=server.url, document_prefix=first)) as hindsight:
        hindsight.scope().remember(NOTE)
    with Hindsight(location, embedder=OpenAIEmbedder(base_url=server.url, document_prefix=second)) as hindsight:
        for use in (hindsight.scope().remember, hindsight.scope().recall):
            with pytest.raises(EmbedderMismatchError, match=r"document prefix 'passage: '.*reembed"):
                use("boiler")
        assert hindsight.reembed() == 1
        assert hindsight.scope().recall("boiler").episodes


def test_another_query_prefix_keeps_the_vectors_and_is_calibrated_afresh(server, location):
    for prefix in ("query: ", "question: "):
        with Hindsight(location, embedder=OpenAIEmbedder(base_url=server.url, query_prefix=prefix)) as hindsight:
            hindsight.scope().remember(NOTE)
            hindsight.scope().recall("boiler")
            assert hindsight.reembed() == 0
        assert f"{prefix}Which pet does she own?" in sent(server)


@pytest.mark.parametrize("prefix", [None, b"query: ", "\ud800", "q" * 501])
def test_a_bad_prefix_is_refused(server, prefix):
    with pytest.raises(InvalidInputError, match="query_prefix must be"):
        OpenAIEmbedder(base_url=server.url, query_prefix=prefix)
