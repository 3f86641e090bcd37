"""An embedder that costs nothing, for the soaks."""

import zlib

import numpy as np


class HashEmbedder:
    model_name = "hash"
    similarity_threshold = 0.4

    def __init__(self, is_down: bool = False) -> None:
        self._is_down = is_down

    def embed_query(self, text: str) -> np.ndarray:
        if self._is_down:
            raise ConnectionError("outage")
        return np.bincount([zlib.crc32(word.encode()) % 64 for word in text.split()], minlength=64)

    def embed_documents(self, texts: list[str]) -> list[np.ndarray]:
        return [self.embed_query(text) for text in texts]
