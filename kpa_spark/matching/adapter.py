"""Adapting the matching of one group to the codes that a person gave to some of its arguments.

A sentence's log odds for a key point are the matcher's own, corrected by a linear function of the
sentence's vector. People code whole arguments, so an argument's log odds are a soft maximum of its
sentences'. The corrections are held near 0, as firmly as cross-validation finds best.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from kpa_spark.config import EVEN
from kpa_spark.matching.blend import log_odds

# The variances that are tried for a correction along any one direction.
_FREEDOMS = (2.0, 8.0, 32.0)
_FOLDS, _SHARPNESS = 4, 2.0


class Lessons(NamedTuple):
    """The sentences of coded arguments. `owners` number their arguments from 0, in order."""

    logits: np.ndarray
    vectors: np.ndarray
    owners: np.ndarray
    # For each argument and key point, 1 or 0.
    labels: np.ndarray

    def part(self, chosen: np.ndarray) -> "Lessons":
        rows = chosen[self.owners]
        owners = (chosen.cumsum() - 1)[self.owners[rows]]
        return Lessons(self.logits[rows], self.vectors[rows], owners, self.labels[chosen])


class Adapter(NamedTuple):
    # What is left of the matcher's log odds, and for each key point a bias and a direction.
    scale: float
    biases: np.ndarray
    directions: np.ndarray

    def logits(self, logits: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return self.scale * logits + self.biases + vectors @ self.directions


def adapted(lessons: Lessons) -> Adapter:
    """Shifted so that on arguments which it has not seen, wrong and missed matches cancel."""
    folds = np.arange(len(lessons.labels)) % _FOLDS
    if len(folds) < 2 * _FOLDS or not lessons.labels.any():
        return _fitted(lessons, _FREEDOMS[0])
    trials = {freedom: np.zeros(lessons.labels.shape) for freedom in _FREEDOMS}
    for freedom, found in trials.items():
        for held in (folds == fold for fold in range(_FOLDS)):
            logits, vectors, owners, _ = lessons.part(held)
            own = _fitted(lessons.part(~held), freedom).logits(logits, vectors)
            found[held] = np.maximum.reduceat(own, _starts(owners))
    best = min(trials, key=lambda freedom: _loss(trials[freedom], lessons.labels))
    cut = np.sort(trials[best], axis=None)[-int(lessons.labels.sum())]
    adapter = _fitted(lessons, best)
    return adapter._replace(biases=adapter.biases + log_odds(EVEN) - cut)


def _fitted(lessons: Lessons, freedom: float) -> Adapter:
    logits, vectors, owners, labels = lessons
    points, starts, vectors = logits.shape[1], _starts(owners), vectors.astype(float)
    # Each parameter is divided by its prior's deviation, so that the penalty is their squares.
    deviation = freedom**0.5

    def unpacked(values: np.ndarray) -> Adapter:
        biases, directions = values[2 : 2 + points], values[2 + points :].reshape(-1, points)
        return Adapter(1 + values[0] / 4, 2 * values[1] + biases, deviation * directions)

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        own = _SHARPNESS * unpacked(values).logits(logits, vectors)
        pooled = np.logaddexp.reduceat(own, starts)
        errors = (expit(pooled / _SHARPNESS) - labels)[owners] * np.exp(own - pooled[owners])
        slopes = [(errors * logits).sum() / 4, 2 * errors.sum()], errors.sum(axis=0)
        gradient = np.concatenate([*slopes, deviation * (vectors.T @ errors).ravel()])
        return _loss(pooled / _SHARPNESS, labels) + values @ values / 2, gradient + values

    start = np.zeros(2 + points * (1 + vectors.shape[1]))
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 60})
    return unpacked(found.x)


def _loss(logits: np.ndarray, labels: np.ndarray) -> float:
    return float((np.logaddexp(0, logits) - labels * logits).sum())


def _starts(owners: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(owners, prepend=-1))
