"""Which candidate warrants are worth scoring for a key point."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kpa_spark.prepare.text.tokens import stems
from kpa_spark.warrants.principles import passes_judgement

if TYPE_CHECKING:
    from kpa_spark.models.encoder import Encoder

_MOST = 3
# SECOVARC cannot tell a warrant that is beside the point, so only the closest get to be ranked.
_LEAST_NEARNESS = {"given": 0.3, "mined": 0.43, "mined, by itself": 0.25}
_BEHIND_THE_BEST = 0.05
# From this cosine on, two texts say the same.
_SAME = 0.85
# A mined judgement that is this like the claim is on the topic, and so not general.
_ON_THE_TOPIC = 0.58


def shortlist(
    topic: str,
    claim: str,
    reasons: Sequence[str],
    candidates: Sequence[str],
    sources: Sequence[str | None],
    tuned: "Encoder",
    plain: "Encoder",
) -> np.ndarray:
    """Whether each candidate (column) is among the closest to each reason (row), and says more.

    A mined candidate's source is the sentence that it was taken from. A given one has none.
    """
    mined = np.array([source is not None for source in sources])
    offered = list(candidates)
    same, alike = repeats([claim, *reasons], offered, plain)
    same[0] |= mined & (alike[0] >= _ON_THE_TOPIC)
    # What lies close to a reason that is itself a judgement is that judgement in other words.
    same[1:] |= np.outer(list(map(passes_judgement, reasons)), mined)

    nearness = np.mean(
        [e.embed_within(topic, reasons) @ e.embed_within(topic, offered).T for e in (tuned, plain)],
        axis=0,
    )
    beside_the_point = mined & (nearness < _LEAST_NEARNESS["mined, by itself"])
    # A writer who makes the point and states a principle in one breath has linked the two.
    whole = tuned.embed_within(topic, [source for source in sources if source is not None])
    nearness[:, mined] = (nearness[:, mined] + tuned.embed_within(topic, reasons) @ whole.T) / 2
    least = np.where(mined, _LEAST_NEARNESS["mined"], _LEAST_NEARNESS["given"])
    # A mined statement that lies closer to another key point was made for that one.
    elsewhere = mined & (nearness < nearness.max(axis=0) - _BEHIND_THE_BEST)
    nearness[beside_the_point | elsewhere | same[1:] | same[:1] | (nearness < least)] = -np.inf
    place = np.argsort(np.argsort(-nearness, axis=1, kind="stable"), axis=1)
    return (place < _MOST) & (nearness > nearness.max(axis=1, keepdims=True) - _BEHIND_THE_BEST)


def repeats(
    said: Sequence[str], candidates: Sequence[str], plain: "Encoder"
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each candidate (column) only says a text (row) again, and their cosines."""
    alike, own = plain.embed(said) @ plain.embed(candidates).T, list(map(_says, candidates))
    within = [[words <= known for words in own] for known in map(_says, said)]
    return (alike >= _SAME) | within, alike


def _says(text: str) -> frozenset[str]:
    """Its stems. That something should be so is more than that it is."""
    return (stems(text) - {"not"}) | ({"should"} if passes_judgement(text) else set())
