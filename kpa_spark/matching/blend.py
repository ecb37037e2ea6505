"""A logistic blend that puts several signals on one scale of probability."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from kpa_spark.config import EVEN

# The encoder is trained to choose among key points by a softmax of their cosines times this.
COSINE_SCALE = 14.0


@dataclass(frozen=True)
class Blend:
    """A logistic regression over a pair's signals. `kpa train` fits it on held-out groups."""

    bias: float
    weights: dict[str, float]

    def logit(self, signals: Any) -> Any:
        """`signals` maps each name to an array."""
        return self.bias + sum(weight * signals[name] for name, weight in self.weights.items())

    def probability(self, signals: Any) -> np.ndarray:
        return 1 / (1 + np.exp(-np.asarray(self.logit(signals), dtype=float)))

    def centred(self, threshold: float) -> "Blend":
        """Shifted so that the probability `threshold` becomes the score `EVEN`."""
        return Blend(self.bias + (log_odds(EVEN) - log_odds(threshold)), self.weights)


def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def runner_up(cosines: np.ndarray, floor: float) -> np.ndarray:
    """For each sentence (row) and key point (column), a soft maximum of the row's other cosines.

    A sentence that is as close to other key points makes this one less surely. `floor` stands for
    the points that no key point covers, so that having few key points makes no match surer.
    """
    odds = np.exp(COSINE_SCALE * cosines.astype(float))
    others = (odds.sum(axis=1, keepdims=True) - odds).clip(0)
    return np.log(others + np.exp(COSINE_SCALE * floor)) / COSINE_SCALE
