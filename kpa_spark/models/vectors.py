"""Sentence vectors, as numpy's arrays or torch's."""

from typing import Any

import numpy as np


def without_topic(vectors: Any, topic: Any) -> Any:
    """Project the topic's direction out, since every argument of a debate shares it."""
    rest = vectors - (vectors * topic).sum(-1)[..., None] * topic
    return rest / ((rest * rest).sum(-1)[..., None] + 1e-8) ** 0.5


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)


def point_vector(wording: np.ndarray, examples: np.ndarray, reach: float) -> np.ndarray:
    """A key point lies midway between its wording and the mean of its examples, if it has any.

    Such a mean is closer to every sentence than a wording is, so `reach` shortens it again.
    """
    return reach * unit(wording + unit(examples.sum(axis=0))) if len(examples) else wording
