"""Choose a key point's warrant among its candidates: one scorer ranks them, and another checks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kpa_spark.prepare.text.claims import negated
from kpa_spark.warrants.accuracy import Scorer

# The checker is slow, so it reads no more of a key point's candidates.
_MOST_CHECKED = 3


class Candidate(NamedTuple):
    warrant: str
    # `GIVEN` by the user, `QUOTED` from the argument `arg_id`, or `WRITTEN` by a model.
    wording: str
    arg_id: str | None = None


class Sides(NamedTuple):
    """The claim that a group holds, and that of the other side."""

    claim: str
    opposite: str


def best_warrants(
    sides: Sides,
    reasons: Sequence[str],
    candidates: Sequence[Sequence[Candidate]],
    ranker: Scorer,
    checker: Scorer | None,
) -> list[tuple[Candidate, float] | None]:
    """For each reason, its best candidate that passes the check, with its score, or None."""
    rows = [(at, own) for at, offers in enumerate(candidates) for own in offers]
    logits = _logits(ranker, [(sides.claim, reasons[at], own.warrant) for at, own in rows])
    waiting: list[list[int]] = [[] for _ in reasons]
    for row in np.argsort(-logits, kind="stable"):
        waiting[rows[row][0]].append(row)
    found: list[tuple[Candidate, float] | None] = [None] * len(reasons)
    for place in range(_MOST_CHECKED if checker else 1):
        read = [own[place] for at, own in enumerate(waiting) if own[place:] and not found[at]]
        pairs = [(reasons[rows[row][0]], rows[row][1].warrant) for row in read]
        verdicts = checked(sides, pairs, checker) if checker else logits[read]
        for row, logit in zip(read, verdicts, strict=True):
            if np.isfinite(logit):
                found[rows[row][0]] = rows[row][1], round(float(expit(logit)), 6)
    return found


def checked(sides: Sides, pairs: Sequence[tuple[str, str]], checker: Scorer) -> np.ndarray:
    """The logit of each reason and warrant, or minus infinity where the warrant is no link.

    A link is likelier than not. It supports the claim more than it does the opposite claim, and
    more than its own negation does: a reason may well support the claim whatever is added to it.
    """
    logits = _logits(checker, [(sides.claim, *pair) for pair in pairs])
    logits[logits < 0] = -np.inf
    for claim, form in ((sides.claim, negated), (sides.opposite, str)):
        left = np.flatnonzero(np.isfinite(logits))
        rival = _logits(
            checker, [(claim, pairs[at][0], form(pairs[at][1])) for at in map(int, left)]
        )
        logits[left[rival >= logits[left]]] = -np.inf
    return logits


def _logits(scorer: Scorer, triples: Sequence[tuple[str, str, str]]) -> np.ndarray:
    return np.array(scorer(*zip(*triples, strict=True)) if triples else [], dtype=float)
