"""Counts from a sample: the encoder's expectation, corrected by the errors seen in the sample.

A *case* is a key point with the doubtful sentences of an argument, which `copies` arguments share.
Cases are drawn by priority sampling (Duffield, Lund and Thorup), which fills a budget and keeps the
Horvitz-Thompson sum unbiased. The functions on cases take arrays and Spark columns alike.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from kpa_spark.matching.blend import log_odds

_Z = NormalDist().inv_cdf(0.975)
# Priorities are rounded down to levels, so many for each factor of e.
LEVELS = 1000
# Acceptance rises with the encoder's log odds at this slope, on held-out training topics.
_SLOPE, _LEAST_CHANCE = 1.8, 0.02
# The weight of the whole run's error in that of one key point. It is that of about ten cases.
_PRIOR = 2.0


def chance(cheap_logit: Any, least_score: float) -> Any:
    """That the cross-encoder would accept the pair."""
    above = 1 / (1 + math.e ** (-_SLOPE * (cheap_logit - log_odds(least_score))))
    return _LEAST_CHANCE + (1 - 2 * _LEAST_CHANCE) * above


def size(cases: Any) -> Any:
    """Neyman's rule: a case's doubt about its key point's share, for the root of its cost."""
    doubt = cases["chance"] * (1 - cases["chance"])
    return cases["copies"] / cases["arguments"] * (doubt / cases["cost"]) ** 0.5


def weight(own_size: Any, stratum_size: Any) -> Any:
    """Each key point is a stratum. Small ones get more than their part, so that all are seen."""
    return own_size / stratum_size**0.5


def least_level(levels: np.ndarray, costs: np.ndarray, budget: int) -> float:
    """The cases of this level and above fit the budget."""
    order = np.argsort(-levels, kind="stable")
    over = np.flatnonzero(np.cumsum(costs[order]) > budget)
    return float(levels[order][over[0]] + 1) if len(over) else -math.inf


def terms(cases: Any) -> dict[str, Any]:
    """What `counts` needs, summed over a key point's cases. `drawn` and `matched` are 0 or 1."""
    copies, drawn, inclusion = cases["copies"], cases["drawn"], cases["inclusion"]
    error, doubt = cases["matched"] - cases["chance"], cases["chance"] * (1 - cases["chance"])
    return {
        "expected": copies * (cases["chance"] + drawn * error / inclusion),
        "variance": copies * copies * doubt * (1 / inclusion - 1),
        "seen": drawn * error * error,
        "foreseen": drawn * doubt,
        "least": copies * drawn * cases["matched"],
        "most": copies * (1 - drawn * (1 - cases["matched"])),
    }


def counts(sums: pd.DataFrame, totals: Any) -> pd.DataFrame:
    """`estimate`, `low` and `high`, from each key point's summed terms and `sure` matches.

    `totals` has the whole run's `seen` and `foreseen`.
    """
    # A few cases say little of a variance. So the encoder's doubt gives it, scaled by its errors.
    overall = (totals["seen"] + _PRIOR) / (totals["foreseen"] + _PRIOR)
    scale = (sums["seen"] + _PRIOR * overall) / (sums["foreseen"] + _PRIOR)
    half, expected = _Z * (scale * sums["variance"]) ** 0.5, sums["expected"]
    low = (expected - half).clip(sums["least"], sums["most"])
    high = (expected + half).clip(sums["least"], sums["most"])
    ends = {"low": np.minimum(low, expected), "high": np.maximum(high, expected)}
    return pd.DataFrame({"estimate": expected, **ends}).add(sums["sure"], axis=0)
