"""Fits the wording score: logistic regression on hashed n-grams, for whether a sentence lasts."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse, special

from hindsight_core.semantic.profile.statements.classifier import GRAM_BUCKETS, GRAM_STEPS, grams

PENALTY = 0.6


def gram_features(sentences: Sequence[str]) -> sparse.csr_array:
    buckets = [sorted(grams(sentence)) for sentence in sentences]
    sizes = np.array([len(each) for each in buckets])
    cells = np.repeat(sizes**-0.5, sizes), np.concatenate(buckets), np.cumsum([0, *sizes])
    return sparse.csr_array(cells, (len(sentences), GRAM_BUCKETS))


def gram_weights(sentences: Sequence[str], lasting: Sequence[bool]) -> np.ndarray:
    inputs, wanted = gram_features(sentences), np.array(lasting, float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ weights
        cost = np.logaddexp(0, logits).sum() - logits @ wanted + PENALTY / 2 * weights @ weights
        return cost, inputs.T @ (special.expit(logits) - wanted) + PENALTY * weights

    fit = optimize.minimize(loss, np.zeros(GRAM_BUCKETS), jac=True, method="L-BFGS-B", options={"maxiter": 100})
    return np.round(fit.x * GRAM_STEPS).clip(-127, 127).astype(np.int8)
