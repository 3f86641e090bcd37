"""Rebuilds the statement classifier's weights from the sentences beside this file.

python -m training.statements.train
"""

import random
from pathlib import Path

import numpy as np

from hindsight_core.semantic.profile.statements import classifier
from hindsight_core.semantic.profile.statements.classifier import (
    FIRST_WORD,
    LABELS,
    UNKNOWN,
    WINDOW,
    Vocabulary,
    laid_out,
    strongest_of,
    windows,
)
from training.statements.examples import NONE, Example, Variations, read_examples
from training.statements.vectors import vocabulary_for, word_vectors
from training.statements.wording import gram_weights

WEIGHTS = Path(classifier.__file__).with_name("weights.npz")
SEED = 0
WIDTH, FILTERS, HIDDEN = 32, 256, 64
EPOCHS, BATCH, WORDING_PASSES = 14, 64, 3
LEARNING_RATE, OWN_RATE, DECAY, SMOOTHING = 3e-3, 0.15, 0.05, 0.04
WORD_DROPOUT, OWN_VECTOR_DROPOUT, VECTOR_DROPOUT, FILTER_DROPOUT = 0.04, 0.3, 0.15, 0.3
# How far each vector is pushed the way that hurts most, relative to its sentence's length.
ADVERSARIAL_STEP = 0.35
# The table is rounded to this many steps per standard deviation, which compresses to about four bits a number.
STEPS = 3


