"""The models that run in process: the default English embedder, a multilingual one, and a reranker."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np

from hindsight_core.model.search import Vector
from hindsight_core.providers import quantised
from hindsight_core.providers.bert import FILES, Bert
from hindsight_core.providers.embedders import MAX_EMBEDDED_CHARS, Embedder, check_texts, readable
from hindsight_core.providers.hub import Folder, HubModel, Release, check_folder

_ENGLISH = "Xenova/all-MiniLM-L6-v2"
_ENGLISH_MODEL = HubModel(
    Release(_ENGLISH, "751bff37182d3f1213fa05d7196b954e230abad9", quantised.FILES, 23), quantised.Quantised
)
_TEXTS_PER_THREAD = 4
_MOST_THREADS = 8
# ONNX Runtime comes to each new Python late. Until then the model's original weights run in numpy.
_HAS_ONNX = find_spec("onnxruntime") is not None
_UNQUANTISED_MODEL = HubModel(
    Release("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", FILES, 90),
    lambda folder: Bert(folder, max_tokens=512),
)

_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MOST_WINDOWS = 4
# It was trained on 128 tokens.
_MULTILINGUAL_MODEL = HubModel(
    Release(_MULTILINGUAL, "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", FILES, 480),
    lambda folder: Bert(folder, max_tokens=128),
)

_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# The tokens are for the query and a text together. Time grows with each.
_RERANKER_MODEL = HubModel(
    Release(_RERANKER, "233902d25c440f23af6f7d6e94d2946bac0bee0a", FILES, 90),
    lambda folder: Bert(folder, max_tokens=256),
)


class LocalEmbedder:
    """all-MiniLM-L6-v2 (23 MB), fetched into the Hugging Face cache on first use, or read from `folder`."""

    model_name = _ENGLISH
    dimension = 384
    similarity_threshold = 0.4
    scripts = ("latin",)

    def __init__(self, folder: Folder = None) -> None:
        self._folder = check_folder(folder)

    def embed_documents(self, texts: list[str]) -> list[Vector]:
        if not _HAS_ONNX:
            return _unit_vectors(_UNQUANTISED_MODEL.get(self._folder), texts, 1)
        threads = min(len(texts) // _TEXTS_PER_THREAD, os.cpu_count() or 1, _MOST_THREADS)
        if threads < 2:
            return [self.embed_query(text) for text in texts]
        _ENGLISH_MODEL.get(self._folder)
        with ThreadPoolExecutor(threads, "hindsight-embedder") as pool:
            return list(pool.map(self.embed_query, texts))

    def embed_query(self, text: str) -> Vector:
        if not _HAS_ONNX:
            return self.embed_documents([text])[0]
        return _ENGLISH_MODEL.get(self._folder).vector(text)


def begin_embedding(embedder: Embedder, texts: list[str]) -> None:
    """A hint that these may soon be wanted. Only the default model takes it: another's calls may cost money."""
    source = embedder.source
    if _HAS_ONNX and isinstance(source, LocalEmbedder) and (model := _ENGLISH_MODEL.if_loaded(source._folder)):
        model.begin(list(map(readable, texts)))


def _unit_vectors(model: Bert, texts: list[str], most_windows: int) -> list[Vector]:
    vectors = model.mean_vectors(check_texts(texts, MAX_EMBEDDED_CHARS), most_windows)
    return [vector / np.linalg.norm(vector) for vector in vectors]


class MultilingualEmbedder:
    """paraphrase-multilingual-MiniLM-L12-v2 (480 MB, 50 languages), fetched on first use, or read from `folder`."""

    model_name = _MULTILINGUAL
    dimension = 384
    similarity_threshold = 0.4
    similarity_floor = 0.02
    scripts = ("latin", "cjk", "other")

    def __init__(self, folder: Folder = None) -> None:
        self._folder = check_folder(folder)

    def embed_documents(self, texts: list[str]) -> list[Vector]:
        return _unit_vectors(_MULTILINGUAL_MODEL.get(self._folder), texts, _MOST_WINDOWS)

    def embed_query(self, text: str) -> Vector:
        return self.embed_documents([text])[0]


class LocalReranker:
    """ms-marco-MiniLM-L6-v2 (90 MB), an English cross-encoder. Fetched on first use, or read from `folder`."""

    model_name = _RERANKER
    scripts = ("latin",)

    def __init__(self, folder: Folder = None) -> None:
        self._folder = check_folder(folder)

    def __call__(self, query: str, texts: list[str]) -> list[float]:
        """A logit for each text, from about -11 (unrelated) to 11 (answers the query)."""
        (asked,) = check_texts([query], MAX_EMBEDDED_CHARS)
        pairs = [(asked, text) for text in check_texts(texts, MAX_EMBEDDED_CHARS)]
        return _RERANKER_MODEL.get(self._folder).logits(pairs)
