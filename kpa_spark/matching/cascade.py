"""From sentences and key points to scores, on arrays: pruning, the cascade and the blend.

Every pair gets its signals from vectors and words, which is cheap. Pruning keeps each sentence's
few likely key points. Of those pairs the encoder decides the clear ones, and the `doubtful` rest
wait for the cross-encoder's logit. A run, selection and the Pipeline stage all score through here.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from kpa_spark.config import Matching
from kpa_spark.matching import format1
from kpa_spark.matching.blend import log_odds
from kpa_spark.matching.matcher import Matcher
from kpa_spark.matching.signals import Texts, word_signals
from kpa_spark.models.roles import OPPOSING

# Columns of one length. `row` numbers a pair's sentence, and `column` its key point.
Pairs = dict[str, np.ndarray]


class Points(NamedTuple):
    """The key points of one group."""

    sided: bool
    ids: np.ndarray
    prompts: np.ndarray
    wordings: Texts
    vectors: np.ndarray


def signals(sentences: Texts, vectors: np.ndarray, points: Points, matcher: Matcher) -> Pairs:
    """Each signal, with a row for every sentence and a column for every key point."""
    cosines = vectors @ points.vectors.T
    return {
        "cosine": cosines,
        "runner_up": matcher.runner_up(cosines, points.sided),
        "point": np.broadcast_to(matcher.roles.point(vectors), cosines.shape),
        **word_signals(sentences, points.wordings),
    }


def pruned_pairs(
    sentences: Texts, vectors: np.ndarray, points: Points, matcher: Matcher, settings: Matching
) -> Pairs:
    """The pairs that are worth a score, with the encoder's, and whether that is `doubtful`."""
    grids = signals(sentences, vectors, points, matcher)
    # A view that its writer only quotes or mocks matches nothing. The paper's systems read all.
    is_own = (matcher.roles.of(vectors) != OPPOSING) | matcher.stands_alone
    rows, columns = np.nonzero(_survives(grids, matcher, settings) & is_own[:, None])
    pairs = {name: grid[rows, columns].astype(float) for name, grid in grids.items()}
    cheap = matcher.cheap.logit(pairs)
    pairs |= {"row": rows, "column": columns, "cheap": cheap, "score": expit(cheap).round(6)}
    return pairs | {"doubtful": in_doubt(pairs, points.sided, matcher, settings)}


def in_doubt(pairs: Pairs, sided: bool, matcher: Matcher, settings: Matching) -> np.ndarray:
    """Whether the cross-encoder is to read each pair."""
    above = pairs["cheap"] - log_odds(settings.least_score)
    if not (matcher.cross_encoder and settings.cascade):
        return np.full(len(above), matcher.cross_encoder is not None)
    if not matcher.cross_encoder.fitted:
        return format1.in_doubt(pairs, sided, above)
    return within(matcher.band, above, pairs)


def within(band: tuple[float, float], above: Any, pairs: Any) -> Any:
    """The encoder is never sure of a match in which one text may deny the other."""
    return (band[0] <= above) & ((above <= band[1]) | (pairs["denial"] > 0))


def final_scores(pairs: Mapping[str, Any], logits: np.ndarray, matcher: Matcher) -> np.ndarray:
    """The blend of the signals with the cross-encoder's logits. NaN leaves the encoder's score."""
    if not matcher.blend or not matcher.cross_encoder:
        return np.asarray(pairs["score"])
    blended = matcher.blend.probability({**pairs, "logit": logits}).round(6)
    return np.where(np.isnan(logits), pairs["score"], blended)


def _survives(grids: Pairs, matcher: Matcher, settings: Matching) -> np.ndarray:
    if settings.pruning == "none":
        return np.ones(grids["cosine"].shape, dtype=bool)
    by_overlap = settings.pruning == "overlap"
    scores = grids["overlap"] if by_overlap else matcher.pruning.probability(grids)
    place = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    likely = scores > 0 if by_overlap else (place == 0) | (scores >= matcher.prune_below)
    return likely & (place < settings.top_k)
