"""Moving a store to a model on a server that fails along the way."""

from collections import Counter

import pytest

from hindsight_core import EmbedderMismatchError, Hindsight, ModelError
from hindsight_core.providers import OpenAIEmbedder
from tests.support.openai_server import refusal

NOTES = 600


@pytest.fixture
def reopen(location, embedder, server):
    with Hindsight(location, embedder=embedder) as hindsight:
        for user in range(2):
            notes = [{"id": str(n), "text": f"parcel p{n} arrived"} for n in range(user, NOTES, 2)]
            hindsight.scope(f"user{user}").remember_many(notes)
    return lambda: Hindsight(location, embedder=OpenAIEmbedder(base_url=server.url))


def times_embedded(server):
    return Counter(text for seen in server.seen for text in seen.body["input"] if "parcel" in text)


def test_it_reports_progress_and_moves_the_store(reopen):
    progress = []
    with reopen() as hindsight:
        with pytest.raises(EmbedderMismatchError, match="reembed"):
            hindsight.scope("user0").remember("too early")
        assert hindsight.reembed(lambda done, total: progress.append((done, total))) == NOTES
        assert hindsight.scope("user1").recall("parcel p7 arrived").episodes[0].id == "7"
        assert hindsight.reembed() == 0
    assert len(progress) > 1 and progress == sorted(set(progress)) and progress[-1] == (NOTES, NOTES)


def test_after_an_interruption_no_memory_is_paid_for_twice(reopen, server):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with reopen() as hindsight, pytest.raises(KeyboardInterrupt):
        hindsight.reembed(interrupt)
    first = len(times_embedded(server))
    with reopen() as hindsight:
        assert hindsight.reembed() == NOTES - first
    assert 0 < first < NOTES
    assert list(times_embedded(server).values()) == [1] * NOTES


def test_an_outage_says_what_is_left_and_recall_goes_on(reopen, server):
    def go_down(done, total):
        server.rule = lambda body: refusal(503, "overloaded")

    with reopen() as hindsight:
        with pytest.raises(ModelError, match=r"\d+ memories are left.*overloaded.*again"):
            hindsight.reembed(go_down)
        assert hindsight.scope("user1").recall("p599").episodes[0].id == "599"
    server.rule = lambda body: None
    with reopen() as hindsight:
        assert 0 < hindsight.reembed() < NOTES


def test_a_model_that_does_not_work_leaves_the_old_vectors(reopen, server, location, embedder):
    server.rule = lambda body: refusal(401)
    with reopen() as hindsight, pytest.raises(ModelError, match="401"):
        hindsight.reembed()
    with Hindsight(location, embedder=embedder) as hindsight:
        assert hindsight.reembed() == 0
