"""Nesting specific key points under general ones."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from kpa_spark.prepare.text.tokens import stems

Key = TypeVar("Key")

_NESTS = 0.7


def nest(texts: Sequence[str], makes: np.ndarray, support: Sequence[float]) -> list[int | None]:
    """Each text's parent: of the more general texts, the one that it most surely makes.

    `makes[i, j]` is the probability that text i makes point j. Parents are more general than their
    children, so there is no cycle.
    """
    lengths = np.array([len(stems(text)) for text in texts])
    generality = makes.sum(axis=0) - makes.sum(axis=1) - 0.1 * lengths + np.log1p(support)
    order = np.argsort(np.argsort(generality, kind="stable"))
    offers = np.where(order[None, :] > order[:, None], makes, 0)
    return [int(row.argmax()) if row.max() >= _NESTS else None for row in offers]


def ancestors(parents: Mapping[Key, Key | None]) -> dict[Key, list[Key]]:
    """Each key's ancestors, nearest first. A link to a missing key or into a cycle is cut."""
    cut = dict(parents)
    lineages = {}
    for key in parents:
        line = [key]
        while (parent := cut[line[-1]]) is not None and parent in cut and parent not in line:
            line.append(parent)
        cut[line[-1]] = None
        lineages[key] = line[1:]
    return lineages
