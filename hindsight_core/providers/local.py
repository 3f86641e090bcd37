"""The default embedder: a small English model that runs in process."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hindsight_core.model.search import Vector
from hindsight_core.providers.hub import Folder, HubModel, check_folder

if TYPE_CHECKING:
    from fastembed import TextEmbedding

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = "onnx/model_quantized.onnx"
_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", _WEIGHTS]
_TEXTS_PER_THREAD = 4
_MOST_THREADS = 8


class LocalEmbedder:
    """all-MiniLM-L6-v2 (23 MB), fetched into the Hugging Face cache on first use, or read from `folder`."""

    model_name = _REPOSITORY
    dimension = 384
    similarity_threshold = 0.4
    scripts = ("latin",)

    def __init__(self, folder: Folder = None) -> None:
        self._folder = check_folder(folder)

    def embed_documents(self, texts: list[str]) -> list[Vector]:
        # One text to a run and a run to a core: a quantised model's output shifts with the rest of its batch.
        threads = min(len(texts) // _TEXTS_PER_THREAD, os.cpu_count() or 1, _MOST_THREADS)
        if threads < 2:
            return [self.embed_query(text) for text in texts]
        _MODEL.get(self._folder)
        with ThreadPoolExecutor(threads, "hindsight-embedder") as pool:
            return list(pool.map(self.embed_query, texts))

    def embed_query(self, text: str) -> Vector:
        [vector] = _MODEL.get(self._folder).embed([text])
        return np.asarray(vector, np.float32)


def _load(folder: Path) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = f"hindsight/{_REPOSITORY}"
    if not any(model["model"] == name for model in TextEmbedding.list_supported_models()):
        source = ModelSource(hf=_REPOSITORY)
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, LocalEmbedder.dimension, _WEIGHTS)
    if not folder.is_dir():
        raise FileNotFoundError(folder)
    return TextEmbedding(name, specific_model_path=str(folder), cache_dir=str(folder), threads=1)


_MODEL = HubModel(_REPOSITORY, _FILES, 23, _load)
