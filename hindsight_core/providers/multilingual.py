"""An optional embedder for some fifty languages, which runs in process."""

import numpy as np

from hindsight_core.model.search import Vector
from hindsight_core.providers.bert import FILES, Bert
from hindsight_core.providers.hub import Folder, HubModel, check_folder
from hindsight_core.providers.texts import check_texts

_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MAX_TOKENS = 128  # As it was trained
_MOST_WINDOWS = 4
_MAX_CHARS = 2_000
_MODEL = HubModel(_REPOSITORY, FILES, 480, lambda folder: Bert(folder, _MAX_TOKENS))


class MultilingualEmbedder:
    """paraphrase-multilingual-MiniLM-L12-v2 (480 MB), fetched on first use, or read from `folder`."""

    model_name = _REPOSITORY
    dimension = 384
    similarity_threshold = 0.4
    similarity_floor = 0.02
    scripts = ("latin", "cjk", "other")

    def __init__(self, folder: Folder = None) -> None:
        self._folder = check_folder(folder)

    def embed_documents(self, texts: list[str]) -> list[Vector]:
        readable = check_texts(texts, _MAX_CHARS)
        vectors = _MODEL.get(self._folder).mean_vectors(readable, _MOST_WINDOWS)
        return [vector / np.linalg.norm(vector) for vector in vectors]

    def embed_query(self, text: str) -> Vector:
        return self.embed_documents([text])[0]
