"""Which pairs are kept, and which of those the encoder is not sure of."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kpa_spark.config import Matching
from kpa_spark.models.blend import Blend, log_odds, rivals
from kpa_spark.text.tokens import overlaps

PAIR_COLUMNS = (
    "sentence_id string, sentence string, key_point_id string, prompt string, "
    "sided boolean, cosine double, rival double, overlap double"
)
# Beyond a sentence's best key point, one this unlikely is not worth a model call.
_HOPELESS = 0.1
# Log odds about the least score of a match. At 0.45 they are the chances 0.3 to 0.9 for a
# sentence's closest key point, 0.4 to 0.5 for another, and from 0.4 without sides.
_CLOSEST, _OTHERS, _WITHOUT_SIDES = (-0.65, 2.4), (-0.2, 0.2), -0.2
_SURE = 0.9
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Points:
    """The key points of one topic and stance, in the order of their ids."""

    sided: bool
    ids: np.ndarray
    prompts: np.ndarray
    stems: list[frozenset[str]]
    vectors: np.ndarray


def surviving_pairs(
    sentences: pd.DataFrame,
    vectors: np.ndarray,
    groups: Iterable[tuple[np.ndarray, Points]],
    blend: Blend,
    settings: Matching,
) -> pd.DataFrame:
    """The pairs with their signals. A group names its rows of `sentences`, and its key points."""
    stems, parts = sentences["stems"].to_numpy(), []
    for members, points in groups:
        step = max(1, _CELLS_AT_ONCE // len(points.ids))
        for part in (members[at : at + step] for at in range(0, len(members), step)):
            cosines = vectors[part] @ points.vectors.T
            signals = {
                "cosine": cosines,
                "rival": rivals(cosines, points.sided),
                "overlap": overlaps(list(map(frozenset, stems[part])), points.stems),
            }
            rows, columns = np.nonzero(_survives(signals, blend, settings))
            parts.append(
                {
                    "row": part[rows],
                    "key_point_id": points.ids[columns],
                    "prompt": points.prompts[columns],
                    "sided": np.full(len(rows), points.sided),
                    **{name: grid[rows, columns].astype(float) for name, grid in signals.items()},
                }
            )
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    texts = sentences[["sentence_id", "sentence"]].iloc[found.pop("row")]
    return texts.reset_index(drop=True).assign(**found)


def in_doubt(pairs: Any, cheap: Blend, settings: Matching) -> Any:
    """Whether the cross-encoder could well overturn the encoder. For pandas and Spark alike."""
    above = cheap.logit(pairs) - log_odds(settings.least_score)
    if not settings.cascade:
        return above > -math.inf
    closest, other = ((low <= above) & (above <= high) for low, high in (_CLOSEST, _OTHERS))
    # However low the threshold, the order among the likely matches is RoBERTa's to settle.
    closest = closest | ((above >= 0) & (cheap.logit(pairs) <= log_odds(_SURE)))
    # Without sides the encoder is untuned, and too sure of whatever is on the same subject.
    untuned = ~pairs["sided"] & (above >= _WITHOUT_SIDES)
    tuned = pairs["sided"] & ((closest & (pairs["cosine"] >= pairs["rival"])) | other)
    return tuned | untuned


def _survives(signals: dict[str, np.ndarray], blend: Blend, settings: Matching) -> np.ndarray:
    by_overlap = settings.pruning == "overlap"
    scores = signals["overlap"] if by_overlap else blend.probability(signals)
    if settings.pruning == "none":
        return np.ones(scores.shape, dtype=bool)
    place = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    likely = scores > 0 if by_overlap else (place == 0) | (scores >= _HOPELESS)
    return likely & (place < settings.top_k)
