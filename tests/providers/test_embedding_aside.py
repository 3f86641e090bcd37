"""The real default model, begun on a text while its caller goes on. The chat model is scripted."""

import multiprocessing
import threading

import numpy as np
import pytest
from langchain.agents import create_agent

from hindsight_core import Hindsight
from hindsight_core.providers import LocalEmbedder, local
from hindsight_core.providers.embedders import as_embedder
from hindsight_langchain import HindsightMiddleware
from tests.support.langchain_agents import ask, scripted

TEXT = "She keeps bees."


@pytest.fixture
def runs(monkeypatch):
    """The names of the threads on which the default model has run."""
    LocalEmbedder().embed_query("Loaded")
    model, threads = local._ENGLISH_MODEL.get(None), []
    run = model._run
    monkeypatch.setattr(model, "_spare_cores", 4)
    monkeypatch.setattr(model, "_run", lambda inputs: threads.append(threading.current_thread().name) or run(inputs))
    return threads


def test_a_turn_embeds_its_messages_aside_once_each_and_gets_the_same_vectors(tmp_path, runs):
    with Hindsight(tmp_path / "memory.db") as hindsight:
        agent = create_agent(scripted("It opens at nine."), middleware=[HindsightMiddleware(hindsight.scope())])
        agent.invoke(ask("When does the library open?"))
        assert runs == ["hindsight-embedder"] * 3
        for text in "user: When does the library open?", "assistant: It opens at nine.":
            hindsight.scope("direct").remember(text.partition(": ")[2], speaker=text.partition(": ")[0])
        cosines = [
            sorted(hit.explanation.cosine for hit in memory.recall("library opens at nine").episodes)
            for memory in (hindsight.scope(), hindsight.scope("direct"))
        ]
        assert cosines[0] == cosines[1] != []


def test_a_child_that_is_forked_while_a_text_is_embedded_gets_its_vector(runs):
    local.begin_embedding(as_embedder(LocalEmbedder()), [TEXT])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        in_child = pool.apply_async(LocalEmbedder().embed_query, [TEXT]).get(60)
    assert np.array_equal(in_child, LocalEmbedder().embed_query(TEXT))
    assert runs == ["hindsight-embedder"]
