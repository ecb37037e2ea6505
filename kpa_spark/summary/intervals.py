"""Intervals and tests for shares."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Z = NormalDist().inv_cdf(0.975)


def wilson(count: Any, total: Any) -> tuple[Any, Any]:
    """The 95% Wilson interval of count / total, for numbers, arrays or Spark's columns."""
    spread = Z * (count * (total - count) / total + Z**2 / 4) ** 0.5
    middle, scale = count + Z**2 / 2, total + Z**2
    return (middle - spread) / scale, (middle + spread) / scale


def difference_interval(first: Sequence[Any], second: Sequence[Any]) -> tuple[Any, Any]:
    """Newcombe's 95% interval of first - second, from each one's share and its interval's ends."""
    (share, low, high), (other, other_low, other_high) = first, second
    below = ((share - low) ** 2 + (other_high - other) ** 2) ** 0.5
    above = ((high - share) ** 2 + (other - other_low) ** 2) ** 0.5
    return share - other - below, share - other + above


def subset_p_values(
    count: ArrayLike, total: ArrayLike, all_count: ArrayLike, all_total: ArrayLike
) -> np.ndarray:
    """Fisher's exact test of a subset against the rest, two-sided by doubling the nearer tail."""
    from scipy.stats import hypergeom

    chance = hypergeom(all_total, all_count, total)
    return np.minimum(1, 2 * np.minimum(chance.cdf(count), chance.sf(np.asarray(count) - 1)))
