from contextlib import suppress

import pytest

from hindsight_core import Hindsight, InvalidInputError, ModelError
from hindsight_core.providers import OpenAIEmbedder
from tests.support.embedders import WordEmbedder
from tests.support.openai_server import Reply, refusal

WORDS = WordEmbedder(64, "text-embedding-3-small")


def test_vectors_come_in_the_order_of_their_texts(server):
    texts = [f"note {n}" for n in range(2_100)]
    embedder = OpenAIEmbedder(base_url=server.url, batch_size=2_048)
    assert embedder.embed_documents(texts) == WORDS.embed_documents(texts)
    assert [len(seen.body["input"]) for seen in server.seen] == [2_048, 52]


def test_long_empty_and_unencodable_texts_stay_within_the_limits(server):
    texts = ["订单" * 50_000] * 40 + ["", " ", "\ud800", "a\x00b"]
    assert len(OpenAIEmbedder(base_url=server.url).embed_documents(texts)) == len(texts)
    assert len(server.seen) == 2


def test_no_texts_make_no_request(server):
    assert OpenAIEmbedder(base_url=server.url).embed_documents([]) == []
    assert not server.seen


@pytest.mark.parametrize("texts", ["one string", [b"bytes"], None])
def test_what_is_not_a_list_of_texts_is_refused(server, texts):
    with pytest.raises(InvalidInputError):
        OpenAIEmbedder(base_url=server.url).embed_documents(texts)


@pytest.mark.parametrize(
    ("reply", "learnt"),
    [
        (refusal(400, "batch size is invalid, it should not be larger than 10."), 10),
        (refusal(413, "batch size 50 > maximum allowed batch size 10"), 10),
        (refusal(500, "Too many inputs. The max number of inputs is 10."), 10),
        (Reply(422, b""), 6),
    ],
)
def test_a_servers_limit_on_texts_is_remembered(server, reply, learnt):
    server.rule = lambda body: reply if len(body["input"]) > 10 else None
    embedder, texts = OpenAIEmbedder(base_url=server.url), [f"note {n}" for n in range(50)]
    assert embedder.embed_documents(texts) == WORDS.embed_documents(texts)
    assert sum(len(seen.body["input"]) > 10 for seen in server.seen) == 3
    server.seen.clear()
    assert embedder.embed_documents(texts) == WORDS.embed_documents(texts)
    assert max(len(seen.body["input"]) for seen in server.seen) == learnt


def test_a_servers_limit_on_total_length_is_remembered_and_spares_short_texts(server):
    server.rule = lambda body: refusal(400, "Too much") if len("".join(body["input"])) > 20_000 else None
    embedder = OpenAIEmbedder(base_url=server.url)
    for texts in (["note"] * 256, ["long " * 200] * 100):
        embedder.embed_documents(texts)
    server.seen.clear()
    for texts in (["note"] * 256, ["long " * 200] * 100):
        embedder.embed_documents(texts)
    assert len(server.seen[0].body["input"]) == 256
    assert not any(server.rule(seen.body) for seen in server.seen)


@pytest.mark.parametrize("reason", ["The input is too long", "The input was flagged"])
def test_one_bad_text_does_not_shrink_later_batches(server, reason):
    server.rule = lambda body: refusal(400, reason) if max(map(len, body["input"])) > 500 else None
    embedder = OpenAIEmbedder(base_url=server.url)
    with suppress(ModelError):
        embedder.embed_documents(["note"] * 20 + ["long " * 400])
    embedder.embed_documents(["note"] * 256)
    assert len(server.seen[-1].body["input"]) == 256


@pytest.mark.parametrize(
    "reply",
    [
        refusal(400, "This model's maximum context length is 512 tokens"),
        refusal(500, "input (600 tokens) is too large to process. increase the physical batch size"),
        Reply(413, b""),
    ],
)
def test_a_server_with_a_shorter_context_gets_the_start_of_a_text(server, reply):
    server.rule = lambda body: reply if max(map(len, body["input"])) > 500 else None
    vectors = OpenAIEmbedder(base_url=server.url).embed_documents(["short", "long " * 400])
    assert vectors == WORDS.embed_documents(["short", "long " * 100])


def test_a_server_that_refuses_everything_is_not_asked_for_each_text(server):
    server.rule = lambda body: refusal(400, "Unknown model")
    with pytest.raises(ModelError, match="Unknown model"):
        OpenAIEmbedder(base_url=server.url).embed_documents(["note"] * 256)
    assert len(server.seen) == 9


@pytest.mark.parametrize(
    "data",
    [
        None,
        [],
        [{"index": 0, "embedding": [1]}],
        [{"index": 0, "embedding": [1]}] * 2,
        [{"embedding": [1]}] * 3,
        [{"embedding": [1]}, {"embedding": [1, 2]}],
        [{"embedding": []}] * 2,
        [{"embedding": [None]}] * 2,
        [{"embedding": [[1, 2], [3, 4]]}] * 2,
        [{"embedding": "12"}] * 2,
    ],
)
def test_a_malformed_answer_is_an_error(server, data):
    server.replies = [Reply(body={"data": data})]
    with pytest.raises(ModelError, match="one vector for each text"):
        OpenAIEmbedder(base_url=server.url).embed_documents(["a", "b"])


def test_dimensions_are_asked_for_and_checked(server):
    embedder = OpenAIEmbedder(base_url=server.url, dimensions=8)
    assert len(embedder.embed_query("note")) == 8
    server.replies = [Reply(body={"data": [{"embedding": [1, 2]}]})]
    with pytest.raises(ModelError, match="gave 2 dimensions"):
        embedder.embed_query("note")


def test_an_outage_loses_no_write(server, tmp_path):
    with Hindsight(tmp_path / "memory.db", embedder=OpenAIEmbedder(base_url=server.url)) as hindsight:
        server.rule = lambda body: refusal(503)
        hindsight.scope().remember("I moved to Hangzhou", id="move")
        assert [hit.id for hit in hindsight.scope().recall("Hangzhou").episodes] == ["move"]
        server.rule = lambda body: None
        server.seen.clear()
        hindsight.catch_up()
    assert any("I moved to Hangzhou" in text for seen in server.seen for text in seen.body["input"])
