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
    # What the checker's logit must exceed. It is higher where the writer was itself unsure.
    bar: float = 0


# A candidate with a scorer's logit.
_Scored = tuple[Candidate, float]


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

    def judged(scorer: Scorer, offers: Sequence[Sequence[Candidate]]) -> list[list[_Scored]]:
        rows = [
            (sides.claim, r, c.warrant) for r, own in zip(reasons, offers, strict=True) for c in own
        ]
        logits = iter(_logits(scorer, rows))
        return [[(candidate, next(logits)) for candidate in own] for own in offers]

    ranked = [sorted(own, key=lambda both: -both[1]) for own in judged(ranker, candidates)]
    if checker:
        read = judged(checker, [[offer for offer, _ in own[:_MOST_CHECKED]] for own in ranked])
        ranked = _passing(sides, reasons, read, checker)
    return [(own[0][0], round(float(expit(own[0][1])), 6)) if own else None for own in ranked]


def _passing(
    sides: Sides, reasons: Sequence[str], read: list[list[_Scored]], checker: Scorer
) -> list[list[_Scored]]:
    """Each reason's candidates, the surest first, from the first on that is a real link.

    A link is likelier than not. It supports the claim more than it does the opposite claim, and
    more than its own negation does: a reason may well support the claim whatever is added to it.
    """
    likely = ([(c, logit) for c, logit in own if logit >= max(0, c.bar)] for own in read)
    waiting = [sorted(own, key=lambda both: both[0].bar - both[1]) for own in likely]
    untested = list(range(len(reasons)))
    while rows := [at for at in untested if waiting[at]]:
        texts = [(reasons[at], waiting[at][0][0].warrant) for at in rows]
        rivals = [(sides.opposite, *both) for both in texts]
        rivals += [(sides.claim, reason, negated(warrant)) for reason, warrant in texts]
        best = _logits(checker, rivals).reshape(2, -1).max(axis=0)
        untested = [at for at, rival in zip(rows, best, strict=True) if rival >= waiting[at][0][1]]
        for at in untested:
            del waiting[at][0]
    return waiting


def _logits(scorer: Scorer, triples: Sequence[tuple[str, str, str]]) -> np.ndarray:
    return np.array(scorer(*zip(*triples, strict=True)) if triples else [], dtype=float)
