"""Intervals and tests for shares. Their libraries are slow to import, so only tasks do that."""

import numpy as np
from numpy.typing import ArrayLike


def wilson(count: ArrayLike, total: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The 95% Wilson interval of count / total."""
    from statsmodels.stats.proportion import proportion_confint

    return proportion_confint(np.asarray(count), np.asarray(total), method="wilson")


def subset_p_values(
    count: ArrayLike, total: ArrayLike, all_count: ArrayLike, all_total: ArrayLike
) -> np.ndarray:
    """Fisher's exact test of a subset against the rest, two-sided by doubling the nearer tail."""
    from scipy.stats import hypergeom

    chance = hypergeom(all_total, all_count, total)
    return np.minimum(1, 2 * np.minimum(chance.cdf(count), chance.sf(np.asarray(count) - 1)))
