"""Intervals and tests for shares."""

import numpy as np
from numpy.typing import ArrayLike

Z = 1.959964


def wilson(count: ArrayLike, total: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The 95% Wilson interval of count / total."""
    k, n = np.asarray(count, dtype=float), np.asarray(total, dtype=float)
    centre = (k + Z**2 / 2) / (n + Z**2)
    half = Z * np.sqrt(k * (n - k) / n + Z**2 / 4) / (n + Z**2)
    return np.clip(centre - half, 0, k / n), np.clip(centre + half, k / n, 1)


def subset_p_values(
    count: ArrayLike, total: ArrayLike, all_count: ArrayLike, all_total: ArrayLike
) -> np.ndarray:
    """Fisher's exact test of a subset against the rest, two-sided by doubling the nearer tail."""
    from scipy.stats import hypergeom

    chance = hypergeom(all_total, all_count, total)
    return np.minimum(1, 2 * np.minimum(chance.cdf(count), chance.sf(np.asarray(count) - 1)))


def false_discovery_rates(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's correction."""
    from scipy.stats import false_discovery_control

    return false_discovery_control(p_values) if len(p_values) else p_values
