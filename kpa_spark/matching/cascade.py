"""Which pairs of a sentence and a key point are worth a score."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kpa_spark.config import Matching
from kpa_spark.matching.matcher import Matcher
from kpa_spark.matching.signals import Texts, word_signals
from kpa_spark.models.roles import OPPOSING

PAIR_COLUMNS = (
    "sentence_id string, sentence string, key_point_id string, prompt string, "
    "sided boolean, cosine double, rival double, overlap double, point double, denial double"
)
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Points:
    """The key points of one topic and stance, in the order of their ids."""

    sided: bool
    ids: np.ndarray
    prompts: np.ndarray
    wordings: Texts
    vectors: np.ndarray


def surviving_pairs(
    sentences: pd.DataFrame,
    vectors: np.ndarray,
    groups: Iterable[tuple[np.ndarray, Points]],
    matcher: Matcher,
    settings: Matching,
) -> pd.DataFrame:
    """The pairs with their signals. A group names its rows of `sentences`, and its key points."""
    stems, texts, parts = sentences["stems"].to_numpy(), sentences["sentence"].to_numpy(), []
    # A view that its writer only quotes or mocks matches nothing. The paper's systems read all.
    is_own = (matcher.roles.of(vectors) != OPPOSING) | matcher.stands_alone
    for members, points in groups:
        step = max(1, _CELLS_AT_ONCE // len(points.ids))
        for part in (members[at : at + step] for at in range(0, len(members), step)):
            cosines = vectors[part] @ points.vectors.T
            said = Texts(list(texts[part]), list(map(frozenset, stems[part])))
            signals = {
                "cosine": cosines,
                "rival": matcher.rivals(cosines, points.sided),
                "point": np.broadcast_to(matcher.roles.point(vectors[part]), cosines.shape),
                **word_signals(said, points.wordings),
            }
            rows, columns = np.nonzero(_survives(signals, matcher, settings) & is_own[part, None])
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
    paired = sentences[["sentence_id", "sentence"]].iloc[found.pop("row")]
    return paired.reset_index(drop=True).assign(**found)


def _survives(signals: dict[str, np.ndarray], matcher: Matcher, settings: Matching) -> np.ndarray:
    by_overlap = settings.pruning == "overlap"
    scores = signals["overlap"] if by_overlap else matcher.pruning.probability(signals)
    if settings.pruning == "none":
        return np.ones(scores.shape, dtype=bool)
    place = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    likely = scores > 0 if by_overlap else (place == 0) | (scores >= matcher.hopeless)
    return likely & (place < settings.top_k)
