"""The real models, from the hub."""

import subprocess
import sys

import numpy as np
import pytest

from hindsight_core import Hindsight, InvalidInputError, ModelError
from hindsight_core.providers import LocalEmbedder, LocalReranker, MultilingualEmbedder

TEXTS = ["Hi", "The refund for order 1042 failed with error 429.", "She keeps bees. " * 20]


def test_without_onnx_runtime_the_default_embedder_reads_the_same_store(tmp_path, monkeypatch):
    quantised = LocalEmbedder().embed_documents(TEXTS)
    with Hindsight(tmp_path / "memory.db") as hindsight:
        hindsight.scope().remember("I am allergic to peanuts", id="allergy")
    monkeypatch.setattr("hindsight_core.providers.local._HAS_ONNX", False)
    for ours, theirs in zip(LocalEmbedder().embed_documents(TEXTS), quantised, strict=True):
        assert 0.98 < ours @ theirs < 0.9999
    with Hindsight(tmp_path / "memory.db") as hindsight:
        assert [hit.id for hit in hindsight.scope().recall("Which nuts make me ill?").episodes] == ["allergy"]


def test_the_reranker_gives_the_scores_on_its_model_card():
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    assert LocalReranker()("How many people live in Berlin?", texts) == pytest.approx([8.607, -4.320], abs=0.01)


def test_a_score_does_not_depend_on_the_other_texts():
    rerank = LocalReranker()
    texts = [*TEXTS, "", "\ud800", "bees " * 100_000, *TEXTS]
    assert rerank("Who keeps bees?", texts) == pytest.approx(
        [rerank("Who keeps bees?", [text])[0] for text in texts], abs=1e-3
    )
    assert rerank("Who keeps bees?", []) == []
    assert np.isfinite(rerank("why " * 100_000, ["bees " * 1_000])).all()


def test_the_multilingual_embedder_recalls_across_languages(tmp_path):
    notes = {"allergy": "我对花生过敏", "flight": "Mein Flug nach Rom geht am Montag", "dog": "У меня есть собака"}
    with Hindsight(tmp_path / "memory.db", embedder=MultilingualEmbedder()) as hindsight:
        memory = hindsight.scope()
        memory.remember_many([{"id": id, "text": text} for id, text in notes.items()])
        for id, query in {"allergy": "peanut allergy", "flight": "When do I fly to Rome?", "dog": "我养的狗"}.items():
            assert memory.recall(query).episodes[0].id == id
        assert not memory.recall("Configure the load balancer").episodes


def test_the_multilingual_embedder_reads_past_its_first_window():
    embedder, opening = MultilingualEmbedder(), "The weather was mild that week. " * 20
    bees, taxes = (opening + ending * 30 for ending in ("She keeps bees. ", "He filed his taxes. "))
    together = embedder.embed_documents([bees, "Hi", taxes])
    honey = embedder.embed_query("honey and beekeeping")
    assert honey @ together[0] > honey @ together[2] + 0.1
    assert together[2] == pytest.approx(embedder.embed_query(taxes), abs=1e-4)


def test_a_folder_without_the_model_says_what_it_must_hold(tmp_path):
    with pytest.raises(ModelError, match=r"must hold.*model\.safetensors"):
        MultilingualEmbedder(tmp_path).embed_query("hello")
    with pytest.raises(InvalidInputError, match="folder must be a path"):
        LocalReranker(7)


def test_importing_the_providers_loads_no_client_or_model():
    code = "from hindsight_core.providers import *; import sys; print({'openai', 'tokenizers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
