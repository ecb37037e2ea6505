"""Sentence vectors, as numpy's arrays or torch's."""

from typing import Any


def without_topic(vectors: Any, topic: Any) -> Any:
    """Project the topic's direction out, since every argument of a debate shares it."""
    rest = vectors - (vectors * topic).sum(-1)[..., None] * topic
    return rest / ((rest * rest).sum(-1)[..., None] + 1e-8) ** 0.5
