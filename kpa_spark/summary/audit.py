"""A key point's true count, from the model's matches and a random sample that a person coded.

This is prediction-powered inference (Angelopoulos et al., 2023) in its stratified form. The model
parts the arguments into strata: unmatched, and matched less or more surely. The sample tells what
share of each stratum really makes the point. The better the model, the purer the strata, and the
narrower the interval. A normal interval fails where a point is rare, so each share has a beta
distribution, from which the uncoded rest is drawn.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kpa_spark.config import POLICIES

# The score from which a match is in the surer stratum.
SURE = POLICIES["strict"]
# Below these, the interval says little.
FEW_CODED, FEW_FOUND = 30, 5
_DRAWS = 4000
# What is believed of each stratum beforehand, as so many arguments that make the point and do not.
_PRIORS = ((0.5, 0.5), (1.0, 1.0), (1.5, 0.5))


class Stratum(NamedTuple):
    # The sum of all its weights, and of their squares.
    total: float
    squares: float
    # The weights of its coded arguments, and whether each makes the point.
    weights: np.ndarray
    makes: np.ndarray


def corrected(strata: Sequence[Stratum]) -> tuple[float, float, float]:
    """The sum of the weights of those who make the point, and its 95% interval."""
    rng, estimate, draws = np.random.default_rng(0), 0.0, np.zeros(_DRAWS)
    for (total, squares, weights, makes), (yes, no) in zip(strata, _PRIORS, strict=True):
        found, coded, own = float(weights @ makes), weights.sum(), weights @ weights
        estimate, draws = estimate + found, draws + found
        if (rest := total - coded) <= 1e-9 * total or squares <= own:
            continue
        # Unequal weights say as much as fewer equal ones.
        size, left = coded**2 / own if own else 0, max(1, round(rest**2 / (squares - own)))
        share = min(1, found / coded) if coded else yes / (yes + no)
        chances = rng.beta(yes + size * share, no + size * (1 - share), _DRAWS)
        estimate, draws = estimate + share * rest, draws + rest * rng.binomial(left, chances) / left
    low, high = np.quantile(draws, [0.025, 0.975], method="inverted_cdf")
    return estimate, min(float(low), estimate), max(float(high), estimate)


def agreement(
    matched: np.ndarray, makes: np.ndarray, weights: np.ndarray
) -> dict[str, float | None]:
    """The model's precision, recall and Cohen's kappa on the sample. None where it cannot tell."""
    shares = weights / (weights.sum() or 1)
    both, said, true = (float(shares @ own) for own in (matched & makes, matched, makes))
    by_chance = said + true - 2 * said * true
    return {
        "precision": both / said if said else None,
        "recall": both / true if true else None,
        "kappa": 1 - (said + true - 2 * both) / by_chance if by_chance > 1e-9 else None,
    }


def note(coded: int, found: int, answers: int) -> str:
    if coded >= answers:
        return ""
    if coded < FEW_CODED:
        return "The sample is too small to say much."
    return "The sample is too small for so rare a point." if found < FEW_FOUND else ""


def expected_margin(count: int, answers: int, size: int, precision: float) -> float:
    """Half the width that a sample of this `size` will give, if wrong and missed matches cancel."""
    missed = min(1, (1 - precision) * count / max(1, answers - count))
    strata = []
    for total, share in ((answers - count, missed), (count, precision), (0, 0)):
        coded = round(total * min(1, size / max(1, answers)))
        strata.append(Stratum(total, total, np.ones(coded), np.full(coded, share)))
    _, low, high = corrected(strata)
    return (high - low) / 2