class Trainer:
    """A word's vector is a learnt projection of the embedder's, plus a learnt part of its own."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.random = np.random.default_rng(SEED)
        self.vectors = np.vstack([np.zeros((FIRST_WORD, vectors.shape[1]), np.float32), vectors])
        shapes = {
            "projection": (vectors.shape[1], WIDTH),
            "filters": (WINDOW * WIDTH, FILTERS),
            "hidden": (FILTERS, HIDDEN),
            "output": (HIDDEN, len(LABELS)),
        }
        self.weights = {
            name: self.random.standard_normal(shape, np.float32) / shape[0] ** 0.5 for name, shape in shapes.items()
        }
        for name, size in ("filter_bias", FILTERS), ("hidden_bias", HIDDEN), ("output_bias", len(LABELS)):
            self.weights[name] = np.zeros(size, np.float32)
        self.moments = {name: (np.zeros_like(array), np.zeros_like(array)) for name, array in self.weights.items()}
        self.own = np.zeros((len(self.vectors), WIDTH), np.float32)
        self.own_squares = np.full(len(self.vectors), 1e-6, np.float32)
        self.steps = 0

    def step(self, sentences: list[list[int]], labels: list[int], pace: float) -> None:
        rows, starts = laid_out(sentences)
        is_word = rows[:, 0] > 0
        rows[is_word & (self.random.random(len(rows)) < WORD_DROPOUT), 0] = UNKNOWN
        has_own = (self.random.random((*rows.shape, 1)) > OWN_VECTOR_DROPOUT) | ~is_word[:, None, None]
        embedded = self.vectors[rows[:, 0]]
        kept = self._dropout((len(rows), WIDTH), VECTOR_DROPOUT)
        inputs = (embedded @ self.weights["projection"] + (self.own[rows] * has_own).sum(axis=1)) * kept

        gradients, by_input = self._gradients(inputs, starts, labels)
        lengths = np.diff([*starts, len(rows)])
        norms = np.sqrt(np.add.reduceat((by_input**2).sum(axis=1) * is_word, starts) / lengths) + 1e-12
        push = by_input * (ADVERSARIAL_STEP * is_word / np.repeat(norms, lengths))[:, None].astype(np.float32)
        pushed, by_pushed = self._gradients(inputs + push, starts, labels)
        gradients = {name: gradients[name] + pushed[name] for name in gradients}
        by_input = (by_input + by_pushed) * kept
        gradients["projection"] = embedded.T @ by_input

        self._adam(gradients, pace)
        self._adagrad(rows.ravel(), (by_input[:, None] * has_own).reshape(-1, WIDTH), pace)

    def arrays(self) -> dict[str, np.ndarray]:
        own = self.own * (1 - OWN_VECTOR_DROPOUT)
        own[0] = self.own[0]
        table = self.vectors @ self.weights["projection"] + own
        unit = table[FIRST_WORD:].std(axis=0) / STEPS
        arrays = {name: array for name, array in self.weights.items() if name != "projection"}
        arrays["filters"] = arrays["filters"] * np.tile(unit, WINDOW)[:, None]
        arrays = {name: array.astype(np.float16) for name, array in arrays.items()}
        return arrays | {"table": np.round(table / unit).clip(-127, 127).astype(np.int8)}

    def _gradients(self, inputs: np.ndarray, starts: list[int], labels: list[int]) -> tuple[dict, np.ndarray]:
        """Of the cross-entropy, by each weight and by the inputs."""
        weights, spans = self.weights, windows(inputs)
        responses = spans @ weights["filters"]
        strongest = strongest_of(responses, starts)
        live = (strongest + weights["filter_bias"] > 0) * self._dropout(strongest.shape, FILTER_DROPOUT)
        pooled = (strongest + weights["filter_bias"]) * live
        hidden = np.maximum(pooled @ weights["hidden"] + weights["hidden_bias"], 0)
        logits = hidden @ weights["output"] + weights["output_bias"]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))

        wanted = np.eye(len(LABELS), dtype=np.float32)[labels] * (1 - SMOOTHING) + SMOOTHING / len(LABELS)
        by_logit = (odds / odds.sum(axis=1, keepdims=True) - wanted) / len(labels)
        by_hidden = by_logit @ weights["output"].T * (hidden > 0)
        by_pooled = by_hidden @ weights["hidden"].T * live
        lengths = np.diff([*starts, len(responses)])
        by_response = np.repeat(by_pooled, lengths, axis=0) * (responses == np.repeat(strongest, lengths, axis=0))
        by_input = np.zeros_like(inputs)
        for shift, part in enumerate(np.split(by_response @ weights["filters"].T, WINDOW, axis=1)):
            by_input[shift : shift + len(part)] += part
        return {
            "filters": spans.T @ by_response,
            "filter_bias": by_pooled.sum(axis=0),
            "hidden": pooled.T @ by_hidden,
            "hidden_bias": by_hidden.sum(axis=0),
            "output": hidden.T @ by_logit,
            "output_bias": by_logit.sum(axis=0),
        }, by_input

    def _adam(self, gradients: dict[str, np.ndarray], pace: float) -> None:
        self.steps += 1
        rate = LEARNING_RATE * pace
        correction = (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for name, gradient in gradients.items():
            mean, square = self.moments[name]
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 + 1e-20 - square)
            self.weights[name] -= rate * (correction * mean / (np.sqrt(square) + 1e-8) + DECAY * self.weights[name])

    def _adagrad(self, rows: np.ndarray, gradients: np.ndarray, pace: float) -> None:
        order = np.argsort(rows, kind="stable")
        touched, firsts = np.unique(rows[order], return_index=True)
        summed = np.add.reduceat(gradients[order], firsts)
        self.own_squares[touched] += (summed**2).mean(axis=1)
        self.own[touched] -= OWN_RATE * pace * summed / np.sqrt(self.own_squares[touched])[:, None]

    def _dropout(self, shape: tuple[int, ...], share: float) -> np.ndarray:
        return (self.random.random(shape, np.float32) > share) / np.float32(1 - share)


def train(examples: list[Example]) -> dict[str, np.ndarray]:
    words = vocabulary_for(example.text for example in examples)
    vocabulary, trainer = Vocabulary(words), Trainer(word_vectors(words))
    variations = Variations(examples, words, random.Random(SEED))
    for epoch in range(EPOCHS):
        drawn = variations.draw()
        for first in range(0, len(drawn), BATCH):
            batch = drawn[first : first + BATCH]
            pace = 1 - (epoch + first / len(drawn)) / EPOCHS
            trainer.step([vocabulary.rows(text) for _, text in batch], [label for label, _ in batch], pace)
    labels, texts = zip(*(pair for _ in range(WORDING_PASSES) for pair in variations.draw()), strict=True)
    return trainer.arrays() | {
        "words": np.frombuffer("\n".join(words).encode(), np.uint8),
        "gram_weights": gram_weights(texts, [label != NONE for label in labels]),
    }


if __name__ == "__main__":
    np.savez_compressed(WEIGHTS, **train(read_examples()))
    print(f"Wrote {WEIGHTS.stat().st_size:,} bytes to {WEIGHTS}")
