"""The classifier's vocabulary, and a vector for each word from the multilingual embedder.

Words that mean alike get like vectors in every language, so the classifier reads words that no training sentence has.
"""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from hindsight_core.providers.local import LocalEmbedder, MultilingualEmbedder
from hindsight_core.semantic.profile.statements.classifier import LONGEST_UNSPACED_WORD, tokens

ENGLISH_WORDS = 13_000
OTHER_SPACED_WORDS = 11_000
UNSPACED_WORDS = 11_000
DIMENSIONS = 128


def common_words() -> list[str]:
    """The commonest words that the two embedders' tokenizers know."""
    english = _pieces(LocalEmbedder.model_name)
    words = [word for word in sorted(english, key=english.get) if word.isascii() and word.isalpha()][:ENGLISH_WORDS]
    taken, spaced, unspaced = set(words), [], []
    for piece, _ in sorted(_pieces(MultilingualEmbedder.model_name), key=lambda scored: -scored[1]):
        word = piece.removeprefix("▁").lower()
        if word in taken:
            continue
        if tokens(word) == [(word, "")] and len(word) <= LONGEST_UNSPACED_WORD:
            unspaced.append(word)
        elif tokens(word) == [("", word)] and piece[0] == "▁" and len(word) > 3 and _is_western_or_russian(word):
            spaced.append(word)
        else:
            continue
        taken.add(word)
    return words + spaced[:OTHER_SPACED_WORDS] + unspaced[:UNSPACED_WORDS]


def vocabulary_for(sentences: Iterable[str]) -> list[str]:
    """A word seen once is left out, so that training meets unknown words too."""
    seen = Counter()
    for sentence in sentences:
        seen.update({unit for run, word in tokens(sentence) for unit in run or [word]})
        seen.update({word for _, word in tokens(sentence.replace("'", ""))} - {word for _, word in tokens(sentence)})
    return sorted({*common_words(), *(word for word, count in seen.items() if count > 1)} - {""})


def embed(words: list[str]) -> np.ndarray:
    return np.array(MultilingualEmbedder().embed_documents(words))


def word_vectors(words: list[str]) -> np.ndarray:
    """The embedder's principal components, partly whitened, at a mean square of one."""
    vectors = embed(words)
    vectors -= vectors.mean(axis=0)
    variances, directions = np.linalg.eigh(vectors.T @ vectors)
    reduced = vectors @ (directions[:, -DIMENSIONS:] / variances[-DIMENSIONS:] ** 0.25)
    return (reduced / np.sqrt(np.mean(reduced**2, axis=1, keepdims=True))).astype(np.float32)


def _pieces(model: str):
    return json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_text("utf-8"))["model"]["vocab"]


def _is_western_or_russian(word: str) -> bool:
    return all(letter <= "ÿ" or "а" <= letter <= "я" or letter in "ёœ" for letter in word)
