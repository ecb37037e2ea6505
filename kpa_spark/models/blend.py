"""A logistic blend that puts several signals on one scale of probability."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

# The least that a rival counts for, so that having few key points makes no match surer. The blends
# are fitted on debates, whose key points cover nearly all that is said. Answers to an open question
# say much that no key point covers, so being the closest counts for less there.
SIDED_RIVAL, OPEN_RIVAL = 0.3, 0.455


@dataclass(frozen=True)
class Blend:
    bias: float
    weights: dict[str, float]

    def logit(self, signals: Any) -> Any:
        """`signals` maps each name to an array or a Spark column."""
        return self.bias + sum(weight * signals[name] for name, weight in self.weights.items())

    def probability(self, signals: Any) -> np.ndarray:
        return 1 / (1 + np.exp(-np.asarray(self.logit(signals), dtype=float)))


def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def rivals(cosines: np.ndarray, sided: bool = True) -> np.ndarray:
    """For each sentence (row) and key point (column), the cosine of the best other key point.

    A sentence that is as close to another key point makes this one less surely.
    """
    floor = np.full((len(cosines), 1), SIDED_RIVAL if sided else OPEN_RIVAL)
    ranked = np.sort(np.hstack([cosines, floor, floor]), axis=1)
    best, second = ranked[:, -1:], ranked[:, -2:-1]
    # Without sides, general and specific points stand together, and do not weaken the closest one.
    return np.where(cosines == best, second if sided else floor, best)
