"""Quick embedders for tests that are not about meaning."""

import re
import zlib

import numpy as np

from hindsight_core.text.terms import terms_of


class WordEmbedder:
    """Hashes words into a vector. It can be taken down, or made to refuse texts that match a pattern."""

    similarity_threshold = 0.4

    def __init__(self, dimension=256, model_name="words"):
        self.size = dimension
        self.model_name = model_name
        self.is_down = False
        self.refuses = None
        self.seen = []

    def embed_query(self, text):
        if self.is_down or (self.refuses and re.search(self.refuses, text)):
            raise ConnectionError("the embedder is down")
        self.seen.append(text)
        vector = np.zeros(self.size)
        for term in terms_of(text):
            code = zlib.crc32(f"{self.model_name} {term}".encode("utf-8", "surrogatepass"))
            vector[code % self.size] += 1 if code >> 31 else -1
        return vector.tolist()

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]
